"""Frames far outside the rest of their series. One can make an edge on its own."""

from typing import NamedTuple

import numpy as np

from fedpc_sites.design.sample import Sample

# In standard deviations, estimated from the median absolute deviation.
_FAR = 8
_DEVIATIONS_PER_MAD = 1.4826
_MANY_FRAMES = 0.05
# In mean absolute deviations, which cost far less than medians.
_WORTH_A_LOOK = 5
# No run is longer, and a large table is spared the medians.
_LONGEST_RUN = 10_000


class Spike(NamedTuple):
    """A row, from 1, and how many variables are far out in it."""

    row: int
    variables: int


def worst_spike(sample: Sample) -> Spike | None:
    """Return the row in which most variables spike.

    A spike in one variable alone makes no edge, and one that is often far out is just skewed.
    """
    if not 0 < sample.rows <= _LONGEST_RUN:
        return None
    series = sample.values[~sample.discrete & sample.usable & ~sample.has_gaps]
    rough = np.abs(series - series.mean(axis=1, keepdims=True))
    suspect = rough.max(axis=1) > _WORTH_A_LOOK * rough.mean(axis=1)
    if suspect.sum() < 2:
        return None
    series = series[suspect]
    centred = series - np.median(series, axis=1, keepdims=True)
    deviations = np.abs(centred)
    far = deviations > _FAR * _DEVIATIONS_PER_MAD * np.median(deviations, axis=1, keepdims=True)
    variables = far[far.sum(axis=1) <= max(1, _MANY_FRAMES * sample.rows)].sum(axis=0)
    worst = int(variables.argmax())
    if variables[worst] < 2:
        return None
    return Spike(int(sample.times[worst]) + 1, int(variables[worst]))
