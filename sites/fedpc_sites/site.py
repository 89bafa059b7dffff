"""A site: it holds samples, describes itself and answers requests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fedpc.combiners import COMBINERS
from fedpc.queries import Queries
from fedpc_sites.boundary.messages import Description, Reason, Reply, Request, coarse
from fedpc_sites.boundary.support import complete_rows, smallest_cells
from fedpc_sites.statistics.choosing import SampleTests
from fedpc_sites.statistics.outcomes import Outcomes
from fedpc_sites.statistics.sample import Sample
from fedpc_sites.statistics.subsampling import half_of

# Handing work to a thread pays once it is about this many tests of a correlation.
_WORTH_A_THREAD = 4000
_ROWS_PER_CORRELATION_TEST = 200
# Samples are reduced in groups of a fixed size, so that no sum depends on the number of threads.
_SAMPLES_PER_TASK = 4
_DRAWS_KEPT = 16


class Floors(NamedTuple):
    """The part of a site's policy that applies to each sample.

    Attributes:
        rows: The fewest complete rows that a test may rest on.
        cell: The fewest rows that a non-empty cell or level may hold.
    """

    rows: int = 0
    cell: int = 0


class Site:
    """The same object stands behind every runtime.

    Args:
        description: What the site says of itself.
        samples: Its samples, with variables in the order of the description.
        floors: The rows and cell counts under which no sample answers.
        threads: How many cores to use.
        secret: The key from which subsamples are drawn.
    """

    def __init__(
        self,
        description: Description,
        samples: Sequence[Sample],
        *,
        floors: Floors,
        threads: int = 1,
        secret: bytes = b"",
    ) -> None:
        self.description = description
        self._samples = tests = [SampleTests(sample) for sample in samples]
        self._threads, self._floors = threads, floors
        self._pool = ThreadPoolExecutor(threads)
        self._half = lru_cache(_DRAWS_KEPT)(
            lambda draw, in_time: half_of(tests, secret, draw, in_time=in_time)
        )
        counted = any(variable.kind == "discrete" for variable in description.variables)
        self._cost = len(samples) + counted * description.rows // _ROWS_PER_CORRELATION_TEST

    def prepare(self, test: str) -> None:
        """Read the rows and load the kernels now, so that the first request is not slow."""
        for tests in self._samples:
            tests.prepare(test)
        self._samples[0].log_p(Queries.of([]), test)

    def answer(self, request: Request) -> Reply:
        """Answer each query from all samples, or from the subsample that it names."""
        # Kernels are compiled for writable arrays, and transports deliver read-only ones.
        asked = request.queries
        parts = asked.x, asked.y, asked.given
        queries = Queries(*(np.require(part, np.int32, ["C", "W"]) for part in parts))
        if asked.draw is None:
            return self._answer_from(self._samples, queries, request)
        reply = Reply.abstaining(len(queries), Reason.ANSWERED)
        for draw in np.unique(asked.draw).tolist():
            chosen = np.flatnonzero(asked.draw == draw)
            samples = self._half(draw, request.test == "timeseries")
            reply.fill(chosen, self._answer_from(samples, queries[chosen], request))
        return reply

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _answer_from(
        self, samples: Sequence[SampleTests], queries: Queries, request: Request
    ) -> Reply:
        """Share the work among threads: by samples where there are many, else by queries."""
        threads = self._threads if len(queries) * self._cost > _WORTH_A_THREAD else 1
        each: Callable[..., Iterator[Any]] = self._pool.map if threads > 1 else map
        groups = [
            samples[at : at + _SAMPLES_PER_TASK] for at in range(0, len(samples), _SAMPLES_PER_TASK)
        ]

        def over_groups(part: Queries, each: Callable[..., Iterator[Any]] = map) -> Reply:
            return _merged(
                each(lambda group: _reduced(group, part, request, self._floors), groups), request
            )

        if threads == 1 or len(groups) >= 4 * threads:
            reply = over_groups(queries, each)
        else:
            bounds = np.linspace(0, len(queries), threads + 1).astype(int)
            parts = each(over_groups, (queries[start:stop] for start, stop in pairwise(bounds)))
            reply = Reply(*map(np.concatenate, zip(*parts, strict=True)))
        return reply._replace(rows=coarse(reply.rows))


def _reduced(
    samples: Iterable[SampleTests], queries: Queries, request: Request, floors: Floors
) -> Reply:
    return _merged((_sample_reply(tests, queries, request, floors) for tests in samples), request)


def _sample_reply(tests: SampleTests, queries: Queries, request: Request, floors: Floors) -> Reply:
    if request.penalty is None:
        found = tests.log_p(queries, request.test)
    else:
        found = tests.gain(queries, request.test, request.penalty)
    _apply_floors(found, tests.sample, queries, floors)
    scoring = request.penalty is not None
    statistic = found.value if scoring else COMBINERS[request.combine].transform(found.value)
    return Reply(statistic, (found.reason == 0).astype(np.int32), found.rows, found.reason)


def _apply_floors(found: Outcomes, sample: Sample, queries: Queries, floors: Floors) -> None:
    telling = np.isin(found.reason, (Reason.ANSWERED, Reason.COLLINEAR))
    if floors.cell:
        found.reason[telling & (smallest_cells(sample, queries) < floors.cell)] = Reason.POLICY_CELL
    if floors.rows:
        found.reason[telling & (complete_rows(sample, queries) < floors.rows)] = Reason.POLICY_ROWS
    refused = found.reason >= Reason.POLICY_ROWS
    found.value[refused], found.rows[refused] = np.nan, 0


def _merged(replies: Iterable[Reply], request: Request) -> Reply:
    """Reduce over samples. Gains add up, as log p-values do under Fisher's method."""
    combiner = COMBINERS[request.combine if request.penalty is None else "fisher"]
    replies = iter(replies)
    total = next(replies)
    for other in replies:
        samples = total.samples + other.samples
        reason = np.maximum(total.reason, other.reason)
        if request.penalty is None:
            reason *= (samples == 0) | (reason >= Reason.POLICY_ROWS)
        statistic = combiner.reduce([total.statistic, other.statistic])
        total = Reply(statistic, samples, total.rows + other.rows, reason)
    return total
