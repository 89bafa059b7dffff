"""How much autocorrelation shrinks the sample size behind a partial correlation.

Bartlett (1935): the variance of a correlation between independent series is inflated by
1 + 2 sum_k r_xx(k) r_yy(k). The sum runs over lags below 2 sqrt(n), untapered. It is taken for
the two series and for their residuals given Z, and the larger one counts: the series' own
fails when a common cause is less smooth than the noise, and the residuals' alone is liberal.
"""

import math

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel_step
from fedpc_sites.design.bits import unsigned

# Rows of lags are padded with zeros to whole vector registers.
_LANES = 8


def lagged_covariances(scaled: Floats, gaps: Bools, times: Ints) -> Floats:
    """Return the symmetrised covariances of standardised series at lags 1, 2, ...

    The row for variables i >= j is i (i + 1) / 2 + j. Frames pair up by their `times`, so a lag
    never reaches across censored frames as if they were not there.
    """
    variables, rows = scaled.shape
    lags = min(math.ceil(2 * math.sqrt(rows)), rows) - 1
    series = np.zeros((variables, times.max(initial=-1) + 1), np.float32)
    series[:, times] = scaled
    # Without gaps in single variables, one row of flags counts the pairs for all.
    seen = np.zeros((variables if gaps.any() else 1, series.shape[1]), np.float32)
    seen[:, times] = ~gaps[: len(seen)]
    together = np.maximum(seen @ seen.T, 1)
    lower = np.tri(variables, dtype=bool)
    lagged = np.zeros((lower.sum(), -(-max(lags, 1) // _LANES) * _LANES), np.float32)
    for lag in range(1, lags + 1):
        pairs = np.maximum(_symmetrised_products(seen, lag), 1)
        # Gaps thin out the pairs at a lag. The variance shrinks by that share once, but the
        # product of two autocorrelations would shrink by its square: the root restores it.
        weight = np.sqrt(np.maximum(together - lag, 0) / pairs) / together
        lagged[:, lag - 1] = (_symmetrised_products(series, lag) * weight)[lower]
    return lagged


def mean_inflation(lagged: Floats, usable: Bools) -> float:
    """Return one inflation for a whole sample, from its mean autocorrelations."""
    variables = np.flatnonzero(usable)
    mean = lagged[variables * (variables + 3) // 2].sum(axis=0) / max(len(variables), 1)
    return 1 + 2 * float(mean @ mean)


def _symmetrised_products(series: Floats, lag: int) -> Floats:
    products = series[:, lag:] @ series[:, :-lag].T
    return (products + products.T) / 2


@kernel_step
def inflation(
    lagged: Floats,
    columns: Ints,
    depth: int,
    scatter: Floats,
    rows: int,
    slopes: Floats,
    residual: Floats,
) -> float:
    """Return the inflation for the last two `columns`, given the `depth` before them.

    `scatter` has had those regressed out. `slopes` and `residual` are scratch space.
    """
    lags = unsigned(lagged.shape[1])
    for end in range(2):
        for i in range(depth - 1, -1, -1):
            total = scatter[i, depth + end]
            for j in range(i + 1, depth):
                total -= scatter[i, j] * slopes[end, j]
            slopes[end, i] = total / scatter[i, i]

    x, y = columns[depth], columns[depth + 1]
    own_x, own_y = _row(x, x), _row(y, y)
    of_series = np.float32(0)
    for lag in range(lags):
        residual[0, lag], residual[1, lag] = lagged[own_x, lag], lagged[own_y, lag]
        of_series += lagged[own_x, lag] * lagged[own_y, lag]
    for i in range(depth):
        with_x, with_y = _row(columns[i], x), _row(columns[i], y)
        weight_x, weight_y = np.float32(-2 * slopes[0, i]), np.float32(-2 * slopes[1, i])
        for lag in range(lags):
            residual[0, lag] += weight_x * lagged[with_x, lag]
            residual[1, lag] += weight_y * lagged[with_y, lag]
        for j in range(i + 1):
            between, copies = _row(columns[i], columns[j]), 1 + (j < i)
            weight_x = np.float32(copies * slopes[0, i] * slopes[0, j])
            weight_y = np.float32(copies * slopes[1, i] * slopes[1, j])
            for lag in range(lags):
                residual[0, lag] += weight_x * lagged[between, lag]
                residual[1, lag] += weight_y * lagged[between, lag]
    of_residuals = np.float32(0)
    for lag in range(lags):
        of_residuals += residual[0, lag] * residual[1, lag]
    variances = scatter[depth, depth] * scatter[depth + 1, depth + 1] / rows**2
    return 1 + 2 * max(0.0, float(of_series), of_residuals / variances)


@kernel_step
def _row(i: int, j: int) -> int:
    larger = max(i, j)
    return unsigned(larger * (larger + 1) // 2 + min(i, j))
