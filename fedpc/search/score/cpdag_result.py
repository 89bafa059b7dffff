"""From a finished equivalence class to edges and warnings that people can read."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from fedpc.graphs.equivalence import EquivalenceClass
from fedpc.records.codes import Code
from fedpc.results.result import Edge, Result
from fedpc.search.run import SearchRun
from fedpc.search.score.gains import Arc, Gains
from fedpc.search.score.moves import arcs_of, families_of
from fedpc.search.score.review import Review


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


def with_missed(
    edges: list[Edge], review: Review, graph: EquivalenceClass, names: list[str]
) -> list[Edge]:
    """Add the edges that only the test sees, with a p-value and no gain, and mark all afresh."""
    edges = edges + [
        Edge(
            names[x], names[y], ("tail", "tail"), log_p=log_p, given=sorted(names[z] for z in given)
        )
        for log_p, (x, y, given) in review.missed.values()
    ]
    by_pair = {frozenset((edge.a, edge.b)): edge for edge in edges}
    return [
        replace(by_pair[frozenset((names[a], names[b]))], a=names[a], b=names[b], marks=marks)
        for a, b, marks in review.completed(graph).edges()
    ]


def unscored_edges(
    graph: EquivalenceClass, gains: Gains, names: list[str], review: Review | None
) -> list[Edge]:
    unknown = review.untested if review else gains.unscored
    unknown = unknown & ~(gains.forbidden & gains.forbidden.T)
    return [
        Edge.untested(names[a], names[b])
        for a, b in np.argwhere(np.triu(unknown)).tolist()
        if not graph.adjacent(a, b)
    ]


def closed(run: SearchRun, method: str, edges: list[Edge], **more: Any) -> Result:
    """Close the run, with each undirected edge written in the order of the variables."""
    position = run.position
    in_order = (
        e.reversed() if e.symbol != "-->" and position[e.a] > position[e.b] else e for e in edges
    )
    return run.result(method, in_order, kind="cpdag", scored=True, **more)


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
