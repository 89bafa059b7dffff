"""A Markov network: two variables are joined unless all the others separate them.

Nobody can test given all other variables, so each variable's Markov blanket is grown and shrunk
a member at a time, all variables in the same round: interleaved IAMB, of Tsamardinos, Aliferis
and Statnikov (2003). An edge needs the assent of both its ends.

A pair gets one decisive test at each end, where PC gives it many. At a plain level alpha, that
share of all non-edges would stay. So a blanket's k-th member of m candidates must reach
alpha k / m, which aims at a false discovery rate of alpha (Pena, 2008).

>>> import networkx as nx
>>> from fedpc import Oracle
>>> [str(edge) for edge in undirected(Oracle(nx.DiGraph(["ac", "bc", "cd"]))).edges]
['a --- c', 'a --- b', 'c --- b', 'c --- d']
"""

import math
from itertools import count
from typing import Unpack

import numpy as np

from fedpc.arrays import Bools, Floats, Ints
from fedpc.names import counted, listed
from fedpc.queries import PAD, Queries, Tester
from fedpc.result import Edge, Result, Separation
from fedpc.search.findings import untested_edges
from fedpc.search.inquiry import MAX_BATCH, Inquiry, Options
from fedpc.search.skeleton import ALWAYS_WEAK_SHARE, AMPLE_POWER, NEVER_WEAK_SHARE, Skeleton


