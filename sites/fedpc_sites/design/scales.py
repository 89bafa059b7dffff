"""A sample's variables as regressions take them: standardised, as normal scores, and as levels."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Bools, Floats, Ints, kernel
from fedpc_sites.design.sample import MISSING, Sample
from fedpc_sites.design.splines import KNOTS
from fedpc_sites.design.standardising import standardised

SCORES, VALUES = range(2)
# A column of numbers with no more values than this may hold codes, such as those of wards.
MOST_CODES = 20
# Values that follow their normal scores less closely have tails too long for a spline.
_REGULAR = 0.93
# And those that follow them this closely are as good as normal.
_NORMAL = 0.995
_CELLS_PER_BLOCK = 1 << 20


class Scales(NamedTuple):
    """What is computed once for each variable.

    Attributes:
        numbers: Its `SCORES` and its standardised `VALUES` in each row, with 0 for a gap. An event
            with a follow-up time has the cumulative hazard up to that time for its scores.
        line: The scale that carries its curves. That is the values if it can be: ranks jitter,
            and the same jitter would be left in the residuals of two variables.
        normal: Whether its two scales hardly differ.
        codes: Each row's rank among its `levels`, which are 0 if there are many, or `MISSING`.
        timed: Whether it is an event with a follow-up time.
    """

    numbers: Floats
    line: Ints
    normal: Bools
    knots: Floats
    codes: Ints
    levels: Ints
    discrete: Bools
    ordered: Bools
    timed: Bools
    has_gaps: Bools


def scales_of(sample: Sample) -> Scales:
    size, rows = sample.values.shape
    numbers, codes = np.empty((size, 2, rows), np.float32), np.empty((size, rows), np.uint8)
    levels, knots = np.zeros(size, np.int64), np.zeros((size, 2, len(KNOTS)))
    step = 1 + _CELLS_PER_BLOCK // (rows + 1)
    for some in (slice(start, start + step) for start in range(0, size, step)):
        values = sample.values[some]
        # Sorting is far quicker without NaN.
        order = np.argsort(np.fmin(values, np.inf), axis=1)
        ranks, places = np.empty(values.shape), np.zeros((len(values), len(KNOTS)), np.int64)
        _rank(values, order, sample.discrete[some], ranks, codes[some], levels[some], places)
        numbers[some, SCORES], numbers[some, VALUES] = special.ndtri(ranks), standardised(values)
        if rows:
            knots[some] = np.take_along_axis(numbers[some], places[:, None], axis=2)
    scores, scaled = numbers[:, SCORES], numbers[:, VALUES]
    lengths = np.sqrt(np.vecdot(scores, scores) * np.vecdot(scaled, scaled))
    agreement = np.vecdot(scores, scaled) / np.maximum(lengths, 1e-30)
    line, timed = np.where(agreement > _REGULAR, VALUES, SCORES), np.zeros(size, bool)
    for event, watched in sample.follow_up.items():
        timed[event] = True
        scores[event] = standardised(cumulative_hazard(codes[event], watched)[None])[0]
    ordered = sample.numeric | (levels == 2)
    own_knots, gaps = knots[np.arange(size), line], (codes == MISSING).any(axis=1)
    normal, discrete = agreement > _NORMAL, sample.discrete
    return Scales(numbers, line, normal, own_knots, codes, levels, discrete, ordered, timed, gaps)


def cumulative_hazard(codes: Ints, watched: Floats) -> Floats:
    """Return Nelson and Aalen's estimate at the end of each row's follow-up."""
    moment = np.unique(watched, return_inverse=True)[1]
    at_risk = np.bincount(moment, codes != MISSING)[::-1].cumsum()[::-1]
    hazards = np.bincount(moment, codes == 1) / np.maximum(at_risk, 1)
    return hazards.cumsum()[moment]


@kernel
def _rank(
    values: Floats,
    order: Ints,
    discrete: Bools,
    ranks: Floats,
    codes: Ints,
    levels: Ints,
    knot_rows: Ints,
) -> None:
    """Give each cell its rank as a share, which ties have in common, and its code."""
    for v in range(len(values)):
        own, seen, start = values[v], 0, 0
        for row in range(len(own)):
            ranks[v, row], codes[v, row] = 0.5, MISSING
            seen += not np.isnan(own[row])
        for stop in range(1, seen + 1):
            if stop == seen or own[order[v, stop]] != own[order[v, start]]:
                for at in range(start, stop):
                    ranks[v, order[v, at]] = (start + stop) / (2 * seen)
                    codes[v, order[v, at]] = min(levels[v], MISSING - 1)
                levels[v], start = levels[v] + 1, stop
        levels[v] *= discrete[v] or levels[v] <= MOST_CODES
        for knot in range(len(KNOTS) if seen else 0):
            knot_rows[v, knot] = order[v, int(KNOTS[knot] * seen)]
