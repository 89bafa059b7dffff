"""Whether the middle of a triple a - b - c is an ancestor of an end, and how sure that is."""

from typing import Any

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.graphs.pag import PAG, Orientation
from fedpc.graphs.zhang import Triple
from fedpc.search.fci.marks import CERTAIN, Marking, Odds
from fedpc.search.fci.odds import log_odds
from fedpc.search.pc.colliders import by_separating_sets
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.votes import poll


def weigh(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Odds:
    """Return the odds of those triples that the tests can decide, the surest first."""
    nodes = nodes[skeleton.separations(nodes[:, 0], nodes[:, 2])[1]]
    nodes = nodes[np.lexsort(skeleton.rank[nodes].T)]
    if (votes := poll(run, skeleton, nodes)) is None:
        return unpolled(run, skeleton, nodes)
    odds = np.fmax(log_odds(skeleton, nodes, votes) + CERTAIN * run.is_exact, 0)
    side = np.sign(votes.without - votes.with_b) * ~np.isnan(votes.toggled)
    odds = (side * odds).astype(np.float32)
    order = np.argsort(-np.abs(odds), kind="stable")[: np.count_nonzero(odds)]
    return _by_triple(nodes[order], odds[order])


def unpolled(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Odds:
    """Read each triple off the one set that separated its ends, at little more than even odds."""
    nodes, margin = by_separating_sets(run, skeleton, nodes)
    return _by_triple(nodes, np.tanh(margin / 10) / 10)


def marking_of(run: SearchRun, skeleton: Skeleton) -> Marking:
    """Start a PAG with a skeleton's edges, whose discriminating paths are judged by tests."""

    def judge(triples: list[Triple]) -> Odds:
        return weigh(run, skeleton, np.array(triples, np.int32))

    def strongest_first(orientation: Orientation) -> Any:
        rank = skeleton.rank
        return [(-skeleton.strength[a, b], rank[a], rank[b], mark) for a, b, mark in orientation]

    graph = PAG(len(skeleton.rank), np.argwhere(np.triu(skeleton.adjacency())).tolist())
    return Marking(run, graph, judge, strongest_first)


def _by_triple(nodes: Ints, odds: Floats) -> Odds:
    return dict(zip(map(tuple, nodes.tolist()), odds.tolist(), strict=True))
