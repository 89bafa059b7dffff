"""Which variables plainly break the assumptions of the linear tests.

A shape is plain if it is both large and far beyond chance. It is judged at every load, so only
on evenly spaced rows of the largest samples.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from scipy import special

from fedpc.base.arrays import Bools, Floats
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.models.coefficients import fit

PLAIN_SKEWNESS = 1.0
# The partial correlation of one variable with the square or the cube of another.
PLAIN_CURVATURE = 0.15
# How often Gaussian data may pass either bar by chance. A run hears from many sites.
_CHANCE = 1e-4
_SAMPLES, _FEWEST_ROWS, _MOST_ROWS = 3, 30, 1000
# Curvature is sought within groups of this many variables, which keeps the cost linear.
_GROUP = 64
# So many of a group are fitted to each discrete outcome, at most.
_MOST_PROPOSED = 2


def odd_shapes(
    samples: Sequence[Sample], names: Sequence[str]
) -> dict[Literal["skewed", "curved"], list[str]]:
    """Name the variables that are skewed, and those with a curved relation to another.

    Where there are several samples, most of those that are looked at must agree.
    """
    largest = sorted(samples, key=lambda sample: -sample.rows)[:_SAMPLES]
    skewed, curved = np.mean([_shapes(sample) for sample in largest], axis=0) > 0.5
    return {
        "skewed": [names[at] for at in np.flatnonzero(skewed).tolist()],
        "curved": [names[at] for at in np.flatnonzero(curved).tolist()],
    }


def _shapes(sample: Sample) -> Bools:
    flags = np.zeros((2, len(sample.values)), bool)
    values = sample.values[:, :: 1 + sample.rows // (_MOST_ROWS + 1)]
    ample = np.count_nonzero(~np.isnan(values), axis=1) >= _FEWEST_ROWS
    ample &= varies(values)
    chosen = np.flatnonzero(~sample.discrete & ample)
    # Labels have a higher and a lower half only if there are two.
    outcomes = [
        at
        for at in np.flatnonzero(sample.discrete & ample & bool(len(chosen)))
        if sample.numeric[at] or len(np.unique(values[at][~np.isnan(values[at])])) == 2
    ]
    for start in range(0, len(chosen), _GROUP):
        group = chosen[start : start + _GROUP]
        shifted = values[group]
        shifted -= np.fmin.reduce(shifted, axis=1, keepdims=True)
        shifted /= np.fmax.reduce(shifted, axis=1, keepdims=True)
        seen = np.isfinite(shifted).astype(np.float32)
        scaled = _unit(np.fmax(shifted, 0, dtype=np.float32), seen)
        flags[:, group] = _skewed(scaled, seen, len(chosen)), _curved(scaled, seen, len(chosen))
        if outcomes:
            for at, outcome in _curved_risks(scaled, seen, values[outcomes], len(chosen)):
                flags[1, [group[at], outcomes[outcome]]] = True
    return flags


def _unit(values: Floats, seen: Floats) -> Floats:
    """Centre each variable on the rows where it is seen, and give it length 1."""
    centred = (values - (values.sum(axis=1) / seen.sum(axis=1))[:, None]) * seen
    return centred / np.sqrt(np.vecdot(centred, centred) + 1e-8)[:, None]


def _skewed(scaled: Floats, seen: Floats, variables: int) -> Bools:
    rows = seen.sum(axis=1)
    skewness = np.abs(np.vecdot(scaled * scaled, scaled)) * np.sqrt(rows)
    by_chance = -special.ndtri(_CHANCE / variables) * np.sqrt(6 / rows)
    return skewness > np.maximum(PLAIN_SKEWNESS, by_chance)


def _curved(scaled: Floats, seen: Floats, variables: int) -> Bools:
    """Flag both ends of each pair in which a square and a cube add much to a straight line."""
    powers = [scaled]
    for _ in range(2):
        power = powers[-1] * scaled
        for lower in powers:
            power -= np.vecdot(power, lower)[:, None] * lower
        powers.append(_unit(power, seen))
    straight, square, cube = ((power @ scaled.T) ** 2 for power in powers)
    rows, together = seen.sum(axis=1), seen @ seen.T
    # Gaps count as zeros, which shrinks a correlation by this much. A line then looks noisy,
    # never curved, unless the gaps themselves follow a variable.
    overlap = np.maximum(together**2 / np.outer(rows, rows), 1e-12)
    share = (square + cube) / np.maximum(overlap - straight, 0.01 + 1 - overlap)
    by_chance = 1 - (_CHANCE / (variables * _GROUP)) ** (2 / np.maximum(together - 4, 1))
    plain = share > np.maximum(PLAIN_CURVATURE**2, by_chance)
    return np.any(plain | plain.T, axis=1)


def _curved_risks(
    scaled: Floats, seen: Floats, outcomes: Floats, variables: int
) -> Iterator[tuple[int, int]]:
    """Yield each variable and discrete outcome whose log odds of being high need its square.

    Correlations only propose pairs, since straight log odds are a curved risk too.
    """
    known = np.isfinite(outcomes)
    high = outcomes > np.nanmean(outcomes, axis=1, keepdims=True)
    square = _unit(scaled * (scaled - np.vecdot(scaled * scaled, scaled)[:, None]), seen)
    z = np.abs(square @ _unit(1.0 * (high & known), 1.0 * known).T) * np.sqrt(scaled.shape[1])
    bar = -special.ndtri(_CHANCE / (2 * variables * len(outcomes)))
    discrete = np.array([False, True, False])
    for outcome in np.flatnonzero((z > bar).any(axis=0)).tolist():
        for at in np.argsort(-z[:, outcome])[:_MOST_PROPOSED]:
            rows = known[outcome] & (seen[at] > 0)
            columns = np.array([square[at], high[outcome], scaled[at]], float)[:, rows]
            found = fit(Sample.of(columns, discrete, np.ones(3, bool)), 0, 1, [2], "log odds")
            if found.coefficient**2 > bar**2 * found.variance:
                yield at, outcome
