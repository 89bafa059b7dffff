"""A first opinion on which unshielded triples a - b - c are colliders.

In the true graph, b is in every set that separates a and c, or in none. So take their
separating set and test it both with and without b: the larger p-value decides, as in Ramsey's
(2016) PC-Max, and the gap between the two says how sure that is. This costs two tests for a
triple, however many neighbours a and c have.
"""

from typing import NamedTuple

import numpy as np

from fedpc.arrays import Floats, Ints, kernel
from fedpc.queries import PAD, Queries
from fedpc.search.candidates import Pools, pools_of
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import ALWAYS_WEAK_SHARE, Skeleton

# Triples grow with the square of a hub's degree. Only an unfinished, dense skeleton has more.
MAX_TRIPLES = 250_000


class Triples(NamedTuple):
    """Unshielded triples (a, b, c), one in each row of `nodes`, the surest first.

    `margin` is log p without b minus log p with b: positive for a collider, negative for a
    non-collider. Triples that the tests could not decide are left out.
    """

    nodes: Ints
    margin: Floats

    def colliders(self) -> list[list[int]]:
        return self.nodes[self.margin > 0].tolist()

    def non_colliders(self) -> set[tuple[int, int, int]]:
        """Return the non-colliders, each in both directions."""
        a, b, c = self.nodes[self.margin < 0].T.tolist()
        return {*zip(a, b, c, strict=True), *zip(c, b, a, strict=True)}


def judge_triples(run: SearchRun, skeleton: Skeleton) -> Triples:
    """Test every unshielded triple whose ends were separated. Out of time, decide none."""
    with run.until_cut_short():
        run.announce("orientation", edges=len(skeleton.edges()), tests_left=0)
        run.check_time()
        return _judge(run, skeleton, _unshielded_triples(run, skeleton))
    return Triples(np.empty((0, 3), np.int32), np.empty(0))


def _unshielded_triples(run: SearchRun, skeleton: Skeleton) -> Ints:
    pools = pools_of(skeleton, skeleton.adjacency())
    degrees = np.diff(pools.starts)
    reach = most = int(degrees.max(initial=0))
    while len(nodes := _unshielded(pools, reach, MAX_TRIPLES + 1)) > MAX_TRIPLES:
        reach = reach * 3 // 4
    if reach < most:
        run.fall_short(
            f"The graph is too dense to test every collider: only the {reach} strongest "
            "neighbours of each variable were tried. Lower --alpha for a sparser graph."
        )
    return nodes


def _judge(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Triples:
    separations, found = skeleton.separations(nodes[:, 0], nodes[:, 2])
    nodes, ends = nodes[found], separations[found]
    given = _without_and_with(ends.given, nodes[:, 1].copy())
    run.announce("orientation", edges=len(skeleton.edges()), tests_left=len(given))
    answers = run.ask_beyond_budget(Queries(np.tile(ends.x, 2), np.tile(ends.y, 2), given))
    (without, with_b), (rows_without, rows_with) = (part.reshape(2, -1) for part in answers)
    margin = without - with_b
    # A large p-value means nothing if putting b in the set merely lost the rows.
    lost_rows = (margin < 0) & (rows_with < ALWAYS_WEAK_SHARE * rows_without)
    decided = (np.abs(margin) > 0) & ~lost_rows
    nodes, margin = nodes[decided], margin[decided]
    order = np.lexsort((*skeleton.rank[nodes].T, -np.abs(margin).astype(np.float32)))
    return Triples(nodes[order], margin[order])


@kernel
def _unshielded(pools: Pools, reach: int, most: int) -> Ints:
    """List up to `most` unshielded triples among the first `reach` neighbours of each node."""
    holds, starts, members, _ = pools
    nodes = np.empty((most, 3), np.int32)
    found = 0
    for b in range(len(holds)):
        stop = min(starts[b + 1], starts[b] + reach)
        for i in range(starts[b], stop):
            for j in range(i + 1, stop):
                if found < most and not holds[members[i], members[j]]:
                    nodes[found, 0], nodes[found, 1], nodes[found, 2] = members[i], b, members[j]
                    found += 1
    return nodes[:found]


@kernel
def _without_and_with(sets: Ints, middle: Ints) -> Ints:
    """Stack each set without its middle node on top of each set with it."""
    count = len(middle)
    given = np.full((2 * count, sets.shape[1] + 1), PAD, np.int32)
    for row in range(count):
        size = 0
        for k in range(sets.shape[1]):
            if sets[row, k] != PAD and sets[row, k] != middle[row]:
                given[row, size] = given[count + row, size] = sets[row, k]
                size += 1
        given[count + row, size] = middle[row]
    return given
