"""Discrete variables with several ordered levels, such as Likert items and rounded measurements.

A table of them soon has more cells than the rows can fill. It then misses even a strong trend, or
abstains and so leaves a false edge. Taken as amounts, they cost few degrees of freedom.
"""

from dataclasses import replace

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.base.tails import log_either
from fedpc.queries.batches import Queries
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.dispatch import SiteTest
from fedpc_sites.independence.outcomes import Outcomes
from fedpc_sites.independence.residual_test import ResidualTest
from fedpc_sites.independence.signs import Signs

_FEWEST_GRADES = 4
_AMPLE_ROWS_PER_CELL = 20
# The numbers may be mere codes, so a share of the level goes to the test of levels in no order.
_UNORDERED_SHARE = 0.2
# A log p-value that needs no second opinion.
_SETTLED = -15


def is_graded(sample: Sample) -> Bools:
    return sample.numeric & (sample.widths + 1 >= _FEWEST_GRADES)


def too_thin(sample: Sample, queries: Queries) -> Bools:
    """Tell which queries hold a graded variable, and have too few rows for their table."""
    variables = np.column_stack([queries.x, queries.y, queries.given])
    levels = np.append(np.where(sample.discrete, sample.levels.counts, 1), 1.0)
    thin = levels[variables].prod(axis=1) * _AMPLE_ROWS_PER_CELL > sample.rows
    return np.asarray(thin & np.append(is_graded(sample), False)[variables].any(axis=1))


class AsAmounts:
    """The test by residuals with graded variables as amounts, beside the test `by_levels`."""

    def __init__(self, by_levels: SiteTest, sample: Sample, *, curves: int) -> None:
        self._by_levels, self._sample, self._graded = by_levels, sample, is_graded(sample)
        amounts = replace(sample, discrete=sample.discrete & ~self._graded)
        self._by_amounts = ResidualTest(amounts, curves=curves)

    def log_p(self, queries: Queries) -> Outcomes:
        found = self._by_amounts.log_p(queries)
        self._allow_for_codes(queries, found.value)
        return found

    def signed(self, queries: Queries) -> Signs:
        found = self._by_amounts.signed(queries)
        self._allow_for_codes(queries, found.log_p)
        return found

    def _allow_for_codes(self, queries: Queries, log_p: Floats) -> None:
        at = np.flatnonzero(
            (self._graded[queries.x] | self._graded[queries.y]) & (log_p > _SETTLED)
        )
        unordered = self._by_levels.log_p(self._sample, queries[at]).value
        log_p[at] = log_either(log_p[at], unordered, _UNORDERED_SHARE)
