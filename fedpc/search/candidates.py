"""Candidate separating sets, built in compiled loops.

A pair's candidates come from the pools of its two ends. In PC a variable's pool is its
neighbours; in FCI, later, its possible d-separators.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_step
from fedpc.queries.batches import PAD, Queries
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

# A test that keeps this share of the rows, and of the evidence in them, has lost little.
ENOUGH_SHARE = 0.5


class Pools(NamedTuple):
    """Variable v's pool is ``members[starts[v] : starts[v + 1]]``, strongest association first.

    A pair draws on neither of its own ends, nor on its `bystanders`. That sorted array holds
    ``entry * variables + z`` for each bystander z of each entry in the ledger, from the entry's
    place in `bystander_starts`. Nor does it draw on a variable that is in a `later` tier than both
    ends. That is no ancestor of either, so no smallest separating set holds it.
    """

    holds: Bools
    starts: Ints
    members: Ints
    bystanders: Ints
    bystander_starts: Ints
    later: Bools

    def offers(self, queries: Queries) -> Bools:
        """Flag the queries whose whole set lies in the pool of one end."""
        of_x, of_y = (self.holds[end[:, None], queries.given] for end in (queries.x, queries.y))
        return np.asarray(of_x.all(axis=1) | of_y.all(axis=1))


NO_BYSTANDERS: Ints = np.empty(0, np.int64)


def pools_of(skeleton: Skeleton, holds: Bools, bystanders: Ints = NO_BYSTANDERS) -> Pools:
    """Order the pools in which ``holds[v, z]`` says that z belongs to v's."""
    owner, member = np.divmod(np.flatnonzero(holds), len(holds))
    # One key sorts far faster than three. The bits of positive floats are in the floats' order.
    weakness = 0x7FFFFFFF & ~skeleton.strength[owner, member].view(np.int32).astype(np.int64)
    keys = np.sort(owner << 47 | weakness << 16 | skeleton.rank[member])
    starts = np.searchsorted(owner, np.arange(len(holds) + 1))
    members = np.argsort(skeleton.rank).astype(np.int32)[keys & 0xFFFF]
    by_entry = np.searchsorted(bystanders, len(holds) * np.arange(len(skeleton.ledger.x) + 1))
    return Pools(np.ascontiguousarray(holds), starts, members, bystanders, by_entry, skeleton.later)


def pool_sizes(skeleton: Skeleton, pools: Pools, entries: Ints) -> Ints:
    """Return, in two rows, how many variables each end of each pair offers."""
    ends = skeleton.ledger.x, skeleton.ledger.y
    entry, z = np.divmod(pools.bystanders, len(pools.holds))
    sizes = np.array(
        [
            np.diff(pools.starts)[end[entries]]
            - pools.holds[end[entries], other[entries]]
            - np.bincount(entry[pools.holds[end[entry], z]], minlength=len(end))[entries]
            for end, other in (ends, ends[::-1])
        ]
    )
    if pools.later.any():
        later_than = (pools.holds.astype(np.float32) @ pools.later).astype(np.int64)
        pairs = np.array([end[entries] for end in ends])
        sizes -= np.minimum(later_than[pairs, pairs], later_than[pairs, pairs[::-1]])
    return sizes


def subsets_at(skeleton: Skeleton, pools: Pools, entries: Ints, depth: int) -> tuple[Ints, Floats]:
    """Return the pairs that have subsets of this size, and how many at each end."""
    sizes = pool_sizes(skeleton, pools, entries)
    subsets = np.rint(special.binom(np.arange(sizes.max(initial=0) + 1), depth))[sizes]
    has_any = subsets.any(axis=0)
    return entries[has_any], subsets[:, has_any]


def conditions_on_later(queries: Queries, later: Bools) -> Bools:
    """Flag the queries whose sets hold a variable in a later tier than both x and y."""
    if not later.any():
        return np.zeros(len(queries), bool)
    z = queries.given
    return (later[z, queries.x[:, None]] & later[z, queries.y[:, None]] & (z != PAD)).any(axis=1)


def ask_if_allowed(run: SearchRun, queries: Queries) -> Floats:
    """Return log p-values. A test that the tiers or the depth rule out separates nothing."""
    allowed = ~conditions_on_later(queries, run.rules.later)
    if queries.given.shape[1] > run.max_depth:
        allowed &= queries.given[:, run.max_depth] == PAD
    log_p = np.full(len(queries), -np.inf)
    log_p[allowed] = run.ask(queries[allowed]).log_p
    return log_p


def next_subsets(
    skeleton: Skeleton, pools: Pools, entries: Ints, cursor: Ints, count: int
) -> tuple[Ints, Queries]:
    """Return the next `count` subsets of both pools of each entry, and advance the cursor.

    Subsets come in colexicographic order, which uses up a pool's strongest members first and
    is the same for pools of every size. So one cursor, a set of positions, serves all pairs.
    """
    owners, given = _subsets(skeleton.ledger.x, skeleton.ledger.y, entries, pools, cursor, count)
    return owners, Queries(skeleton.ledger.x[owners], skeleton.ledger.y[owners], given)


