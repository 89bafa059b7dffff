"""The variance of the mean of several imputations' estimates (Rubin 1987)."""

import numpy as np

from fedpc.base.arrays import Floats

# Beyond so many degrees of freedom, t and F are the normal and the chi-square law.
_AMPLE_DOF = 1e6


def pooled_variance(
    estimates: Floats, within: float = 1.0, dof: float = np.inf
) -> tuple[Floats, Floats]:
    """Return the total variance and its degrees of freedom. Imputations run along the first axis.

    `within` is the variance of one imputation's estimate, and has `dof` degrees of freedom.
    """
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = within + between
    return total, 1 / np.maximum((between / total) ** 2 / (count - 1) + 1 / dof, 1 / _AMPLE_DOF)
