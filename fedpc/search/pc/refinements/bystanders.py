"""Bystanders: variables that cannot help to separate a pair, and only cost a test its power.

Every member z of a smallest set that separates x and y depends on y given x, and on x given y:
it lies on a path between the two whose colliders are all ancestors of x or y. So if x separates
z from y, or y separates z from x, then z can leave the candidate sets and no separation is lost.

Bystanders alone can make a true edge vanish. In a table of categories each one multiplies the
degrees of freedom, and enough of a hub's children all but determine the hub. They also make for
millions of sets.

Only firm edges are shielded. An edge that barely passed its tests is likely there by chance,
and further tests, with or without bystanders, are what removes it.
"""

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.batches import Answers, Queries
from fedpc.search.candidates import Pools, ask_if_allowed, next_subsets, pool_sizes
from fedpc.search.run import MAX_BATCH, SearchRun
from fedpc.search.skeleton import Skeleton

# In a larger pool the level falls in proportion, so that no more bystanders slip through by chance.
USUAL_POOL = 8


def discount_bystanders(
    run: SearchRun, skeleton: Skeleton, entries: Ints, queries: Queries, answers: Answers
) -> Answers:
    """Void those separations by one variable in which another pair of the three is more separate.

    Plain PC would cut y off from both x and z when the two carry much the same information.
    """
    firm = skeleton.ledger.marginal_log_p[entries] < run.level.firm
    doubted = np.flatnonzero(firm & (answers.log_p > run.level.firm))
    if not len(doubted):
        return answers
    rivals = np.fmax(*ask_rivals(run, queries[doubted]))
    void = doubted[rivals > np.maximum(answers.log_p[doubted], run.level.log)]
    ledger, log_p = skeleton.ledger, answers.log_p
    np.maximum.at(ledger.rival_log_p, entries[void], log_p[void])
    best = void[log_p[void] == ledger.rival_log_p[entries[void]]]
    ledger.rival[entries[best]] = queries.given[best, 0]
    return answers.overruled(void, -np.inf)


def find_bystanders(run: SearchRun, skeleton: Skeleton, pools: Pools) -> Ints:
    """Return the bystanders in the pools of the firm edges, as `Pools.bystanders` holds them."""
    entries = skeleton.open_pairs()
    entries = entries[skeleton.ledger.log_p[entries] < run.level.firm]
    sizes = pool_sizes(skeleton, pools, entries).max(axis=0)
    log_level = np.zeros(len(skeleton.ledger.x))
    log_level[entries] = run.level.usual - np.log(np.maximum(sizes / USUAL_POOL, 1))
    entries, widest = entries[sizes > 1], int(sizes.max(initial=1))
    found = []
    for group in np.array_split(entries, 1 + 2 * widest * len(entries) // MAX_BATCH):
        owners, queries = next_subsets(skeleton, pools, group, np.arange(1), widest)
        idle = np.zeros(len(owners), bool)
        for log_p in ask_rivals(run, queries):
            # If no test given one end has an answer, that end determines the other.
            idle |= (log_p > log_level[owners]) | ~np.isin(owners, owners[~np.isnan(log_p)])
        found.append(owners[idle] * len(run.variables) + queries.given[idle, 0])
    return np.sort(np.concatenate(found))


def of_firm_edges(skeleton: Skeleton, bystanders: Ints) -> Ints:
    """Keep the bystanders of the edges that are still firm."""
    largest = skeleton.ledger.log_p[bystanders // len(skeleton.rank)]
    return bystanders[largest < skeleton.level.firm]


def ask_rivals(run: SearchRun, queries: Queries) -> Floats:
    """For each query (x, y | z), return the log p-values of (z, x | y) and (z, y | x) in rows."""
    x, y, z = queries.x, queries.y, queries.given[:, 0]
    rivals = Queries(np.append(z, z), np.append(x, y), np.append(y, x)[:, None])
    return ask_if_allowed(run, rivals).reshape(2, -1)