def extensions(
    skeleton: Skeleton, pools: Pools, entries: Ints, sets: Ints, most: int, needed: Floats | float
) -> tuple[Ints, Queries]:
    """Extend each entry's row of `sets` in turn by the `most` promising members of its pools.

    A variable's promise is the product of its correlations with the two ends, which is about how
    far it can move theirs. It must exceed what the entry has `needed`.
    """
    x, y, bars = skeleton.ledger.x, skeleton.ledger.y, np.full(len(entries), needed, np.float32)
    owners, added = _most_promising(x, y, sets, entries, pools, skeleton.correlation, most, bars)
    queries = Queries(x[owners], y[owners], np.column_stack([sets[owners], added]))
    offered = pools.offers(queries) if sets.size else slice(None)
    return owners[offered], queries[offered]


@kernel
def _subsets(
    x: Ints, y: Ints, entries: Ints, pools: Pools, cursor: Ints, count: int
) -> tuple[Ints, Ints]:
    holds = pools.holds
    depth = len(cursor)
    positions = np.empty((count, depth), np.int64)
    for step in range(count):
        for k in range(depth):
            positions[step, k] = cursor[k]
        k = 0
        while k + 1 < depth and cursor[k] + 1 == cursor[k + 1]:
            cursor[k] = k
            k += 1
        cursor[k] += 1

    owners = np.empty(2 * count * len(entries), np.int64)
    given = np.empty((len(owners), depth), np.int32)
    of_a = np.empty(positions[-1, -1] + 1, np.int32)
    of_b = np.empty_like(of_a)
    barred_for = np.full(len(holds), -1)
    found = 0
    for at in entries:
        a, b = x[at], y[at]
        barred_for[a] = barred_for[b] = at
        _bar_bystanders(pools, at, barred_for)
        size_a = _draw(pools, a, b, barred_for, at, of_a)
        size_b = _draw(pools, b, a, barred_for, at, of_b)
        for step in range(count):
            last = positions[step, depth - 1]
            if last >= size_a and last >= size_b:
                break
            if last < size_a:
                for k in range(depth):
                    given[found, k] = of_a[positions[step, k]]
                owners[found] = at
                found += 1
            if last < size_b:
                offered_by_a = True
                for k in range(depth):
                    given[found, k] = of_b[positions[step, k]]
                    offered_by_a &= holds[a, given[found, k]]
                owners[found] = at
                found += not offered_by_a
    return owners[:found], given[:found]


@kernel_step
def _bar_bystanders(pools: Pools, entry: int, barred_for: Ints) -> None:
    for k in range(pools.bystander_starts[entry], pools.bystander_starts[entry + 1]):
        barred_for[pools.bystanders[k] % len(barred_for)] = entry


@kernel_step
def _draw(pools: Pools, end: int, other: int, barred_for: Ints, entry: int, drawn: Ints) -> int:
    """Fill `drawn` with the first members that are not barred for the entry; return how many."""
    size, at = 0, pools.starts[end]
    while at < pools.starts[end + 1] and size < len(drawn):
        z = drawn[size] = pools.members[at]
        size += barred_for[z] != entry and not (pools.later[z, end] and pools.later[z, other])
        at += 1
    return size


@kernel
def _most_promising(
    x: Ints,
    y: Ints,
    sets: Ints,
    entries: Ints,
    pools: Pools,
    correlation: Floats,
    most: int,
    needed: Floats,
) -> tuple[Ints, Ints]:
    holds, starts, members, _, _, later = pools
    owners, added = np.empty(most * len(entries), np.int64), np.empty(most * len(entries), np.int32)
    promises = np.empty(most, np.float32)
    taken_for = np.full(len(holds), -1)
    found = 0
    for number, at in enumerate(entries):
        a, b = x[at], y[at]
        taken_for[a] = taken_for[b] = at
        _bar_bystanders(pools, at, taken_for)
        for k in range(sets.shape[1]):
            taken_for[sets[at, k]] = at
        size = 0
        for end in (a, b):
            for k in range(starts[end], starts[end + 1]):
                z = members[k]
                bar = promises[most - 1] if size == most else needed[number]
                if correlation[end, z] < bar:
                    break
                promise = correlation[a, z] * correlation[b, z]
                if promise <= bar or taken_for[z] == at or (later[z, a] and later[z, b]):
                    continue
                taken_for[z], size = at, min(size + 1, most)
                place = size - 1
                while place and promises[place - 1] < promise:
                    promises[place] = promises[place - 1]
                    added[found + place] = added[found + place - 1]
                    place -= 1
                promises[place], added[found + place], owners[found + size - 1] = promise, z, at
        found += size
    return owners[:found], added[:found]
