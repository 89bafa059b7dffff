"""The skeleton under search: which pairs are still adjacent, and what their tests showed.

Every order that a search needs comes from the marginal tests, with names only for exact ties,
so that no result depends on how the columns are ordered or named.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_step
from fedpc.queries.batches import PAD, Answers, Queries, widened
from fedpc.search.level import edge_q_values
from fedpc.search.run import SearchRun


class Ledger(NamedTuple):
    """One entry for each pair that the marginal test did not separate.

    `log_p` is the largest p-value so far and `given` its set, which is the separating set once
    the pair is `separated`. `refused` says that a site withheld its part of that test.
    `settled_log_p` is `log_p` as it was at the last `settle`, which no size of batch changes.
    `weak_log_p` and `weak_given` hold the best of the tests that were too weak to count.
    `withheld` says that some test had no answer, or too weak a separation, because a site refused.
    `rival` is a variable that separates the pair, at `rival_log_p`, but was overruled.
    """

    x: Ints
    y: Ints
    marginal_log_p: Floats
    marginal_rows: Floats
    log_p: Floats
    settled_log_p: Floats
    given: Ints
    refused: Bools
    weak_log_p: Floats
    weak_given: Ints
    separated: Bools
    unanswered: Ints
    withheld: Bools
    rival: Ints
    rival_log_p: Floats


class Skeleton:
    """The result of the marginal tests, to be refined by `record`.

    Args:
        run: Who to ask.
        among: The variables to search among; by default all. Positions stay those of the tester.
        impossible: Pairs that are known not to be adjacent. They leave the neighbour sets at
            once, but their separating sets are still sought, since colliders rest on those.
        whole: Its edges are all the edges that there will be, so they alone set the level.

    Attributes:
        strength: Minus the marginal log p-value of each pair.
        correlation: The correlation that would give that much evidence on the pair's rows.
        rank: A position for each variable, the most strongly associated first.
        untested: Pairs that nobody could test even marginally. They are not adjacent.
        withheld: Variables that are in no tested pair, because sites refused.
        outright: The marginal tests that separated their pairs, and `outright_answers` to them.
        set_aside: Variables that no test should condition on.
        entry: The position of each pair in `ledger`, or -1.
        family: The skeletons whose edges set the level together.
        guided: A DAG suggested the sets to test.
    """

    def __init__(
        self,
        run: SearchRun,
        among: Bools | None = None,
        impossible: Bools | None = None,
        *,
        whole: bool = True,
    ) -> None:
        size = len(run.variables)
        self.among = chosen = np.ones(size, bool) if among is None else among
        pairs = Queries.marginal(*np.nonzero(np.triu(np.outer(chosen, chosen), 1)))
        run.announce("depth 0", edges=len(pairs), tests_left=len(pairs))
        answers = run.ask_regardless(pairs)
        log_p = answers.log_p
        self.level, self.later, self.family = run.level, run.rules.later, [self]
        self.strength = _symmetric(size, pairs, np.fmax(-log_p, 0).astype(np.float32))
        squared = -np.expm1(2 * np.fmin(log_p, 0) / np.maximum(answers.rows, 1))
        self.correlation = _symmetric(size, pairs, np.sqrt(squared, dtype=np.float32))
        self.rank = _ranks(self.strength, run.variables)

        required = (run.rules.required | run.rules.required.T)[pairs.x, pairs.y]
        possible = True if impossible is None else ~impossible[pairs.x, pairs.y]
        untested = np.isnan(log_p) & ~required
        self.untested = _symmetric(size, pairs[untested], True)
        self.withheld = _in_any(size, pairs, answers.refused)
        if self.withheld.any():
            self.withheld &= ~_in_any(size, pairs, ~np.isnan(log_p))
        judged = ~np.isnan(log_p) & ~required & possible
        self._pairs = int(judged.sum())
        if whole:
            self.level.lower(log_p[judged & (log_p <= self.level.log)], self._pairs)
        apart = (log_p > self.level.log) & ~required
        self.outright = pairs[apart]
        self.outright_answers = answers.of(apart)
        kept = np.flatnonzero((log_p <= self.level.log) | required)
        x, y = pairs.x[kept], pairs.y[kept]
        swap = self.rank[x] > self.rank[y]
        self.ledger = Ledger(
            x=np.where(swap, y, x),
            y=np.where(swap, x, y),
            marginal_log_p=log_p[kept],
            marginal_rows=answers.rows[kept],
            log_p=log_p[kept],
            settled_log_p=log_p[kept],
            given=np.empty((len(kept), 0), np.int32),
            refused=answers.refused[kept],
            weak_log_p=np.full(len(kept), -np.inf),
            weak_given=np.empty((len(kept), 0), np.int32),
            separated=np.zeros(len(kept), bool),
            unanswered=np.isnan(log_p[kept]).astype(np.int64),
            withheld=np.zeros(len(kept), bool),
            rival=np.full(len(kept), PAD, np.int32),
            rival_log_p=np.full(len(kept), self.level.log),
        )
        self.entry = _symmetric(size, pairs[kept], np.arange(1, len(kept) + 1, dtype=np.int32)) - 1
        self.set_aside, self.guided = np.zeros(size, bool), False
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

    def separating_log_p(self, x: Ints, y: Ints) -> Floats:
        """Return the log p-value of the test that separated each pair."""
        log_p = _symmetric(len(self.rank), self.outright, self.outright_answers.log_p)[x, y]
        listed = self.entry[x, y] >= 0
        log_p[listed] = self.ledger.log_p[self.entry[x, y][listed]]
        return log_p

    def settle(self) -> None:
        """End a step whose tests must not affect each other, and drop what the level now fails."""
        self.ledger.settled_log_p[:] = self.ledger.log_p
        self.level.lower(*self._largest_p_values()[1:])
        for each in self.family:
            each.ledger.separated[(each.ledger.log_p > self.level.log) & ~each._required] = True

    def q_values(self, entries: Ints) -> Floats:
        """Return the q-value of each of these edges. That of a required one is 0."""
        judged, log_p, pairs = self._largest_p_values()
        q = _symmetric(len(self.rank), judged, edge_q_values(log_p, pairs))
        return q[self.ledger.x[entries], self.ledger.y[entries]]

    def _largest_p_values(self) -> tuple[Queries, Floats, int]:
        """Return the edges that rest on tests, their p-values, and how many pairs were tested."""
        if len(self.family) == 1:
            entries = np.flatnonzero(~self.ledger.separated & self._possible & ~self._required)
            return self.queries(entries), self.ledger.log_p[entries], self._pairs
        largest = np.fmax.reduce([each._largest_by_pair() for each in self.family])
        edges = Queries.marginal(*np.nonzero(np.triu(largest <= self.level.log)))
        return edges, largest[edges.x, edges.y], int((~np.isnan(largest)).sum()) // 2

    def _largest_by_pair(self) -> Floats:
        largest = np.full(self.entry.shape, np.nan)
        for x, y, log_p in (
            (self.outright.x, self.outright.y, self.outright_answers.log_p),
            (self.ledger.x, self.ledger.y, np.where(self._required, np.nan, self.ledger.log_p)),
        ):
            largest[x, y] = largest[y, x] = log_p
        return largest

    def record(
        self, entries: Ints, queries: Queries, answers: Answers, weak: Bools | None = None
    ) -> None:
        """Take in the answers for these entries. A pair's first separating set is its last test.

        An answer that is flagged as `weak` is noted, and separates nothing.
        """
        width = queries.given.shape[1]
        self.ledger = self.ledger._replace(
            given=widened(self.ledger.given, width),
            weak_given=widened(self.ledger.weak_given, width),
        )
        weak = np.zeros(len(entries), bool) if weak is None else weak
        _record(
            self.ledger,
            entries,
            queries.given,
            answers.log_p,
            answers.refused,
            weak,
            self.level.log,
        )


def _symmetric(size: int, pairs: Queries, values: Floats | Ints | bool) -> np.ndarray:
    matrix = np.zeros((size, size), np.asarray(values).dtype)
    matrix[pairs.x, pairs.y] = matrix[pairs.y, pairs.x] = values
    return matrix


def _in_any(size: int, pairs: Queries, chosen: Bools) -> Bools:
    return np.bincount(np.append(pairs.x[chosen], pairs.y[chosen]), minlength=size) > 0


def _ranks(strength: Floats, names: tuple[str, ...]) -> Ints:
    order = np.lexsort((np.array(names), -strength.sum(axis=1, dtype=np.float64)))
    return np.argsort(order).astype(np.int32)


@kernel
def _record(
    ledger: Ledger,
    entries: Ints,
    given: Ints,
    log_ps: Floats,
    refused: Bools,
    weak: Bools,
    log_level: float,
) -> None:
    for query, at in enumerate(entries):
        log_p = log_ps[query]
        if ledger.separated[at]:
            continue
        if refused[query] and (np.isnan(log_p) or (weak[query] and log_p > log_level)):
            ledger.withheld[at] = True
        if np.isnan(log_p):
            ledger.unanswered[at] += 1
        elif log_p > ledger.log_p[at]:
            if not weak[query]:
                ledger.log_p[at] = log_p
                ledger.separated[at] = log_p > log_level
                ledger.refused[at] = refused[query]
                _copy_set(given, query, ledger.given, at)
            elif log_p > ledger.weak_log_p[at]:
                ledger.weak_log_p[at] = log_p
                _copy_set(given, query, ledger.weak_given, at)


@kernel_step
def _copy_set(source: Ints, row: int, target: Ints, target_row: int) -> None:
    for k in range(target.shape[1]):
        target[target_row, k] = source[row, k] if k < source.shape[1] else PAD
