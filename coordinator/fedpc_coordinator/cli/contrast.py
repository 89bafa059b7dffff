"""`fedpc contrast`: which edges differ between groups of subjects."""

from pathlib import Path
from typing import Any

import click
import cloup

from fedpc.base.errors import InputError
from fedpc.base.names import counted
from fedpc_coordinator.cli import console
from fedpc_coordinator.cli.run_file import Repeatable, config_option
from fedpc_coordinator.cli.sites import checked_atlas, open_sites, site_options
from fedpc_sites.commandline import names_option


@click.command(cls=Repeatable)
@cloup.option_group(
    "The contrast",
    click.option("--graph", required=True, type=Path, metavar="FILE", help="The edges to compare."),
    click.option(
        "--by", required=True, metavar="COLUMN", help="A phenotype: two groups, or a score."
    ),
    names_option("--groups", "Two values of --by, for the first minus the second."),
    names_option("--covariates", "Phenotypes to adjust for."),
    click.option(
        "--alpha",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.05,
        show_default=True,
        help="The false discovery rate.",
    ),
    click.option(
        "--out", required=True, type=Path, metavar="DIR", help="The folder for the result."
    ),
    console.force_option,
    click.option(
        "--atlas", type=Path, metavar="FILE", help="Names and coordinates of brain regions."
    ),
    config_option,
)
@site_options
def contrast(
    graph: Path,
    by: str,
    groups: tuple[str, ...],
    covariates: tuple[str, ...],
    alpha: float,
    out: Path,
    force: bool,
    atlas: Path | None,
    **sites: Any,
) -> None:
    """Find the edges that differ between groups of subjects, or change with a score.

    FILE is a run's folder or result.json, or Tetrad's or dagitty's text. Phenotypes come from each
    site's participants.tsv, or from the table that --participants names, and stay at the site.
    """
    import fedpc

    drawn = fedpc.read_graph(graph)
    if out.resolve() == (graph if graph.is_dir() else graph.parent).resolve() and drawn.settings:
        raise InputError("--out is the graph's own folder, and would replace it. Name another.")
    outputs = console.result_folder(out, force)
    atlas = checked_atlas(atlas, sites)
    with open_sites(**sites) as asked:
        result = fedpc.contrast(
            asked, drawn, by=by, covariates=covariates, groups=groups, alpha=alpha
        )
        out = console.publish(result, outputs, atlas=atlas)
    effects = [edge.effect for edge in result.edges if edge.effect]
    found = sum(effect.q is not None and effect.q <= alpha for effect in effects)
    finding = (
        f"{effects[0].meaning}\nAt a false discovery rate of {alpha:g}, a difference shows in "
        f"{found or 'none'} of {counted(len(effects), 'edge')}."
    )
    console.summarise(result, out, finding)
