"""Greedy thinning, which makes a dense graph small enough for the exhaustive search.

For each pair, add to its best set so far whichever neighbour raises the combined p-value most,
until the edge falls or nothing helps. This is sound: an edge goes only for a separating set.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from fedpc.queries.batches import PAD
from fedpc.search.candidates import Pools, extensions, pool_sizes, subsets_at
from fedpc.search.pc.refinements.weak_separations import record_unless_weak
from fedpc.search.run import MAX_BATCH, SearchRun
from fedpc.search.skeleton import Skeleton

# The fixed rule: a depth beyond the first would need this many sets, in all and for each pair.
DENSE_SETS = 1_000_000
DENSE_SETS_PER_PAIR = 3_000


def needs_thinning(skeleton: Skeleton, pools: Pools, depth: int) -> bool:
    """Tell whether a depth is too much work."""
    if depth == 1:
        return False
    entries, subsets = subsets_at(skeleton, pools, depth)
    return bool(subsets.sum() > max(DENSE_SETS, DENSE_SETS_PER_PAIR * len(entries)))


def thin(run: SearchRun, skeleton: Skeleton, current_pools: Callable[[], Pools]) -> None:
    """Grow a separating set for every open pair. The pools are fixed for a step, as for a depth."""
    growing = skeleton.open_pairs()
    for step in count(1):
        set_sizes = (skeleton.ledger.given[growing] != PAD).sum(axis=1)
        growing = growing[set_sizes < run.max_depth]
        if not len(growing):
            return
        pools = current_pools()
        before = skeleton.ledger.log_p[growing]
        sizes = pool_sizes(skeleton, pools, growing).sum(axis=0)
        stage = f"thinning step {step}"
        run.announce(stage, edges=len(skeleton.edges()), tests_left=sizes.sum())
        # The whole step is paid for at once, so that a budget cannot end it at an arbitrary pair.
        run.spend(int(np.minimum(sizes, len(skeleton.rank)).sum()))
        for group in np.array_split(growing, 1 + sizes.sum() // MAX_BATCH):
            owners, queries = extensions(skeleton, pools, group)
            record_unless_weak(run, skeleton, owners, queries, run.ask_beyond_budget(queries))
        helped = skeleton.ledger.log_p[growing] > before
        growing = growing[helped & ~skeleton.ledger.separated[growing]]
