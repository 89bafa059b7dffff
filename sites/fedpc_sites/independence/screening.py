"""What a least-squares fit with simple curves already settles about a query.

A test's z is biased by the product of the two fits' misfits. What the simple curves explain beyond
straight lines is taken to bound what richer ones would. That is a bound on the bias itself, not a
test of curvature, so a curve too slight to see at one site cannot add up over many.
"""

import numpy as np

from fedpc.base.arrays import Floats, kernel_part
from fedpc_sites.design.bits import unsigned
from fedpc_sites.models.least_squares import TOLERANCE, Basis, residuals_of, wilks_lambda

# In standard errors. So much at each of 30 sites would raise a level of 5% to 6%.
NEGLIGIBLE_BIAS = 0.25
# The most bias that a fit is taken to leave, as a multiple of what its curves removed.
LEFT_BY_SIMPLE_CURVES, LEFT_BY_SPLINES = 2.0, 0.5
_DECISIVE_Z = 3.5
# A correlation that rests on fewer rows decides nothing, however close to 1 it is.
_FEWEST_COINCIDENCES = 9


@kernel_part
def possible_bias(basis: Basis, first_curve: int, curves: int, y_start: int, size: int) -> float:
    """Return by how many standard errors the curves in the basis can have moved z."""
    scatter, product = basis.scatter, 1.0
    for start, stop in ((basis.size, y_start), (y_start, size)):
        excess = 0.0
        for column in range(start, stop):
            explained = 0.0
            for curve in range(first_curve, basis.size):
                explained += scatter[curve, column] * scatter[curve, column] / scatter[curve, curve]
            left = max(scatter[column, column], TOLERANCE * basis.rows)
            excess = max(excess, basis.rows * explained / left - curves)
        product *= 1 + excess
    return np.sqrt(product / basis.rows)


@kernel_part
def decide(
    basis: Basis,
    y_start: int,
    size: int,
    bias: float,
    spare: tuple[Floats, Floats, Floats],
    sums: Floats,
) -> bool:
    """Tell whether the dependence is beyond doubt, whatever the `bias`. If so, store a statistic.

    That is the likelihood ratio's chi-square, shrunk by as much as uneven noise or rare events
    inflate the variance of the most dependent pair of columns.
    """
    (tables, residuals, scratch), scatter, rows = spare, basis.scatter, basis.rows
    floor, strongest, x, y = TOLERANCE * rows, 0.0, basis.size, y_start
    for i in range(basis.size, y_start):
        for j in range(y_start, size):
            if min(scatter[i, i], scatter[j, j]) > floor:
                squared = scatter[i, j] * scatter[i, j] / (scatter[i, i] * scatter[j, j])
                if squared > strongest:
                    strongest, x, y = squared, i, j
    if rows * strongest < _DECISIVE_Z**2:
        return False
    first, second, products = residuals[0], residuals[1], 0.0
    residuals_of(basis, x, first, scratch)
    residuals_of(basis, y, second, scratch)
    for row in range(unsigned(rows)):
        products += first[row] * first[row] * second[row] * second[row]
    if scatter[x, y] * scatter[x, y] < _FEWEST_COINCIDENCES * products:
        return False
    inflation = max(rows * products / (scatter[x, x] * scatter[y, y] * (1 + 2 * strongest)), 1.0)
    share, rank_x, rank_y = wilks_lambda(scatter, basis.size, y_start, size, floor, tables)
    dof, statistic = rank_x * rank_y, (size - rows) * np.log(share) / inflation
    if np.sqrt(max(statistic, 0.0)) < _DECISIVE_Z + np.sqrt(dof) * (1 + bias):
        return False
    sums[0], sums[1], sums[2], sums[4] = statistic, dof, 2.0 * dof, rows
    return True
