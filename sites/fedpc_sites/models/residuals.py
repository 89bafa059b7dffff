"""What is left of one variable given a basis, as uncorrelated parts with a mean of 0 in each row.

A part is three arrays over the rows: the residual, its variance, and its third moment over its
variance. A discrete variable takes those from its fitted model, since a few events cannot show
them. A continuous one assumes no model: each residual could as well have had the other sign.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel_part, kernel_with_arrays
from fedpc_sites.design.bits import unsigned
from fedpc_sites.design.columns import multiply
from fedpc_sites.design.sample import MISSING
from fedpc_sites.models.events import Outcome, fit_events
from fedpc_sites.models.least_squares import TOLERANCE, Basis, add, dot, fill, remove, residuals_of

RESIDUAL, VARIANCE, SKEW = range(3)
# Products of residuals feel only the square of a fit's error, by at most this in standard errors.
_CLOSE_ENOUGH = 0.05
# Beside another discrete variable, the chances of the rarest level also decide a variance.
_CLOSE_FOR_EACH_EVENT = 0.02


class Parts(NamedTuple):
    """The first `straight` parts in a table tell all of a variable's mean.

    `bent` is the place of the residual of its square, and `trend` that of a part that rises with
    the variable. They are -1 if there is none.
    """

    straight: int
    bent: int
    trend: int


@kernel_part
def continuous_parts(
    basis: Basis, column: int, linked: bool, table: Floats, scratch: Floats
) -> Parts:
    """Find the residual of a column that was reduced with the basis, and that of its square.

    If `linked`, its mean may be a curved function of a sum over the covariates, as it is once a
    sum has been turned into normal scores.
    """
    rows, roots, values = basis.rows, basis.columns[0], basis.columns[column]
    residual, square = table[RESIDUAL, 0], table[RESIDUAL, 1]
    residuals_of(basis, column, residual, scratch)
    if linked:
        second, third = table[VARIANCE, 0], table[SKEW, 0]
        for row in range(unsigned(rows)):
            fitted = (values[row] - residual[row]) / roots[row]
            second[row] = roots[row] * fitted * fitted
            third[row] = second[row] * fitted
        remove(basis, second, scratch)
        remove(basis, third, scratch)
        _remove_one(second, third, rows)
        _remove_one(second, residual, rows)
        _remove_one(third, residual, rows)
    for row in range(unsigned(rows)):
        square[row] = residual[row] * residual[row] / roots[row]
    remove(basis, square, scratch)
    _remove_one(residual, square, rows)
    for part in range(2):
        multiply(table[RESIDUAL, part], table[RESIDUAL, part], table[VARIANCE, part], rows)
        fill(0.0, table[SKEW, part], rows)
    return Parts(1, 1, 0)


@kernel_part
def _remove_one(column: Floats, values: Floats, rows: int) -> None:
    squares = dot(column, column, rows)
    if squares > TOLERANCE:
        add(column, -dot(column, values, rows) / squares, values, rows)


@kernel_with_arrays
def discrete_parts(
    basis: Basis, codes: Ints, exits: Ints, trend: bool, rough: bool, table: Floats
) -> Parts:
    """Find a part for each level but the commonest, and their `trend` if it is wanted.

    A level's part asks whether a row has it, given that it has no rarer one. With `exits`, the
    one part is the event's martingale residual. The `codes` are overwritten. A `rough` fit will do
    beside a continuous variable.
    """
    rows, roots, chances = basis.rows, basis.columns[0], table[SKEW]
    totals, counts = np.zeros(MISSING), np.empty(MISSING)
    for row in range(rows):
        totals[codes[row]] += roots[row] * roots[row]
    order, place, levels = np.empty(MISSING, np.int64), np.empty(MISSING, np.uint8), 0
    for code in range(MISSING - 1, -1, -1):
        if totals[code] > 0:
            at = levels
            while at and totals[code] < counts[at - 1] and not len(exits):
                order[at], counts[at], at = order[at - 1], counts[at - 1], at - 1
            order[at], counts[at], levels = code, totals[code], levels + 1
    for at in range(levels):
        place[order[at]] = at
    for row in range(rows):
        codes[row] = place[codes[row]]
    tolerance = _CLOSE_ENOUGH * np.sqrt(rows) * (levels - 1)
    if not rough:
        tolerance = min(tolerance, _CLOSE_FOR_EACH_EVENT * counts[0])
    fit_events(basis, Outcome(codes, counts[:levels], exits), 1.0, tolerance, chances)
    if len(exits):
        for row in range(rows):
            table[RESIDUAL, 0, row] = roots[row] * ((codes[row] == 0) - chances[0, row])
            table[VARIANCE, 0, row] = roots[row] * roots[row] * chances[0, row]
            table[SKEW, 0, row] = roots[row]
        return Parts(1, -1, 0)
    if trend:
        _trend(codes, order[:levels], roots, rows, table)
    _split_levels(codes, levels, roots, rows, table)
    return Parts(levels - 1, -1, levels if trend else -1)


@kernel_part
def _split_levels(codes: Ints, levels: int, roots: Floats, rows: int, table: Floats) -> None:
    """Turn each level's chances, which stand in the place of its skew, into its part."""
    later = table[SKEW, levels - 1]
    for level in range(levels - 2, -1, -1):
        residual, variance, skew = (
            table[RESIDUAL, level],
            table[VARIANCE, level],
            table[SKEW, level],
        )
        code = np.uint8(level)
        for row in range(unsigned(rows)):
            later[row] += skew[row]
            chance, at_risk = skew[row] / later[row], roots[row] * (codes[row] >= code)
            residual[row] = at_risk * ((codes[row] == code) - chance)
            variance[row] = at_risk * at_risk * chance * (1 - chance)
            skew[row] = at_risk * (1 - 2 * chance)


@kernel_part
def _trend(codes: Ints, ranks: Ints, roots: Floats, rows: int, table: Floats) -> None:
    chances, last = table[SKEW], len(ranks)
    for row in range(rows):
        mean = second = third = 0.0
        for level in range(last):
            mean += chances[level, row] * ranks[level]
        for level in range(last):
            apart = (ranks[level] - mean) * roots[row]
            second += chances[level, row] * apart * apart
            third += chances[level, row] * apart * apart * apart
        table[RESIDUAL, last, row] = (ranks[codes[row]] - mean) * roots[row]
        table[VARIANCE, last, row], table[SKEW, last, row] = second, third / second
