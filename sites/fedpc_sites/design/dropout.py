"""Which observed variables tell whether another is missing.

Leaving out incomplete rows selects on those predictors. That can join two variables that both
bear on a predictor, as conditioning on their common effect does.
"""

import numpy as np
from scipy import special

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Queries
from fedpc_sites.design.sample import MISSING, Sample
from fedpc_sites.design.scales import SCORES, VALUES, Scales, scales_of

_MOST_PREDICTORS = 3
_FEWEST_MISSING = 8
# A needless predictor costs little, so the level is lax. It is shared among the candidates.
_LEVEL = 0.1
# A predictor with the statistic χ² biases a test's z by less than χ² / √n.
_HARMLESS_BIAS = 0.4
_MOST_LEVELS = 20


def predictors_of(sample: Sample) -> Ints:
    """Return for each variable, and last for `PAD`, its predictors, chosen one after another."""
    scales, size = sample.derived(scales_of), len(sample.values)
    found = np.full((size + 1, _MOST_PREDICTORS), PAD, np.int32)
    gaps = scales.codes == MISSING
    missing = gaps.sum(axis=1)
    gappy = np.flatnonzero(np.minimum(missing, sample.rows - missing) >= _FEWEST_MISSING)
    if not len(gappy):
        return found
    columns, owner = _candidates(scales, gaps)
    lacking, unseen = gaps[gappy].astype(np.float32), gaps.astype(np.float32)
    together, with_gaps = columns @ columns.T, lacking @ columns.T
    # A predictor must be known for many of those who left, and for most of those who stayed.
    both = lacking @ unseen.T
    eligible = (both < 0.7 * missing[gappy, None]) & (
        missing - both < 0.3 * (sample.rows - missing[gappy, None])
    )
    bar = max(special.chdtri(1, _LEVEL / len(owner)), _HARMLESS_BIAS * np.sqrt(sample.rows))
    for at, variable in enumerate(gappy):
        variance = missing[variable] * (sample.rows - missing[variable]) / sample.rows**2
        chosen = _forward(together, with_gaps[at] * 1.0, eligible[at, owner], owner, bar * variance)
        found[variable, : len(chosen)] = chosen
    return found


def predictors_for(sample: Sample, queries: Queries) -> tuple[Ints, Ints]:
    """Return the places of the queries that drop-out could mislead, and their predictors.

    Selection on Z and on one of the two ends is harmless.
    """
    of_variable = sample.derived(predictors_of)
    if (of_variable == PAD).all():
        return np.zeros(0, np.int64), np.zeros((0, 0), np.int32)
    variables = np.column_stack([queries.x, queries.y, queries.given])
    found = of_variable[variables].reshape(len(queries), variables.shape[1] * _MOST_PREDICTORS)
    outside = (found != PAD) & ~(found[:, :, None] == variables[:, None]).any(axis=2)
    both_ends = (found == variables[:, :1]).any(axis=1) & (found == variables[:, 1:2]).any(axis=1)
    places = np.flatnonzero(outside.any(axis=1) | both_ends)
    found = np.sort(found[places], axis=1)
    found[:, 1:][found[:, 1:] == found[:, :-1]] = PAD
    return places, np.ascontiguousarray(np.sort(found, axis=1)[:, ::-1])


def _candidates(scales: Scales, gaps: Bools) -> tuple[Floats, Ints]:
    """Return centred columns for the variables' lines, squares and levels, and whose each is."""
    blocks = []
    for variable, seen in enumerate(~gaps):
        scores, values = scales.numbers[variable, [SCORES, VALUES]]
        block = np.array([scores, scores * scores])
        if scales.discrete[variable]:
            levels = np.arange(
                scales.levels[variable] * (2 < scales.levels[variable] <= _MOST_LEVELS)
            )
            block = np.vstack([values, scales.codes[variable] == levels[:, None]])
        blocks.append((block - (block @ seen / max(seen.sum(), 1))[:, None]) * seen)
    owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    return np.vstack(blocks, dtype=np.float32), owner


def _forward(
    together: Floats, cross: Floats, eligible: Bools, owner: Ints, bar: float
) -> list[int]:
    """Take the column that explains most of what is left, while that is more than the `bar`."""
    left, directions, chosen = together.diagonal().astype(float), list[Floats](), dict[int, None]()
    while len(chosen) < _MOST_PREDICTORS:
        open_to = eligible & (left > 1e-3 * together.diagonal())
        explained = np.divide(cross**2, left, out=np.zeros(len(left)), where=open_to)
        if explained[best := explained.argmax()] <= bar:
            break
        direction = together[best] - sum(it * it[best] for it in directions)
        directions.append(direction / np.sqrt(left[best]))
        cross = cross - directions[-1] * cross[best] / np.sqrt(left[best])
        left = left - directions[-1] ** 2
        chosen[int(owner[best])] = None
    return list(chosen)
