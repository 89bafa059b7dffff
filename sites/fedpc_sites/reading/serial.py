"""Whether a site's rows are time series, and not just sorted."""

from collections.abc import Sequence

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc_sites.design.sample import Sample
from fedpc_sites.reading.identifiers import ranks, spread_evenly

_SAMPLES, _VARIABLES, _ROWS, _FEWEST_ROWS = 20, 24, 1000, 20
_FAR_LAGS = (4, 7, 10)
# A correlation of neighbouring rows must reach a size and a number of standard errors: the first
# pair if most variables show it, and the second if only two do. One alone makes no false edge.
_IN_MOST, _IN_TWO = (0.15, 3), (0.4, 4)


def are_time_series(samples: Sequence[Sample]) -> bool:
    """Tell whether neighbouring rows are more alike than rows a few places apart.

    Sorting makes rows alike too, but it does so over long stretches, near and far the same.
    """
    sums = sum(map(_squared_steps, samples[:_SAMPLES]), np.zeros((3, len(samples[0].values))))
    near, far, pairs = sums[:, sums[1] > 0]
    if len(near) < 2:
        return False
    excess = np.sort(1 - near / far)
    error = 1 / np.sqrt(np.median(pairs))
    return any(
        found > max(size, errors * error)
        for found, (size, errors) in (
            (excess[(len(excess) - 1) // 2], _IN_MOST),
            (excess[-2], _IN_TWO),
        )
    )


def lies_on_its_side(sample: Sample) -> bool:
    """Tell whether a wide table has a time series in each row."""
    flags = np.zeros(sample.rows, bool)
    wide = len(sample.values) > sample.rows > 0
    return wide and are_time_series([Sample.of(sample.values.T, flags, ~flags)])


def _squared_steps(sample: Sample) -> Floats:
    """Sum each variable's squared steps to the next row and to far rows, and count those rows."""
    sums = np.zeros((3, len(sample.values)))
    measured = np.flatnonzero(~sample.discrete)
    if sample.rows < _FEWEST_ROWS or sample.units is not None or not len(measured):
        return sums
    measured = measured[spread_evenly(len(measured), _VARIABLES)]
    series = ranks(sample.values[measured, :_ROWS])
    up, down = ((sign * np.diff(series) > 0).sum(axis=1) for sign in (1, -1))
    is_key = np.minimum(up, down) < (up + down) / 5
    stretch = _stretches(np.vstack([sample.values[sample.discrete, :_ROWS], series]))
    near, far = (
        np.hstack([(series[:, k:] - series[:, :-k])[:, stretch[k:] == stretch[:-k]] for k in lags])
        for lags in ((1,), _FAR_LAGS)
    )
    if is_key.any() and far.size:
        # What follows from a column by which the table was sorted is no memory.
        slopes = np.linalg.lstsq(np.nan_to_num(far[is_key]).T, np.nan_to_num(far).T)[0].T
        near, far = (steps - slopes @ np.nan_to_num(steps[is_key]) for steps in (near, far))
    pairs = (~np.isnan(far)).sum(axis=1) / len(_FAR_LAGS) * ~is_key
    means = [
        np.nansum(it**2, axis=1) / np.fmax((~np.isnan(it)).sum(axis=1), 1) for it in (near, far)
    ]
    sums[:, measured] = means[0] * pairs, means[1] * pairs, pairs
    return sums


def _stretches(values: Floats) -> Ints:
    """Number the stretches of rows that agree in the columns whose values come in runs."""
    changes = np.abs(np.diff(values)) > 0
    shuffled = values[:, np.random.default_rng(0).permutation(values.shape[1])]
    by_chance = (np.abs(np.diff(shuffled)) > 0).mean(axis=1)
    return np.append(0, changes[changes.mean(axis=1) < by_chance / 3].any(axis=0).cumsum())
