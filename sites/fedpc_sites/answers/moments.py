"""A sample's moments, each rounded by the sampling error of the finest fit that it could enter."""

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.moments import CROSS, MEANS, OWN, Moments
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.boundary.rounding import ERROR, EXACT, Scale
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.powers import Powers, powers_of

_MOMENTS = (*MEANS.values(), *OWN.values(), *CROSS.values())


class MomentsAnswerer(Answerer[Moments]):
    scales = (
        {"size": Scale("ratio"), "scale": EXACT, "centre": EXACT}
        | {f"error_{name}": ERROR for name in _MOMENTS}
        | {name: Scale("even", per=f"error_{name}") for name in _MOMENTS}
    )

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        suited = queries.within(sample.ordered | ~sample.usable)
        reason = np.where(suited, Reason.ANSWERED, Reason.WRONG_KIND).astype(np.uint8)
        numbers = numbers_of(sample.derived(powers_of), queries)
        return Measured(numbers, sample.derived(_rows_of_pairs)[queries.x, queries.y], reason)


def _rows_of_pairs(sample: Sample) -> Ints:
    seen = np.isfinite(sample.values).astype(float)
    return (seen @ seen.T).astype(np.int64)


def numbers_of(powers: Powers, queries: Queries) -> dict[str, Floats]:
    x, y, size = queries.x, queries.y, np.full(len(queries), powers.size)
    numbers = {"size": size, "scale": powers.scale[x], "centre": powers.centre[x]}
    spread, root = powers.residual_spreads(), np.sqrt(size)
    for (i,), name in MEANS.items():
        numbers[f"error_{name}"], numbers[name] = spread[x, i] / root, powers.means[x, i]
    for other, names in ((x, OWN), (y, CROSS)):
        for (i, j), name in names.items():
            numbers[f"error_{name}"] = spread[x, i] * spread[other, j] / root
            numbers[name] = powers.covariance[x, i, other, j]
    return numbers
