"""The left-right rule of FASK (Sanchez-Romero et al. 2019, Network Neuroscience 3:274).

If what drives two series is skewed to the right, they are more tightly correlated while the
cause is above its mean than while the effect is.
"""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc_sites.design.standardising import standardised


def left_right(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return, for each row of x and of y, the evidence that x drives y, and their mean skewness.

    Gaps are NaN, in the same places of both. A constant row gives NaN.
    """
    rows = np.maximum((~np.isnan(x)).sum(axis=1), 1)
    x, y = standardised(x), standardised(y)
    xy, xx, yy = x * y, x * x, y * y

    def correlation_above_mean(series: Floats) -> Floats:
        product, first, second = (np.sum(it * (series > 0), axis=1) for it in (xy, xx, yy))
        return product / np.sqrt(np.where(first * second > 0, first * second, np.nan))

    direction = np.sign(xy.sum(axis=1)) * (correlation_above_mean(x) - correlation_above_mean(y))
    return direction, (xx * x + yy * y).sum(axis=1) / (2 * rows)
