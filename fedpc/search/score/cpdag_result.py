"""From a finished equivalence class to edges and warnings that people can read."""

import math

import numpy as np

from fedpc.graphs.equivalence import EquivalenceClass
from fedpc.records.codes import Code
from fedpc.results.result import Edge
from fedpc.search.run import SearchRun
from fedpc.search.score.gains import Arc, Gains
from fedpc.search.score.moves import arcs_of, families_of


def found_edges(graph: EquivalenceClass, gains: Gains, names: list[str]) -> list[Edge]:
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


def unscored_edges(graph: EquivalenceClass, gains: Gains, names: list[str]) -> list[Edge]:
    possible = ~(gains.forbidden & gains.forbidden.T)
    return [
        Edge(names[a], names[b], ("circle", "circle"), "untested", unanswered=1)
        for a, b in np.argwhere(np.triu(gains.unscored & possible)).tolist()
        if not graph.adjacent(a, b)
    ]


def warn_of_limits(run: SearchRun, graph: EquivalenceClass, names: list[str], bound: int) -> None:
    full, crowded = [], []
    for node, name in enumerate(names):
        parent_sets, whole = graph.parent_sets(node)
        if max(map(len, parent_sets)) >= bound and len(graph.adjacent_to(node)) < len(graph) - 1:
            full.append(name)
        if not whole:
            crowded.append(name)
    if full:
        run.warn(Code.PARENT_LIMIT(bound=bound, variables=sorted(full)))
    if crowded:
        run.warn(Code.TOO_MANY_PARENT_SETS(variables=sorted(crowded)))


def warn_of_missing_gains(run: SearchRun, gains: Gains, names: list[str]) -> None:
    counts = gains.unanswered.sum(axis=0) + gains.unanswered.sum(axis=1)
    if counts.any():
        most = sorted(names[at] for at in np.flatnonzero(2 * counts >= counts.max()))
        run.warn(Code.UNSCORED(changes=gains.unanswered.sum(), variables=most))
