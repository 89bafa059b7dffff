"""The exact mean and variance of Pearson's statistic, given a table's margins.

From Haldane (1940) and Dawson (1954). On small and sparse tables the chi-square law misses both
by a little, and combining many samples magnifies that. Matching the two moments repairs it.
"""

from fedpc.arrays import kernel_step

FEWEST_ROWS = 4


@kernel_step
def pearson_moments(
    rows: float, r: int, c: int, inverse_r: float, inverse_c: float
) -> tuple[float, float]:
    """Return mean and variance for r by c non-empty levels, whose 1/count sum to the inverses."""
    nu, mu = (r - 1) * (rows - r) / (rows - 1), (c - 1) * (rows - c) / (rows - 1)
    sigma, tau = (rows * inverse_r - r * r) / (rows - 2), (rows * inverse_c - c * c) / (rows - 2)
    mean = (r - 1) * (c - 1) * rows / (rows - 1)
    variance = 2 * rows / (rows - 3) * (nu - sigma) * (mu - tau)
    return mean, variance + rows * rows / (rows - 1) * sigma * tau
