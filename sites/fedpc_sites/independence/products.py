"""Sums of products of two variables' residuals, and their law under independence."""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, kernel, kernel_part
from fedpc.base.tails import log_chi2_sf
from fedpc_sites.design.bits import unsigned
from fedpc_sites.design.columns import Rows, multiply
from fedpc_sites.design.rows import Sampling
from fedpc_sites.independence.quadratic_forms import SMOOTH_COUNT, by_coincidences, matched
from fedpc_sites.models.least_squares import dot
from fedpc_sites.models.residuals import RESIDUAL, SKEW, VARIANCE
from fedpc_sites.models.variances import (
    design_effect,
    powers_by_unit,
    serial_inflation,
    student_variance,
)
from fedpc_sites.models.weighting import Augmentation, augment

# A query has sums for a dependence of the means, for one of a mean on a square, and for a sign.
STRAIGHT, BENT, TREND = range(3)
# Six sums over pairs of parts. Three are the squared z, weighted down if few rows decide it,
# with its mean and variance. Three are the products themselves, with two cumulants.
SUMS = 6
SCORE = slice(3, 6)
# With more kurtosis, a sum rests on too few events to show its own variance.
_LUMPY = 0.05


class Setting(NamedTuple):
    """What the law of a sum depends on, besides its terms.

    Attributes:
        everyone: The rows that have a term. Under drop-out, they are more than the `complete`.
        spent: The columns of the fit.
        shared: How many of those are, in effect, shared by the rows of a cluster or a stretch.
        spare: Scratch space.
    """

    sampling: Sampling
    complete: Rows
    everyone: Rows
    augmentation: Augmentation
    spent: float
    shared: float
    spare: Floats


def log_p_of_products(sums: Floats, counted: Bools) -> Floats:
    """Return log p-values, or NaN for no products. `counted` marks pairs of discrete variables."""
    statistic, dof = np.full(len(sums), np.nan), np.ones(len(sums))
    _refer_to_chi_square(np.ascontiguousarray(sums), counted, statistic, dof)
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


@kernel_part
def add_product(a: Floats, i: int, b: Floats, j: int, setting: Setting, sums: Floats) -> None:
    """Add to the `SUMS` the product of part i of one table and part j of another."""
    rows = setting.complete.size
    first, first_variance, first_skew = a[RESIDUAL, i], a[VARIANCE, i], a[SKEW, i]
    second, second_variance, second_skew = b[RESIDUAL, j], b[VARIANCE, j], b[SKEW, j]
    total = variance = third = fourth = spread_a = spread_b = excess_a = excess_b = 0.0
    for row in range(unsigned(rows)):
        u, v, s, t = first_variance[row], second_variance[row], first_skew[row], second_skew[row]
        total, variance = total + first[row] * second[row], variance + u * v
        third += u * v * s * t
        fourth += u * v * ((u + s * s) * (v + t * t) - 3 * u * v)
        spread_a, spread_b = spread_a + u, spread_b + v
        excess_a, excess_b = excess_a + u * s * s, excess_b + v * t * t
    if not variance > 1e-10 * spread_a * spread_b / rows:
        return
    # The fits fix how many events each part has, and that much of the square's variance.
    fixed_a, fixed_b = min(excess_a / spread_a**2, 1.0), min(excess_b / spread_b**2, 1.0)
    of_square = 2 + fourth / variance**2 - 3 * (fixed_a + fixed_b) + 2 * fixed_a * fixed_b
    per_row, spent, sampling = variance / (spread_a * spread_b), setting.spent, setting.sampling
    # The fit follows heavy rows so closely that their residuals hide their leverage.
    per_row = max(per_row, (sampling.unevenness - 1) / rows)
    inflation, weighted = 1.0, len(sampling.roots) + len(setting.augmentation.places) > 0
    if len(sampling.times):
        inflation = serial_inflation(first, second, setting.complete, sampling.times, setting.spare)
        variance, third = variance * inflation, third * inflation**2
        spent += setting.shared * (inflation - 1)
    if len(sampling.units) or weighted:
        terms, totals, everyone, alike = setting.spare[0], setting.spare[1], setting.everyone, 1.0
        if len(sampling.units):
            # What clustering would do if all pairs of rows in a cluster were equally alike.
            of_a = design_effect(first, setting.complete, sampling.units, totals)
            of_b = design_effect(second, setting.complete, sampling.units, totals)
            alike += (of_a - 1) * (of_b - 1) / max(sampling.most_dependence - 1, of_a - 1, 1e-9)
            spent = (spent + setting.shared * (of_a * of_b - 1)) / alike
        multiply(first, second, terms, rows)
        if len(setting.augmentation.places):
            augment(terms, setting.augmentation)
            total = 0.0
            for row in range(everyone.size):
                total += terms[row]
        squares, fourths = powers_by_unit(terms, everyone, sampling.units, totals)
        of_totals = 2 - 2 * fourths / squares**2
        if len(sampling.units):
            squares, freedom = student_variance(
                totals, everyone, sampling.units, sampling.roots, setting.spare[2]
            )
            of_totals = min(of_totals * (1 + 3 / freedom), 2.0)
        # Skewed terms show too little variance just when their sum is low.
        if of_square > 2 + _LUMPY or (third != 0 and not weighted):
            clustering = max(squares / dot(terms, terms, everyone.size), alike)
            variance, third = variance * clustering, third * clustering**2
        else:
            variance, third, of_square = squares * inflation, 0.0, of_totals
    variance /= max(1 - spent * per_row, 0.5)
    of_square = max(of_square, 1.0)
    weight = min(2 / of_square, 1.0)
    squared = total * total / variance
    for at, term in enumerate(
        (weight * squared, weight, weight * weight * of_square, total, variance, third)
    ):
        sums[at] += term
