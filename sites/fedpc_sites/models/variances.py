"""The variance of a sum over rows that are not independent: in clusters, or in a series."""

import math

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel_part
from fedpc_sites.design.columns import Rows
from fedpc_sites.models.least_squares import dot, fill

_MOST_LAGS = 200
_TINY = 1e-9


@kernel_part
def powers_by_unit(terms: Floats, rows: Rows, units: Ints, totals: Floats) -> tuple[float, float]:
    """Add up the terms in each cluster, if there are any. Return Σ total² and Σ total⁴."""
    size = len(units) or rows.size
    fill(0.0, totals, size)
    for at in range(rows.size):
        totals[units[rows.chosen[at]] if len(units) else at] += terms[at]
    second = fourth = 0.0
    for unit in range(size):
        square = totals[unit] * totals[unit]
        second, fourth = second + square, fourth + square * square
    return second, fourth


@kernel_part
def design_effect(values: Floats, rows: Rows, units: Ints, totals: Floats) -> float:
    """Return the factor by which clusters widen the variance of the sum of these values."""
    return max(powers_by_unit(values, rows, units, totals)[0] / dot(values, values, rows.size), 1.0)


@kernel_part
def student_variance(
    totals: Floats, rows: Rows, units: Ints, roots: Floats, shares: Floats
) -> tuple[float, float]:
    """Return the variance by which the sum of the clusters' `totals` is normal, and its freedom.

    Σ total² grows with the dependence, so that z² could never exceed the number of clusters. The
    totals are therefore centred on their shares of the sum, and Student's t is turned into a z.
    """
    fill(0.0, shares, len(units))
    whole = total = 0.0
    for at in range(rows.size):
        row = rows.chosen[at]
        weight = roots[row] * roots[row] if len(roots) else 1.0
        shares[units[row]] += weight
        whole += weight
    for unit in range(len(units)):
        total += totals[unit]
    spread = concentration = 0.0
    for unit in range(len(units)):
        share = shares[unit] / whole
        spread += (totals[unit] - share * total) ** 2 / max(1 - share, _TINY)
        concentration += share * share
    freedom, squared = max(1 / concentration - 1, _TINY), max(total * total, _TINY * spread)
    z_squared = freedom * math.log1p(squared / (freedom * max(spread, _TINY * squared)))
    # Wallace's approximation.
    return squared / z_squared * ((8 * freedom + 3) / (8 * freedom + 1)) ** 2, freedom


@kernel_part
def serial_inflation(first: Floats, second: Floats, rows: Rows, times: Ints, grid: Floats) -> float:
    """Return Bartlett's factor for the variance of the sum of two independent series' products.

    Frames pair up by their `times`, so a lag never reaches across censored frames.
    """
    span = times[-1] + 1
    a, b, seen = grid[0], grid[1], grid[2]
    for line in range(3):
        fill(0.0, grid[line], span)
    for at in range(rows.size):
        time = times[rows.chosen[at]]
        a[time], b[time], seen[time] = first[at], second[at], 1.0
    total = 0.0
    for lag in range(1, min(math.ceil(2 * np.sqrt(rows.size)), _MOST_LAGS, span)):
        pairs = max(dot(seen, seen[lag:], span - lag), 1.0)
        total += dot(a, a[lag:], span - lag) * dot(b, b[lag:], span - lag) / pairs
    return 1 + 2 * max(total * rows.size / (dot(a, a, span) * dot(b, b, span)), 0.0)
