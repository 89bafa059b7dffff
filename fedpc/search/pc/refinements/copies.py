"""Copies: one measure recorded twice, such as a weight in kilograms and in pounds.

Given a near copy, the other is independent of everything, so the textbook removes the edges of
both. Given an exact copy, the other cannot be tested, and both keep them all. Here copies form a
group, whose member with the strongest associations holds its edges. The others hang on that one,
and are never conditioned on. A copy that adds anything about a third variable is left alone.
"""

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import Answers, Queries
from fedpc.records.codes import Code
from fedpc.search.candidates import ask_if_allowed
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

# Exact copies are each other's closest variables, and their evidence adds up to the same total.
_ABOUT_AS_STRONG = 0.95


def set_aside_copies(run: SearchRun, skeleton: Skeleton) -> None:
    """Add to `skeleton.set_aside` each copy that adds nothing, and name it in a warning."""
    exact = _exact_copies(run, skeleton)
    alike = exact | _near_copies(run, skeleton)
    if not alike.any():
        return
    names, coverage, rank = run.variables, run.tester.coverage, skeleton.rank
    keeper_of, tests = {}, []
    suspects = np.flatnonzero(alike.any(axis=1) & ~skeleton.set_aside)
    for copy in sorted(suspects.tolist(), key=rank.item):
        stands_in = alike[copy] & coverage[coverage[:, copy]].all(axis=0) & ~skeleton.later[:, copy]
        keepers = np.flatnonzero(stands_in & (rank < rank[copy]) & ~skeleton.set_aside)
        keeper = min(keepers.tolist(), key=rank.item, default=None)
        others = np.flatnonzero((skeleton.entry[copy] >= 0) & ~(alike[copy] & (rank < rank[copy])))
        if keeper is not None and len(others):
            keeper_of[copy] = keeper
            apart = others[exact[copy, others] | ~alike[copy, others]]
            tests += [(copy, y, [keeper]) for y in apart.tolist()]
    queries = Queries.of(tests)
    if not len(queries):
        return
    sure = exact[queries.x, queries.given[:, 0]]
    near = queries[~sure]
    adding = near.x[~(ask_if_allowed(run, near) > run.level.firm)]
    skeleton.set_aside[copies := np.setdiff1d(queries.x, adding)] = True

    implied = queries[sure & ~run.rules.required[queries.x, queries.y]]
    implied = implied[~run.rules.required[implied.y, implied.x]]
    independent = Answers(np.zeros(len(implied)), np.full(len(implied), np.inf))
    skeleton.record(skeleton.entry[implied.x, implied.y], implied, independent)
    if len(copies):
        pairs = sorted((names[copy], names[keeper_of[copy]]) for copy in copies.tolist())
        run.warn(Code.NEAR_COPIES(pairs=pairs, outcome="the second named keeps them"))


def _near_copies(run: SearchRun, skeleton: Skeleton) -> Bools:
    ledger = skeleton.ledger
    pairs, evidence = Queries.marginal(ledger.x, ledger.y), -ledger.marginal_log_p
    return _table(skeleton, pairs.near_copies(evidence, ledger.marginal_rows, run.tester.tabulated))


def _exact_copies(run: SearchRun, skeleton: Skeleton) -> Bools:
    """Flag the pairs of which neither can be tested given the other, as that determines it."""
    strength, x, y = skeleton.strength, skeleton.ledger.x, skeleton.ledger.y
    closest, total = strength.max(axis=1), strength.sum(axis=1)
    likely = strength[x, y] >= _ABOUT_AS_STRONG * np.maximum(closest[x], closest[y])
    likely &= total[y] >= _ABOUT_AS_STRONG * total[x]
    x, y = x[likely], y[likely]
    # The third variable is the one that the pair is least likely to determine too.
    later = skeleton.later
    barred = (later[x, y, None] & later[x]) | (later[y, x, None] & later[y]) | skeleton.untested[x]
    unrelated = np.where(barred | ~skeleton.among, np.inf, strength[x])
    unrelated[np.arange(len(x)), x] = np.inf
    unrelated[np.arange(len(x)), y] = np.inf
    third = np.argsort(skeleton.rank)[unrelated[:, np.argsort(skeleton.rank)].argmin(axis=1)]
    pairs = Queries(x, third.astype(np.int32), y[:, None])[np.isfinite(unrelated.min(axis=1))]
    for _ in range(2):
        answers = run.ask(pairs)
        pairs = pairs[np.isnan(answers.log_p) & answers.determined]
        pairs = Queries(pairs.given[:, 0].copy(), pairs.y, pairs.x[:, None])
    return _table(skeleton, Queries.marginal(pairs.x, pairs.given[:, 0]))


def _table(skeleton: Skeleton, pairs: Queries) -> Bools:
    table = np.zeros_like(skeleton.untested)
    table[pairs.x, pairs.y] = table[pairs.y, pairs.x] = True
    return table
