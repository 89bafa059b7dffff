"""Sums of products of two variables' parts, and their law under independence."""

import numpy as np

from fedpc.base.arrays import Bools, Floats, kernel
from fedpc.base.tails import log_chi2_sf
from fedpc_sites.design.bits import unsigned
from fedpc_sites.independence.quadratic_forms import SMOOTH_COUNT, by_coincidences, matched
from fedpc_sites.statistics.residuals.parts import FOURTH, RESIDUAL, SECOND, THIRD

# Six sums over pairs of parts. Three are the squared z, weighted down if few rows decide it,
# with its mean and variance. Three are the products themselves, with two cumulants.
SUMS = 6
SCORE = slice(3, 6)


def log_p_of_products(sums: Floats, counted: Bools) -> Floats:
    """Return log p-values, or NaN for no products. `counted` marks pairs of discrete variables."""
    statistic, dof = np.full(len(sums), np.nan), np.ones(len(sums))
    _refer_to_chi_square(sums, counted, statistic, dof)
    return log_chi2_sf(statistic, dof)


@kernel
def _refer_to_chi_square(sums: Floats, counted: Bools, statistic: Floats, dof: Floats) -> None:
    for at in range(len(sums)):
        squares, mean, variance, score, second, third = sums[at]
        if mean > 0:
            lumpy = counted[at] and second < SMOOTH_COUNT
            statistic[at], dof[at] = matched(squares, mean, variance, lumpy)
            rare = by_coincidences(score, second, third)
            if lumpy and mean < 1 and rare >= 0:
                statistic[at], dof[at] = rare, 2.0


@kernel
def add_products(first: Floats, second: Floats, spent: float, sums: Floats) -> None:
    """Add each pair of parts to the `SUMS`. The fits have `spent` so many rows."""
    for i in range(len(first)):
        for j in range(len(second)):
            a, b = first[i], second[j]
            total = variance = third = fourth = 0.0
            spread_a = spread_b = excess_a = excess_b = 0.0
            for row in range(unsigned(a.shape[1])):
                both = a[SECOND, row] * b[SECOND, row]
                total += a[RESIDUAL, row] * b[RESIDUAL, row]
                variance += both
                third += a[THIRD, row] * b[THIRD, row]
                fourth += a[FOURTH, row] * b[FOURTH, row] - 3 * both * both
                spread_a += a[SECOND, row]
                spread_b += b[SECOND, row]
                excess_a += a[FOURTH, row] - a[SECOND, row] ** 2
                excess_b += b[FOURTH, row] - b[SECOND, row] ** 2
            if not variance > 1e-10 * spread_a * spread_b / a.shape[1]:
                continue
            # The fits fix how many events each part has, and that much of the square's variance.
            fixed_a, fixed_b = min(excess_a / spread_a**2, 1.0), min(excess_b / spread_b**2, 1.0)
            of_square = 2 + fourth / variance**2 - 3 * (fixed_a + fixed_b) + 2 * fixed_a * fixed_b
            of_square = max(of_square, 1.0)
            weight = min(2 / of_square, 1.0)
            variance /= max(1 - spent * variance / (spread_a * spread_b), 0.5)
            sums[0] += weight * total**2 / variance
            sums[1] += weight
            sums[2] += weight**2 * of_square
            sums[3] += total
            sums[4] += variance
            sums[5] += third
