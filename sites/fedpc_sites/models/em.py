"""Means and covariances of columns with gaps, by the EM algorithm for the normal law.

They are consistent if being missing depends only on what was seen (Little and Rubin 2002). Rows
that lack equally many columns are completed together, from blocks of the inverse covariance.
"""

from collections.abc import Iterator

import numpy as np

from fedpc.base.arrays import Floats, Ints

# Iteration ends once no covariance moves by this share of its standard error.
_SETTLED, _MOST_ROUNDS = 0.02, 60
# The fits that complete a row are shrunk as if by this many rows of noise for each column.
_PRIOR_ROWS = 0.1
_CELLS_PER_BLOCK = 1 << 20


def expected_moments(columns: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the means and covariance of a column-by-row table, of about unit scale, with NaN."""
    size, rows = columns.shape
    share = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    lacking = np.isnan(columns).sum(axis=0)
    sums, products = np.zeros(size), np.zeros((size, size))
    for block in _blocks(np.flatnonzero(lacking == 0), size):
        table = columns[:, block].astype(float)
        sums += table @ share[block]
        table *= np.sqrt(share[block])
        products += table @ table.T
    if not lacking.any():
        return sums, products - np.outer(sums, sums)

    groups = [
        (columns[:, block].T.copy(), share[block], count)
        for count in np.unique(lacking[lacking > 0]).tolist()
        for block in _blocks(np.flatnonzero(lacking == count), size + count**2)
    ]
    gaps = [np.nonzero(np.isnan(table))[1].reshape(-1, count) for table, _, count in groups]
    means, covariance = np.zeros(size), np.eye(size)
    for _ in range(_MOST_ROUNDS):
        precision = np.linalg.inv(covariance + _PRIOR_ROWS * size / rows * np.eye(size))
        first, second = sums.copy(), products.copy()
        for (table, weight, _), missing in zip(groups, gaps, strict=True):
            _add_completed(table, weight, missing, means, precision, first, second)
        before, means, covariance = covariance, first, second - np.outer(first, first)
        if np.abs(covariance - before).max() < _SETTLED / np.sqrt(rows):
            break
    return means, covariance


def _blocks(rows: Ints, cells_each: int) -> Iterator[Ints]:
    step = 1 + _CELLS_PER_BLOCK // max(cells_each, 1)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _add_completed(
    table: Floats,
    weight: Floats,
    missing: Ints,
    means: Floats,
    precision: Floats,
    sums: Floats,
    products: Floats,
) -> None:
    """Add rows with their gaps at the expected values, and the covariance that is left in those."""
    row, size = np.arange(len(table))[:, None], len(means)
    completed = table - means
    completed[row, missing] = 0
    cells = missing[:, :, None] * size + missing[:, None, :]
    left = np.linalg.inv(precision.take(cells))
    completed[row, missing] = -np.vecdot(left, (completed @ precision)[row, missing][:, None])
    completed += means
    sums += weight @ completed
    completed *= np.sqrt(weight)[:, None]
    products += completed.T @ completed
    left *= weight[:, None, None]
    products += np.bincount(cells.ravel(), left.ravel(), size * size).reshape(size, size)
