"""Weak separations: a set can raise p merely by losing the rows or the sites that lack it.

So where a test lost half of a pair's rows, or a site refused it, like is compared with like: the
pair is tested without the set, on the very sites and rows that answered with it. That shows what
share of the evidence those rows hold. The separation stands if that share of the pair's weakest
evidence so far is still plain. Then it was the set that removed the dependence. A masked study
cannot ask that, as the difference would be some sites' own answer. There the share of rows serves.
"""

from dataclasses import replace

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import Answers, Queries
from fedpc.search.candidates import ENOUGH_SHARE
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton


def record_unless_weak(
    run: SearchRun, skeleton: Skeleton, entries: Ints, queries: Queries, answers: Answers
) -> None:
    """Record answers, so that the weak ones remove no edge."""
    weak = are_weak(run, skeleton, entries, queries, answers, run.level.log)
    skeleton.record(entries, queries, answers, weak)


def are_weak(
    run: SearchRun,
    skeleton: Skeleton,
    entries: Ints,
    queries: Queries,
    answers: Answers,
    log_level: Floats | float,
) -> Bools:
    """Flag the answers whose p-values may be high for lack of rows. Above the level they separate.

    Raises:
        CutShort: A limit was reached.
    """
    ledger, (log_p, rows), refused = skeleton.ledger, answers, answers.refused
    fewer = (rows < ledger.marginal_rows[entries]) & ~np.isnan(log_p)
    if not fewer.any():
        return fewer
    _forget_lost_sites(run, skeleton, np.unique(entries[fewer & refused]))
    before = ledger.marginal_rows[entries]
    weak = rows < ENOUGH_SHARE * before
    doubted = np.flatnonzero((weak | (refused & (rows < before))) & (log_p > log_level))
    alone = _without_the_set(run, queries[doubted], rows[doubted])
    share = alone / np.minimum(ledger.marginal_log_p[entries[doubted]], run.level.log)
    share = np.where(np.isnan(share), rows[doubted] / before[doubted], share)
    plain = share * ledger.settled_log_p[entries[doubted]] <= run.level.firm
    weak[doubted] = ~(plain | (~weak[doubted] & (share >= ENOUGH_SHARE)))
    return weak


def _without_the_set(run: SearchRun, queries: Queries, rows: Floats) -> Floats:
    """Return the marginal log p-value on each query's rows, scaled down if a site took more."""
    alone = run.ask(replace(queries, selecting=True))
    return alone.log_p * rows / np.maximum(alone.rows, rows)


def _forget_lost_sites(run: SearchRun, skeleton: Skeleton, entries: Ints) -> None:
    """Where a site has gone since a pair's tests so far, take those from the sites that remain."""
    ledger = skeleton.ledger
    now = run.ask_afresh(Queries.marginal(ledger.x[entries], ledger.y[entries]))
    shrunk = (now.rows < ledger.marginal_rows[entries]) & ~np.isnan(now.log_p)
    entries = entries[shrunk]
    ledger.marginal_log_p[entries] = now.log_p[shrunk]
    ledger.marginal_rows[entries] = now.rows[shrunk]
    closest = skeleton.queries(entries)
    skeleton.record(entries, closest, run.ask_afresh(closest))
    ledger.settled_log_p[entries] = ledger.log_p[entries]
