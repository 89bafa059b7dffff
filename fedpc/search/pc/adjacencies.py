"""The adjacency search of PC-stable, in batches.

Colombo and Maathuis (2014), "Order-independent constraint-based causal structure learning",
fix the neighbour sets for a whole depth. The pairs of a depth are then independent of each
other, and a depth is a few waves: some candidate sets for every surviving pair, then more.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from fedpc.arrays import Bools, Floats, Ints
from fedpc.search.candidates import (
    NO_BYSTANDERS,
    Pools,
    next_subsets,
    pool_sizes,
    pools_of,
    subset_counts,
)
from fedpc.search.pc.refinements.bystanders import (
    discount_bystanders,
    find_bystanders,
    of_firm_edges,
)
from fedpc.search.pc.refinements.deterministic import separate_determined
from fedpc.search.pc.refinements.thinning import needs_thinning, thin
from fedpc.search.run import MAX_BATCH, SearchRun
from fedpc.search.skeleton import Skeleton

# A round has a fixed cost, so a wave asks about this many queries at least, and grows fast.
SMALLEST_WAVE = 512
WAVE_GROWTH = 4


def find_skeleton(
    run: SearchRun, among: Bools | None = None, impossible: Bools | None = None
) -> Skeleton:
    """Run PC's adjacency search as far as the limits allow. See `Skeleton` for the arguments."""
    skeleton = Skeleton(run, among, impossible)
    with run.until_cut_short():
        seek_separations(run, skeleton, skeleton.adjacency)
    return skeleton


def seek_separations(
    run: SearchRun, skeleton: Skeleton, offered: Callable[[], Bools], stage: str = "depth"
) -> None:
    """Try every subset of each open pair's pools, smallest first, thinning a dense graph once.

    `offered` is called at each depth. Its entry [v, z] says that z belongs to the pool of v.

    Raises:
        CutShort: A limit was reached. The skeleton keeps what was found until then.
    """
    thinned, bystanders = False, NO_BYSTANDERS
    for depth in count(1):
        if depth == 2 <= run.max_depth and run.tester.tabulated.any():
            bystanders = find_bystanders(run, skeleton, pools_of(skeleton, offered()))
        bystanders = of_firm_edges(skeleton, bystanders)
        pools = pools_of(skeleton, offered(), bystanders)
        entries, subsets = _work_at(skeleton, pools, depth)
        if not len(entries) or not run.allows_depth(depth):
            return
        if not thinned and needs_thinning(depth, subsets):
            thin(run, skeleton, offered)
            thinned = True
            pools = pools_of(skeleton, offered(), bystanders)
            entries, subsets = _work_at(skeleton, pools, depth)
        if not _try_subsets(run, skeleton, pools, entries, subsets, depth, f"{stage} {depth}"):
            return


def _work_at(skeleton: Skeleton, pools: Pools, depth: int) -> tuple[Ints, Floats]:
    """Return the pairs that have subsets of this size, and how many at each end."""
    entries = skeleton.open_pairs()
    subsets = subset_counts(pool_sizes(skeleton, pools, entries), depth)
    has_any = subsets.any(axis=0)
    return entries[has_any], subsets[:, has_any]


def _try_subsets(
    run: SearchRun,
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
        run.announce(stage, edges=len(skeleton.edges()), tests_left=left.sum())
        wanted = max(wave * WAVE_GROWTH, SMALLEST_WAVE // (2 * len(entries)))
        wave = int(max(1, min(wanted, left.max(), MAX_BATCH // (2 * len(entries)))))
        owners, queries = next_subsets(skeleton, pools, entries, cursor, wave)
        answers = run.ask(queries)
        if depth == 1:
            answers = discount_bystanders(run, skeleton, owners, queries, answers)
            answers = separate_determined(run, queries, answers)
        skeleton.record(owners, queries, answers)
        answered = answered or not np.isnan(answers.log_p).all()
        tried += wave
        going_on = ~skeleton.ledger.separated[entries] & (subsets > tried).any(axis=0)
        entries, subsets = entries[going_on], subsets[:, going_on]
    return answered
