"""Near copies: one measure recorded twice, such as a weight in kilograms and in pounds.

Given either, the other is independent of everything, so the textbook removes the edges of both.
Here the one with the weaker associations is never conditioned on. It loses its edges to the other,
which keeps its own. A copy that adds anything about a third variable is left alone.
"""

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import Queries
from fedpc.records.codes import Code
from fedpc.search.candidates import ask_if_allowed
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton


def set_aside_near_copies(run: SearchRun, skeleton: Skeleton) -> None:
    """Add to `skeleton.set_aside` each near copy that adds nothing, and name it in a warning."""
    alike = _alike(run, skeleton)
    if not alike.any():
        return
    names, coverage, rank = run.variables, run.tester.coverage, skeleton.rank
    cases = []
    suspects = np.flatnonzero(alike.any(axis=1) & ~skeleton.set_aside)
    for copy in sorted(suspects.tolist(), key=rank.item):
        stands_in = alike[copy] & coverage[coverage[:, copy]].all(axis=0) & ~skeleton.later[:, copy]
        if (keepers := np.flatnonzero(stands_in & (rank < rank[copy]) & ~skeleton.set_aside)).size:
            others = np.flatnonzero((skeleton.entry[copy] >= 0) & ~alike[copy]).tolist()
            keeper = int(min(keepers, key=rank.item))
            cases.append((copy, keeper, Queries.of((copy, y, [keeper]) for y in others)))
    if not cases:
        return
    tests = Queries.joined([queries for _, _, queries in cases])
    adding = tests.x[~(ask_if_allowed(run, tests) > run.level.firm)]
    cases = [case for case in cases if len(case[2]) and case[0] not in adding]
    skeleton.set_aside[[copy for copy, _, _ in cases]] = True
    if cases:
        pairs = sorted((names[copy], names[keeper]) for copy, keeper, _ in cases)
        run.warn(Code.NEAR_COPIES(pairs=pairs, outcome="the second named keeps them"))


def _alike(run: SearchRun, skeleton: Skeleton) -> Bools:
    ledger, alike = skeleton.ledger, np.zeros_like(skeleton.untested)
    pairs, evidence = Queries.marginal(ledger.x, ledger.y), -ledger.marginal_log_p
    close = pairs.near_copies(evidence, ledger.marginal_rows, run.tester.tabulated)
    alike[close.x, close.y] = alike[close.y, close.x] = True
    return alike
