"""Votes on a triple a - b - c, from many sets that might separate a and c.

In the true graph b is in all the sets that do, or in none. A sample can separate a and c by luck,
and then makes any b look like a collider. Lucky sets are lone ones, and real ones come in families.
So each side, with b and without, is scored by the share of its sets that separate the pair.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Queries, widened
from fedpc.records.codes import Code
from fedpc.search.candidates import ENOUGH_SHARE, ask_if_allowed, conditions_on_later, pools_of
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

# The sets are drawn from each end's strongest neighbours: 52 for a pair at most.
NEIGHBOURS = 5
LARGEST_SET = 3
# Triples vote in groups of this size, which bounds memory.
AT_ONCE = 12_000


class Votes(NamedTuple):
    """For each triple, the shares of the sets that separate its ends, without b and with b.

    `rows` and `sites` stand behind the test of the separating set, which is empty where the ends
    are apart `outright`. `toggled` is its log p-value once b is put in or taken out.
    `lacks_b` says that b is not in that set.
    """

    without: Floats
    with_b: Floats
    rows: Floats
    sites: Ints
    outright: Bools
    toggled: Floats
    lacks_b: Bools


def poll(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Votes | None:
    """Take the votes on triples whose ends were separated, unless the limits leave no room."""
    if len(nodes) and run.max_depth > 0:
        with run.until_cut_short():
            near = _strongest_neighbours(skeleton)
            # Triples with the same ends share their tests, so they belong in the same group.
            by_ends = np.lexsort(np.sort(skeleton.rank[nodes[:, ::2]], axis=1).T)
            groups = np.array_split(nodes[by_ends], 1 + len(nodes) // AT_ONCE)
            counted = (_count(run, skeleton, group, near) for group in groups)
            columns = map(np.concatenate, zip(*counted, strict=True))
            return Votes(*(column[np.argsort(by_ends)] for column in columns))
        run.warn(Code.COLLIDERS_UNTESTED())
    return None


def _count(run: SearchRun, skeleton: Skeleton, nodes: Ints, near: Ints) -> Votes:
    separations, middle = skeleton.separations(nodes[:, 0], nodes[:, 2])[0], nodes[:, 1:2]
    is_collider = (separations.given != middle).all(axis=1)
    pairs, first, pair_of = np.unique(
        np.sort(nodes[:, ::2], axis=1), axis=0, return_index=True, return_inverse=True
    )
    patterns = _patterns(run.max_depth)
    log_p, rows = (table[pair_of] for table in _ask_subsets(run, pairs, near, patterns))
    own_rows = run.ask(separations[first]).rows[pair_of]
    # A set that loses rows raises p merely by that, and has no vote.
    answered = ~np.isnan(log_p) & (rows >= ENOUGH_SHARE * own_rows[:, None])
    separates = answered & (log_p > run.level.usual)
    lacks_middle = np.hstack(
        [(near[end] != middle)[:, patterns].all(axis=2) for end in pairs[pair_of].T]
    )
    own_side = lacks_middle == is_collider[:, None]

    toggled = _ask_toggled(run, separations, middle[:, 0])
    # The separating set and its toggled form have votes, since they need not be among the subsets.
    own = _share(separates & own_side, answered & own_side, True)
    other = _share(separates & ~own_side, answered & ~own_side, toggled > run.level.usual)
    without, with_b = np.where(is_collider, [own, other], [other, own])
    outright = (separations.given == PAD).all(axis=1)
    sites = np.sum([separations.within(site) for site in run.tester.coverage], axis=0)
    return Votes(without, with_b, own_rows, sites, outright, toggled, is_collider)


def _share(separates: Bools, answered: Bools, one_more: Bools | bool) -> Floats:
    return (separates.sum(axis=1) + one_more) / (answered.sum(axis=1) + 1)


def _ask_toggled(run: SearchRun, queries: Queries, middle: Ints) -> Floats:
    """Take each query's middle node out of its set if it is there, and otherwise put it in."""
    inside = queries.given == middle[:, None]
    added = np.where(inside.any(axis=1), PAD, middle)
    given = np.column_stack([np.where(inside, PAD, queries.given), added]).astype(np.int32)
    return ask_if_allowed(run, Queries(queries.x, queries.y, -np.sort(-given, axis=1)))


def _strongest_neighbours(skeleton: Skeleton) -> Ints:
    """Return a padded row for each variable, whose last column is padding only."""
    pools = pools_of(skeleton, skeleton.adjacency() & ~skeleton.set_aside)
    near = np.full((len(skeleton.rank), NEIGHBOURS + 1), PAD, np.int32)
    for row, neighbours in zip(near, np.split(pools.members, pools.starts[1:-1]), strict=True):
        row[: min(len(neighbours), NEIGHBOURS)] = neighbours[:NEIGHBOURS]
    return near


def _patterns(max_depth: int) -> Ints:
    """Return the subsets, the empty one first, as padded columns of the table of neighbours."""
    sizes = range(min(max_depth, LARGEST_SET) + 1)
    subsets = (np.array([*combinations(range(NEIGHBOURS), size)], np.int32) for size in sizes)
    return np.vstack([widened(table, LARGEST_SET) for table in subsets])


def _ask_subsets(run: SearchRun, pairs: Ints, near: Ints, patterns: Ints) -> Floats:
    """Return log p-values and rows. Each has, for each pair, one end's subsets and the other's."""
    exists = (near != PAD).sum(axis=1)[pairs][:, :, None] > patterns.max(axis=1)
    pair, end, pattern = np.nonzero(exists)
    queries = Queries(
        pairs[pair, 0], pairs[pair, 1], near[pairs[pair, end, None], patterns[pattern]]
    )
    if (too_late := conditions_on_later(queries, run.rules.later)).any():
        exists[exists], queries = ~too_late, queries[~too_late]
    answers = np.full((2, *exists.shape), np.nan)
    answers[:, exists] = run.ask(queries)
    return answers.reshape(2, len(pairs), 2 * len(patterns))
