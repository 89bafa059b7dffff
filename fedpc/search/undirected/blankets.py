"""Every variable's Markov blanket: the smallest set given which no other variable matters.

A blanket is grown and shrunk a member at a time, all blankets in the same round. This is
interleaved IAMB, of Tsamardinos, Aliferis and Statnikov (2003).

A pair gets one decisive test at each end, where PC gives it many. At a plain level alpha, false
members would grow with the number of variables. So the k-th member among m candidates must reach
alpha k / m, which aims at a false discovery rate of alpha, as in Pena (2008). Under a rate
for the whole graph, alpha is `Level.usual`, and the edges then have to meet the rate as well.
"""

from itertools import count

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Answers, Queries
from fedpc.search.pc.refinements.weak_separations import are_weak
from fedpc.search.run import MAX_BATCH, SearchRun
from fedpc.search.skeleton import Skeleton


class Blankets:
    """Entry [v, x] of each table speaks of x given the rest of v's blanket.

    Attributes:
        log_p: The latest answer. A test without an answer, or without power, changes nothing.
        current: Whether that answer is for the blanket as it stands.
        refused: Whether a site withheld its part of that answer.
        step: Which of `history[v]`, the blankets that v has had, the answer was for.
    """

    def __init__(self, run: SearchRun, marginal: Skeleton) -> None:
        self._run, self.marginal = run, marginal
        size = len(run.variables)
        self._testable = ~marginal.untested & ~np.eye(size, dtype=bool)
        self.log_p = -marginal.strength
        self.current = self._testable.copy()
        self.refused = np.zeros((size, size), bool)
        self.step = np.zeros((size, size), np.int32)
        self.unanswered = np.zeros((size, size), np.int32)
        self.history: list[list[tuple[int, ...]]] = [[()] for _ in range(size)]

    def settle(self) -> None:
        """Change every blanket by one member and test again, until none changes."""
        moving = list(range(len(self.history)))
        for step in count(1):
            revised = {v: new for v in moving if (new := self._revised(v)) is not None}
            if not (moving := list(revised)):
                return
            tests = int(self._testable[moving].sum())
            self._run.announce(f"step {step}", edges=self.joined().sum() // 2, tests_left=tests)
            # The whole step is paid for at once, so that a budget cannot end it halfway.
            self._run.spend(tests)
            for group in np.array_split(moving, 1 + tests // MAX_BATCH):
                self._test(group, [revised[v] for v in group])

    def joined(self) -> Bools:
        """Return the pairs that are dependent at both their ends, or beyond doubt at one.

        A large blanket costs its tests their power, so a hub alone would lose true neighbours.
        """
        dependent, size = self._dependent(), len(self.history)
        member = np.zeros_like(dependent)
        for v, blankets in enumerate(self.history):
            member[v, list(blankets[-1])] = True
        sure = member & (self.log_p <= self._run.level.usual - np.log(size * size))
        return (dependent & dependent.T) | sure | sure.T

    def deciding_tests(self, pairs: Bools) -> tuple[Queries, Floats]:
        """Return each pair's test with the larger p-value, unless the other alone joins them."""
        a, b = np.nonzero(np.triu(pairs))
        rank, here, there = self.marginal.rank, self.log_p[a, b], self.log_p[b, a]
        at_a = (here > there) | ((here == there) & (rank[a] < rank[b]))
        dependent = self._dependent()
        one_sided = self.joined()[a, b] & (dependent[a, b] != dependent[b, a])
        at_a = np.where(one_sided, dependent[a, b], at_a)
        v, x = np.where(at_a, a, b), np.where(at_a, b, a)
        ends = zip(a.tolist(), b.tolist(), v.tolist(), self.step[v, x].tolist(), strict=True)
        tests = ((a, b, sorted({*self.history[v][step]} - {a, b})) for a, b, v, step in ends)
        return Queries.of(tests), self.log_p[v, x]

    def _dependent(self) -> Bools:
        sizes = np.array([len(blankets[-1]) for blankets in self.history])
        return self._testable & (self.log_p <= self._log_level(sizes + 1)[:, None])

    def _log_level(self, members: Ints | int) -> Floats:
        return self._run.level.usual + np.log(np.minimum(members / (len(self.history) - 1), 1))

    def _revised(self, v: int) -> tuple[int, ...] | None:
        """Drop the weakest member if it fails, or else admit the strongest outsider that passes."""
        members, log_p, rank = self.history[v][-1], self.log_p[v], self.marginal.rank
        weakest = max(members, key=lambda x: (log_p[x], rank[x]), default=None)
        if weakest is not None and log_p[weakest] > self._log_level(len(members)):
            blanket = {*members} - {weakest}
        else:
            passing = self.current[v] & (log_p <= self._log_level(len(members) + 1))
            outsiders = set(np.flatnonzero(passing).tolist()).difference(members)
            if not outsiders or not self._run.allows_depth(len(members) + 1):
                return None
            blanket = {*members, min(outsiders, key=lambda x: (log_p[x], rank[x]))}
        revised = tuple(sorted(blanket, key=rank.__getitem__))
        # Tests that err can lead in circles.
        return None if revised in self.history[v] else revised

    def _test(self, variables: Ints, blankets: list[tuple[int, ...]]) -> None:
        rows, x = np.nonzero(self._testable[variables])
        v = variables[rows]
        given = Queries.of((0, 0, blanket) for blanket in blankets).given[rows]
        for column in range(given.shape[1]):
            holding = np.flatnonzero(given[:, column] == x)
            given[holding, column:-1] = given[holding, column + 1 :]
            given[holding, -1] = PAD
        queries = Queries(v.astype(np.int32), x.astype(np.int32), given)
        answers = self._run.ask_beyond_budget(queries)
        log_p = answers.log_p
        counts = ~np.isnan(log_p) & ~self._are_weak(queries, answers)

        for variable, blanket in zip(variables, blankets, strict=True):
            self.history[variable].append(blanket)
        self.current[v, x] = counts
        self.unanswered[v, x] += np.isnan(log_p)
        steps = np.array([len(self.history[variable]) - 1 for variable in variables])
        self.log_p[v[counts], x[counts]] = log_p[counts]
        self.refused[v[counts], x[counts]] = answers.refused[counts]
        self.step[v[counts], x[counts]] = steps[rows[counts]]

    def _are_weak(self, queries: Queries, answers: Answers) -> Bools:
        """Flag the separations that may come from losing rows or sites alone."""
        entries = self.marginal.entry[queries.x, queries.y]
        level = self._log_level((queries.given != PAD).sum(axis=1) + 1)
        weak = (entries >= 0) & (answers.log_p > level)
        doubted = answers.of(weak)
        weak[weak] = are_weak(
            self._run, self.marginal, entries[weak], queries[weak], doubted, level[weak]
        )
        return weak
