"""The score of a variable and its parents over all experiments, with its shifts and curves.

All experiments start in one regression. They leave it for one of their own, the best first, while
that gains more than a shift costs. A parent acts through a line or, if that pays, through a cubic.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_part
from fedpc.queries.batches import PAD
from fedpc.questions.moments import POWERS
from fedpc.search.experiments.moments import Experiments

# A column with less than this share of its variance left is determined by the others.
_TOLERANCE = 1e-10
# With fewer rows for each column, an experiment cannot have a regression of its own.
_ROWS_PER_COLUMN = 2
_MOST_SEEDS = 4
# A constant's unknown value is taken to lie within about so many standard deviations of the mean.
_REACH = 5
# An experiment with a constant parent places the centre only if all that share it have one.
_UNLOCATED_WEIGHT = 1e-9


class Charges(NamedTuple):
    """What the parts of a model cost, in log likelihood.

    Attributes:
        edge: Each parent.
        curve: Each parent's curve.
        slope: Each coefficient of an experiment's own regression.
        shift: For each experiment and variable, such a regression's intercept and noise.
        declared: Where there is one regardless.
    """

    edge: float
    curve: float
    slope: float
    shift: Floats
    declared: Bools


class Fits(NamedTuple):
    """Each family's score, and a row that has an entry for each experiment.

    Attributes:
        shifted: Whether it has a regression of its own.
        errors: The mean square of its residuals from the shared regression, if asked for.
    """

    scores: Floats
    shifted: Bools
    errors: Floats


class _Room(NamedTuple):
    """A family's columns, with the child last, and what each experiment has of them.

    Attributes:
        located: Whether all its means are known.
        trust: How much its mean residual counts: 1, unless a constant parent could explain it.
        free: Whether it may share the regression.
        own: The score of its own regression.
    """

    columns: Ints
    covariances: Floats
    means: Floats
    located: Bools
    trust: Floats
    free: Bools
    trial: Bools
    own: Floats
    scatter: Floats
    vectors: Floats


def total_scatter(data: Experiments) -> Floats:
    """Return the scatter of all experiments as one table, in which curves show best."""
    apart = (data.means - data.sizes @ data.means / data.sizes.sum()) * np.sqrt(data.sizes)[:, None]
    return np.tensordot(data.sizes, data.covariances, 1) + apart.T @ apart


def fit_families(
    data: Experiments,
    total: Floats,
    charges: Charges,
    children: Ints,
    parents: Ints,
    *,
    errors: bool,
) -> Fits:
    count, most, size = len(data.sizes), POWERS * parents.shape[1] + 1, len(children)
    fits = Fits(np.empty(size), np.empty((size, count), bool), np.ones((size, count * errors)))
    room = _Room(
        np.empty(most, np.int64),
        np.empty((count, most, most)),
        np.empty((count, most)),
        np.empty(count, bool),
        np.empty(count),
        np.empty(count, bool),
        np.empty(count, bool),
        np.empty(count),
        np.empty((most, most)),
        np.empty((3, most)),
    )
    _fit_all(data, total, charges, children, parents, room, np.empty(count, bool), fits)
    return fits


@kernel
def _fit_all(
    data: Experiments,
    total: Floats,
    charges: Charges,
    children: Ints,
    parents: Ints,
    room: _Room,
    if_curved: Bools,
    fits: Fits,
) -> None:
    scores, shifted, errors = fits
    for family in range(len(children)):
        # A literal 0 would have a type of its own, for which each part would compile again.
        y, lines = children[family], family - family
        for parent in parents[family]:
            if parent != PAD:
                room.columns[lines] = POWERS * parent
                lines += 1
        scores[family] = _fit(data, charges, y, lines, room, shifted[family])
        _note_errors(data, charges, y, shifted[family], lines, room, errors[family])
        size = lines
        if charges.curve < np.inf:
            size = _add_curves(total, data.sizes.sum(), charges.curve, y, lines, room)
        if size > lines:
            score = _fit(data, charges, y, size, room, if_curved)
            score -= charges.curve * (size - lines) / (POWERS - 1)
            if score > scores[family]:
                scores[family] = score
                for s in range(len(data.sizes)):
                    shifted[family, s] = if_curved[s]
                _note_errors(data, charges, y, shifted[family], size, room, errors[family])
        scores[family] -= charges.edge * lines


@kernel_part
def _note_errors(
    data: Experiments,
    charges: Charges,
    y: int,
    apart: Bools,
    last: int,
    room: _Room,
    errors: Floats,
) -> None:
    if len(errors) and not apart.all():
        _pool(data.sizes, charges, apart, last, room)
        for s in range(len(errors)):
            if data.varies[s, y]:
                errors[s] = max(_mean_square(s, last, room), _TOLERANCE**2)


@kernel_part
def _add_curves(total: Floats, rows: float, charge: float, y: int, lines: int, room: _Room) -> int:
    """Append the higher powers of the parents whose curves look worth trying. Return the size."""
    columns, scatter, last = room.columns, room.scatter, POWERS * lines
    for at in range(lines):
        columns[lines + 2 * at], columns[lines + 2 * at + 1] = columns[at] + 1, columns[at] + 2
    columns[last] = POWERS * y
    for i in range(last + 1):
        for j in range(i, last + 1):
            scatter[i, j] = total[columns[i], columns[j]]
    left, size = _eliminate(scatter, lines, last, room.vectors[0]), lines
    for square in range(lines, last, 2):
        cube, floor = square + 1, _TOLERANCE * rows
        slope = scatter[square, cube] / max(scatter[square, square], floor)
        explained = scatter[square, last] ** 2 / max(scatter[square, square], floor)
        explained += (scatter[cube, last] - slope * scatter[square, last]) ** 2 / max(
            scatter[cube, cube] - slope * scatter[square, cube], floor
        )
        if rows * explained > charge * left:
            columns[size], columns[size + 1] = columns[square], columns[cube]
            size += 2
    return size


@kernel_part
def _fit(
    data: Experiments, charges: Charges, y: int, last: int, room: _Room, apart: Bools
) -> float:
    """Choose the experiments that stand `apart` in the regression on the first columns."""
    sizes, free, trial = data.sizes, room.free, room.trial
    all_apart, first = _fit_each(data, charges, y, last, room), -1
    for s in range(len(apart) - 1, -1, -1):
        apart[s], first = not free[s], s if free[s] else first
    if first < 0:
        return all_apart + charges.slope * last
    best, sharing, left = _peel(sizes, charges, apart, last, room)
    # Where many have left, they may agree better with each other than those that stayed.
    seeds = _MOST_SEEDS if left >= max(sharing, 2) else 0
    for seed in range(len(apart)):
        if seeds and apart[seed] and free[seed]:
            seeds -= 1
            for s in range(len(apart)):
                trial[s] = s != seed
            score, count = _gather(sizes, charges, trial, last, room)
            if score > best:
                best, sharing = score, count
                for s in range(len(apart)):
                    apart[s] = trial[s]
    # Where no two agree, the first is the one from which the others have shifted.
    all_apart += charges.slope * last + charges.shift[first, y]
    if all_apart > best or (sharing == 1 and all_apart > -np.inf):
        for s in range(len(apart)):
            apart[s] = s != first
        return all_apart
    return best


@kernel_part
def _fit_each(data: Experiments, charges: Charges, y: int, last: int, room: _Room) -> float:
    """Fill the room with each experiment's moments and own score. Return the sum of those."""
    columns, scatter, own, total = room.columns, room.scatter, room.own, 0.0
    columns[last] = POWERS * y
    for s in range(len(own)):
        room.free[s], room.located[s], own[s] = False, True, 0.0
        if not data.varies[s, y]:
            continue
        for i in range(last + 1):
            # A constant parent's value is unknown, and so is the intercept that it implies.
            room.located[s] &= data.varies[s, columns[i] // POWERS]
            room.means[s, i] = data.means[s, columns[i]]
            for j in range(i, last + 1):
                scatter[i, j] = data.covariances[s, columns[i], columns[j]]
                room.covariances[s, i, j] = scatter[i, j]
        own[s] = -data.sizes[s] / 2 * np.log(_eliminate(scatter, last, last, room.vectors[0]))
        own[s] -= charges.slope * last + charges.shift[s, y]
        too_small = data.sizes[s] <= _ROWS_PER_COLUMN * (last + 1)
        room.free[s] = too_small or not charges.declared[s, y]
        own[s] = -np.inf if too_small else own[s]
        total += own[s]
    return total


@kernel_part
def _peel(
    sizes: Floats, charges: Charges, apart: Bools, last: int, room: _Room
) -> tuple[float, int, int]:
    """Set experiments apart while that pays. Return the score, how many stay and how many left."""
    (score, rows, squares), sharing, left = _pool(sizes, charges, apart, last, room), 0, 0
    for s in range(len(apart)):
        sharing += not apart[s]
    while sharing > 1:
        best, most = -1, -np.inf
        for s in range(len(apart)):
            if not apart[s]:
                rest = (squares - sizes[s] * _mean_square(s, last, room)) / (rows - sizes[s])
                gain = room.own[s] - (rows - sizes[s]) / 2 * np.log(max(rest, _TOLERANCE**2))
                if gain > most:
                    best, most = s, gain
        if best < 0:
            break
        apart[best] = True
        without, rows, squares = _pool(sizes, charges, apart, last, room)
        if without <= score:
            apart[best] = False
            break
        score, sharing, left = without, sharing - 1, left + 1
    return score, sharing, left


@kernel_part
def _gather(
    sizes: Floats, charges: Charges, apart: Bools, last: int, room: _Room
) -> tuple[float, int]:
    """Bring in the experiments that fit the shared regression. Return the score and its count."""
    sharing = 1
    while True:
        score, rows, squares = _pool(sizes, charges, apart, last, room)
        joining, variance = 0, squares / rows
        for s in range(len(apart)):
            if apart[s] and room.free[s]:
                misfit = np.log(variance) + _mean_square(s, last, room) / variance - 1
                apart[s] = room.own[s] > -sizes[s] / 2 * misfit
                joining += not apart[s]
        if not joining:
            return score, sharing
        sharing += joining


@kernel_part
def _pool(
    sizes: Floats, charges: Charges, apart: Bools, last: int, room: _Room
) -> tuple[float, float, float]:
    """Fit the shared regression. Return the family's score, and that fit's rows and squares.

    Row 1 of `vectors` gets the means, and row 2 the weights that make the residual.
    """
    _, covariances, means, located, _, _, _, own, scatter, vectors = room
    centre, weights, rows, placing, score = vectors[1], vectors[2], 0.0, 0.0, 0.0
    for i in range(last + 1):
        centre[i] = 0.0
        for j in range(i, last + 1):
            scatter[i, j] = 0.0
    for s in range(len(apart)):
        score += own[s] if apart[s] else -charges.edge * (not located[s])
        if not apart[s]:
            rows += sizes[s]
            weight = sizes[s] * (1.0 if located[s] else _UNLOCATED_WEIGHT)
            placing += weight
            for i in range(last + 1):
                centre[i] += (means[s, i] - centre[i]) * weight / placing
    for s in range(len(apart)):
        for i in range(0 if apart[s] else last + 1):
            offset = (means[s, i] - centre[i]) * located[s]
            for j in range(i, last + 1):
                scatter[i, j] += sizes[s] * (
                    covariances[s, i, j] + offset * (means[s, j] - centre[j])
                )
    squares, weights[last] = _eliminate(scatter, last, last, vectors[0]), 1.0
    for i in range(last - 1, -1, -1):
        weights[i] = 0.0
        for j in range(i + 1, last + 1):
            weights[i] -= scatter[i, j] * weights[j] / scatter[i, i]
    noise = squares / rows
    for s in range(len(apart)):
        room.trust[s] = 1.0
        if not located[s]:
            # Only a slope that would pay for an edge lets its parent's constant explain anything.
            leeway = _leeway(s, last, room, 2 * charges.edge * noise / rows)
            room.trust[s] = noise / (noise + sizes[s] * leeway)
            squares += (not apart[s]) * sizes[s] * room.trust[s] * _mean(s, last, room) ** 2
    return score - rows / 2 * np.log(squares / rows), rows, squares


@kernel_part
def _leeway(s: int, last: int, room: _Room, by_luck: float) -> float:
    """Return the variance that an experiment's constant parents add to its mean residual."""
    leeway = 0.0
    for i in range(last):
        if room.covariances[s, i, i] == 0:
            leeway += _REACH**2 * max(room.vectors[2, i] ** 2 - by_luck, 0.0)
    return leeway


@kernel_part
def _mean(s: int, last: int, room: _Room) -> float:
    """Return the mean of an experiment's residuals from the shared regression."""
    centre, weights, mean = room.vectors[1], room.vectors[2], 0.0
    for i in range(last + 1):
        mean += weights[i] * (room.means[s, i] - centre[i])
    return mean


@kernel_part
def _mean_square(s: int, last: int, room: _Room) -> float:
    """Return the mean square of an experiment's residuals from the shared regression."""
    weights, variance = room.vectors[2], 0.0
    for i in range(last + 1):
        later = weights[i] * room.covariances[s, i, i]
        for j in range(i + 1, last + 1):
            later += 2 * weights[j] * room.covariances[s, i, j]
        variance += weights[i] * later
    return variance + _mean(s, last, room) ** 2 * room.trust[s]


@kernel_part
def _eliminate(scatter: Floats, pivots: int, last: int, before: Floats) -> float:
    """Regress the first columns out of the others, and return what is left of the last."""
    for i in range(last + 1):
        before[i] = scatter[i, i]
    for pivot in range(pivots):
        if scatter[pivot, pivot] <= _TOLERANCE * before[pivot]:
            scatter[pivot, pivot] = np.inf
        for i in range(pivot + 1, last + 1):
            slope = scatter[pivot, i] / scatter[pivot, pivot]
            for j in range(i, last + 1):
                scatter[i, j] -= slope * scatter[pivot, j]
    return max(scatter[last, last], _TOLERANCE * before[last])
