"""The means and covariances of a sample's variables, their squares and their cubes."""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.questions.moments import POWERS
from fedpc_sites.design.sample import MISSING, Sample
from fedpc_sites.models.em import expected_moments
from fedpc_sites.models.gaussian import independent_rows

# However well the others predict a column, it counts as having this share of its variance left.
_LEAST_LEFT = 1e-6


class Powers(NamedTuple):
    """The moments of (x - centre) / scale. Their axes are a variable and its power, in turn.

    Attributes:
        scale: A power of two near each standard deviation, or 0 for a constant.
        centre: A multiple of the scale near each mean.
        size: The rows of the pair of variables that was seen least often.
    """

    scale: Floats
    centre: Floats
    means: Floats
    covariance: Floats
    size: float

    def residual_spreads(self) -> Floats:
        """Return each column's standard deviation given all others: the finest that matters."""
        table = self.covariance.reshape(self.means.size, -1)
        ridge = np.diag(_LEAST_LEFT * np.where(table.diagonal() > 0, table.diagonal(), 1))
        return np.linalg.inv(table + ridge).diagonal().reshape(self.means.shape) ** -0.5


def powers_of(sample: Sample) -> Powers:
    """Two labels count as 0 and 1. A variable with more, and no order, counts as constant."""
    used, values = sample.usable & sample.ordered, sample.values.copy()
    for variable in np.flatnonzero(used & ~sample.numeric):
        codes = sample.levels.codes[variable]
        values[variable, codes != MISSING] = sample.scores[variable, codes[codes != MISSING]]
    scale, centre = np.zeros((2, len(values)))
    scale[used] = np.exp2(np.rint(np.log2(np.nanstd(values[used], axis=1))))
    centre[used] = np.rint(np.nanmean(values[used], axis=1) / scale[used]) * scale[used]
    present = np.outer(used, np.ones(POWERS, bool))
    present[sample.discrete, 1:] = False
    owner, power = np.nonzero(present)
    columns = ((values[owner] - centre[owner, None]) / scale[owner, None]) ** (power[:, None] + 1)
    middle, spread = np.nanmean(columns, axis=1), np.nanstd(columns, axis=1).clip(1e-6)
    first, second = expected_moments((columns - middle[:, None]) / spread[:, None])
    means, covariance = np.zeros(present.shape), np.zeros(present.shape * 2)
    means[present] = middle + spread * first
    covariance[owner[:, None], power[:, None], owner, power] = second * np.outer(spread, spread)
    size, inflation = independent_rows(sample, ~np.isnan(values), used)
    worst = 1.0 if inflation is None else inflation[np.ix_(used, used)].max()
    return Powers(scale, centre, means, covariance, size / worst)
