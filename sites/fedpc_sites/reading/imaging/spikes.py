"""Frames far outside the rest of their series. One can make an edge on its own."""

import numpy as np

from fedpc_sites.statistics.sample import Sample

# In standard deviations, estimated from the median absolute deviation.
_FAR = 8
_DEVIATIONS_PER_MAD = 1.4826
_MANY_FRAMES = 0.02
# No run is longer, and a large table is spared the medians.
_LONGEST_RUN = 10_000


def worst_spike(sample: Sample) -> tuple[int, int] | None:
    """Return the frame, from 1, in which most regions spike, and how many do.

    A spike in one region alone makes no edge, and a region that is often far out is just skewed.
    """
    if sample.rows > _LONGEST_RUN:
        return None
    series = sample.values[~sample.discrete & sample.usable & ~sample.has_gaps]
    if len(series) < 2:
        return None
    deviations = np.abs(series - np.median(series, axis=1, keepdims=True))
    far = deviations > _FAR * _DEVIATIONS_PER_MAD * np.median(deviations, axis=1, keepdims=True)
    regions = far[far.sum(axis=1) <= max(1, _MANY_FRAMES * sample.rows)].sum(axis=0)
    worst = int(regions.argmax())
    return (int(sample.times[worst]) + 1, int(regions[worst])) if regions[worst] > 1 else None
