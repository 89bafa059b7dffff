"""The test of two continuous variables with nothing given: Fisher's Z of their normal scores.

With no Z there is no misfit and no uneven noise to allow for, so ranks hold whatever the shapes.
Most of a large search's queries are of this kind, and one pass over the rows answers each.
"""

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel_part
from fedpc.base.tails import ALMOST_ONE
from fedpc_sites.design.bits import unsigned
from fedpc_sites.design.sample import MISSING
from fedpc_sites.design.scales import SCORES, Scales
from fedpc_sites.independence.products import BENT, STRAIGHT, TREND

_FEWEST_ROWS = 10
# Scores with more kurtosis are mostly ties, and a few rows would decide the correlation.
_MOST_KURTOSIS = 4.5


@kernel_part
def correlate_scores(scales: Scales, ends: Ints, signed: bool, sums: Floats) -> int:
    """Fill in a query's `sums` and return its rows, or return 0 if this test does not suit it."""
    x, y = ends[0], ends[1]
    if scales.discrete[x] or scales.discrete[y]:
        return 0
    first, second = scales.numbers[x, SCORES], scales.numbers[y, SCORES]
    of_x, of_y = scales.codes[x], scales.codes[y]
    n = a1 = a2 = a3 = a4 = b1 = b2 = b3 = b4 = ab = aab = abb = 0.0
    for row in range(unsigned(len(first))):
        seen = 1.0 if (of_x[row] != MISSING) & (of_y[row] != MISSING) else 0.0
        a, b = first[row] * seen, second[row] * seen
        aa, bb = a * a, b * b
        a1, a2, a3, a4 = a1 + a, a2 + aa, a3 + aa * a, a4 + aa * aa
        b1, b2, b3, b4 = b1 + b, b2 + bb, b3 + bb * b, b4 + bb * bb
        n, ab, aab, abb = n + seen, ab + a * b, aab + aa * b, abb + a * bb
    spread_a, slope_a, bend_a = _spreads(n, a1, a2, a3, a4)
    spread_b, slope_b, bend_b = _spreads(n, b1, b2, b3, b4)
    if not (n >= _FEWEST_ROWS and bend_a > 0 and bend_b > 0):
        return 0
    together = ab - a1 * b1 / n
    correlation = max(min(together / np.sqrt(spread_a * spread_b), ALMOST_ONE), -ALMOST_ONE)
    z = np.arctanh(correlation) * np.sqrt(n - 3)
    for kind in (STRAIGHT, TREND if signed else STRAIGHT):
        for at, term in enumerate((z * z, 1.0, 2.0, z * np.sqrt(n), n)):
            sums[kind, at] = term
    bent = (aab - a2 * b1 / n - slope_a * together) ** 2 / (bend_a * spread_b)
    bent += (abb - b2 * a1 / n - slope_b * together) ** 2 / (bend_b * spread_a)
    sums[BENT, 0], sums[BENT, 1], sums[BENT, 2] = (n - 1) * bent, 2.0, 4.0
    return int(n)


@kernel_part
def _spreads(n: float, s1: float, s2: float, s3: float, s4: float) -> tuple[float, float, float]:
    """From sums of powers, find the scatter, the square's slope, and the square's scatter left.

    The last is 0 for scores that are too heavily tied.
    """
    spread, with_square = s2 - s1 * s1 / n, s3 - s1 * s2 / n
    bend = s4 - s2 * s2 / n - with_square * with_square / spread
    regular = n * s4 < _MOST_KURTOSIS * s2 * s2 and min(spread, bend) > 1e-6 * n
    return spread, with_square / spread, bend if regular else 0.0
