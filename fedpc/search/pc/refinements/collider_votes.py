"""A second opinion on triples a - b - c, from many sets that might separate a and c.

In the true graph b is in all the sets that do, or in none. A sample can separate a and c by luck,
and then makes any b look like a collider. Lucky sets are lone ones, and real ones come in families.
So each side, with b and without, is scored by the share of its sets that separate the pair.

FCI and DCI can leave a mark open, and take a triple only if the other side has no vote, as in the
conservative rule of Ramsey, Zhang and Spirtes (2006). PC takes the majority, but asks a clear one
of a collider, because Meek's rules carry a false collider far.
"""

from itertools import combinations

import numpy as np

from fedpc.arrays import Bools, Floats, Ints
from fedpc.queries import PAD, Answers, Queries, widened
from fedpc.search.candidates import pools_of
from fedpc.search.pc.colliders import Triples, judge_triples
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import NEVER_WEAK_SHARE, Skeleton

# The sets are drawn from each end's strongest neighbours: 84 for a pair at most.
NEIGHBOURS = 6
LARGEST_SET = 3
# That bounds the vote at about a million tests.
MOST_VOTED = 12_000
# What a unanimous vote is worth, in units of log p, for each site that saw the separation.
FULL_MARGIN = 100.0
CLEAR_MAJORITY = 3.0


def vote_on_unshielded(run: SearchRun, skeleton: Skeleton, *, unanimous: bool = True) -> Triples:
    """Decide the unshielded triples. If they are too many to vote on, the first opinion stands."""
    triples = Triples(np.empty((0, 3), np.int32), np.empty(0))
    with run.until_cut_short():
        run.check_time()
        triples = judge_triples(run, skeleton)
        if 0 < len(triples.nodes) <= MOST_VOTED:
            triples = vote(run, skeleton, triples.nodes, unanimous=unanimous)
    return triples


def vote(run: SearchRun, skeleton: Skeleton, nodes: Ints, *, unanimous: bool = True) -> Triples:
    """Decide these triples, leaving out the ambiguous and those whose ends were not separated.

    Raises:
        CutShort: A limit was reached.
    """
    separations, found = skeleton.separations(nodes[:, 0], nodes[:, 2])
    nodes, separations = nodes[found], separations[found]
    middle = nodes[:, 1:2]
    is_collider = (separations.given != middle).all(axis=1)

    pairs, pair_of = np.unique(np.sort(nodes[:, ::2], axis=1), axis=0, return_inverse=True)
    near, patterns = _strongest_neighbours(skeleton), _patterns(run.max_depth)
    log_p, rows = (table[pair_of] for table in _ask_subsets(run, pairs, near, patterns))
    # A set that loses rows raises p merely by that, and has no vote.
    enough = NEVER_WEAK_SHARE * run.ask_beyond_budget(separations).rows
    answered = ~np.isnan(log_p) & (rows >= enough[:, None])
    separates = answered & (log_p > run.log_alpha)
    lacks_middle = np.hstack(
        [(near[end] != middle)[:, patterns].all(axis=2) for end in pairs[pair_of].T]
    )
    own_side = lacks_middle == is_collider[:, None]

    opposite = run.ask_beyond_budget(_toggled(separations, middle[:, 0])).log_p
    # The separating set and its opposite have votes, since they need not be among the subsets.
    own = _share(separates & own_side, answered & own_side, True)
    other = _share(separates & ~own_side, answered & ~own_side, opposite > run.log_alpha)
    without, with_b = np.where(is_collider, [own, other], [other, own])
    if unanimous:
        clear = (other == 0) & ~np.isnan(opposite)
    else:
        clear = (without < with_b) | (without >= CLEAR_MAJORITY * with_b)
    sites = np.sum([separations.within(site) for site in run.tester.coverage], axis=0)
    margin = FULL_MARGIN * (without - with_b) * sites
    order = np.lexsort((*skeleton.rank[nodes].T, opposite.astype(np.float32), -np.abs(margin)))
    order = order[clear[order]]
    return Triples(nodes[order], margin[order])


def _share(separates: Bools, answered: Bools, one_more: Bools | bool) -> Floats:
    return (separates.sum(axis=1) + one_more) / (answered.sum(axis=1) + 1)


def _toggled(queries: Queries, middle: Ints) -> Queries:
    """Take each query's middle node out of its set if it is there, and otherwise put it in."""
    inside = queries.given == middle[:, None]
    added = np.where(inside.any(axis=1), PAD, middle)
    given = np.column_stack([np.where(inside, PAD, queries.given), added]).astype(np.int32)
    return Queries(queries.x, queries.y, -np.sort(-given, axis=1))


def _strongest_neighbours(skeleton: Skeleton) -> Ints:
    """Return a padded row for each variable, whose last column is padding only."""
    pools = pools_of(skeleton, skeleton.adjacency())
    near = np.full((len(skeleton.rank), NEIGHBOURS + 1), PAD, np.int32)
    for row, neighbours in zip(near, np.split(pools.members, pools.starts[1:-1]), strict=True):
        row[: min(len(neighbours), NEIGHBOURS)] = neighbours[:NEIGHBOURS]
    return near


def _patterns(max_depth: int) -> Ints:
    """Return the subsets, the empty one first, as padded columns of the table of neighbours."""
    sizes = range(min(max_depth, LARGEST_SET) + 1)
    subsets = (np.array([*combinations(range(NEIGHBOURS), size)], np.int32) for size in sizes)
    return np.vstack([widened(table, LARGEST_SET) for table in subsets])


def _ask_subsets(run: SearchRun, pairs: Ints, near: Ints, patterns: Ints) -> Answers:
    """Return a row for each pair: the answers for one end's subsets, then for the other's."""
    exists = (near != PAD).sum(axis=1)[pairs][:, :, None] > patterns.max(axis=1)
    pair, end, pattern = np.nonzero(exists)
    queries = Queries(
        pairs[pair, 0], pairs[pair, 1], near[pairs[pair, end, None], patterns[pattern]]
    )
    answers = np.full((2, *exists.shape), np.nan)
    answers[:, exists] = run.ask_beyond_budget(queries)
    return Answers(*answers.reshape(2, len(pairs), 2 * len(patterns)))
