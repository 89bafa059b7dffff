"""`fedpc learn`: from sources to a result folder."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from fedpc.choices import METHODS
from fedpc.errors import InputError
from fedpc_coordinator.cli import console
from fedpc_coordinator.cli.sites import choice_option, open_sites, site_options
from fedpc_sites.commandline import warn

COUNT = click.IntRange(0)
POSITIVE = click.FloatRange(0, min_open=True)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)

_SCORING = ("ges", "boss")
# Options that only some methods take.
_ONLY_FOR = {
    "max_path_length": ("fci", "dci"),
    "classes": ("dci",),
    "textbook": ("pc",),
    "penalty": _SCORING,
    "max_parents": _SCORING,
    "bootstrap": ("pc", "fci", "undirected", *_SCORING),
}
_SEARCH_OPTIONS = (*_ONLY_FOR, "alpha", "max_depth", "time_limit", "max_tests", "threshold")


@click.command()
@click.option("--out", required=True, type=Path, metavar="DIR", help="The folder for the result.")
@choice_option("--method", METHODS, "The search.")
@click.option("--alpha", type=SHARE, help="The level of the tests.  [default: 0.05]")
@click.option("--max-depth", type=COUNT, help="The largest conditioning set.")
@click.option("--time-limit", type=click.FloatRange(0), metavar="SECONDS", help="Stop the search.")
@click.option("--max-tests", type=COUNT, help="The budget of conditional tests.")
@click.option("--knowledge", type=Path, metavar="FILE", help="Tiers and edges, as for Tetrad.")
@click.option("--max-path-length", type=COUNT, help="FCI, DCI: the longest path to follow.")
@click.option("--classes", type=COUNT, help="DCI: list up to this many equivalence classes.")
@click.option("--textbook", is_flag=True, default=None, help="PC: PC-stable with no refinement.")
@click.option("--penalty", type=POSITIVE, help="GES, BOSS: more is sparser.  [default: 1]")
@click.option("--max-parents", type=COUNT, help="GES, BOSS: the most parents of a variable.")
@click.option("--bootstrap", type=COUNT, metavar="N", help="Average over N random halves.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    help="Bootstrap: the share of runs that keeps an edge.  [default: 0.5]",
)
@click.option("--seed", type=COUNT, default=0, show_default=True, help="Bootstrap: the seed.")
@click.option("--atlas", type=Path, metavar="FILE", help="Names and coordinates of brain regions.")
@click.option(
    "--site-evidence/--no-site-evidence",
    default=True,
    help="Show or leave out the evidence by site in the report.",
)
@site_options
def learn(
    out: Path,
    method: str,
    knowledge: Path | None,
    seed: int,
    atlas: Path | None,
    site_evidence: bool,
    **others: Any,
) -> None:
    """Learn a graph from one SOURCE for each site: a file, a folder of samples, or NAME=PATH.

    With --study, the sites are those invited to the study, and no SOURCE is given.
    """
    import fedpc
    from fedpc.search.options import require_valid_options
    from fedpc_coordinator.report import check_atlas

    options = {name: value for name in _SEARCH_OPTIONS if (value := others.pop(name)) is not None}
    runs = options.pop("bootstrap", 0)
    for name in (*options, *["bootstrap"] * bool(runs)):
        if method not in _ONLY_FOR.get(name, METHODS):
            raise InputError(
                f"--{name.replace('_', '-')} is for --method {' or '.join(_ONLY_FOR[name])}, "
                f"not {method}. Drop it, or choose another method."
            )
    if "threshold" in options and not runs:
        raise InputError("--threshold is for model averaging. Add --bootstrap N, or drop it.")
    require_valid_options(**options)
    for name, instead in (("alpha", "--penalty"), ("max_depth", "--max-parents")):
        if method in _SCORING and options.pop(name, None) is not None:
            flag = f"--{name.replace('_', '-')}"
            warn(f"{method.upper()} makes no tests, so {flag} is ignored. See {instead}.")
    console.require_writable(out)
    if others["parcellation"] and not others["ray_address"]:
        atlas = atlas or Path(others["parcellation"]).expanduser()
    if atlas:
        check_atlas(atlas)
    known = fedpc.Knowledge.read(knowledge) if knowledge else None

    search = getattr(fedpc, method)
    if runs:
        search = partial(fedpc.bootstrap, search, runs=runs, seed=seed)
    with (
        open_sites(lambda names: known and known.rules(names), **others) as sites,
        console.stop_on_interrupt() as stop,
    ):
        if sites.dictionary:
            known = sites.dictionary.knowledge(sites.variables, known)
        with console.progress_display() as progress:
            result = search(sites, knowledge=known, progress=progress, stop=stop, **options)
        console.publish(result, out, atlas=atlas, site_evidence=site_evidence)
    console.summarise(result, out)
