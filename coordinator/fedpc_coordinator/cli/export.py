"""``fedpc export``: a stored result in another tool's format, or its report again."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fedpc.base.errors import InputError
from fedpc.base.outputs import Outputs
from fedpc.formats.writers.figures import FIGURES, PICTURE_FORMATS
from fedpc.formats.writers.registry import FORMATS, MATRICES, caveats
from fedpc_coordinator.cli.console import force_option
from fedpc_coordinator.cli.fit import site_option

if TYPE_CHECKING:
    from fedpc.results.result import Result


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "name",
    required=True,
    type=click.Choice([*FORMATS, "report", "bif"], case_sensitive=False),
    metavar="NAME",
    help=f"One of {', '.join(FORMATS)} and report; or bif, for the model of `fedpc fit`.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The file to write. By default text is printed, and the report is rewritten in DIR.",
)
@force_option
@click.option(
    "--figure",
    type=click.Choice([*FIGURES, "brain"], case_sensitive=False),
    help="What svg, pdf and png show. By default the graph, or the matrix of a large result.",
)
@click.option("--edge", nargs=2, metavar="A B", help="The one edge whose forest plot to draw.")
@click.option(
    "--uncertain", is_flag=True, help="Write possible, undecided and untested pairs as edges too."
)
@click.option(
    "--class",
    "class_number",
    type=click.IntRange(min=1),
    metavar="N",
    help="Export the Nth equivalence class that DCI listed, in place of its summary.",
)
@click.option(
    "--site-evidence/--no-site-evidence",
    default=True,
    help="Keep each site's own p-values, or leave them out for publishing.",
)
@click.option(
    "--atlas",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="For the report, figures and matrices: regions' names, networks and coordinates.",
)
@site_option
def export(
    folder: Path,
    name: str,
    out: Path | None,
    force: bool,
    figure: str | None,
    edge: tuple[str, str] | None,
    uncertain: bool,
    class_number: int | None,
    site_evidence: bool,
    atlas: Path | None,
    site: str | None,
) -> None:
    """Write the result in DIR in another format, or rewrite its report."""
    from fedpc.results.result import Result
    from fedpc_coordinator.report.connectome import glass_brain, with_atlas

    if atlas and name not in (labelled := ("report", *PICTURE_FORMATS, *MATRICES)):
        raise InputError(f"--atlas goes with --format {', '.join(labelled)}; not with {name}.")
    if (figure or edge) and name == "report":
        raise InputError("The report holds every figure. Leave out --figure and --edge.")
    if name in ("parquet", "pdf", "png") and out is None:
        raise InputError(f"--format {name} is not text. Name a file for it with --out.")
    if class_number and name in ("report", "json"):
        raise InputError(f"--format {name} holds all classes. Leave out --class.")
    if name == "bif":
        from fedpc.simulate import bif_text
        from fedpc.simulate.fitted import Fitted

        _deliver(bif_text(Fitted.load(folder).model(site).network()), out, force)
        return
    if site:
        raise InputError("--site chooses a fitted model, for --format bif. Drop it.")
    result = Result.load(folder)
    if name == "report":
        from fedpc_coordinator.report import outputs

        own = (folder if folder.is_dir() else folder.parent) / outputs.REPORT
        shown: dict[str, Any] = {"atlas": atlas, "site_evidence": site_evidence}
        if out and out.resolve() != own.resolve():
            page = outputs.report_html(result, **shown)
            Outputs(out.parent, "export", force).write({out.name: page})
        elif atlas:
            outputs.write_outputs(result, own.parent, force=force, **shown)
        else:
            page = outputs.report_html(result, **shown)
            outputs.report_folder(own.parent, force).write({own.name: page})
        click.echo(f"Wrote {out or own}")
        return
    if class_number:
        result = _chosen_class(result, class_number)
    if not site_evidence:
        result = result.without_site_evidence()
    result, places = with_atlas(result, atlas)
    if figure == "brain" and name in PICTURE_FORMATS and not edge:
        content: str | bytes = glass_brain(result, places, name)
    else:
        content = result.export(name, uncertain=uncertain, figure=figure, edge=edge)
    _deliver(content, out, force)
    for note in caveats(result, name, uncertain=uncertain):
        click.echo(note, err=True)


def _deliver(content: str | bytes, out: Path | None, force: bool) -> None:
    if out:
        Outputs(out.parent, "export", force).write({out.name: content})
    else:
        # As bytes, so that a redirected file is UTF-8 whatever the terminal's encoding.
        click.echo(content.encode() if isinstance(content, str) else content, nl=False)


def _chosen_class(result: "Result", number: int) -> "Result":
    classes = result.classes()
    if number > len(classes):
        raise InputError(
            f"--class must be at most {len(classes)}, the number listed; got {number}."
        )
    return classes[number - 1]
