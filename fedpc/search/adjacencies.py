"""The adjacency search of PC-stable, in batches.

Colombo and Maathuis (2014), "Order-independent constraint-based causal structure learning",
fix the neighbour sets for a whole depth. The pairs of a depth are then independent of each
other, and a depth is a few waves: some candidate sets for every surviving pair, then more.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from fedpc.arrays import Bools, Floats, Ints
from fedpc.search.candidates import Pools, next_subsets, pool_sizes, pools_of, subset_counts
from fedpc.search.inquiry import MAX_BATCH, Inquiry
from fedpc.search.skeleton import Skeleton
from fedpc.search.thinning import needs_thinning, thin

# A round has a fixed cost, so a wave asks about this many queries at least, and grows fast.
SMALLEST_WAVE = 512
WAVE_GROWTH = 4


def find_skeleton(
    inquiry: Inquiry, among: Bools | None = None, impossible: Bools | None = None
) -> Skeleton:
    """Run PC's adjacency search as far as the limits allow. See `Skeleton` for the arguments."""
    skeleton = Skeleton(inquiry, among, impossible)
    with inquiry.until_cut_short():
        seek_separations(inquiry, skeleton, skeleton.adjacency)
    return skeleton


def seek_separations(
    inquiry: Inquiry, skeleton: Skeleton, offered: Callable[[], Bools], stage: str = "depth"
) -> None:
    """Try every subset of each open pair's pools, smallest first, thinning a dense graph once.

    `offered` is called at each depth. Its entry [v, z] says that z belongs to the pool of v.

    Raises:
        CutShort: A limit was reached. The skeleton keeps what was found until then.
    """
    thinned = False
    for depth in count(1):
        pools, entries, subsets = _work_at(skeleton, offered(), depth)
        if not len(entries) or not inquiry.allows_depth(depth):
            return
        if not thinned and needs_thinning(depth, subsets):
            thin(inquiry, skeleton, offered)
            thinned = True
            pools, entries, subsets = _work_at(skeleton, offered(), depth)
        if not _try_subsets(inquiry, skeleton, pools, entries, subsets, depth, f"{stage} {depth}"):
            return


def _work_at(skeleton: Skeleton, offered: Bools, depth: int) -> tuple[Pools, Ints, Floats]:
    """Return the pools, the pairs that have subsets of this size, and how many at each end."""
    pools, entries = pools_of(skeleton, offered), skeleton.open_pairs()
    subsets = subset_counts(pool_sizes(skeleton, pools, entries), depth)
    has_any = subsets.any(axis=0)
    return pools, entries[has_any], subsets[:, has_any]


def _try_subsets(
    inquiry: Inquiry,
    skeleton: Skeleton,
    pools: Pools,
    entries: Ints,
    subsets: Floats,
    depth: int,
    stage: str,
) -> bool:
    """Work through one depth, and tell whether anybody could answer anything."""
    cursor = np.arange(depth)
    tried, wave, answered = 0, 0, False
    while len(entries):
        left = np.maximum(subsets - tried, 0)
        inquiry.announce(stage, edges=len(skeleton.edges()), tests_left=left.sum())
        wanted = max(wave * WAVE_GROWTH, SMALLEST_WAVE // (2 * len(entries)))
        wave = int(max(1, min(wanted, left.max(), MAX_BATCH // (2 * len(entries)))))
        owners, queries = next_subsets(skeleton, pools, entries, cursor, wave)
        answers = inquiry.ask(queries)
        skeleton.record(owners, queries, answers)
        answered = answered or not np.isnan(answers.log_p).all()
        tried += wave
        going_on = ~skeleton.ledger.separated[entries] & (subsets > tried).any(axis=0)
        entries, subsets = entries[going_on], subsets[:, going_on]
    return answered
