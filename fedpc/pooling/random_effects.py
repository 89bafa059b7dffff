"""Random-effects meta-analysis from sums alone, so that no sample's own estimate is needed.

A sample has an estimate b with variance v. With w = 1 / v, the sums of w, wb, wb² and w² give
the variance between samples, tau² (DerSimonian and Laird 1986). The same sums with
w = 1 / (v + tau²) give the mean effect and its interval (Hartung and Knapp 2001).
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats

_UPPER_TAIL = 0.975


class Sums(NamedTuple):
    """For each query, sums over the samples that answered."""

    samples: Floats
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


def heterogeneity(sums: Sums) -> tuple[Floats, Floats]:
    """Return tau² and I², from sums with w = 1 / v. Both are 0 for a single sample."""
    excess = np.maximum(sums.scatter - (sums.samples - 1), 0) * (sums.samples > 1)
    per_tau2 = sums.weight - _ratio(sums.weight_squares, sums.weight)
    return _ratio(excess, per_tau2), _ratio(excess, sums.scatter)


def margin_within(sums: Sums, dof: Floats) -> Floats:
    """Return half the 95% interval that the samples' own variances give, by Student's t."""
    return special.stdtrit(dof, _UPPER_TAIL) * np.sqrt(_ratio(np.ones(len(dof)), sums.weight))


def margin(sums: Sums, dof: Floats) -> Floats:
    """Return half of Hartung and Knapp's 95% interval, but no less than `margin_within`.

    Alone, their interval shrinks to nothing when a few samples happen to agree.
    """
    between = np.maximum(sums.samples - 1, 1)
    error = np.sqrt(_ratio(sums.scatter, between * sums.weight))
    return np.maximum(special.stdtrit(between, _UPPER_TAIL) * error, margin_within(sums, dof))


def margin_of_common(sums: Sums) -> Floats:
    """Return half the 95% interval of a mean with w = 1 / v, whose variance allows for tau²."""
    between = heterogeneity(sums)[0] * _ratio(sums.weight_squares, sums.weight)
    return special.ndtri(_UPPER_TAIL) * np.sqrt(_ratio(1 + between, sums.weight))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
