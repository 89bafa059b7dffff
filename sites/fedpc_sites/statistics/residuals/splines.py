"""Normal scores of a continuous variable, and the curves that may be fitted to it."""

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats
from fedpc_sites.models.covariances import standardised

# The quantiles at which knots are set. A fit takes the first few, and one knot at the median
# would add nothing to a curve that saturates at both ends.
_KNOTS = np.array([2, 6, 4, 3, 5, 1, 7]) / 8
# More rows make a smaller misfit show: (fewest rows for each member of Z, columns for it).
# Seven would end with the knot at the median, and fit a saturating curve no better than six.
_COLUMNS = ((800, 11), (200, 9), (45, 8), (25, 6), (15, 4), (0, 3))
# Values that follow their normal scores less closely have tails too long for a spline.
_REGULAR = 0.93


def curves(values: Floats) -> Floats:
    """Return the normal scores, the standardised values, and the rest of a cubic spline basis.

    The spline is in the values if it can be: ranks jitter, and the same jitter would be left in
    the residuals of both x and y. Gaps are zeros here, and no fit reads them.
    """
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    columns = np.zeros((4 + len(_KNOTS), len(values)))
    scores, scaled = columns[:2]
    scores[order], scaled[:] = _normal_scores(values[order]), standardised(values[None])[0]
    regular = scores @ scaled > _REGULAR * np.sqrt(scores @ scores * len(order))
    base = scaled if regular else scores
    knots = np.interp(_KNOTS * (len(order) - 1), np.arange(len(order)), base[order])
    columns[2], columns[3] = base * base, base * base * base
    for column, knot in zip(columns[4:], knots, strict=True):
        beyond = np.maximum(base - knot, 0)
        column[:] = beyond * beyond * beyond
    return columns


def _normal_scores(ascending: Floats) -> Floats:
    """Return the normal quantiles of the ranks. Ties share one."""
    bounds = np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1], [True]]))
    middles = (bounds[1:] + bounds[:-1]) / (2 * len(ascending))
    return np.repeat(special.ndtri(middles), np.diff(bounds))


def affordable(rows: int, depth: int) -> int:
    """Return how many of a variable's `curves` to use in a conditioning set of this size."""
    return next(columns for fewest, columns in _COLUMNS if rows >= fewest * depth)


def natural_spline(values: Floats, knots: int) -> Floats:
    """Return a basis of the cubic splines that are straight beyond their outer knots.

    Knots are evenly spaced quantiles, from the least value to the greatest. Equal ones count once.
    """
    scaled = standardised(values[None])
    at = np.unique(np.quantile(scaled, np.linspace(0, 1, knots)))[:, None]
    cubes = np.maximum(scaled - at, 0) ** 3
    slopes = (cubes[:-1] - cubes[-1]) / (at[-1] - at[:-1])
    return np.vstack([scaled, slopes[:-1] - slopes[-1:]])
