"""A test as an object: what it can do, and which of its kernels takes which query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.messages import Traits
from fedpc_sites.design.rows import complete_rows
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.outcomes import Outcomes

# A named tuple of arrays, one of them `reason`, such as `Outcomes`.
Found = TypeVar("Found", bound=tuple[Any, ...])


class Choice(NamedTuple):
    """How to prepare a kernel for a sample, and the variables that it can take there.

    With `wants`, it takes only those queries of them.
    """

    build: Callable[[Sample], Any]
    variables: Bools
    wants: Callable[[Sample, Queries], Bools] | None = None


@dataclass(frozen=True)
class SiteTest:
    """An independence test.

    Attributes:
        choices: A sample's kernels. A query goes to the first that takes all its variables, and
            the last takes the most.
    """

    traits: Traits
    choices: Callable[[Sample], Sequence[Choice]]

    def log_p(self, sample: Sample, queries: Queries) -> Outcomes:
        """Test each query."""
        return self.run(sample, queries, "log_p", Outcomes.abstaining)

    def run(
        self,
        sample: Sample,
        queries: Queries,
        method: str,
        abstaining: Callable[[int, Reason], Found],
    ) -> Found:
        """Call a method of each query's kernel. Kernels are prepared when first needed."""
        if queries.selecting:
            return self._on_selected_rows(sample, queries, method, abstaining)
        choices = sample.derived(self.choices)
        if not choices[0].wants and np.count_nonzero(choices[0].variables) == len(sample.values):
            return getattr(sample.derived(choices[0].build), method)(queries)
        found, waiting = abstaining(len(queries), Reason.WRONG_KIND), np.ones(len(queries), bool)
        for build, variables, wants in choices:
            taken = queries.within(variables) & (wants(sample, queries) if wants else True)
            if len(suited := np.flatnonzero(waiting & taken)):
                _fill(found, suited, getattr(sample.derived(build), method)(queries[suited]))
                waiting[suited] = False
        return found

    def _on_selected_rows(
        self,
        sample: Sample,
        queries: Queries,
        method: str,
        abstaining: Callable[[int, Reason], Found],
    ) -> Found:
        """Answer without Z, where and on the rows that the test with Z answers."""
        found: Any = self.run(sample, replace(queries, selecting=False), method, abstaining)
        answered = found.reason == Reason.ANSWERED
        narrowing = np.append(sample.has_gaps, False)[queries.given].any(axis=1)
        plain = np.flatnonzero(answered & ~narrowing)
        marginal = Queries.marginal(queries.x[plain], queries.y[plain])
        _fill(found, plain, self.run(sample, marginal, method, abstaining))
        for at in np.flatnonzero(answered & narrowing):
            given, ends = queries.given[at], [queries.x[at], queries.y[at]]
            pair = sample.columns(ends)
            rows = complete_rows(sample, given)
            _fill(found, [at], self.run(pair.subset(rows), _FIRST_PAIR, method, abstaining))
        return found


_FIRST_PAIR = Queries.of([(0, 1, ())])


def _fill(found: tuple[Any, ...], where: Any, part: tuple[Any, ...]) -> None:
    for array, values in zip(found, part, strict=True):
        array[where] = values
