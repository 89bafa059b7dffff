"""`fedpc learn`: from sources to a result folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from cloup import option_group

from fedpc.base.choices import METHODS, SCORES
from fedpc.base.errors import InputError
from fedpc_coordinator.cli import console
from fedpc_coordinator.cli.estimate import curves_option, standardised_option
from fedpc_coordinator.cli.run_file import Repeatable, config_option
from fedpc_coordinator.cli.sites import checked_atlas, choice_option, open_sites, site_options

if TYPE_CHECKING:
    from fedpc.results.result import Result

COUNT = click.IntRange(0)
POSITIVE = click.FloatRange(0, min_open=True)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)

_SCORING = ("ges", "boss")
_ANCESTRAL = ("fci", "dci", "boss-fci")
# Options that only some methods take.
_ONLY_FOR = {
    "max_path_length": _ANCESTRAL,
    "min_confidence": _ANCESTRAL,
    "classes": ("dci",),
    "guide": ("dci",),
    "textbook": ("pc",),
    "orient": ("pc", *_SCORING),
    "score": _SCORING,
    "experiments": ("boss",),
    "targets": ("boss",),
    "penalty": (*_SCORING, "boss-fci"),
    "max_parents": (*_SCORING, "boss-fci"),
    "bootstrap": METHODS,
}
_NO_NUMBERS = ("orient", "score", "targets")
_SEARCH_OPTIONS = (*_ONLY_FOR, "fdr", "alpha", "max_depth", "time_limit", "max_tests", "threshold")


@click.command(cls=Repeatable)
@option_group(
    "A first run",
    click.option(
        "--out", required=True, type=Path, metavar="DIR", help="The folder for the result."
    ),
    choice_option(
        "--method",
        METHODS,
        "The search. fci and boss-fci allow for hidden causes, dci also for differing variables.",
    ),
    click.option("--knowledge", type=Path, metavar="FILE", help="Tiers and edges, as for Tetrad."),
    click.option("--effects", is_flag=True, help="Give each edge a sign and a size."),
    config_option,
)
@option_group(
    "Tuning the search",
    click.option(
        "--fdr",
        type=SHARE,
        metavar="Q",
        help="The largest expected share of false edges.  [default: 0.1]",
    ),
    click.option(
        "--alpha", type=SHARE, metavar="LEVEL", help="A fixed level for each test, and no --fdr."
    ),
    click.option(
        "--orient",
        type=click.Choice(["colliders", "skew"]),
        help="Where arrows come from.  [default: colliders, but none in time series]",
    ),
    click.option(
        "--textbook", is_flag=True, default=None, help="PC: PC-stable with no refinement."
    ),
    click.option(
        "--min-confidence",
        type=click.FloatRange(0.5, 1),
        metavar="SHARE",
        help="FCI, DCI: a mark with less stays a circle.  [default: 0.8, in DCI 0.9]",
    ),
    click.option(
        "--max-path-length", type=COUNT, metavar="N", help="FCI, DCI: the longest path to follow."
    ),
    click.option(
        "--classes", type=COUNT, metavar="N", help="DCI: list up to this many equivalence classes."
    ),
    click.option(
        "--guide/--no-guide",
        default=None,
        help="DCI: let scores suggest the tests.  [default: where the sites give scores]",
    ),
    click.option(
        "--score", type=click.Choice(SCORES), help="GES, BOSS: the score.  [default: bic]"
    ),
    click.option(
        "--penalty",
        type=POSITIVE,
        metavar="FACTOR",
        help="GES, BOSS: more is sparser.  [default: 1]",
    ),
)
@option_group(
    "Experiments, with --method boss",
    click.option(
        "--experiments",
        is_flag=True,
        default=None,
        help="Each site is an experiment on one system. Take arrows from what shifts.",
    ),
    click.option(
        "--targets",
        type=Path,
        metavar="FILE",
        help="What each acts on: the columns site and target.",
    ),
)
@option_group(
    "Limits",
    click.option(
        "--time-limit", type=click.FloatRange(0), metavar="SECONDS", help="Stop the search."
    ),
    click.option("--max-tests", type=COUNT, metavar="N", help="The budget of conditional tests."),
    click.option("--max-depth", type=COUNT, metavar="N", help="The largest conditioning set."),
    click.option(
        "--max-parents", type=COUNT, metavar="N", help="GES, BOSS: the most parents of a variable."
    ),
)
@option_group(
    "How stable the graph is",
    click.option(
        "--sensitivity", is_flag=True, help="Repeat without each site, and at other levels."
    ),
    click.option("--bootstrap", type=COUNT, metavar="N", help="Average over N random halves."),
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1, min_open=True),
        metavar="SHARE",
        help="Bootstrap: the share of runs that keeps an edge.  [default: 0.5]",
    ),
    click.option(
        "--seed", type=COUNT, default=0, show_default=True, metavar="N", help="Bootstrap: the seed."
    ),
)
@option_group(
    "The report",
    console.force_option,
    standardised_option,
    curves_option,
    click.option(
        "--atlas", type=Path, metavar="FILE", help="Names and coordinates of brain regions."
    ),
    click.option(
        "--site-evidence/--no-site-evidence",
        default=True,
        help="Show or leave out the evidence by site in the report.",
    ),
)
@site_options
def learn(
    out: Path,
    force: bool,
    method: str,
    knowledge: Path | None,
    seed: int,
    sensitivity: bool,
    effects: bool,
    standardised: bool,
    curves: bool,
    atlas: Path | None,
    site_evidence: bool,
    **others: Any,
) -> None:
    """Learn a graph from one SOURCE for each site: a file, a folder of samples, or NAME=PATH.

    \b
    fedpc learn north.csv south.csv --out run  # then open run/report.html
    fedpc learn data/* --exclude id --out run  # leave a column out
    fedpc learn --study study --out run        # sites at other institutions
    fedpc learn --config run/run.toml          # make that result again
    """
    import fedpc

    options = _checked(method, {name: others.pop(name) for name in _SEARCH_OPTIONS})
    orient = options.pop("orient", None)
    skew, subjects = orient == "skew", others["combine"] == "subjects"
    if method in _SCORING and others["combine"] not in ("fisher", "subjects"):
        console.warn_ignored("--combine", f"{method.upper()} adds up the sites' scores")
    if effects and subjects:
        console.warn_ignored("--effects", "Each edge's size is its mean partial correlation")
    if (standardised or curves) and not effects:
        flag = "--curves" if curves else "--standardised"
        raise InputError(f"{flag} is about effects. Add --effects, or drop it.")
    if sensitivity and "bootstrap" in options:
        raise InputError(
            "--sensitivity would repeat each run of --bootstrap for each site. Choose one of them."
        )
    outputs = console.result_folder(out, force)
    atlas = checked_atlas(atlas, others)
    known = fedpc.Knowledge.read(knowledge) if knowledge else None
    if "targets" in options:
        from fedpc_sites import read_targets

        options["targets"] = read_targets(options["targets"])

    if orient and method == "pc":
        options["colliders"] = not skew
    # What follows the search, by the question that it asks.
    sequels: dict[str, Callable[..., Result]] = {}
    if skew:
        sequels["skew"] = fedpc.orient_by_skew
    if subjects:
        sequels["subjects"] = fedpc.with_strengths
    elif effects:
        sequels["effect"] = partial(fedpc.with_effects, standardised=standardised, curves=curves)
    with (
        open_sites(lambda names: known and known.rules(names), **others) as sites,
        console.stop_on_interrupt() as stop,
    ):
        # Not sooner: on Ray, the search is imported while the actors load.
        search = getattr(fedpc, method.replace("-", "_"))
        if runs := options.pop("bootstrap", 0):
            search = partial(fedpc.bootstrap, search, runs=runs, seed=seed)
        if sensitivity:
            search = partial(fedpc.sensitivity, search)
        if sites.dictionary:
            known = sites.dictionary.knowledge(sites.variables, known)
        for question in sequels:
            sites.require_offer(question)
        with console.progress_display() as progress:
            result = search(sites, knowledge=known, progress=progress, stop=stop, **options)
        cut_short = stop.is_set() and bool(sequels)
        for sequel in () if cut_short else sequels.values():
            result = sequel(result, sites)
        out = console.publish(
            result, outputs, cut_short=cut_short, atlas=atlas, site_evidence=site_evidence
        )
        if stop.is_set() and others["study"]:
            # Unwinding keeps the journal, and the sites wait for the run to resume.
            raise click.Abort
    console.summarise(result, out)


def _checked(method: str, given: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given and that the method uses, or raise an `InputError`."""
    from fedpc.search.options import require_valid_options

    unset = {"bootstrap": 0, "orient": None if method == "pc" else "colliders"}
    options = {name: it for name, it in given.items() if it not in (None, unset.get(name))}
    for name in options:
        if method not in _ONLY_FOR.get(name, METHODS):
            raise InputError(
                f"--{name.replace('_', '-')} is for --method {' or '.join(_ONLY_FOR[name])}, "
                f"not {method}. Drop it, or choose another method."
            )
    if "threshold" in options and "bootstrap" not in options:
        raise InputError("--threshold is for model averaging. Add --bootstrap N, or drop it.")
    require_valid_options(**{name: it for name, it in options.items() if name not in _NO_NUMBERS})
    for name in ("fdr", "alpha", "max_depth"):
        instead = "--max-parents" if name == "max_depth" else "--penalty"
        if method in _SCORING and options.pop(name, None) is not None:
            flag = f"--{name.replace('_', '-')}"
            console.warn_ignored(flag, f"{method.upper()} goes by a score", instead)
    return options
