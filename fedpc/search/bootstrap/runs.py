"""Searches on many subsamples at once, whose batches share rounds.

Each search has a thread, but only so that it can wait. A round starts when every search has
either asked or ended, and holds their batches in the order of their draws. So the same batches
reach the sites in the same order every time, and only the caller's thread talks to the tester.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from queue import SimpleQueue
from typing import NamedTuple, cast

import numpy as np

from fedpc.arrays import Floats
from fedpc.queries import Answers, Provenance, Queries, Scorer
from fedpc.result import Result, SiteEvidence
from fedpc.search.inquiry import Inquiry

# A site keeps this many subsamples ready.
RUNS_AT_ONCE = 16


class Whole:
    """The inquiry's tester, for one search of several. The provenance is left for the end."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._tester = tester = cast(Scorer, inquiry.tester)
        self.variables, self.coverage = tester.variables, tester.coverage
        self.samples = tester.samples

    def __getattr__(self, name: str) -> object:
        return getattr(self._tester, name)

    def take_provenance(self) -> Provenance:
        return Provenance()


class _Batch(NamedTuple):
    """Queries for gains under this penalty, or with None for p-values."""

    queries: Queries
    penalty: float | None


class _Abandoned(Exception):
    """Ends a search that nobody waits for any more."""


class _Half(Whole):
    """A tester that hands each batch to the caller's thread, and waits for the answers."""

    def __init__(self, inquiry: Inquiry, draw: int) -> None:
        super().__init__(inquiry)
        self._draw = draw
        self.news: SimpleQueue[_Batch | Future[Result]] = SimpleQueue()
        self.replies: SimpleQueue[Floats | None] = SimpleQueue()

    def ask(self, queries: Queries) -> Answers:
        return Answers(*self._wait_for(queries, None))

    def gains(self, queries: Queries, penalty: float) -> Floats:
        return self._wait_for(queries, penalty)[0]

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        """Spare the sites: only the edges of a run are kept."""
        return [[] for _ in range(len(queries))]

    def gains_by_site(self, queries: Queries, penalty: float) -> list[list[SiteEvidence]]:
        return self.evidence(queries)

    def _wait_for(self, queries: Queries, penalty: float | None) -> Floats:
        draw = np.full(len(queries), self._draw, np.int32)
        self.news.put(_Batch(replace(queries, draw=draw), penalty))
        if (reply := self.replies.get()) is None:
            raise _Abandoned
        return reply


def run_on_halves(
    inquiry: Inquiry,
    search: Callable[[Whole], Result],
    draws: Sequence[int],
    before_round: Callable[[], None],
) -> Generator[Result, None, None]:
    """Yield a result for each draw, as they end.

    Raises:
        CutShort: Time is up, or the user asked to stop. Unfinished runs are dropped.
    """
    waiting = list(reversed(draws))
    running: list[_Half] = []
    with ThreadPoolExecutor(RUNS_AT_ONCE, thread_name_prefix="fedpc-bootstrap") as pool:
        try:
            while running or waiting:
                while waiting and len(running) < RUNS_AT_ONCE:
                    running.append(half := _Half(inquiry, waiting.pop()))
                    pool.submit(search, half).add_done_callback(half.news.put)
                batches = {}
                for half in running:
                    if isinstance(news := half.news.get(), _Batch):
                        batches[half] = news
                    else:
                        yield news.result()
                running = list(batches)
                before_round()
                _share_round(inquiry, batches)
        finally:
            for half in running:
                half.replies.put(None)


def _share_round(inquiry: Inquiry, batches: dict[_Half, _Batch]) -> None:
    for penalty in dict.fromkeys(batch.penalty for batch in batches.values()):
        asked = {half: it.queries for half, it in batches.items() if it.penalty == penalty}
        queries = Queries.joined(list(asked.values()))
        if penalty is None:
            table = np.array(inquiry.ask_beyond_budget(queries))
        else:
            scorer = cast(Scorer, inquiry.tester)
            table = np.hstack([scorer.gains(it, penalty) for it in inquiry.batches(queries)])[None]
        ends = np.cumsum([len(part) for part in asked.values()])
        for half, part in zip(asked, np.split(table, ends[:-1], axis=1), strict=True):
            half.replies.put(np.ascontiguousarray(part))
