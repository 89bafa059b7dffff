"""Searches on many subsamples at once, whose batches share rounds.

Each search has a thread, but only so that it can wait. A round starts when every search has
either asked or ended, and holds their batches in the order of their draws. So the same batches
reach the sites in the same order every time, and only the caller's thread talks to the tester.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.queries.batches import Answers, Penalty, Provenance, Queries, Scorer, Tester
from fedpc.queries.draws import MOST_DRAWS_AT_ONCE
from fedpc.queries.resumption import Resumption, resumption_of
from fedpc.results.result import Result, SiteEvidence
from fedpc.search.run import SearchRun


class SharedTester:
    """A tester as one search of several sees it. Provenance and review are left for the end."""

    review = None

    def __init__(self, tester: Tester) -> None:
        self._tester: Any = tester

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tester, name)

    def take_provenance(self) -> Provenance:
        return Provenance()


# How to put a batch to the tester. What it returns has an item for each query.
_Question = Callable[[SearchRun, Queries], Any]


def _p_values(run: SearchRun, queries: Queries) -> Floats:
    return np.column_stack(run.ask_beyond_budget(queries).columns)


@dataclass(frozen=True)
class _Gains:
    """With no penalty, each gain comes with its parameters."""

    scorer: Scorer
    penalty: Penalty | None

    def __call__(self, run: SearchRun, queries: Queries) -> Floats:
        if self.penalty is None:
            return np.hstack([self.scorer.likelihood_gains(it) for it in run.batches(queries)]).T
        return np.hstack([self.scorer.gains(it, self.penalty) for it in run.batches(queries)])


class _Batch(NamedTuple):
    question: _Question
    queries: Queries


class _Abandoned(Exception):
    """Ends a search that nobody waits for any more, or that nobody answers."""


class _SubsampleTester(SharedTester):
    """A tester that hands each batch to the caller's thread, and waits for the answers."""

    # Other questions would be answered from all rows.
    inquire = None

    def __init__(self, tester: Tester, draw: int) -> None:
        super().__init__(tester)
        self._draw, self._answered = draw, False
        # Its batches are no rounds: the caller's thread makes those.
        self.resumption = Resumption(keep=resumption_of(tester).keep)
        self.news: SimpleQueue[_Batch | Future[Result]] = SimpleQueue()
        self.replies: SimpleQueue[Any] = SimpleQueue()

    def ask(self, queries: Queries) -> Answers:
        log_p, rows, refused, determined = np.ascontiguousarray(
            self._wait_for(_p_values, queries).T
        )
        self._require_some_answer(log_p)
        return Answers(log_p, rows, refused.astype(bool), determined.astype(bool))

    def gains(self, queries: Queries, penalty: Penalty) -> Floats:
        gains = self._wait_for(_Gains(self._tester, penalty), queries)
        self._require_some_answer(gains)
        return gains

    def likelihood_gains(self, queries: Queries) -> tuple[Floats, Floats]:
        gains, parameters = self._wait_for(_Gains(self._tester, None), queries).T
        return gains, parameters

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        return self._wait_for(SearchRun.evidence, queries)

    def gains_by_site(self, queries: Queries, penalty: Penalty) -> list[list[SiteEvidence]]:
        """Spare the sites: these steer no search, and only the edges of a run are kept."""
        return [[] for _ in range(len(queries))]

    def scorer_of(self, variables: Bools) -> "_SubsampleTester | None":
        """The search on all the data came first, so this asks no site."""
        sites = hasattr(self._tester, "scorer_of") and self._tester.scorer_of(variables)
        if not sites:
            return None
        half = _SubsampleTester(sites, self._draw)
        half.news, half.replies, half._answered = self.news, self.replies, True
        return half

    def _wait_for(self, question: _Question, queries: Queries) -> Any:
        draw = np.full(len(queries), self._draw, np.int32)
        self.news.put(_Batch(question, replace(queries, draw=draw)))
        if (reply := self.replies.get()) is None:
            raise _Abandoned
        return reply

    def _require_some_answer(self, values: Floats) -> None:
        """A run whose first batch is refused outright would vote against every edge."""
        if not self._answered and np.isnan(values).all():
            raise _Abandoned
        self._answered = True


def run_on_halves(
    run: SearchRun,
    search: Callable[[Tester], Result],
    draws: Sequence[int],
    before_round: Callable[[], None],
) -> Generator[Result, None, None]:
    """Yield a result for each draw that gets any answer, as they end.

    Raises:
        CutShort: Time is up, or the user asked to stop. Unfinished runs are dropped.
    """
    waiting = list(reversed(draws))
    running: list[_SubsampleTester] = []
    at_once = getattr(run.tester, "draws_at_once", MOST_DRAWS_AT_ONCE)
    with ThreadPoolExecutor(at_once, thread_name_prefix="fedpc-bootstrap") as pool:
        try:
            while running or waiting:
                while waiting and len(running) < at_once:
                    running.append(half := _SubsampleTester(run.tester, waiting.pop()))
                    pool.submit(search, half).add_done_callback(half.news.put)
                batches = {}
                for half in running:
                    if isinstance(news := half.news.get(), _Batch):
                        batches[half] = news
                    elif not isinstance(news.exception(), _Abandoned):
                        yield news.result()
                running = list(batches)
                before_round()
                _share_round(run, batches)
        finally:
            for half in running:
                half.replies.put(None)


def _share_round(run: SearchRun, batches: dict[_SubsampleTester, _Batch]) -> None:
    alike: dict[tuple[_Question, bool], dict[_SubsampleTester, Queries]] = {}
    for half, (question, queries) in batches.items():
        alike.setdefault((question, queries.selecting), {})[half] = queries
    for (question, _), asked in alike.items():
        answers, start = question(run, Queries.joined(list(asked.values()))), 0
        for half, queries in asked.items():
            half.replies.put(answers[start : start + len(queries)])
            start += len(queries)
