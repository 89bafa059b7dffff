"""Fisher's Z test of a partial correlation, for independent rows and for time series.

With n rows, atanh(r) sqrt(n - |Z| - 3) is close to standard normal under independence. For time
series, n is the pair's effective sample size: see `autocorrelation`. Confounds that cleaning has
regressed out count as further members of Z.
"""

from functools import cached_property

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_step
from fedpc.base.tails import ALMOST_ONE, log_normal_two_sided
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.standardising import standardised
from fedpc_sites.independence.outcomes import Outcomes
from fedpc_sites.independence.signs import Signs
from fedpc_sites.models.autocorrelation import inflation, lagged_covariances
from fedpc_sites.models.covariances import (
    Moments,
    centre_on_complete_rows,
    gather,
    moments_of,
)
from fedpc_sites.models.least_squares import TOLERANCE, regress_out

# Removing its mean makes a smooth series seem rougher, by about so many degrees of freedom.
_COST_OF_SMOOTHNESS = 1.5


class FisherZ:
    """The test on one sample. Its rows are read once, here."""

    def __init__(self, sample: Sample, *, time_series: bool = False) -> None:
        self._sample, self._time_series = sample, time_series
        self._moments = sample.derived(moments_of)

    @cached_property
    def _lagged(self) -> Floats | None:
        if not self._time_series:
            return None
        sample = self._sample
        return lagged_covariances(standardised(sample.values), sample.gaps(), sample.times)

    def correlations(self, queries: Queries) -> Outcomes:
        """Return the partial correlations, with their signs."""
        return self._correlate(queries, None)

    def log_p(self, queries: Queries) -> Outcomes:
        found = self._correlate(queries, self._lagged)
        return found._replace(value=log_normal_two_sided(fisher_z(found.value, found.dof)))

    def signed(self, queries: Queries) -> Signs:
        found = self._correlate(queries, self._lagged)
        z, nothing = fisher_z(found.value, found.dof), np.full(len(queries), np.nan)
        information = found.dof if self._time_series else found.rows.astype(float)
        return Signs(z, information, np.zeros(len(z)), nothing, found.rows, found.reason)

    def _correlate(self, queries: Queries, lagged: Floats | None) -> Outcomes:
        found = Outcomes.blank(len(queries))
        _partial_correlations(
            self._moments,
            lagged,
            self._sample.usable,
            self._sample.regressors,
            queries.x,
            queries.y,
            queries.given,
            found,
        )
        return found


def fisher_z(correlation: Floats, dof: Floats) -> Floats:
    return np.arctanh(correlation) * np.sqrt(dof)


@kernel
def _partial_correlations(
    moments: Moments,
    lagged: Floats | None,
    usable: Bools,
    spent: int,
    x: Ints,
    y: Ints,
    given: Ints,
    found: Outcomes,
) -> None:
    """Find each partial correlation, with n - |Z| - 3 less those `spent` as degrees of freedom."""
    products, has_gaps = moments.products, moments.has_gaps
    values, dofs, used_rows, reasons = found
    room = given.shape[1] + 2
    columns, scatter, sums = np.empty(room, np.int32), np.empty((room, room)), np.empty((2, room))
    # Whatever depends on an argument that is None is not even compiled.
    if lagged is not None:
        residual = np.empty((2, lagged.shape[1]), np.float32)
    for query in range(len(x)):
        depth = 0
        for k in range(given.shape[1]):
            columns[depth] = given[query, k]
            depth += given[query, k] != PAD
        # A fixed order of the two ends gives the same digits for (x, y) and (y, x).
        columns[depth], columns[depth + 1] = min(x[query], y[query]), max(x[query], y[query])
        size = depth + 2
        all_usable, any_gaps = True, False
        for k in range(size):
            all_usable &= usable[columns[k]]
            any_gaps |= has_gaps[columns[k]]
        gather(products, columns, size, scatter)
        rows, reason = moments.rows, Reason.ANSWERED if all_usable else Reason.CONSTANT
        if any_gaps and all_usable:
            rows = centre_on_complete_rows(moments, columns[:size], columns[:size], scatter, sums)
            for k in range(size):
                if scatter[k, k] <= TOLERANCE * products[columns[k], columns[k]]:
                    reason = Reason.CONSTANT
        if rows <= depth + spent + 3:
            reason = Reason.TOO_FEW_ROWS
        if reason == Reason.ANSWERED and not _condition(scatter, depth, rows):
            reason = Reason.COLLINEAR
        dof = rows - depth - spent - 3.0
        if lagged is not None and reason == Reason.ANSWERED:
            factor = inflation(lagged, columns, depth, scatter, rows, sums, residual)
            dof -= (rows + _COST_OF_SMOOTHNESS) * (1 - 1 / factor)
            reason = Reason.ANSWERED if dof >= 1 else Reason.TOO_FEW_ROWS
        reasons[query] = reason.value
        if reason == Reason.ANSWERED:
            spread = np.sqrt(scatter[depth, depth] * scatter[depth + 1, depth + 1])
            values[query] = max(min(scatter[depth, depth + 1] / spread, ALMOST_ONE), -ALMOST_ONE)
            dofs[query], used_rows[query] = dof, rows


@kernel_step
def _condition(scatter: Floats, depth: int, rows: int) -> bool:
    """Regress the first `depth` columns out of the last two, and tell whether anything is left."""
    floor = TOLERANCE * rows
    regular = True
    for pivot in range(depth):
        regular &= scatter[pivot, pivot] > floor
        regress_out(scatter, pivot, depth + 2)
    return regular & (scatter[depth, depth] > floor) & (scatter[depth + 1, depth + 1] > floor)
