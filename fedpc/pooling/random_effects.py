"""Random-effects meta-analysis from sums alone, so that no site's own estimate is needed.

A site has an estimate b with variance v. With w = 1 / v, the sums of w, wb, wb² and w² give
the variance between sites, tau² (DerSimonian and Laird 1986). The same sums with
w = 1 / (v + tau²) give the mean effect and its interval (Hartung and Knapp 2001).
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats

_UPPER_TAIL = 0.975
NORMAL_QUANTILE = float(special.ndtri(_UPPER_TAIL))


class Sums(NamedTuple):
    """For each query, sums over the `parts` that have an estimate: sites, or a site's samples."""

    parts: Floats
    weight: Floats
    weighted: Floats
    weighted_squares: Floats
    weight_squares: Floats

    @property
    def mean(self) -> Floats:
        return _ratio(self.weighted, self.weight)

    @property
    def scatter(self) -> Floats:
        """The weighted squares around the mean. With w = 1 / v, this is Cochran's Q."""
        return np.maximum(self.weighted_squares - self.weighted * self.mean, 0)

    @property
    def agreement(self) -> Floats:
        """With w = 1 / v, the p-value of Cochran's test that all have one effect."""
        return np.where(self.parts > 1, special.chdtrc(self.parts - 1, self.scatter), np.nan)


def heterogeneity(sums: Sums) -> tuple[Floats, Floats]:
    """Return tau² and I², from sums with w = 1 / v. Both are 0 for a single part."""
    excess = np.maximum(sums.scatter - (sums.parts - 1), 0) * (sums.parts > 1)
    per_tau2 = sums.weight - _ratio(sums.weight_squares, sums.weight)
    return _ratio(excess, per_tau2), _ratio(excess, sums.scatter)


def margin_within(sums: Sums) -> Floats:
    """Return half the 95% interval that the estimates' own variances give."""
    return NORMAL_QUANTILE * np.sqrt(_ratio(np.ones(len(sums.weight)), sums.weight))


def margin(sums: Sums) -> Floats:
    """Return half of Hartung and Knapp's 95% interval, but no less than `margin_within`.

    Alone, their interval shrinks to nothing when a few estimates happen to agree.
    """
    between = np.maximum(sums.parts - 1, 1)
    error = np.sqrt(_ratio(sums.scatter * (sums.parts > 1), between * sums.weight))
    return np.maximum(special.stdtrit(between, _UPPER_TAIL) * error, margin_within(sums))


def margin_of_common(sums: Sums) -> Floats:
    """Return half the 95% interval of a mean with w = 1 / v, whose variance allows for tau²."""
    between = heterogeneity(sums)[0] * _ratio(sums.weight_squares, sums.weight)
    return margin_within(sums) * np.sqrt(1 + between)


def margin_of_prediction(sums: Sums, tau2: Floats) -> Floats:
    """Return half the 95% interval for a new site (Higgins et al. 2009). It takes three sites."""
    variance = tau2 + (margin_within(sums) / NORMAL_QUANTILE) ** 2
    return special.stdtrit(sums.parts - 2, _UPPER_TAIL) * np.sqrt(variance)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
