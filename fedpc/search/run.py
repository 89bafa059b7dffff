"""One search's dealings with its tester: options, budgets, progress and the closing record."""

import math
import platform
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib import metadata
from typing import Any

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.version import VERSION
from fedpc.knowledge.background import Knowledge
from fedpc.queries.batches import Answers, Queries, Reviewer, Tester
from fedpc.queries.resumption import resumption_of
from fedpc.records.codes import Code, leave_complete
from fedpc.records.diagnostics import Diagnostic
from fedpc.results.result import Edge, Result, SiteEvidence, Stats
from fedpc.search.cache import AnswerCache
from fedpc.search.level import Level, expected_false
from fedpc.search.options import Progress, require_valid_options

# A batch is at most this many queries, and this many tests of single samples. The first bounds
# memory; the second keeps a round short, so that a time limit or Ctrl-C is noticed soon.
MAX_BATCH = 1 << 18
MAX_SAMPLE_TESTS_PER_BATCH = 1 << 23
# Under a time limit a round aims at this share of the time left, since deeper tests are slower.
SHARE_OF_TIME_LEFT = 0.1
SMALLEST_BATCH = 16


class CutShort(Exception):
    """A limit was reached. The diagnostic says which, where, and how to go further."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


def default_budget(variables: int, samples: int) -> int:
    """Return a number of conditional tests that takes minutes at most, and that few runs reach."""
    return min(20_000_000, 3_000_000_000 // samples) + 5 * variables * (variables - 1)


class SearchRun:
    """Asks a tester on behalf of a search, and keeps the search within its limits."""

    def __init__(
        self,
        tester: Tester,
        *,
        fdr: float | None = None,
        alpha: float | None = None,
        max_depth: int | None = None,
        time_limit: float | None = None,
        max_tests: int | None = None,
        knowledge: Knowledge | None = None,
        progress: Callable[[Progress], None] | None = None,
        stop: threading.Event | None = None,
        cache: AnswerCache | None = None,
    ) -> None:
        limits = {"max_depth": max_depth, "time_limit": time_limit, "max_tests": max_tests}
        require_valid_options(alpha, fdr, **limits)
        self.tester = tester
        self.variables = tester.variables
        self.position = {name: at for at, name in enumerate(self.variables)}
        self.level = Level(alpha, fdr)
        self.cache = cache or AnswerCache(len(self.variables))
        self.max_depth = len(self.variables) if max_depth is None else max_depth
        if randomised := getattr(tester, "randomised", ()):
            known = knowledge or Knowledge()
            knowledge = replace(known, randomised={*known.randomised, *randomised})
        self.rules = (knowledge or Knowledge()).rules(self.variables)
        if max_tests is None:
            max_tests = default_budget(len(self.variables), tester.samples)
        self.settings: dict[str, Any] = {**limits, "max_tests": max_tests}
        self.settings["knowledge"] = knowledge and knowledge.as_settings()
        self.tests = self.rounds = 0
        self.diagnostics: list[Diagnostic] = []
        self.in_doubt: list[tuple[str, str]] = []
        self._budget_left = max_tests
        self._batch = max(1, min(MAX_BATCH, MAX_SAMPLE_TESTS_PER_BATCH // tester.samples))
        self._seconds_per_query = 0.0
        self._resumption = resumption_of(tester)
        self._progress, self._stop = progress, stop
        self._stage = "the start"
        self._stage_of_limit: dict[str, str] = {}
        tester.take_provenance()
        self._started = time.perf_counter()
        self._deadline = self._started + (math.inf if time_limit is None else time_limit)

    @property
    def complete(self) -> bool:
        return leave_complete(self.diagnostics)

    @property
    def is_exact(self) -> bool:
        """Whether the tester's answers are never wrong, as an oracle's are."""
        return getattr(self.tester, "exact", False)

    def named_pairs(self, pairs: Bools) -> list[tuple[str, str]]:
        """Name the pairs that a symmetric table flags, each once."""
        found = np.argwhere(np.triu(pairs, 1)).tolist()
        return [(self.variables[a], self.variables[b]) for a, b in found]

    def announce(self, stage: str, *, edges: int, tests_left: float) -> None:
        """Report progress, and remember the stage in case the search is cut short in it."""
        self._stage = stage
        if self._progress:
            self._progress(Progress(stage, edges, self.tests, int(min(tests_left, 1e18))))

    def ask(self, queries: Queries) -> Answers:
        """Answer queries within the budget and the time limit, or raise `CutShort`."""
        return self.cache.answer(queries, self.ask_afresh)

    def ask_afresh(self, queries: Queries) -> Answers:
        """Like `ask`, for answers that may have changed because a site was lost."""
        self.spend(len(queries))
        return self._gather(self.batches(queries))

    def ask_beyond_budget(self, queries: Queries) -> Answers:
        """Like `ask`, for tests that were paid for already."""
        return self.cache.answer(queries, lambda new: self._gather(self.batches(new)))

    def ask_regardless(self, queries: Queries) -> Answers:
        """Answer queries without which there would be no result at all."""
        return self.cache.answer(queries, lambda new: self._gather(self.batches(new, timed=False)))

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        """Return each site's own answer to each query, whatever the limits."""
        batches = self.batches(queries, timed=False)
        return [by_site for batch in batches for by_site in self.tester.evidence(batch)]

    def spend(self, tests: int) -> None:
        """Take tests from the budget, or raise `CutShort` and take none."""
        if tests > self._budget_left:
            stage = self._first_reached("tests")
            raise CutShort(Code.TEST_BUDGET(budget=self.settings["max_tests"], stage=stage))
        self._budget_left -= tests

    def batches(self, queries: Queries, *, timed: bool = True) -> Iterator[Queries]:
        """Split queries into rounds and count them."""
        start = 0
        while start < len(queries):
            if timed:
                self.check_time()
            size = self._resumption.round_size(self._fitting_the_time()) if timed else self._batch
            batch = queries[start : start + size]
            start += len(batch)
            self.tests += len(batch)
            self.rounds += 1
            sent = time.perf_counter()
            yield batch
            self._seconds_per_query = (time.perf_counter() - sent) / len(batch)

    def check_time(self) -> None:
        """Raise `CutShort` if time is up or the user asked to stop."""
        if self._stop and self._stop.is_set():
            raise CutShort(Code.INTERRUPTED(stage=self._first_reached("stop")))
        if time.perf_counter() > self._deadline:
            seconds = f"{self.settings['time_limit']:g}"
            raise CutShort(Code.TIME_LIMIT(seconds=seconds, stage=self._first_reached("time")))

    def allows_depth(self, depth: int) -> bool:
        """Tell whether a search that needs sets of this size may go on, and record it if not."""
        if depth > self.max_depth:
            self.warn(Code.DEPTH_LIMIT(size=self.max_depth))
        return depth <= self.max_depth

    @contextmanager
    def until_cut_short(self) -> Iterator[None]:
        """Run a stage. If a limit ends it, mark the result as incomplete and carry on."""
        try:
            yield
        except CutShort as cut:
            self._resumption.keep()
            self.warn(cut.diagnostic)

    def warn(self, diagnostic: Diagnostic) -> None:
        """Put a diagnostic on record. Its code says whether the result is then incomplete."""
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)

    def result(self, method: str, edges: Iterable[Edge], **more: Any) -> Result:
        """Close the run. `more` holds further fields of the result."""
        edges, position = list(edges), self.position
        if self.complete and isinstance(self.tester, Reviewer):
            found = ((position[e.a], position[e.b], ()) for e in edges if e.status == "present")
            self.diagnostics += self.tester.review(Queries.of(found))
        provenance = self.tester.take_provenance()
        seconds = {"start": 0.0, "load": 0.0, **provenance.seconds}
        seconds["search"] = time.perf_counter() - self._started
        settings = provenance.settings | self.settings
        if not more["scored"]:
            settings = self.level.as_settings() | settings
            q = [edge.q for edge in edges if edge.status == "present" and edge.q is not None]
            more["expected_false"] = expected_false(np.array(q))
        return Result(
            method=method,
            variables=list(self.variables),
            edges=sorted(edges, key=lambda edge: (position[edge.a], position[edge.b])),
            complete=self.complete and leave_complete(provenance.diagnostics),
            diagnostics=[*filter(self._is_news, provenance.diagnostics), *self.diagnostics],
            in_doubt=self.in_doubt,
            stats=Stats(self.tests, self.rounds, seconds),
            settings=settings,
            versions=dict(versions()),
            sites=provenance.sites,
            labels=provenance.labels,
            units=provenance.units,
            **more,
        )

    def _is_news(self, diagnostic: Diagnostic) -> bool:
        """Tests that failed on copies need no warning beside the one that names the copies."""
        copies = (it.variables for it in self.diagnostics if it.code == Code.NEAR_COPIES.code)
        named = {name for names in copies for name in names}
        return diagnostic.code != Code.COLLINEAR.code or named.isdisjoint(diagnostic.variables)

    def _fitting_the_time(self) -> int:
        """Return a size of batch that should end well before the deadline, at the latest pace."""
        if self._deadline == math.inf or not self._seconds_per_query:
            return self._batch
        seconds = SHARE_OF_TIME_LEFT * (self._deadline - time.perf_counter())
        return int(min(max(seconds / self._seconds_per_query, SMALLEST_BATCH), self._batch))

    def _first_reached(self, limit: str) -> str:
        """Return the stage that a limit ended, so that later stages add no second warning."""
        return self._stage_of_limit.setdefault(limit, self._stage)

    def _gather(self, batches: Iterable[Queries]) -> Answers:
        parts = [self.tester.ask(batch) for batch in batches]
        if not parts:
            return Answers(np.empty(0), np.empty(0))
        if len(parts) == 1:
            return parts[0]
        return Answers(*map(np.concatenate, zip(*(it.columns for it in parts), strict=True)))


@lru_cache
def versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    return {"fedpc": VERSION, **packages, "python": platform.python_version()}
