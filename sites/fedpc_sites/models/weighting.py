"""Augmented inverse probability weighting, for drop-out that observed variables predict.

A complete row is weighted by one over its chance of being complete. A quantity that is known only
in those rows is also fitted to the predictors, and that fit stands in for it in all rows. The total
is right if either of the two models is (Robins, Rotnitzky and Zhao 1994).
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel_part, kernel_with_arrays
from fedpc_sites.design.columns import Rows, fill_design, multiply
from fedpc_sites.design.scales import Scales
from fedpc_sites.design.splines import SIMPLE_CURVES
from fedpc_sites.models.events import Outcome, fit_events
from fedpc_sites.models.least_squares import (
    TOLERANCE,
    Basis,
    add_fit,
    copy,
    cross_products,
    eliminate,
    fill,
    project,
)

# Rarer rows would get weights that swamp the rest. The fit answers for them.
_LEAST_CHANCE = 0.1
_CLOSE_ENOUGH = 0.1


class Augmentation(NamedTuple):
    """The predictors' columns in all rows that have them, at those rows' own and inverse weights.

    Attributes:
        places: Where the complete rows are among those.
        spare: Scratch space, and first the weighted columns' fit to the plain constant.
    """

    plain: Basis
    weighted: Basis
    places: Ints
    spare: Floats


@kernel_with_arrays
def weigh_complete_rows(
    scales: Scales, predictors: Ints, everyone: Rows, complete: Rows, roots: Floats, room: int
) -> Augmentation:
    """Turn the `roots` of everyone's weights into those of the complete rows' inverse weights."""
    rows = everyone.size
    columns, scatter = np.empty((2, room, rows)), np.empty((room + 2, room + 2))
    starts = np.empty((2, len(predictors) + 1), np.int64)
    budget = Rows(everyone.chosen, rows, complete.independent)
    size = fill_design(scales, predictors, budget, SIMPLE_CURVES - 1, columns[0], starts)
    plain, weighted = Basis(columns[0], scatter, size, rows), Basis(columns[1], scatter, size, rows)
    places, codes = np.empty(complete.size, np.int64), np.empty(rows, np.uint8)
    spare, counts, at = np.empty((3, max(rows, room))), np.zeros(2), 0
    for row in range(rows):
        kept = at < complete.size and complete.chosen[at] == everyone.chosen[row]
        if kept:
            places[at], at = row, at + 1
        codes[row] = not kept
        counts[codes[row]] += roots[row] * roots[row]
    _reduce(plain, columns[0], roots)
    fill(1.0, spare[0], rows)
    if counts[1] > 0:
        fit_events(plain, Outcome(codes, counts, places[:0]), 1.0, _CLOSE_ENOUGH, spare)
    for row in range(rows):
        spare[1, row] = (codes[row] == 0) / np.sqrt(max(spare[0, row], _LEAST_CHANCE))
    _reduce(weighted, columns[0], spare[1])
    for at in range(complete.size):
        roots[at] = columns[1, 0, places[at]]
    project(plain, columns[0, 0], spare[1])
    fill(0.0, spare[0], rows)
    add_fit(weighted, spare[1], 1.0, spare[0])
    return Augmentation(plain, weighted, places, spare)


@kernel_part
def _reduce(basis: Basis, columns: Floats, roots: Floats) -> None:
    """Make a basis of these columns, at these further weights."""
    for column in range(basis.size):
        multiply(columns[column], roots, basis.columns[column], basis.rows)
    cross_products(basis.columns, basis.size, basis.rows, basis.scatter)
    eliminate(basis.scatter, 0, basis.size, basis.size, TOLERANCE * basis.rows)


@kernel_part
def augment(terms: Floats, augmentation: Augmentation) -> None:
    """Turn the complete rows' weighted `terms` into everyone's terms of the augmented total."""
    plain, weighted, places, spare = augmentation
    calibrated, errors, fit = spare[0], spare[1], spare[2]
    fill(0.0, errors, plain.rows)
    for at, row in enumerate(places):
        errors[row] = terms[at] / weighted.columns[0, row]
    project(weighted, errors, fit)
    copy(fit, terms, plain.size)
    add_fit(weighted, terms, -1.0, errors)
    fill(0.0, terms, plain.rows)
    add_fit(plain, fit, 1.0, terms)
    for row in range(plain.rows):
        terms[row] = terms[row] * plain.columns[0, row] + calibrated[row] * errors[row]
