"""The one family of curves that is fitted to a continuous variable.

Its columns are nested, so a fit takes as many as its rows can afford: a line, a square, a
saturating curve, the variable's other scale, a cube, and cubic splines with up to six knots.
"""

import numpy as np

from fedpc.base.arrays import Floats, kernel_part
from fedpc_sites.design.bits import unsigned

# The quantiles at which knots are set, in pairs that close in on the middle and then the tails.
KNOTS = np.array([2, 6, 3.3, 4.7, 0.8, 7.2]) / 8
LINE, SIMPLE_CURVES, OTHER_SCALE, _CUBE = 1, 3, 3, 4
MOST_CURVES = _CUBE + 1 + len(KNOTS)
# More rows make a smaller misfit show: (fewest rows for each covariate, columns for it).
_AFFORDABLE = ((800, MOST_CURVES), (200, 9), (45, 7), (22, 5), (15, 4), (10, SIMPLE_CURVES))


@kernel_part
def affordable(rows_each: float) -> int:
    """Return how many columns a covariate can have."""
    for fewest, columns in _AFFORDABLE:
        if rows_each >= fewest:
            return columns
    return LINE


@kernel_part
def fill_curve(line: Floats, knots: Floats, which: int, rows: int, curve: Floats) -> None:
    """Compute a column of the family, other than the two scales, from the standardised `line`."""
    if which == 1:
        for row in range(unsigned(rows)):
            curve[row] = line[row] * line[row]
    elif which == 2:
        for row in range(unsigned(rows)):
            curve[row] = 2 * line[row] / (1 + line[row] * line[row])
    else:
        # Pieces point away from the middle, which keeps the columns far from collinear.
        side = 1.0 if which % 2 == 0 else -1.0
        knot, least = (0.0, -np.inf) if which == _CUBE else (knots[which - _CUBE - 1], 0.0)
        for row in range(unsigned(rows)):
            beyond = max(side * (line[row] - knot), least)
            curve[row] = beyond * beyond * beyond
