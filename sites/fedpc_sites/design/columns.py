"""The columns of a regression: indicators, curves and interactions, on the chosen rows.

A design starts with the constant. Then come the straight columns of each covariate, which are its
line or its indicators, then the curves, and then the products of pairs of covariates.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel_part
from fedpc.queries.batches import PAD
from fedpc_sites.design.bits import unsigned
from fedpc_sites.design.scales import SCORES, VALUES, Scales
from fedpc_sites.design.splines import (
    LINE,
    MOST_CURVES,
    OTHER_SCALE,
    SIMPLE_CURVES,
    affordable,
    fill_curve,
)

_MOST_INTERACTIONS = 28
_ROWS_PER_INTERACTION = 12
# With so many rows for each value, a column of few numbers has indicators. That is right whether
# the numbers are codes or amounts.
_ROWS_PER_CODE = 6


class Rows(NamedTuple):
    """The first `size` of the `chosen` rows, which are worth so many `independent` ones."""

    chosen: Ints
    size: int
    independent: float


def room_for(scales: Scales, covariates: Ints, outcomes: Ints) -> int:
    """Return the most columns that a design takes, for any row of two tables of variables."""
    widths = np.append(np.maximum(scales.levels, MOST_CURVES * ~scales.discrete), 0)
    own = widths[covariates].sum(axis=1) + np.maximum(scales.levels[outcomes], 2).sum(axis=1)
    return int(own.max(initial=0)) + _MOST_INTERACTIONS + 3


@kernel_part
def fill_design(
    scales: Scales, given: Ints, rows: Rows, most_curves: int, columns: Floats, starts: Ints
) -> int:
    """Write the columns for these covariates, and return how many they are.

    The two rows of `starts` get the bounds of each covariate's straight and curved columns.
    """
    depth = 0
    for variable in given:
        depth += variable != PAD
    rows_each, size = rows.independent / max(depth, 1), 1
    for row in range(unsigned(rows.size)):
        columns[0, row] = 1.0
    for at in range(depth):
        starts[0, at], variable = size, given[at]
        if _has_indicators(scales, variable, rows_each, most_curves):
            size = _add_indicators(scales, variable, rows, columns, size)
        else:
            _take(scales.numbers[variable, scales.line[variable]], rows, columns[size])
            size += 1
        if scales.timed[variable]:
            _take(scales.numbers[variable, SCORES], rows, columns[size])
            size += 1
    starts[0, depth] = size
    for at in range(depth):
        starts[1, at], variable = size, given[at]
        if _has_indicators(scales, variable, rows_each, most_curves):
            continue
        # However simple the curves, they must hold a line in the variable's own values.
        irregular = most_curves == SIMPLE_CURVES and scales.line[variable] == SCORES
        for which in range(1, min(affordable(rows_each), most_curves + irregular)):
            if which == OTHER_SCALE:
                _take(scales.numbers[variable, 1 - scales.line[variable]], rows, columns[size])
            else:
                line = columns[starts[0, at]]
                fill_curve(line, scales.knots[variable], which, rows.size, columns[size])
            size += 1
    starts[1, depth] = size
    return size if most_curves == LINE else _add_interactions(starts, depth, rows, columns)


@kernel_part
def add_outcome(scales: Scales, variable: int, rows: Rows, columns: Floats, size: int) -> int:
    """Append a variable's indicators, or else its scales if they differ. Return the new size."""
    if scales.discrete[variable]:
        return _add_indicators(scales, variable, rows, columns, size)
    for scale in range(VALUES if scales.normal[variable] else SCORES, VALUES + 1):
        _take(scales.numbers[variable, scale], rows, columns[size])
        size += 1
    return size


@kernel_part
def multiply(first: Floats, second: Floats, product: Floats, rows: int) -> None:
    for row in range(unsigned(rows)):
        product[row] = first[row] * second[row]


@kernel_part
def _has_indicators(scales: Scales, variable: int, rows_each: float, most_curves: int) -> bool:
    may_be_codes = most_curves > LINE and 0 < _ROWS_PER_CODE * scales.levels[variable] <= rows_each
    return bool(scales.discrete[variable] or may_be_codes)


@kernel_part
def _take(numbers: Floats, rows: Rows, column: Floats) -> None:
    chosen = rows.chosen
    if rows.size == len(numbers):
        for row in range(unsigned(rows.size)):
            column[row] = numbers[row]
    else:
        for row in range(unsigned(rows.size)):
            column[row] = numbers[chosen[row]]


@kernel_part
def _add_indicators(scales: Scales, variable: int, rows: Rows, columns: Floats, size: int) -> int:
    levels = scales.levels[variable]
    if levels < 2:
        return size
    codes = columns[size + levels - 2]
    _take(scales.codes[variable], rows, codes)
    for level in range(1, levels):
        indicator, code = columns[size + level - 1], float(level)
        for row in range(unsigned(rows.size)):
            indicator[row] = 1.0 if codes[row] == code else 0.0
    return size + levels - 1


@kernel_part
def _add_interactions(starts: Ints, depth: int, rows: Rows, columns: Floats) -> int:
    """Multiply pairs of covariates: all of a kind or none, so that their order has no bearing.

    At best each level of one gets its own simple curve in the other. Failing that, only straight
    columns are multiplied, and failing that, only those of covariates that have just one.
    """
    size, most = starts[1, depth], min(_MOST_INTERACTIONS, rows.independent / _ROWS_PER_INTERACTION)
    for richness in range(2, -1, -1):
        added = _pairs(starts, depth, richness, 0, columns) - size
        if added <= (min(most, _MOST_INTERACTIONS / 2) if richness == 2 else most):
            return _pairs(starts, depth, richness, rows.size, columns)
    return size


@kernel_part
def _pairs(starts: Ints, depth: int, richness: int, rows: int, columns: Floats) -> int:
    """Append the products, or with no `rows` only count them. Return the new size."""
    size = starts[1, depth]
    for a in range(depth):
        for b in range(depth):
            straight = starts[0, b + 1] - starts[0, b]
            narrow = max(starts[0, a + 1] - starts[0, a], straight) == 1
            straight *= a < b and (richness > 0 or narrow)
            curved = min(starts[1, b + 1] - starts[1, b], SIMPLE_CURVES - 1)
            curved *= richness == 2 and starts[1, a] == starts[1, a + 1]
            for i in range(starts[0, a], starts[0, a + 1]):
                for j in range(straight + curved):
                    other = starts[0, b] + j if j < straight else starts[1, b] + j - straight
                    if rows:
                        multiply(columns[i], columns[other], columns[size], rows)
                    size += 1
    return size
