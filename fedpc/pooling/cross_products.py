"""One coefficient of a regression, from its cross-products."""

import numpy as np

from fedpc.base.arrays import Floats, Ints

# A column with less than this share of its variance left is determined by the others.
TOLERANCE = 1e-9


def adjusted(scatter: Floats) -> tuple[Floats, Floats, Floats, Ints]:
    """Regress the middle columns out of the first and the last, in a stack of scatter matrices.

    Returns:
        What is left of the first's squares (0 if nothing), of the product of the two, and of the
        last's squares; and how many of the middle columns were not determined by others.
    """
    floors = TOLERANCE * np.diagonal(scatter, axis1=1, axis2=2)
    rank = np.zeros(len(scatter), np.int64)
    for pivot in range(1, scatter.shape[1] - 1):
        regular = scatter[:, pivot, pivot] > floors[:, pivot]
        slopes = scatter[:, pivot] / np.where(regular, scatter[:, pivot, pivot], np.inf)[:, None]
        scatter = scatter - scatter[:, :, pivot, None] * slopes[:, None, :]
        rank += regular
    first = np.where(scatter[:, 0, 0] > floors[:, 0], scatter[:, 0, 0], 0.0)
    return first, scatter[:, 0, -1], scatter[:, -1, -1], rank
