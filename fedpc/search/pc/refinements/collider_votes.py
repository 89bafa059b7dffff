"""Collider votes: PC decides a triple a - b - c by the majority of `fedpc.search.votes`.

It asks a clear majority of a collider, because Meek's rules carry a false collider far.

Tests often miss the dependence that a collider makes, and then both sides separate. But a
non-collider would pass on about the product of its two edges' correlations. If that could not be
missed, yet a and c are independent outright and given most sets without b, and dependent given b,
PC takes b for a collider.
"""

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.search.pc.colliders import Triples, by_separating_sets
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.votes import Votes, poll

CLEAR_MAJORITY = 3.0
# The evidence, in units of log p, that a chain through b could not hide. It is asked for each
# triple at b, since each is a chance for effects to cancel.
CHAIN_EVIDENCE = 6.0


def by_majority(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Triples:
    """Decide triples, leaving out the ambiguous."""
    if (votes := poll(run, skeleton, nodes)) is None:
        return by_separating_sets(run, skeleton, nodes)
    collider = votes.without >= CLEAR_MAJORITY * votes.with_b
    lead = np.where(collider | (votes.without < votes.with_b), votes.without - votes.with_b, 0)
    # Such a collider comes after all that the votes decided.
    lead[~collider & _cannot_be_chains(skeleton, nodes, votes)] = 1e-6
    margin = lead * votes.sites
    order = np.lexsort((*skeleton.rank[nodes].T, votes.toggled.astype(np.float32), -np.abs(margin)))
    order = order[((margin != 0) & ~np.isnan(votes.toggled))[order]]
    return Triples(nodes[order], margin[order])


def _cannot_be_chains(skeleton: Skeleton, nodes: Ints, votes: Votes) -> Bools:
    a, b, c = nodes.T
    # Evidence is about rows times r squared over 2, and correlations multiply along a chain.
    through_b = 2 * skeleton.strength[a, b] * skeleton.strength[b, c] / votes.rows.clip(min=1)
    unmissable = through_b > CHAIN_EVIDENCE * np.bincount(b)[b]
    return (
        unmissable
        & votes.outright
        & (votes.without > 0.5)
        & (votes.toggled <= skeleton.level.usual)
    )
