"""Normal scores of a continuous variable, and the curves that may be fitted to it."""

import numpy as np
from scipy import special

from fedpc.arrays import Floats
from fedpc_sites.statistics.moments import standardised

# The quantiles at which knots are set. A fit takes the first few.
_KNOTS = np.array([4, 2, 6, 3, 5, 1, 7]) / 8
# More rows make a smaller misfit show: (fewest rows for each member of Z, columns for it).
_COLUMNS = ((800, 11), (200, 9), (70, 7), (25, 5), (15, 4), (0, 3))
# Values that follow their normal scores less closely have tails too long for a spline.
_REGULAR = 0.93


def normal_scores(values: Floats) -> Floats:
    """Replace values by the normal quantiles of their ranks. Ties share one, and gaps stay."""
    seen = ~np.isnan(values)
    _, place, counts = np.unique(values[seen], return_inverse=True, return_counts=True)
    scores = np.full(len(values), np.nan)
    scores[seen] = special.ndtri((np.cumsum(counts) - counts / 2) / len(place))[place]
    return scores


def curves(values: Floats) -> Floats:
    """Return the normal scores, the standardised values, and the rest of a cubic spline basis.

    The spline is in the values if it can be: ranks jitter, and the same jitter would be left in
    the residuals of both x and y.
    """
    seen = ~np.isnan(values)
    scores, scaled = normal_scores(values), standardised(values[None])[0]
    base = scaled if np.corrcoef(scores[seen], scaled[seen])[0, 1] > _REGULAR else scores
    knots = np.quantile(base[seen], _KNOTS)
    return np.vstack([scores, scaled, base**2, base**3, np.maximum(base - knots[:, None], 0) ** 3])


def affordable(rows: int, depth: int) -> int:
    """Return how many of a variable's `curves` to use in a conditioning set of this size."""
    return next(columns for fewest, columns in _COLUMNS if rows >= fewest * depth)
