"""The search for adjacencies, with every refinement in its place.

It tries a part of the textbook's sets, the most promising first. Promise shows in the sizes of the
p-values. So a tester that says only yes or no, as an oracle does, is asked about all of them.
"""

from collections.abc import Callable

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Answers, Queries
from fedpc.search.candidates import NO_BYSTANDERS, Pools, extensions, pools_of, subsets_at
from fedpc.search.pc.adjacencies import AdjacencySearch
from fedpc.search.pc.refinements.bystanders import (
    discount_bystanders,
    find_bystanders,
    of_firm_edges,
)
from fedpc.search.pc.refinements.copies import set_aside_copies
from fedpc.search.pc.refinements.deterministic import separate_determined
from fedpc.search.pc.refinements.prospects import Prospects
from fedpc.search.pc.refinements.weak_separations import record_unless_weak
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

# How many single variables are tried for their promise, in a first round and in a second.
PROMISING_SINGLES = (1, 6)
# A variable is tried if this many times its promise would separate the pair.
BENEFIT_OF_DOUBT = 2.0
# At each depth: the ways to extend a pair's leading set, and the sets from each end of a swayed
# pair. The other pairs share SHARED_SETS, within the bounds of FEW_SETS for each end.
EXTENSIONS = 16
MANY_SETS = 300
SHARED_SETS, FEW_SETS = 1000, (2, 20)


class RefinedAdjacencySearch(AdjacencySearch):
    """The search that PC, FCI and DCI make by default."""

    def __init__(
        self, run: SearchRun, skeleton: Skeleton, offered: Callable[[], Bools] | None = None
    ) -> None:
        super().__init__(run, skeleton, offered)
        self._bystanders, self._prospects = NO_BYSTANDERS, Prospects(skeleton)
        marginal = skeleton.ledger.marginal_log_p
        marginal = marginal[marginal <= run.level.log]
        self._graded = (marginal != marginal[:1]).any()

    def try_depth(self, depth: int, stage: str) -> bool:
        run, skeleton, prospects = self.run, self.skeleton, self._prospects
        if depth == 1 <= run.max_depth:
            set_aside_copies(run, skeleton)
            return self._try_singles(stage)
        if depth == 2 <= run.max_depth:
            self._bystanders = find_bystanders(run, skeleton, self.pools())
        if not self._graded or depth == 1:
            return super().try_depth(depth, stage)

        pools = self.pools()
        entries = subsets_at(skeleton, pools, skeleton.open_pairs(), depth)[0]
        entries = entries[prospects.hopeful(entries)]
        if not len(entries) or not run.allows_depth(depth):
            return False
        leading = prospects.start_depth(pools)
        self._extend(pools, entries[leading[entries, 0] != PAD], leading, EXTENSIONS, stage)
        prospects.measure_sway()
        few = int(np.clip(SHARED_SETS // (2 * len(entries)), *FEW_SETS))
        answered = self.try_subsets(pools, entries, depth, stage, few)
        self.try_subsets(pools, entries[prospects.swayed(entries)], depth, stage, MANY_SETS)
        return answered

    def pools(self) -> Pools:
        self.skeleton.settle()
        bystanders = of_firm_edges(self.skeleton, self._bystanders)
        return pools_of(self.skeleton, self.offered() & ~self.skeleton.set_aside, bystanders)

    def record(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        counted = answers
        if queries.given.shape[1] == 1:
            counted = discount_bystanders(self.run, self.skeleton, entries, queries, counted)
            counted = separate_determined(self.run, queries, counted)
        record_unless_weak(self.run, self.skeleton, entries, queries, counted)
        if self._graded:
            self._prospects.note(entries, queries, answers)

    def _try_singles(self, stage: str) -> bool:
        """Thin the graph with a few tests for each pair, so that the pools are small."""
        skeleton = self.skeleton
        pools = unthinned = self.pools()
        nothing = np.empty((len(skeleton.ledger.x), 0), np.int32)
        for most in PROMISING_SINGLES:
            entries, ledger = skeleton.open_pairs(), skeleton.ledger
            beyond_chance = 1 - np.sqrt(self.run.level.log / ledger.marginal_log_p[entries])
            needed = skeleton.correlation[ledger.x[entries], ledger.y[entries]] * beyond_chance
            self._extend(pools, entries, nothing, most, stage, needed / BENEFIT_OF_DOUBT)
            pools = self.pools()
        answered = self.try_subsets(pools, skeleton.open_pairs(), 1, stage)
        # Further tests are what removes an edge that is there by chance.
        entries = skeleton.open_pairs()
        frail = entries[skeleton.ledger.log_p[entries] > self.run.level.firm]
        self.try_subsets(unthinned, frail, 1, stage, FEW_SETS[1])
        return answered

    def _extend(
        self,
        pools: Pools,
        entries: Ints,
        sets: Ints,
        most: int,
        stage: str,
        needed: Floats | float = 0.0,
    ) -> None:
        owners, queries = extensions(self.skeleton, pools, entries, sets, most, needed)
        self.run.announce(stage, edges=len(self.skeleton.edges()), tests_left=len(owners))
        self.record(owners, queries, self.run.ask(queries))
