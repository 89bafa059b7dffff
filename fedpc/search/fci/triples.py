"""How likely it is that the middle of a triple a - b - c is, or is not, an ancestor of an end.

Most false marks come from a weak edge between a and c that some set hid by luck. A lucky set is a
lone one, and is rarely lucky at several sites. So the log odds that a triple was read rightly rise
with the lead in the votes, with the number of sites, and with the dependence that the reading
rests on. The weights were fitted to simulations. `benchmarks.marks` checks them on other seeds.
"""

from typing import Any

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.graphs.pag import PAG, Orientation
from fedpc.graphs.zhang import Triple
from fedpc.search.fci.marks import CERTAIN, Marking, Odds
from fedpc.search.pc.colliders import by_separating_sets
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.votes import Votes, poll

# The constant, and the weights of the lead, of log sites and of log evidence.
COLLIDER = (-1.4, 4.1, 0.85, 0.2)
NON_COLLIDER = (-1.2, 3.3, 0.5, 0.55)


def weigh(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Odds:
    """Return the odds of those triples that the tests can decide, the surest first."""
    nodes = nodes[skeleton.separations(nodes[:, 0], nodes[:, 2])[1]]
    nodes = nodes[np.lexsort(skeleton.rank[nodes].T)]
    if (votes := poll(run, skeleton, nodes)) is None:
        return unpolled(run, skeleton, nodes)
    odds = np.fmax(_log_odds(skeleton, nodes, votes) + CERTAIN * run.is_exact, 0)
    side = np.sign(votes.without - votes.with_b) * ~np.isnan(votes.toggled)
    odds = (side * odds).astype(np.float32)
    order = np.argsort(-np.abs(odds), kind="stable")[: np.count_nonzero(odds)]
    return _by_triple(nodes[order], odds[order])


def unpolled(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Odds:
    """Read each triple off the one set that separated its ends. This needs no test."""
    return _by_triple(*by_separating_sets(run, skeleton, nodes))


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


def _log_odds(skeleton: Skeleton, nodes: Ints, votes: Votes) -> Floats:
    """Return the log odds that the side with more votes is right."""
    a, b, c = nodes.T
    lead = votes.without - votes.with_b
    # A collider rests on the dependence that b brings about, and a non-collider on its weaker edge.
    entries = skeleton.entry[b, [a, c]]
    weaker = np.where(entries < 0, 0, skeleton.ledger.log_p[entries]).max(axis=0)
    evidence = np.fmax(-np.where(lead > 0, votes.toggled, weaker), 0)
    terms = [np.ones(len(b)), np.abs(lead), np.log(votes.sites.clip(min=1)), np.log1p(evidence)]
    weights = np.where(lead[:, None] > 0, COLLIDER, NON_COLLIDER)
    return np.einsum("ij,ji->i", weights, terms)
