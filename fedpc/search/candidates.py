"""Candidate separating sets, built in compiled loops.

A pair's candidates come from the pools of its two ends. In PC a variable's pool is its
neighbours; in FCI, later, its possible d-separators.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.arrays import Bools, Floats, Ints, kernel, kernel_step
from fedpc.queries import PAD, Queries
from fedpc.search.skeleton import Skeleton


class Pools(NamedTuple):
    """Variable v's pool is ``members[starts[v] : starts[v + 1]]``, strongest association first.

    A pair draws on neither of its own ends, nor on its `bystanders`. That sorted array holds
    ``entry * variables + z`` for each bystander z of each entry in the ledger.
    """

    holds: Bools
    starts: Ints
    members: Ints
    bystanders: Ints


NO_BYSTANDERS: Ints = np.empty(0, np.int64)


def pools_of(skeleton: Skeleton, holds: Bools, bystanders: Ints = NO_BYSTANDERS) -> Pools:
    """Order the pools in which ``holds[v, z]`` says that z belongs to v's."""
    owner, member = np.divmod(np.flatnonzero(holds), len(holds))
    order = np.lexsort((skeleton.rank[member], -skeleton.strength[owner, member], owner))
    starts = np.searchsorted(owner, np.arange(len(holds) + 1))
    return Pools(np.ascontiguousarray(holds), starts, member[order].astype(np.int32), bystanders)


def pool_sizes(skeleton: Skeleton, pools: Pools, entries: Ints) -> Ints:
    """Return, in two rows, how many variables each end of each pair offers."""
    ends = skeleton.ledger.x, skeleton.ledger.y
    entry, z = np.divmod(pools.bystanders, len(pools.holds))
    return np.array(
        [
            np.diff(pools.starts)[end[entries]]
            - pools.holds[end[entries], other[entries]]
            - np.bincount(entry[pools.holds[end[entry], z]], minlength=len(end))[entries]
            for end, other in (ends, ends[::-1])
        ]
    )


def subset_counts(sizes: Ints, depth: int) -> Floats:
    """Return how many subsets of size `depth` pools of these sizes have."""
    counts = special.binom(np.arange(sizes.max(initial=0) + 1), depth)
    return np.rint(counts)[sizes]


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
    holds, starts, members, bystanders = pools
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
        k = np.searchsorted(bystanders, at * len(holds))
        while k < len(bystanders) and bystanders[k] // len(holds) == at:
            barred_for[bystanders[k] % len(holds)] = at
            k += 1
        size_a = _draw(members, starts[a], starts[a + 1], barred_for, at, of_a)
        size_b = _draw(members, starts[b], starts[b + 1], barred_for, at, of_b)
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
def _draw(members: Ints, start: int, stop: int, barred_for: Ints, entry: int, drawn: Ints) -> int:
    """Fill `drawn` with the first members that are not barred for the entry; return how many."""
    size = 0
    while start < stop and size < len(drawn):
        drawn[size] = members[start]
        size += barred_for[members[start]] != entry
        start += 1
    return size


@kernel
def _extensions(x: Ints, y: Ints, best: Ints, entries: Ints, pools: Pools) -> tuple[Ints, Ints]:
    holds, starts, members, _ = pools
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
        size = 0
        while size < width and best[at, size] != PAD:
            taken_for[best[at, size]] = at
            size += 1
        for end in (x[at], y[at]):
            for z in members[starts[end] : starts[end + 1]]:
                if taken_for[z] != at:
                    taken_for[z] = owners[found] = at
                    for k in range(width + 1):
                        given[found, k] = best[at, k] if k < size else PAD
                    given[found, size] = z
                    found += 1
    return owners[:found], given[:found]
