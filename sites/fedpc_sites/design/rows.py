"""Which rows a query uses, and what ties them together: weights, clusters or time."""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_part
from fedpc.queries.batches import PAD
from fedpc_sites.design.bits import unsigned
from fedpc_sites.design.sample import MISSING, Sample
from fedpc_sites.design.scales import VALUES, Scales, scales_of


class Sampling(NamedTuple):
    """How a sample's rows were collected. What does not apply is empty.

    Attributes:
        roots: Those of the weights, which have a mean of 1.
        unevenness: How many weighted rows are worth one of equal weight (Kish's factor).
        units: Each row's cluster, from 0.
        times: Each row's place in a series.
        dependence: For each variable, how many of its rows are worth one independent row.
        most_dependence: What that would be if it never varied within a cluster.
        exits: For each timed event, the `exits_of` the rows.
        regressors: The degrees of freedom that cleaning has spent.
    """

    roots: Floats
    unevenness: float
    units: Ints
    times: Ints
    dependence: Floats
    most_dependence: float
    exits: Ints
    regressors: int


def sampling_of(sample: Sample) -> Sampling:
    none, dependence, most = np.zeros(0, np.int64), np.ones(len(sample.values)), 1.0
    roots, unevenness, units = np.zeros(0), 1.0, none
    scaled = sample.derived(scales_of).numbers[:, VALUES]
    squares = np.maximum(np.vecdot(scaled, scaled), 1)
    if sample.weights is not None:
        roots = np.sqrt(sample.weights / sample.weights.mean())
        unevenness = float(np.mean(roots**4))
    if sample.units is not None:
        _, units, sizes = np.unique(sample.units, return_inverse=True, return_counts=True)
        most = float(sizes @ sizes / max(sample.rows, 1))
        totals = np.array([np.bincount(units, variable) for variable in scaled])
        dependence = np.clip(np.vecdot(totals, totals) / squares, 1, max(most, 1))
    elif sample.serial:
        first_lag = np.square(np.vecdot(scaled[:, 1:], scaled[:, :-1]) / squares, dtype=float)
        dependence = (1 + first_lag) / np.maximum(1 - first_lag, 1e-3)
    exits = np.zeros(sample.values.shape if sample.follow_up else (0, 0), np.int64)
    for event, watched in sample.follow_up.items():
        exits[event] = exits_of(watched, sample.values[event] == 1)
    times = sample.times.astype(np.int64) if sample.serial else none
    return Sampling(roots, unevenness, units, times, dependence, most, exits, sample.regressors)


def exits_of(watched: Floats, events: Bools) -> Ints:
    """Count for each row the event times that it outlasted or met."""
    return np.searchsorted(np.unique(watched[events]), watched, side="right")


@kernel_part
def is_plain(sampling: Sampling) -> bool:
    """Tell whether the rows are independent and of equal weight."""
    return len(sampling.roots) + len(sampling.units) + len(sampling.times) == 0


def complete_rows(sample: Sample, variables: Ints) -> Ints:
    """Return the rows in which none of these variables is missing."""
    chosen = np.arange(sample.rows, dtype=np.uint32)
    kept = _complete(sample.derived(scales_of), np.array(variables, np.int32), chosen)
    return chosen[:kept]


@kernel
def _complete(scales: Scales, variables: Ints, chosen: Ints) -> int:
    return keep_complete(scales, variables, chosen, len(chosen))


@kernel_part
def keep_complete(scales: Scales, variables: Ints, chosen: Ints, rows: int) -> int:
    """Narrow the first `rows` that are `chosen` to those that have all variables; count them."""
    for variable in variables:
        if variable != PAD and scales.has_gaps[variable]:
            codes, kept = scales.codes[variable], unsigned(0)
            for at in range(unsigned(rows)):
                chosen[kept] = chosen[at]
                kept += unsigned(codes[chosen[at]] != MISSING)
            rows = int(np.int64(kept))
    return rows
