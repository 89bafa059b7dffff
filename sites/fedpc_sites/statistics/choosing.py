"""Which test answers which query on a sample."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fedpc.arrays import Bools
from fedpc.queries import PAD, Queries
from fedpc_sites.boundary.messages import Reason
from fedpc_sites.statistics.chi_square import ChiSquare, Statistic
from fedpc_sites.statistics.fisher_z import FisherZ
from fedpc_sites.statistics.mixed import Mixed
from fedpc_sites.statistics.outcomes import Outcomes, Test
from fedpc_sites.statistics.sample import Sample

_TESTS: dict[str, Callable[[Sample], Test]] = {
    "fisher-z": FisherZ,
    "timeseries": partial(FisherZ, time_series=True),
    "chi2": partial(ChiSquare, statistic=Statistic.PEARSON),
    "chi2-adjusted": partial(ChiSquare, statistic=Statistic.ADJUSTED),
    "g2": partial(ChiSquare, statistic=Statistic.G2),
    "mixed": Mixed,
}


class SampleTests:
    """The tests of one sample, each prepared when first needed."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._prepared: dict[str, list[tuple[Test, Bools]]] = {}

    def prepare(self, test: str) -> list[tuple[Test, Bools]]:
        """Return the tests that `test` stands for, each with the variables that it can take.

        A query goes to the first that takes all its variables. The last takes the most.
        """
        if test not in self._prepared:
            self._prepared[test] = [
                (_TESTS[name](self.sample), variables)
                for name, variables in _choices(self.sample, test)
            ]
        return self._prepared[test]

    def log_p(self, queries: Queries, test: str) -> Outcomes:
        """Test each query."""
        choices = self.prepare(test)
        first, its_variables = choices[0]
        if its_variables.all():
            return first.log_p(queries)
        found = _abstaining(len(queries), Reason.WRONG_KIND)
        for chosen, variables in choices:
            suited = np.flatnonzero((found.reason == Reason.WRONG_KIND) & queries.within(variables))
            for field, values in zip(found, chosen.log_p(queries[suited]), strict=True):
                field[suited] = values
        return found

    def gain(self, queries: Queries, test: str, penalty: float) -> Outcomes:
        """Score each query. All gains must come from one score, on the same rows."""
        chosen, variables = self.prepare(test)[-1]
        if self.sample.has_gaps.any() or np.isnan(self.sample.values[~self.sample.usable]).any():
            return _abstaining(len(queries), Reason.GAPS)
        if not variables.all():
            return _abstaining(len(queries), Reason.WRONG_KIND)
        # A variable that is constant here adds nothing to this sample's score, in any role.
        usable = self.sample.usable
        given = np.where(usable[queries.given], queries.given, PAD)
        found = chosen.gain(Queries(queries.x, queries.y, given), penalty)
        idle = ~(usable[queries.x] & usable[queries.y])
        found.value[idle], found.reason[idle] = 0.0, Reason.ANSWERED
        found.rows[idle] = self.sample.rows
        return found


def _choices(sample: Sample, test: str) -> list[tuple[str, Bools]]:
    everything = np.ones_like(sample.discrete)
    if test != "auto":
        takes = {"fisher-z": sample.numeric, "timeseries": sample.numeric, "mixed": everything}
        return [(test, takes.get(test, sample.discrete))]
    by_kind = [("fisher-z", ~sample.discrete), ("chi2-adjusted", sample.discrete)]
    single = [(name, variables) for name, variables in by_kind if variables.all()]
    return single or [*by_kind, ("mixed", everything)]


def _abstaining(size: int, reason: Reason) -> Outcomes:
    found = Outcomes.blank(size)
    found.reason[:] = reason
    return found
