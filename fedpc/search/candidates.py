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


NO_BYSTANDERS: Ints = np.empty(0, np.int64)


def pools_of(skeleton: Skeleton, holds: Bools, bystanders: Ints = NO_BYSTANDERS) -> Pools:
    """Order the pools in which ``holds[v, z]`` says that z belongs to v's."""
    owner, member = np.divmod(np.flatnonzero(holds), len(holds))
    order = np.lexsort((skeleton.rank[member], -skeleton.strength[owner, member], owner))
    starts = np.searchsorted(owner, np.arange(len(holds) + 1))
    members = member[order].astype(np.int32)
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


def subsets_at(skeleton: Skeleton, pools: Pools, depth: int) -> tuple[Ints, Floats]:
    """Return the open pairs that have subsets of this size, and how many at each end."""
    entries = skeleton.open_pairs()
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


def extensions(skeleton: Skeleton, pools: Pools, entries: Ints) -> tuple[Ints, Queries]:
    """Return each entry's best set so far, extended in turn by each member of its two pools."""
    ledger = skeleton.ledger
    owners, given = _extensions(ledger.x, ledger.y, ledger.given, entries, pools)
    return owners, Queries(ledger.x[owners], ledger.y[owners], given)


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
def _extensions(x: Ints, y: Ints, best: Ints, entries: Ints, pools: Pools) -> tuple[Ints, Ints]:
    holds, starts, members, _, _, later = pools
    room = width = 0
    for at in entries:
        room += starts[x[at] + 1] - starts[x[at]] + starts[y[at] + 1] - starts[y[at]]
        while width < best.shape[1] and best[at, width] != PAD:
            width += 1
    owners = np.empty(room, np.int64)
    given = np.empty((room, width + 1), np.int32)
    taken_for = np.full(len(holds), -1)
    found = 0
    for at in entries:
        taken_for[x[at]] = taken_for[y[at]] = at
        _bar_bystanders(pools, at, taken_for)
        size = 0
        while size < width and best[at, size] != PAD:
            taken_for[best[at, size]] = at
            size += 1
        for end in (x[at], y[at]):
            for z in members[starts[end] : starts[end + 1]]:
                if taken_for[z] != at and not (later[z, x[at]] and later[z, y[at]]):
                    taken_for[z] = owners[found] = at
                    for k in range(width + 1):
                        given[found, k] = best[at, k] if k < size else PAD
                    given[found, size] = z
                    found += 1
    return owners[:found], given[:found]
