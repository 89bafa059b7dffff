"""P-values corrected for the number of edges."""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.p_values import SMALLEST_P


def q_values(p: Floats) -> Floats:
    """Adjust for the false discovery rate, by Benjamini and Hochberg (1995). NaN is no test."""
    from scipy import stats

    q, tested = p.astype(float), ~np.isnan(p)
    if tested.any():
        q[tested] = stats.false_discovery_control(q[tested])
    return np.maximum(q, SMALLEST_P)
