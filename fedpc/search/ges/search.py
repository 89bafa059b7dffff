"""The search from start to result."""

import math
from itertools import cycle
from typing import Unpack

import numpy as np

from fedpc.errors import InputError
from fedpc.graphs.equivalence import EquivalenceClass
from fedpc.names import counted, listed
from fedpc.queries import Scorer
from fedpc.result import Edge, Result
from fedpc.search.ges.gains import Arc, Gains
from fedpc.search.ges.moves import Backward, Forward, Phase, Turning, arcs_of, families_of
from fedpc.search.options import Options, require_valid_options
from fedpc.search.run import SearchRun


def ges(
    tester: Scorer,
    *,
    penalty: float = 1.0,
    max_parents: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a CPDAG that no insertion, deletion or turning of one edge would improve.

    Args:
        tester: A federation of sites that all have every variable, without missing values.
        penalty: Multiplies BIC's charge for each parameter. More gives fewer edges.
        max_parents: The most parents that a variable may have (no limit).
        **options: time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites cannot
            give one score.
    """
    _require_suitable(tester, penalty, options)
    require_valid_options(max_parents=max_parents)
    run = SearchRun(tester, **options)
    del run.settings["alpha"], run.settings["max_depth"]
    run.settings |= {"penalty": penalty, "max_parents": max_parents}
    bound = len(run.variables) if max_parents is None else max_parents
    for at in np.flatnonzero(run.rules.required.sum(axis=0) > bound):
        raise InputError(
            f"Knowledge: {run.variables[at]!r} has more required parents than --max-parents "
            f"{bound} allows. Raise it."
        )

    gains = Gains(run, tester, penalty)
    graph = EquivalenceClass(gains.required, gains.forbidden)
    with run.until_cut_short():
        _climb(run, graph, gains, bound)

    names = [run.variables[at] for at in gains.order]
    edges = _found_edges(graph, gains, names) + _unscored_edges(graph, gains, names)
    _warn_of_limits(run, graph, names, bound)
    _warn_of_missing_gains(run, gains, names)
    position = {name: at for at, name in enumerate(run.variables)}
    return run.result(
        "ges",
        (e.reversed() if e.symbol != "-->" and position[e.a] > position[e.b] else e for e in edges),
    )


def _require_suitable(tester: Scorer, penalty: float, options: Options) -> None:
    if not hasattr(tester, "gains"):
        raise InputError("GES needs scores, which only data can give. Pass a Federation.")
    if not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0; got {penalty}.")
    for name, instead in (("alpha", "penalty"), ("max_depth", "max_parents")):
        if options.get(name) is not None:
            raise InputError(f"GES makes no tests, so it takes no {name}. Use {instead}.")


def _climb(run: SearchRun, graph: EquivalenceClass, gains: Gains, bound: int) -> None:
    """Take the phases in turn, until one comes to a graph that it has left behind before."""
    left_behind: dict[type[Phase], set[object]] = {Forward: set(), Backward: set(), Turning: set()}
    for phase, seen in cycle(left_behind.items()):
        if frozenset(graph.edges()) in seen:
            return
        phase(graph, gains, bound).climb(run)
        seen.add(frozenset(graph.edges()))


def _found_edges(graph: EquivalenceClass, gains: Gains, names: list[str]) -> list[Edge]:
    """Describe each edge by the deletion that would cost the least, site by site."""
    arcs = arcs_of(families_of(graph, range(len(graph))))
    cheapest: dict[frozenset[int], tuple[float, Arc]] = {}
    for arc, gain in zip(arcs, gains.of_arcs(arcs, limited=False), strict=True):
        pair, deletion = frozenset(arc[:2]), (math.inf if math.isnan(gain) else gain, arc)
        cheapest[pair] = min(deletion, cheapest.get(pair, deletion))
    marked = sorted(graph.edges())
    deletions = [cheapest[frozenset((a, b))] for a, b, _ in marked]
    evidence = gains.by_site(arc for _, arc in deletions)
    return [
        Edge(
            a=names[a],
            b=names[b],
            marks=marks,
            given=[names[z] for z in sorted(others, key=gains.order.__getitem__)],
            evidence=by_site,
            unanswered=int(gains.unanswered[a, b] + gains.unanswered[b, a]),
            gain=gain if gain < math.inf else None,
        )
        for (a, b, marks), (gain, (_, _, others)), by_site in zip(
            marked, deletions, evidence, strict=True
        )
    ]


def _unscored_edges(graph: EquivalenceClass, gains: Gains, names: list[str]) -> list[Edge]:
    possible = ~(gains.forbidden & gains.forbidden.T)
    return [
        Edge(names[a], names[b], ("circle", "circle"), "untested", unanswered=1)
        for a, b in np.argwhere(np.triu(gains.unscored & possible)).tolist()
        if not graph.adjacent(a, b)
    ]


def _warn_of_limits(run: SearchRun, graph: EquivalenceClass, names: list[str], bound: int) -> None:
    full, crowded = [], []
    for node, name in enumerate(names):
        parent_sets, whole = graph.parent_sets(node)
        if max(map(len, parent_sets)) >= bound and len(graph.adjacent_to(node)) < len(graph) - 1:
            full.append(name)
        if not whole:
            crowded.append(name)
    if full:
        run.fall_short(
            f"Variables were limited to {counted(bound, 'parent')}, and more might raise the score "
            f"of {listed(sorted(full), most=5)}. Raise --max-parents to go further."
        )
    if crowded:
        run.fall_short(
            f"The graph is so dense around {listed(sorted(crowded), most=5)} that only their "
            "smallest and largest parent sets were tried. Raise --penalty for a sparser graph."
        )


def _warn_of_missing_gains(run: SearchRun, gains: Gains, names: list[str]) -> None:
    counts = gains.unanswered.sum(axis=0) + gains.unanswered.sum(axis=1)
    if counts.any():
        most = sorted(names[at] for at in np.flatnonzero(2 * counts >= counts.max()))
        run.warn(
            f"Passed over {counted(gains.unanswered.sum(), 'change')} that some sample could not "
            f"or may not score, mostly involving {listed(most, most=5)}. A gain needs every "
            "sample's part, so edges there may be missing."
        )
