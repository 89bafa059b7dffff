"""Step 2: decide which unshielded triples a - b - c are colliders, a -> b <- c.

A triple is unshielded if a and c are not adjacent. In the true graph, b is then in every set that
separates a and c, or, if it is a collider, in none.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel
from fedpc.records.codes import Code
from fedpc.search.candidates import Pools, pools_of
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

# Triples grow with the square of a hub's degree. Only an unfinished, dense skeleton has more.
MAX_TRIPLES = 250_000
NO_TRIPLES: Ints = np.empty((0, 3), np.int32)


class Triples(NamedTuple):
    """Triples (a, b, c), one in each row of `nodes`, the surest first.

    `margin` says how sure. It is positive for a collider and negative for a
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


def unshielded_triples(run: SearchRun, skeleton: Skeleton) -> Ints:
    """List the triples whose ends were separated. Out of time, list none."""
    with run.until_cut_short():
        run.check_time()
        run.announce("orientation", edges=len(skeleton.edges()), tests_left=0)
        nodes = _among_the_strongest(run, pools_of(skeleton, skeleton.adjacency()))
        return nodes[skeleton.separations(nodes[:, 0], nodes[:, 2])[1]]
    return NO_TRIPLES


def by_separating_sets(run: SearchRun, skeleton: Skeleton, nodes: Ints) -> Triples:
    """Take b for a collider unless it is in the set that separated a and c. This needs no test.

    The further that test's p-value was above the level, the surer the triple.
    """
    a, b, c = nodes.T
    is_collider = (skeleton.separations(a, c)[0].given != b[:, None]).all(axis=1)
    above = skeleton.separating_log_p(a, c) - run.level.log
    order = np.lexsort((*skeleton.rank[nodes].T, -above.astype(np.float32)))
    return Triples(nodes[order], np.where(is_collider, above, -above)[order])


def _among_the_strongest(run: SearchRun, pools: Pools) -> Ints:
    degrees = np.diff(pools.starts)
    reach = most = int(degrees.max(initial=0))
    while len(nodes := _unshielded(pools, reach, MAX_TRIPLES + 1)) > MAX_TRIPLES:
        reach = reach * 3 // 4
    if reach < most:
        run.warn(Code.TOO_MANY_TRIPLES(reach=reach))
    return nodes


@kernel
def _unshielded(pools: Pools, reach: int, most: int) -> Ints:
    """List up to `most` unshielded triples among the first `reach` neighbours of each node."""
    holds, starts, members = pools[:3]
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
