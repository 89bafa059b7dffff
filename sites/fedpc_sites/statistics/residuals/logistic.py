"""A multinomial logistic fit on an orthonormal basis, by limited-memory BFGS.

Slopes have a standard normal prior, for columns of unit variance. It weighs about as much as one
event, and keeps the fit finite where Z separates the levels perfectly.
"""

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel
from fedpc_sites.design.bits import unsigned
from fedpc_sites.statistics.residuals.projection import add, dot

_MOST_STEPS = 30
# Twice the log-likelihood that is still to gain. Products of residuals feel only its square.
_CLOSE_ENOUGH = 1e-3


@kernel
def fit_levels(basis: Floats, codes: Ints, counts: Ints, chances: Floats) -> None:
    """Fill in each level's chance in each row. The basis starts with the constant."""
    (columns, rows), free = basis.shape, len(counts) - 1
    size = free * columns
    slopes, direction = np.zeros(size), np.empty(size)
    gradient, weights = np.empty(size), np.empty(_MOST_STEPS)
    moves, changes = np.zeros((_MOST_STEPS, size)), np.zeros((_MOST_STEPS, size))
    for level in range(free):
        slopes[level * columns] = np.log(counts[level] / counts[free]) * np.sqrt(rows)
    loss = _evaluate(basis, codes, slopes, chances, gradient)
    for step in range(_MOST_STEPS if columns > 1 else 0):
        for at in range(size):
            direction[at] = -gradient[at]
        for past in range(step - 1, -1, -1):
            weights[past] = dot(moves[past], direction) / dot(moves[past], changes[past])
            add(direction, -weights[past], changes[past])
        # The first guess at the curvature is that of the fit without slopes.
        for column in range(columns):
            shared = 0.0
            for level in range(free):
                shared += direction[level * columns + column] / counts[free]
            for level in range(free):
                at = level * columns + column
                direction[at] = rows * (direction[at] / (counts[level] + 1) + shared)
        for past in range(step):
            back = dot(changes[past], direction) / dot(moves[past], changes[past])
            add(direction, weights[past] - back, moves[past])
        promised = -dot(gradient, direction)
        if not promised > _CLOSE_ENOUGH:
            break
        add(changes[step], -1.0, gradient)
        length, before = 1.0, loss
        add(slopes, length, direction)
        loss = _evaluate(basis, codes, slopes, chances, gradient)
        while not loss < before - 1e-4 * length * promised and length > 1e-9:
            add(slopes, -0.75 * length, direction)
            length /= 4
            loss = _evaluate(basis, codes, slopes, chances, gradient)
        add(moves[step], length, direction)
        add(changes[step], 1.0, gradient)


@kernel
def _evaluate(
    basis: Floats, codes: Ints, slopes: Floats, chances: Floats, gradient: Floats
) -> float:
    """Fill in the chances and the gradient, and return minus the log posterior."""
    columns, rows, free = len(basis), unsigned(len(codes)), len(chances) - 1
    last, errors = chances[free], np.empty(len(codes))
    for row in range(rows):
        last[row] = 1.0
    for level in range(free):
        odds = chances[level]
        for row in range(rows):
            odds[row] = 0.0
        for column in range(columns):
            add(odds, slopes[level * columns + column], basis[column])
        for row in range(rows):
            odds[row] = np.exp(min(max(odds[row], -100.0), 100.0))
            last[row] += odds[row]
    for row in range(rows):
        last[row] = 1 / last[row]
    loss, likelihood = 0.0, 1.0
    for level in range(free):
        for row in range(rows):
            chances[level, row] *= last[row]
            errors[row] = chances[level, row] - (codes[row] == level)
        for column in range(columns):
            at = level * columns + column
            pull = slopes[at] / len(codes) if column else 0.0
            gradient[at] = dot(basis[column], errors) + pull
            loss += pull * slopes[at] / 2
    # One logarithm serves many rows.
    for row in range(rows):
        likelihood *= chances[codes[row], row]
        if likelihood < 1e-200:
            loss, likelihood = loss - np.log(likelihood), 1.0
    return float(loss - np.log(likelihood))
