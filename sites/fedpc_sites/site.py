"""A site: it holds samples, describes itself, and takes each request through its gate."""

import gc
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from msgspec import structs

from fedpc.base.arrays import Ints
from fedpc.base.choices import TESTS, installed_tests
from fedpc.queries import draws
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.questions import question_names
from fedpc_sites.boundary.disclosures import floored_columns
from fedpc_sites.boundary.gate import Gate
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.subsampling import half_of
from fedpc_sites.independence.catalogue import site_test
from fedpc_sites.reading.duplicates import marks_of

# Handing work to a thread pays once it is about this many tests of a correlation.
_WORTH_A_THREAD = 4000
_ROWS_PER_CORRELATION_TEST = 200


class Site:
    """The same object stands behind every runtime.

    Args:
        description: What the site says of its data.
        samples: Its samples, with variables in the order of the description.
        policy: Its rules.
        threads: How many cores to use.
        secret: The key from which subsamples are drawn.

    Attributes:
        floored: For the data holder's eyes, which columns the policy's floors affect.
    """

    def __init__(
        self,
        description: Description,
        samples: Sequence[Sample],
        policy: Policy,
        *,
        threads: int = 1,
        secret: bytes = b"",
    ) -> None:
        # An added test is not even named, unless the policy offers it.
        known = (name for name in installed_tests() if name in TESTS or name in policy.tests)
        tests = {name: site_test(name).traits for name in known}
        self.description = structs.replace(description, questions=question_names(), tests=tests)
        self._samples, self._gate = samples, Gate(policy, self.description, samples, secret)
        self.floored = list(floored_columns(description, self._gate.floored))
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)
        self._secret, self._cells_drawn = secret, 0
        at_once = draws.draws_at_once(description.rows, len(description.variables))
        self._half = lru_cache(at_once)(self._draw_half)
        counted = any(variable.kind == "discrete" for variable in description.variables)
        self._cost = len(samples) + counted * description.rows // _ROWS_PER_CORRELATION_TEST

    def prepare(self, test: str) -> None:
        """Read the rows and load the kernels now, so that the first request is not slow."""
        if test not in self.description.tests:
            return
        for sample in self._samples:
            kernels = [sample.derived(choice.build) for choice in site_test(test).choices(sample)]
        for kernel in kernels:
            kernel.log_p(Queries.of([]))

    def answer(self, request: Request) -> Reply:
        """Answer each query from all samples, or from the subsample that it names."""
        question, asked = request.question, request.queries
        if not self.description.knows(question):
            return request.refused(Reason.UNKNOWN_QUESTION)
        x, y, given = map(_for_kernels, (asked.x, asked.y, asked.given))
        queries = Queries(x, y, given, asked.draw, asked.argument, asked.selecting)
        if queries.draw is None:
            return self._answer_from(self._samples, Request(question, queries))
        reply = request.refused(Reason.ANSWERED)
        for draw in np.unique(queries.draw).tolist():
            chosen = np.flatnonzero(queries.draw == draw)
            half = self._half(draw, self.description.tests[question.test].serial)
            reply.fill(chosen, self._answer_from(half, Request(question, queries[chosen])))
        return reply

    def marks(self) -> Ints:
        """Digest the rows, for a local run that could read the files anyway. No study asks."""
        names = [variable.name for variable in self.description.variables]
        return np.hstack([marks_of(sample.values, names, ()) for sample in self._samples])

    def levels(self) -> dict[str, list[str]]:
        """Name the discrete variables' levels, likewise for a local run alone."""
        return {
            variable.name: [it for sample in self._samples for it in sample.levels_of(at).values()]
            for at, variable in enumerate(self.description.variables)
            if variable.kind == "discrete"
        }

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _draw_half(self, draw: int, in_time: bool) -> list[Sample]:
        # A sample and its kernels refer to each other, and Python's collector ignores their size.
        self._cells_drawn += sum(sample.values.size for sample in self._samples)
        if self._cells_drawn > draws.CELLS_AT_ONCE:
            gc.collect()
            self._cells_drawn = 0
        return half_of(
            self._samples, self._secret, draw, in_time=in_time, guarded=self._gate.for_halves
        )

    def _answer_from(self, samples: Sequence[Sample], request: Request) -> Reply:
        """Share the queries among threads. No answer depends on how they are shared."""
        queries = request.queries
        threads = min(self._threads, len(queries))
        if threads < 2 or len(queries) * self._cost <= _WORTH_A_THREAD:
            return self._gate.answer(request, samples)
        bounds = np.linspace(0, len(queries), threads + 1).astype(int)
        shares = (replace(request, queries=queries[start:stop]) for start, stop in pairwise(bounds))
        return Reply.joined(list(self._pool.map(lambda it: self._gate.answer(it, samples), shares)))


def _for_kernels(positions: Ints) -> Ints:
    """Kernels are compiled for writable arrays, and transports deliver read-only ones."""
    return np.array(positions, np.int32, order="C", copy=not positions.flags.writeable or None)
