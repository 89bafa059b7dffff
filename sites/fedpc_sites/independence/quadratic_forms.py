"""The law of a sum of squares, from its moments under independence.

Fisher's method adds up -log p over samples, so it is that number's *mean* that must be right: an
excess of 0.05 at each of 30 sites makes 8% of nulls fall. A chi-square law with matched moments
has it right, unless a few events decide the sum. Then -log p is made linear in something whose
mean is known, so that its own mean is exactly 1 whatever the true law.

Results are a chi-square statistic and its degrees of freedom. With two, -log p is half of it.
"""

import math

from fedpc.base.arrays import kernel_part

# A count that is expected to be smaller takes too few values to pass for a normal one.
SMOOTH_COUNT = 5.0
_FEWEST_SMOOTH_DOF = 0.8


@kernel_part
def matched(squares: float, mean: float, variance: float, lumpy: bool) -> tuple[float, float]:
    """Match two moments. A `lumpy` sum is filled up to two degrees of freedom, by their mean."""
    scale = 2 * mean / variance
    dof = mean * scale
    lacking = max(2 - dof, 0.0) if lumpy or dof < _FEWEST_SMOOTH_DOF else 0.0
    return squares * scale + lacking, dof + lacking


@kernel_part
def by_coincidences(excess: float, variance: float, third: float) -> float:
    """Return the statistic, on two degrees of freedom, for a count of rare coincidences.

    The count is known by its excess over its mean, and two cumulants. Each coincidence divides
    p by the same factor. The result is NaN unless under one is expected, all of one direction.
    """
    step = third / variance
    expected, count = variance / step**2, variance / step**2 + excess / step
    if not (abs(step) > 0.6 and expected < 1 and count > -1.5):
        return math.nan
    return 2 * max(1 + math.log1p(1 / expected) * (count - expected), 0.0)
