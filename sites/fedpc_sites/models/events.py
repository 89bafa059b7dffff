"""Logistic, multinomial and Cox regression, fitted by one quasi-Newton method (L-BFGS).

Slopes have a normal prior, for uncorrelated columns of unit variance. At full strength it weighs
about as much as one event, and keeps a fit finite where the covariates separate the levels.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel, kernel_part, kernel_step
from fedpc_sites.design.bits import unsigned
from fedpc_sites.models.least_squares import (
    ROWS_PER_BLOCK,
    Basis,
    add,
    add_columns,
    add_products,
    copy,
    dot,
    fill,
    to_coefficients,
    to_coordinates,
)

_MOST_STEPS = 40


class Outcome(NamedTuple):
    """Each row's level, of which the last is the reference, and the summed weights of each level.

    With any `exits`, level 0 is an event, and each row is at risk at so many of the event times.
    """

    codes: Ints
    counts: Floats
    exits: Ints


@kernel
def fit_events(
    basis: Basis,
    outcome: Outcome,
    prior: float,
    tolerance: float,
    expected: Floats,
    offset: Floats | None = None,
) -> Floats:
    """Fill in each level's chance in each row, or for a timed event each row's cumulative hazard.

    The fit ends when twice the log likelihood that is left to gain is below the `tolerance`.
    Returns the coordinates of each level's log odds against the last, or of the log hazard, to
    which each row's `offset` is added.
    """
    counts, columns, free = outcome.counts, basis.size, len(outcome.counts) - 1
    size, total = free * columns, basis.scatter[0, 0]
    history, weights = np.empty((2 * _MOST_STEPS + 4, size)), np.empty(_MOST_STEPS)
    moves, changes = history[:_MOST_STEPS], history[_MOST_STEPS:]
    slopes, gradient, direction, scratch = history[-1], history[-2], history[-3], history[-4]
    fill(0.0, slopes, size)
    for level in range(free):
        slopes[level * columns] = np.log(counts[level] / counts[free]) * np.sqrt(total)
    errors = np.empty(basis.columns.shape[1] + 1)
    _gradient(basis, outcome, slopes, prior, expected, gradient, errors, scratch, offset)
    for step in range(_MOST_STEPS):
        fill(0.0, direction, size)
        add(gradient, -1.0, direction, size)
        for past in range(step - 1, -1, -1):
            weights[past] = dot(moves[past], direction, size)
            weights[past] /= dot(moves[past], changes[past], size)
            add(changes[past], -weights[past], direction, size)
        # The first guess at the curvature is that of the fit without slopes.
        for column in range(columns):
            shared = 0.0
            for level in range(free):
                shared += direction[level * columns + column] / counts[free]
            shared *= len(outcome.exits) == 0
            for level in range(free):
                at = level * columns + column
                direction[at] = total * (direction[at] / (counts[level] + 1) + shared)
        for past in range(step):
            back = dot(changes[past], direction, size) / dot(moves[past], changes[past], size)
            add(moves[past], weights[past] - back, direction, size)
        promised = -dot(gradient, direction, size)
        if not promised > tolerance:
            break
        copy(slopes, moves[step], size)
        copy(gradient, changes[step], size)
        # The likelihood is concave, so its slope alone tells how far a step has overshot.
        length = 1.0
        for _ in range(_MOST_STEPS):
            copy(moves[step], slopes, size)
            add(direction, length, slopes, size)
            _gradient(basis, outcome, slopes, prior, expected, gradient, errors, scratch, offset)
            overshoot = dot(gradient, direction, size)
            if overshoot < 0.4 * promised:
                break
            length *= max(promised / (promised + overshoot), 0.1)
        for at in range(size):
            moves[step, at] = length * direction[at]
            changes[step, at] = gradient[at] - changes[step, at]
    return slopes


@kernel_part
def _gradient(
    basis: Basis,
    outcome: Outcome,
    slopes: Floats,
    prior: float,
    expected: Floats,
    gradient: Floats,
    errors: Floats,
    scratch: Floats,
    offset: Floats | None,
) -> None:
    """Fill in what is `expected`, and the gradient of minus the log posterior."""
    columns, rows, free = basis.size, basis.rows, len(outcome.counts) - 1
    roots, codes, reference = basis.columns[0], outcome.codes, expected[free]
    copy(slopes, scratch, free * columns)
    for level in range(free):
        to_coefficients(basis, scratch[level * columns :])
        fill(0.0, expected[level], rows)
        if offset is not None:
            for row in range(unsigned(rows)):
                expected[level, row] = offset[row] * roots[row]
    fill(1.0, reference, rows)
    for start in range(0, rows, ROWS_PER_BLOCK):
        stop = min(start + ROWS_PER_BLOCK, rows)
        for level in range(free):
            odds = expected[level]
            add_columns(basis, scratch[level * columns :], 1.0, start, stop, odds)
            for row in range(unsigned(start), unsigned(stop)):
                odds[row] = _exp(odds[row] / max(roots[row], 1e-100))
                reference[row] += odds[row]
    for row in range(unsigned(rows)):
        reference[row] = 1 / reference[row]
    if len(outcome.exits):
        _hazards(outcome.exits, codes, roots, expected[0], reference, errors)
    fill(0.0, gradient, free * columns)
    for start in range(0, rows, ROWS_PER_BLOCK):
        stop = min(start + ROWS_PER_BLOCK, rows)
        for level in range(free):
            chances, code = expected[level], np.uint8(level)
            for row in range(unsigned(start), unsigned(stop)):
                chances[row] *= reference[row]
                errors[row] = roots[row] * (chances[row] - (1.0 if codes[row] == code else 0.0))
            add_products(basis, errors, start, stop, gradient[level * columns :])
    for level in range(free):
        own = gradient[level * columns :]
        to_coordinates(basis, own)
        add(slopes[level * columns + 1 :], prior / basis.scatter[0, 0], own[1:], columns - 1)


@kernel_part
def _hazards(
    exits: Ints, codes: Ints, roots: Floats, risks: Floats, baseline: Floats, sums: Floats
) -> None:
    """Find Breslow's cumulative `baseline` hazard at each row's exit, given the relative risks."""
    times = 1
    for last in exits:
        times = max(times, last + 1)
    fill(0.0, sums, times)
    for row, last in enumerate(exits):
        sums[last] += roots[row] * roots[row] * risks[row]
    for time in range(times - 1, 0, -1):
        sums[time - 1] += sums[time]
    for row, last in enumerate(exits):
        baseline[row] = (codes[row] == 0) * roots[row] * roots[row] / sums[last]
    fill(0.0, sums, times)
    for row, last in enumerate(exits):
        sums[last] += baseline[row]
    for time in range(1, times):
        sums[time] += sums[time - 1]
    for row, last in enumerate(exits):
        baseline[row] = sums[last]


@kernel_step
def _exp(value: float) -> float:
    """Return the exponential to ten digits or so, by arithmetic that vectorises, unlike np.exp."""
    x = min(max(value, -40.0), 40.0) * (1 / 256)
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        x *= x
    return x
