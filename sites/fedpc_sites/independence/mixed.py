"""A symmetric test for any mix of continuous and discrete variables.

Discrete variables become one column for each level. Z is regressed out of the columns of x and
of y, and the canonical correlations of what is left are tested. If x or y is continuous there
is one such correlation, and Wilks' likelihood ratio has an exact F law. If both are discrete,
straight lines would leave the same curve in both residuals, so they get logistic fits.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_part
from fedpc.base.tails import ALMOST_ONE, log_beta_cdf
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.splines import LINE
from fedpc_sites.independence.outcomes import AMPLE_ROWS_PER_PARAMETER, Outcomes
from fedpc_sites.independence.permutation_moments import FEWEST_ROWS
from fedpc_sites.independence.residual_test import ResidualTest
from fedpc_sites.independence.signs import Signs
from fedpc_sites.models.covariances import (
    Moments,
    centre_on_complete_rows,
    gather,
    moments_of,
)
from fedpc_sites.models.least_squares import TOLERANCE, eliminate, wilks_lambda

Found = TypeVar("Found", Outcomes, Signs)


class Mixed:
    """The test on one sample."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._logistic = sample, ResidualTest(sample, curves=LINE)
        self._moments = moments = moments_of(sample, one_hot=True)
        self._starts = np.searchsorted(moments.owner, np.arange(len(sample.values) + 1))

    def log_p(self, queries: Queries) -> Outcomes:
        return self._by_ends(queries, self._linear_log_p, self._logistic.log_p)

    def signed(self, queries: Queries) -> Signs:
        return self._by_ends(queries, self._linear_signs, self._logistic.signed)

    def _by_ends(
        self,
        queries: Queries,
        linear: Callable[[Queries], Found],
        logistic: Callable[[Queries], Found],
    ) -> Found:
        # The linear fit is asked about all, since it knows best when Z is singular.
        found, discrete = linear(queries), self._sample.discrete
        both = discrete[queries.x] & discrete[queries.y] & (found.reason == Reason.ANSWERED)
        if both.any():
            for array, values in zip(found, logistic(queries[both]), strict=True):
                array[both] = values
        return found

    def _linear_log_p(self, queries: Queries) -> Outcomes:
        return _with_log_p(*self._correlate(queries))

    def _linear_signs(self, queries: Queries) -> Signs:
        trends = np.zeros((len(queries), 3))
        found = _with_log_p(*self._correlate(queries, trends))
        return Signs.of_score(trends, found, self._sample.simple(queries.x, queries.y))

    @cached_property
    def _scores(self) -> Floats:
        """What each column adds to its variable's trend."""
        owner, level = self._moments.owner, self._moments.level
        return np.where(self._sample.discrete[owner], self._sample.scores[owner, level], 1.0)

    def _correlate(self, queries: Queries, trends: Floats | None = None) -> tuple[Outcomes, Floats]:
        found, residual_dof = Outcomes.blank(len(queries)), np.ones(len(queries))
        # Z, then x, then y, with the ends in a fixed order so that the digits do not depend on it.
        ends = np.sort([queries.x, queries.y], axis=0).T
        variables = np.ascontiguousarray(np.hstack([queries.given, ends]))
        widths = np.append(np.diff(self._starts), 0)
        _test_blocks(
            self._moments,
            self._starts,
            self._sample.usable,
            variables,
            int(widths[variables].sum(axis=1).max(initial=0)),
            found,
            residual_dof,
            None if trends is None else self._scores,
            trends,
        )
        return found, residual_dof


def _with_log_p(found: Outcomes, residual_dof: Floats) -> Outcomes:
    return found._replace(value=log_beta_cdf(found.value, residual_dof / 2, found.dof / 2))


@kernel
def _test_blocks(
    moments: Moments,
    starts: Ints,
    usable: Bools,
    queries: Ints,
    room: int,
    found: Outcomes,
    residual_dof: Floats,
    scores: Floats | None,
    trends: Floats | None,
) -> None:
    """Find Wilks' lambda, and fill in the `trends` if they are wanted."""
    variables, bounds = (
        np.empty(queries.shape[1], np.int32),
        np.zeros(queries.shape[1] + 1, np.int64),
    )
    columns, scatter, sums = np.empty(room, np.int32), np.empty((room, room)), np.empty((2, room))
    tables = np.empty((2, room, room))
    for query in range(len(queries)):
        # A plain 0 would have each callee compiled once more, for that very number.
        count = size = query - query
        varied = True
        for variable in queries[query]:
            if variable != PAD:
                varied &= usable[variable]
                for column in range(starts[variable], starts[variable + 1]):
                    columns[size] = column
                    size += 1
                variables[count], bounds[count + 1] = variable, size
                count += 1
        if not varied:
            found.reason[query] = Reason.CONSTANT.value
            continue
        gather(moments.products, columns, size, scatter)
        rows = centre_on_complete_rows(moments, variables[:count], columns[:size], scatter, sums)
        for k in range(count):
            spread = 0.0
            for column in range(bounds[k], bounds[k + 1]):
                spread += scatter[column, column]
            varied &= spread > TOLERANCE * moments.rows

        floor, x_start, y_start = TOLERANCE * rows, bounds[count - 2], bounds[count - 1]
        rank_z, regular = 0, True
        for k in range(count - 2):
            rank = eliminate(scatter, bounds[k], bounds[k + 1], size, floor)
            rank_z, regular = rank_z + rank, regular and rank > 0
        if scores is not None and trends is not None:
            spare = rows - rank_z - 3
            _trend(scatter, columns[:size], scores, x_start, y_start, spare, trends[query])
        wilks, rank_x, rank_y = wilks_lambda(scatter, x_start, y_start, size, floor, tables)

        if rows - rank_z < max(FEWEST_ROWS, rank_x + rank_y + 2):
            found.reason[query] = Reason.TOO_FEW_ROWS.value
        elif not varied:
            found.reason[query] = Reason.CONSTANT.value
        elif not regular or rank_x == 0 or rank_y == 0:
            ample = rows >= AMPLE_ROWS_PER_PARAMETER * size
            found.reason[query] = (Reason.COLLINEAR if ample else Reason.SPARSE).value
        else:
            found.value[query], found.dof[query], found.rows[query] = wilks, rank_x * rank_y, rows
            residual_dof[query] = rows - 1 - rank_z - rank_x * rank_y


@kernel_part
def _trend(
    scatter: Floats, columns: Ints, scores: Floats, x_start: int, y_start: int, dof: int, to: Floats
) -> None:
    """Store Fisher's Z of the two variables' scores, as a score with its variance."""
    xx = xy = yy = 0.0
    for i in range(x_start, len(columns)):
        for j in range(i, len(columns)):
            product = scores[columns[i]] * scores[columns[j]] * scatter[i, j]
            if j < y_start:
                xx += product * (1 + (i < j))
            elif i < y_start:
                xy += product
            else:
                yy += product * (1 + (i < j))
    if min(xx, yy) > TOLERANCE * dof > 0:
        correlation = max(min(xy / np.sqrt(xx * yy), ALMOST_ONE), -ALMOST_ONE)
        to[0], to[1] = np.arctanh(correlation) * np.sqrt(xx * yy), xx * yy / dof
