"""Variables with mean 0 and variance 1, to the last digit, whatever their units."""

import numpy as np

from fedpc.base.arrays import Floats, kernel
from fedpc_sites.design.bits import unsigned


def standardised(values: Floats) -> Floats:
    """Give each variable mean 0 and variance 1, with 0 for gaps and for constant variables."""
    return scaled_rows(values, scaling_of(values), 0, values.shape[1])


def scaling_of(values: Floats) -> Floats:
    scaling = np.empty((len(values), 4))
    _find_scaling(values, scaling, np.empty(values.shape[1]))
    return scaling


def scaled_rows(values: Floats, scaling: Floats, start: int, stop: int) -> Floats:
    scaled = np.empty((len(values), stop - start))
    _scale(values, scaling, start, scaled)
    return scaled


@kernel
def _find_scaling(values: Floats, scaling: Floats, scaled: Floats) -> None:
    for v in range(len(values)):
        count, first, span, total = 0, 0.0, 0.0, 0.0
        for value in values[v]:
            if not np.isnan(value):
                first = value if count == 0 else first
                span = max(span, abs(value - first))
                count += 1
        # Shifting and shrinking first keeps every digit of values such as 1e9 + 0.5 or 1e-200.
        for row, value in enumerate(values[v]):
            scaled[row] = 0.0 if np.isnan(value) or span == 0 else (value - first) / span
            total += scaled[row]
        mean, squares = total / max(count, 1), 0.0
        for row, value in enumerate(values[v]):
            scaled[row] = 0.0 if np.isnan(value) else scaled[row] - mean
            squares += scaled[row] ** 2
        scaling[v, 0], scaling[v, 1], scaling[v, 2] = first, span if span else 1.0, mean
        scaling[v, 3] = np.sqrt(count / squares) if squares > 0 else 0.0


@kernel
def _scale(values: Floats, scaling: Floats, start: int, scaled: Floats) -> None:
    for v in range(len(values)):
        first, span, mean, factor = scaling[v, 0], scaling[v, 1], scaling[v, 2], scaling[v, 3]
        source = values[v, start:]
        for row in range(unsigned(scaled.shape[1])):
            value = source[row]
            scaled[v, row] = 0.0 if np.isnan(value) else ((value - first) / span - mean) * factor
