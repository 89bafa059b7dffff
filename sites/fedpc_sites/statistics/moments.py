"""Covariances of a query's columns over its complete rows, for the regression tests.

Products are summed once for the sample, with gaps as zeros. A query then subtracts the rows
in which one of its own variables is missing, so it reads no row unless it meets a gap.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fedpc.arrays import Bools, Floats, Ints, kernel, kernel_step
from fedpc_sites.statistics.bits import packed, popcount

# A column whose variance falls below this share of what it was is constant or determined.
TOLERANCE = 1e-10


class Moments(NamedTuple):
    """Sums over all rows of a design matrix, and the incomplete rows themselves.

    `missing` has, for each variable, a bit for each of the `incomplete` rows.
    """

    rows: int
    products: Floats
    sums: Floats
    incomplete: Floats
    missing: Ints
    has_gaps: Bools


def standardised(values: Floats) -> Floats:
    """Give each variable mean 0 and variance 1, with 0 for gaps and for constant variables."""
    scaled = np.empty(values.shape)
    _standardise(values, scaled)
    return scaled


def moments_of(blocks: Iterable[tuple[Floats, Bools]]) -> Moments:
    """Sum up blocks of rows, each a column-by-row design and a variable-by-row table of gaps."""
    rows = 0
    products: Floats | None = None
    sums, incomplete, missing = [], [], []
    for design, gaps in blocks:
        rows += design.shape[1]
        products = design @ design.T if products is None else products + design @ design.T
        sums.append(design.sum(axis=1))
        with_gap = np.flatnonzero(gaps.any(axis=0))
        incomplete.append(design.T[with_gap])
        missing.append(gaps[:, with_gap])
    flags = np.hstack(missing)
    return Moments(
        rows,
        np.asarray(products),
        np.sum(sums, axis=0),
        np.ascontiguousarray(np.vstack(incomplete)),
        packed(flags),
        np.count_nonzero(flags, axis=1) > 0,
    )


@kernel
def _standardise(values: Floats, scaled: Floats) -> None:
    for v in range(len(values)):
        count, first, span, total = 0, 0.0, 0.0, 0.0
        for value in values[v]:
            if not np.isnan(value):
                first = value if count == 0 else first
                span = max(span, abs(value - first))
                count += 1
        # Shifting and shrinking first keeps every digit of values such as 1e9 + 0.5 or 1e-200.
        for row, value in enumerate(values[v]):
            scaled[v, row] = 0.0 if np.isnan(value) or span == 0 else (value - first) / span
            total += scaled[v, row]
        mean, squares = total / max(count, 1), 0.0
        for row, value in enumerate(values[v]):
            scaled[v, row] = 0.0 if np.isnan(value) else scaled[v, row] - mean
            squares += scaled[v, row] ** 2
        factor = np.sqrt(count / squares) if squares > 0 else 0.0
        for row in range(values.shape[1]):
            scaled[v, row] *= factor


@kernel
def centre_on_complete_rows(
    moments: Moments, variables: Ints, columns: Ints, scatter: Floats, sums: Floats
) -> int:
    """Turn the gathered products of `columns` into their scatter where `variables` are complete.

    Fills `sums` for those rows as well, and returns how many there are.
    """
    size, rows = len(columns), moments.rows
    for i in range(size):
        sums[i] = moments.sums[columns[i]]
    for word in range(moments.missing.shape[1]):
        lost = np.uint64(0)
        for variable in variables:
            lost |= moments.missing[variable, word]
        while lost:
            below = lost - np.uint64(1)
            row = 64 * word + popcount(~lost & below)
            lost &= below
            rows -= 1
            for i in range(size):
                value = moments.incomplete[row, columns[i]]
                if value != 0:
                    sums[i] -= value
                    for j in range(i, size):
                        scatter[i, j] -= value * moments.incomplete[row, columns[j]]
    for i in range(size):
        for j in range(i, size):
            scatter[i, j] -= sums[i] * sums[j] / max(rows, 1)
    return rows


@kernel_step
def gather(products: Floats, columns: Ints, size: int, scatter: Floats) -> None:
    """Copy the products of some columns into the upper triangle of `scatter`."""
    for i in range(size):
        for j in range(i, size):
            scatter[i, j] = products[columns[i], columns[j]]


@kernel_step
def regress_out(scatter: Floats, pivot: int, stop: int, size: int) -> None:
    """Replace the columns after `pivot` and before `stop` by their residuals given the pivot."""
    inverse = 1 / scatter[pivot, pivot]
    for i in range(pivot + 1, stop):
        slope = scatter[pivot, i] * inverse
        for j in range(i, size):
            scatter[i, j] -= slope * scatter[pivot, j]
