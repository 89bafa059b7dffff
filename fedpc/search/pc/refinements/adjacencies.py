"""The search for adjacencies, with every refinement in its place."""

from collections.abc import Callable

from fedpc.base.arrays import Bools, Ints
from fedpc.queries.batches import Answers, Queries
from fedpc.search.candidates import NO_BYSTANDERS, Pools, pools_of
from fedpc.search.pc.adjacencies import AdjacencySearch
from fedpc.search.pc.refinements.bystanders import (
    discount_bystanders,
    find_bystanders,
    of_firm_edges,
)
from fedpc.search.pc.refinements.deterministic import separate_determined
from fedpc.search.pc.refinements.near_copies import set_aside_near_copies
from fedpc.search.pc.refinements.thinning import needs_thinning, thin
from fedpc.search.pc.refinements.weak_separations import record_unless_weak
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton


class RefinedAdjacencySearch(AdjacencySearch):
    """The search that PC, FCI and DCI make by default."""

    def __init__(
        self, run: SearchRun, skeleton: Skeleton, offered: Callable[[], Bools] | None = None
    ) -> None:
        super().__init__(run, skeleton, offered)
        self._bystanders, self._thinned = NO_BYSTANDERS, False

    def pools(self, depth: int) -> Pools:
        run, skeleton = self.run, self.skeleton
        if depth > run.max_depth:
            return self._narrowed_pools()
        if depth == 1:
            set_aside_near_copies(run, skeleton)
        if depth == 2:
            self._bystanders = find_bystanders(run, skeleton, self._narrowed_pools())
        pools = self._narrowed_pools()
        if not self._thinned and needs_thinning(skeleton, pools, depth):
            thin(run, skeleton, self._narrowed_pools)
            self._thinned, pools = True, self._narrowed_pools()
        return pools

    def record(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        if queries.given.shape[1] == 1:
            answers = discount_bystanders(self.run, self.skeleton, entries, queries, answers)
            answers = separate_determined(self.run, queries, answers)
        record_unless_weak(self.run, self.skeleton, entries, queries, answers)

    def _narrowed_pools(self) -> Pools:
        self.skeleton.settle()
        bystanders = of_firm_edges(self.skeleton, self._bystanders)
        return pools_of(self.skeleton, self.offered() & ~self.skeleton.set_aside, bystanders)
