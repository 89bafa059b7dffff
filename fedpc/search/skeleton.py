"""The skeleton under search: which pairs are still adjacent, and what their tests showed.

Every order that a search needs comes from the marginal tests, with names only for exact ties,
so that no result depends on how the columns are ordered or named.
"""

from typing import NamedTuple

import numpy as np

from fedpc.arrays import Bools, Floats, Ints, kernel, kernel_step
from fedpc.queries import PAD, Answers, Queries, widened
from fedpc.search.run import SearchRun

# Conditioning on a rarely recorded variable raises p merely by losing rows. Such a separation is
# weak, and removes no edge, if it kept under a tenth of the rows behind the marginal test. So is
# one that kept under half, unless the pair's weakest evidence so far, scaled down to those rows,
# would still be beyond alpha to the fourth power: then the test had ample power.
ALWAYS_WEAK_SHARE = 0.1
NEVER_WEAK_SHARE = 0.5
AMPLE_POWER = 4.0


class Ledger(NamedTuple):
    """One entry for each pair that the marginal test did not separate.

    `log_p` is the largest p-value so far and `given` its set, which is the separating set once
    the pair is `separated`. `weak_log_p` and `weak_given` hold the best weak separation.
    """

    x: Ints
    y: Ints
    marginal_log_p: Floats
    marginal_rows: Floats
    log_p: Floats
    given: Ints
    weak_log_p: Floats
    weak_given: Ints
    separated: Bools
    unanswered: Ints


class Skeleton:
    """The result of the marginal tests, to be refined by `record`.

    Args:
        run: Who to ask.
        among: The variables to search among; by default all. Positions stay those of the tester.
        impossible: Pairs that are known not to be adjacent. They leave the neighbour sets at
            once, but their separating sets are still sought, since colliders rest on those.

    Attributes:
        strength: Minus the marginal log p-value of each pair.
        rank: A position for each variable, the most strongly associated first.
        untested: Pairs that nobody could test even marginally. They are not adjacent.
        entry: The position of each pair in `ledger`, or -1.
    """

    def __init__(
        self, run: SearchRun, among: Bools | None = None, impossible: Bools | None = None
    ) -> None:
        size = len(run.variables)
        chosen = np.ones(size, bool) if among is None else among
        pairs = Queries.marginal(*np.nonzero(np.triu(np.outer(chosen, chosen), 1)))
        run.announce("depth 0", edges=len(pairs), tests_left=len(pairs))
        log_p, rows = run.ask_regardless(pairs)
        self.log_alpha = run.log_alpha
        self.strength = _symmetric(size, pairs, np.fmax(-log_p, 0).astype(np.float32))
        self.rank = _ranks(self.strength, run.variables)

        required = (run.rules.required | run.rules.required.T)[pairs.x, pairs.y]
        possible = True if impossible is None else ~impossible[pairs.x, pairs.y]
        untested = np.isnan(log_p) & ~required
        self.untested = _symmetric(size, pairs[untested], True)
        kept = np.flatnonzero((log_p <= self.log_alpha) | required)
        x, y = pairs.x[kept], pairs.y[kept]
        swap = self.rank[x] > self.rank[y]
        self.ledger = Ledger(
            x=np.where(swap, y, x),
            y=np.where(swap, x, y),
            marginal_log_p=log_p[kept],
            marginal_rows=rows[kept],
            log_p=log_p[kept],
            given=np.empty((len(kept), 0), np.int32),
            weak_log_p=np.full(len(kept), -np.inf),
            weak_given=np.empty((len(kept), 0), np.int32),
            separated=np.zeros(len(kept), bool),
            unanswered=np.isnan(log_p[kept]).astype(np.int64),
        )
        self.entry = _symmetric(size, pairs[kept], np.arange(1, len(kept) + 1, dtype=np.int32)) - 1
        self._required = required[kept]
        self._possible = np.broadcast_to(possible, len(pairs))[kept]

    def edges(self) -> Ints:
        """Return the ledger entries of the adjacent pairs."""
        return np.flatnonzero(~self.ledger.separated & self._possible)

    def open_pairs(self) -> Ints:
        """Return the ledger entries for which a separating set is still sought."""
        return np.flatnonzero(~self.ledger.separated & ~self._required)

    def adjacency(self) -> Bools:
        """Return the adjacency matrix as it stands."""
        return _symmetric(len(self.rank), self.queries(self.edges()), True)

    def queries(self, entries: Ints) -> Queries:
        """Return, for each entry, the test with the largest p-value that counts."""
        return Queries(self.ledger.x[entries], self.ledger.y[entries], self.ledger.given[entries])

    def separations(self, x: Ints, y: Ints) -> tuple[Queries, Bools]:
        """Return the separating test of each non-adjacent pair, and whether there is one."""
        entries = self.entry[x, y]
        listed = entries >= 0
        given = np.full((len(x), self.ledger.given.shape[1]), PAD, np.int32)
        given[listed] = self.ledger.given[entries[listed]]
        found = ~self.untested[x, y]
        found[listed] = self.ledger.separated[entries[listed]]
        return Queries(x.astype(np.int32), y.astype(np.int32), given), found

    def record(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        """Take in the answers for these entries. A pair's first separating set is its last test."""
        width = queries.given.shape[1]
        self.ledger = self.ledger._replace(
            given=widened(self.ledger.given, width),
            weak_given=widened(self.ledger.weak_given, width),
        )
        _record(self.ledger, entries, queries.given, *answers, self.log_alpha)


def _symmetric(size: int, pairs: Queries, values: Floats | Ints | bool) -> np.ndarray:
    matrix = np.zeros((size, size), np.asarray(values).dtype)
    matrix[pairs.x, pairs.y] = matrix[pairs.y, pairs.x] = values
    return matrix


def _ranks(strength: Floats, names: tuple[str, ...]) -> Ints:
    order = np.lexsort((np.array(names), -strength.sum(axis=1, dtype=np.float64)))
    return np.argsort(order).astype(np.int32)


@kernel
def _record(
    ledger: Ledger, entries: Ints, given: Ints, log_p: Floats, rows: Floats, log_alpha: float
) -> None:
    for query, at in enumerate(entries):
        if ledger.separated[at]:
            continue
        if np.isnan(log_p[query]):
            ledger.unanswered[at] += 1
        elif log_p[query] > ledger.log_p[at]:
            share = rows[query] / ledger.marginal_rows[at]
            if not _lacks_power(share, ledger.log_p[at], log_alpha):
                ledger.log_p[at] = log_p[query]
                ledger.separated[at] = log_p[query] > log_alpha
                _copy_set(given, query, ledger.given, at)
            elif log_p[query] > ledger.weak_log_p[at]:
                ledger.weak_log_p[at] = log_p[query]
                _copy_set(given, query, ledger.weak_given, at)


@kernel_step
def _lacks_power(share: float, log_p_so_far: float, log_alpha: float) -> bool:
    if share >= NEVER_WEAK_SHARE:
        return False
    return share < ALWAYS_WEAK_SHARE or share * log_p_so_far > AMPLE_POWER * log_alpha


@kernel_step
def _copy_set(source: Ints, row: int, target: Ints, target_row: int) -> None:
    for k in range(target.shape[1]):
        target[target_row, k] = source[row, k] if k < source.shape[1] else PAD
