"""What is left of one variable given Z, as uncorrelated parts with a mean of 0 in each row.

A part is four arrays over the rows: the residual, and its second, third and fourth moment. A
discrete variable takes those from its fitted model, since a few events cannot show them. A
continuous one assumes no model: each residual could as well have had the other sign.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel, kernel_part
from fedpc_sites.design.bits import unsigned
from fedpc_sites.statistics.residuals.logistic import fit_levels
from fedpc_sites.statistics.residuals.projection import SPANNED, add, dot, remove

RESIDUAL, SECOND, THIRD, FOURTH = range(4)
# A variable's own scale is used only where it fits clearly better than its normal scores.
_CLEARLY_LESS = 0.9


class Parts(NamedTuple):
    """Three tables of parts. `trend` has one, which rises with the variable, or else none."""

    straight: Floats
    bent: Floats
    trend: Floats


def continuous_parts(basis: Floats, scales: Floats, *, linked: bool) -> Parts | None:
    """Return the residual and that of its square, or None if Z determines the variable.

    `scales` are its normal scores and its values. If `linked`, its mean may be a curved function
    of a sum over Z, as it is once a sum has been turned into scores.
    """
    parts = np.empty((2, 4, scales.shape[1]))
    if not _fit_continuous(basis, scales, linked, parts):
        return None
    return Parts(parts[:1], parts[1:], parts[:1])


def discrete_parts(basis: Floats, codes: Ints, scores: Floats | None) -> Parts | None:
    """Return a part for each level but the commonest, or None if Z determines the variable.

    A level's part asks whether a row has it, given that it has no rarer one. `scores` order the
    levels for a trend.
    """
    counts = np.bincount(codes)
    order = np.argsort(counts, kind="stable")[len(counts) - np.count_nonzero(counts) :]
    place = np.zeros(len(counts), np.uint8)
    place[order] = np.arange(len(order))
    codes, chances = place[codes], np.empty((len(order), len(codes)))
    if _is_determined(basis, codes, counts[order]):
        return None
    fit_levels(basis, codes, counts[order], chances)
    parts = np.zeros((len(order) - (scores is None), 4, len(codes)))
    if scores is not None:
        _trend(codes, chances, scores[order], parts[-1])
    _split_levels(codes, chances, parts)
    return Parts(parts[: len(order) - 1], parts[:0], parts[len(order) - 1 :])


@kernel
def _fit_continuous(basis: Floats, scales: Floats, linked: bool, parts: Floats) -> bool:
    rows, residual, square = unsigned(scales.shape[1]), parts[0, RESIDUAL], parts[1, RESIDUAL]
    values, least = scales[0], np.inf
    for scale in range(len(scales)):
        for row in range(rows):
            square[row] = scales[scale, row]
        remove(basis[:1], square)
        whole = dot(square, square)
        remove(basis, square)
        unexplained = dot(square, square) / whole
        if unexplained < _CLEARLY_LESS * least:
            values, least = scales[scale], unexplained
            for row in range(rows):
                residual[row] = square[row]
    if least <= SPANNED:
        return False
    if linked:
        second, third = parts[0, SECOND], parts[0, THIRD]
        for row in range(rows):
            fitted = values[row] - residual[row]
            second[row], third[row] = fitted**2, fitted**3
        remove(basis, second)
        remove(basis, third)
        _remove_one(second, third)
        _remove_one(second, residual)
        _remove_one(third, residual)
    for row in range(rows):
        square[row] = residual[row] ** 2
    remove(basis, square)
    _remove_one(residual, square)
    for part in range(2):
        for row in range(rows):
            power = parts[part, RESIDUAL, row] ** 2
            parts[part, SECOND, row], parts[part, FOURTH, row] = power, power * power
            parts[part, THIRD, row] = 0.0
    return True


@kernel_part
def _remove_one(column: Floats, values: Floats) -> None:
    squares = dot(column, column)
    if squares > SPANNED:
        add(values, -dot(column, values) / squares, column)


@kernel
def _is_determined(basis: Floats, codes: Ints, counts: Ints) -> bool:
    indicator = np.empty(len(codes))
    for level in range(len(counts) - 1):
        for row in range(unsigned(len(codes))):
            indicator[row] = codes[row] == level
        remove(basis, indicator)
        if dot(indicator, indicator) > SPANNED * counts[level]:
            return False
    return True


@kernel
def _split_levels(codes: Ints, chances: Floats, parts: Floats) -> None:
    """Fill in a part for each level but the last, whose chances become sums."""
    later = chances[-1]
    for level in range(len(chances) - 2, -1, -1):
        for row in range(unsigned(len(codes))):
            later[row] += chances[level, row]
            chance, at_risk = chances[level, row] / later[row], codes[row] >= level
            variance = at_risk * chance * (1 - chance)
            parts[level, RESIDUAL, row] = at_risk * ((codes[row] == level) - chance)
            parts[level, SECOND, row] = variance
            parts[level, THIRD, row] = variance * (1 - 2 * chance)
            parts[level, FOURTH, row] = variance * (1 - 3 * variance)


@kernel
def _trend(codes: Ints, chances: Floats, scores: Floats, part: Floats) -> None:
    for row in range(unsigned(len(codes))):
        mean = 0.0
        for level in range(len(scores)):
            mean += chances[level, row] * scores[level]
        part[RESIDUAL, row] = scores[codes[row]] - mean
        for level in range(len(scores)):
            apart = scores[level] - mean
            part[SECOND, row] += chances[level, row] * apart**2
            part[THIRD, row] += chances[level, row] * apart**3
            part[FOURTH, row] += chances[level, row] * apart**4