def undirected(tester: Tester, **options: Unpack[Options]) -> Result:
    """Learn a Markov network. For data from a DAG, that is its moral graph.

    Knowledge adds each required edge, and removes each edge that it forbids both ways.

    Args:
        tester: A federation of sites, or an oracle.
        **options: alpha, max_depth, time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    inquiry = Inquiry(tester, **options)
    blankets = _Blankets(inquiry, Skeleton(inquiry))
    with inquiry.until_cut_short():
        blankets.settle()
    return _conclude(inquiry, blankets)


class _Blankets:
    """Entry [v, x] of each table speaks of x given the rest of v's blanket.

    Attributes:
        log_p: The latest answer. A test without an answer, or without power, changes nothing.
        current: Whether that answer is for the blanket as it stands.
        step: Which of `history[v]`, the blankets that v has had, the answer was for.
    """

    def __init__(self, inquiry: Inquiry, marginal: Skeleton) -> None:
        self._inquiry, self.marginal = inquiry, marginal
        size = len(inquiry.variables)
        self._testable = ~marginal.untested & ~np.eye(size, dtype=bool)
        self.log_p = -marginal.strength
        self.current = self._testable.copy()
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
            self._inquiry.announce(f"step {step}", edges=self.joined().sum() // 2, tests_left=tests)
            # The whole step is paid for at once, so that a budget cannot end it halfway.
            self._inquiry.spend(tests)
            for group in np.array_split(moving, 1 + tests // MAX_BATCH):
                self._test(group, [revised[v] for v in group])

    def joined(self) -> Bools:
        """Return the pairs that are dependent in the latest tests at both their ends."""
        sizes = np.array([len(blankets[-1]) for blankets in self.history])
        dependent = self._testable & (self.log_p <= self._log_level(sizes + 1)[:, None])
        return dependent & dependent.T

    def closest(self, pairs: Bools) -> tuple[Queries, Floats]:
        """Return, for each pair, the test at whichever end has the larger p-value, and that."""
        a, b = np.nonzero(np.triu(pairs))
        rank, here, there = self.marginal.rank, self.log_p[a, b], self.log_p[b, a]
        at_a = (here > there) | ((here == there) & (rank[a] < rank[b]))
        v, x = np.where(at_a, a, b), np.where(at_a, b, a)
        ends = zip(a.tolist(), b.tolist(), v.tolist(), self.step[v, x].tolist(), strict=True)
        tests = ((a, b, sorted({*self.history[v][step]} - {a, b})) for a, b, v, step in ends)
        return Queries.of(tests), self.log_p[v, x]

    def _log_level(self, members: Ints | int) -> Floats:
        return self._inquiry.log_alpha + np.log(np.minimum(members / (len(self.history) - 1), 1))

    def _revised(self, v: int) -> tuple[int, ...] | None:
        """Drop the weakest member if it fails, or else admit the strongest outsider that passes."""
        members, log_p, rank = self.history[v][-1], self.log_p[v], self.marginal.rank
        weakest = max(members, key=lambda x: (log_p[x], rank[x]), default=None)
        if weakest is not None and log_p[weakest] > self._log_level(len(members)):
            blanket = {*members} - {weakest}
        else:
            passing = self.current[v] & (log_p <= self._log_level(len(members) + 1))
            outsiders = set(np.flatnonzero(passing).tolist()).difference(members)
            if not outsiders or not self._inquiry.allows_depth(len(members) + 1):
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
        log_p, used_rows = self._inquiry.ask_beyond_budget(queries)

        for variable, blanket in zip(variables, blankets, strict=True):
            self.history[variable].append(blanket)
        counts = ~np.isnan(log_p) & ~self._is_weak(queries, log_p, used_rows)
        self.current[v, x] = counts
        self.unanswered[v, x] += np.isnan(log_p)
        steps = np.array([len(self.history[variable]) - 1 for variable in variables])
        self.log_p[v[counts], x[counts]] = log_p[counts]
        self.step[v[counts], x[counts]] = steps[rows[counts]]

    def _is_weak(self, queries: Queries, log_p: Floats, rows: Floats) -> Bools:
        """Flag the separations that may come from losing rows alone: see `skeleton`."""
        ledger, entries = self.marginal.ledger, self.marginal.entry[queries.x, queries.y]
        size = (queries.given != PAD).sum(axis=1)
        weak = (entries >= 0) & (log_p > self._log_level(size + 1))
        share = rows[weak] / ledger.marginal_rows[entries[weak]]
        ample = (
            share * ledger.marginal_log_p[entries[weak]] <= AMPLE_POWER * self._inquiry.log_alpha
        )
        weak[weak] = (share < ALWAYS_WEAK_SHARE) | ((share < NEVER_WEAK_SHARE) & ~ample)
        return weak


def _conclude(inquiry: Inquiry, blankets: _Blankets) -> Result:
    names, rules, marginal = inquiry.variables, inquiry.rules, blankets.marginal
    joined = blankets.joined()
    edges = (joined & ~(rules.forbidden & rules.forbidden.T)) | rules.required | rules.required.T
    if unsure := _named(joined & edges & ~blankets.current & ~blankets.current.T, names):
        inquiry.warn(
            f"Kept {counted(len(unsure), 'edge')} that neither end could test on enough rows given "
            f"its whole blanket: {listed(map(' - '.join, unsure), most=5)}."
        )
    separating, log_p = blankets.closest((marginal.entry >= 0) & ~joined & ~edges)
    return inquiry.result(
        "undirected",
        _edges_with_evidence(inquiry, blankets, edges) + untested_edges(inquiry, marginal),
        separating_sets=[
            Separation(names[a], names[b], [names[z] for z in given], value)
            for (a, b, given), value in zip(separating.triples(), log_p.tolist(), strict=True)
        ],
        ruled_out=_named(joined & ~edges, names),
    )


def _edges_with_evidence(inquiry: Inquiry, blankets: _Blankets, pairs: Bools) -> list[Edge]:
    names, tests = inquiry.variables, blankets.closest(pairs)[0]
    log_p = inquiry.ask_regardless(tests).log_p.tolist()
    batches = inquiry.batches(tests, timed=False)
    evidence = [by_site for batch in batches for by_site in inquiry.tester.evidence(batch)]
    return [
        Edge(
            a=names[a],
            b=names[b],
            marks=("tail", "tail"),
            log_p=None if math.isnan(value) else value,
            given=[names[z] for z in given],
            evidence=by_site,
            unanswered=int(blankets.unanswered[a, b] + blankets.unanswered[b, a]),
        )
        for (a, b, given), value, by_site in zip(tests.triples(), log_p, evidence, strict=True)
    ]


def _named(pairs: Bools, names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(names[a], names[b]) for a, b in np.argwhere(np.triu(pairs))]
