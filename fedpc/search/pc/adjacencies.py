"""Step 1: remove each edge x - y for which some set of x's or y's neighbours separates the two.

Sets are tried by size, which is called depth. PC-stable fixes the neighbours for a whole depth, so
its pairs do not depend on each other, and a depth is a few waves: some candidate sets for every
surviving pair, then more.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.queries.batches import Answers, Queries
from fedpc.search.candidates import Pools, next_subsets, pools_of, subsets_at
from fedpc.search.run import MAX_BATCH, SearchRun
from fedpc.search.skeleton import Skeleton

# A round has a fixed cost, so a wave asks about this many queries at least, and grows fast.
SMALLEST_WAVE = 512
WAVE_GROWTH = 4


class AdjacencySearch:
    """The search of the textbook. Refinements override `try_depth`, `pools` and `record`.

    Args:
        run: Who to ask.
        skeleton: The pairs that the marginal tests left.
        offered: Returns a table whose entry [v, z] says that z may help to separate v from
            another variable. By default it says that they are adjacent.
    """

    def __init__(
        self, run: SearchRun, skeleton: Skeleton, offered: Callable[[], Bools] | None = None
    ) -> None:
        self.run, self.skeleton = run, skeleton
        self.offered = offered or skeleton.adjacency

    def remove_edges(self, stage: str = "depth") -> None:
        """Go deeper until no pair has a set of that size, or nobody can test one.

        Raises:
            CutShort: A limit was reached. The skeleton keeps what was found until then.
        """
        try:
            for depth in count(1):
                if not self.try_depth(depth, f"{stage} {depth}"):
                    return
        finally:
            self.skeleton.settle()

    def try_depth(self, depth: int, stage: str) -> bool:
        """Work through one depth, and tell whether anybody answered anything."""
        pools = self.pools()
        return self.try_subsets(pools, self.skeleton.open_pairs(), depth, stage)

    def pools(self) -> Pools:
        """Start a step, and return the variables from which its sets are drawn."""
        self.skeleton.settle()
        return pools_of(self.skeleton, self.offered())

    def record(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        """Remove the edges that these answers separate."""
        self.skeleton.record(entries, queries, answers)

    def try_subsets(
        self, pools: Pools, entries: Ints, depth: int, stage: str, most: float = np.inf
    ) -> bool:
        """Try the `most` first sets from each end of these pairs. Tell if any got an answer."""
        run, skeleton = self.run, self.skeleton
        entries = entries[~skeleton.ledger.separated[entries]]
        entries, subsets = subsets_at(skeleton, pools, entries, depth)
        subsets, cursor = np.minimum(subsets, most), np.arange(depth)
        tried, wave, answered = 0, 0, False
        while len(entries) and run.allows_depth(depth):
            left = np.maximum(subsets - tried, 0)
            run.announce(stage, edges=len(skeleton.edges()), tests_left=left.sum())
            wanted = max(wave * WAVE_GROWTH, SMALLEST_WAVE // (2 * len(entries)))
            wave = int(max(1, min(wanted, left.max(), MAX_BATCH // (2 * len(entries)))))

            owners, queries = next_subsets(skeleton, pools, entries, cursor, wave)
            answers = run.ask(queries)
            self.record(owners, queries, answers)

            answered = answered or not np.isnan(answers.log_p).all()
            tried += wave
            going_on = ~skeleton.ledger.separated[entries] & (subsets > tried).any(axis=0)
            entries, subsets = entries[going_on], subsets[:, going_on]
        return answered
