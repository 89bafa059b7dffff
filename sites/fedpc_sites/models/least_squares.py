"""Least squares, by elimination in a table of cross-products.

Every regression at a site goes through `regress_out`, whether its cross-products were summed from
the rows just now or once for the whole sample. Only the upper triangle of a table is used.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, kernel, kernel_part, kernel_step
from fedpc_sites.design.bits import unsigned

# A column whose variance falls below this share of what it was is constant or determined.
TOLERANCE = 1e-10
# So many rows of a few dozen columns stay in the processor's cache while they are multiplied.
ROWS_PER_BLOCK = 768
# Wilks' lambda of exactly 0 has no logarithm.
_ALMOST_ZERO = 1e-15


class Basis(NamedTuple):
    """The first `size` of some `columns`, on their first `rows`, ready to be fitted to.

    The first column is the constant, and all are multiplied by the roots of the rows' weights.
    `scatter` holds their cross-products after `regress_out`, with an infinite diagonal for a column
    that adds nothing. A fit is given by its coordinates, which refer to orthonormal columns.
    """

    columns: Floats
    scatter: Floats
    size: int
    rows: int


@kernel_part
def cross_products(columns: Floats, size: int, rows: int, scatter: Floats) -> None:
    """Multiply the first columns, three by three. `scatter` needs room for two more."""
    for i in range(size + 2):
        for j in range(i - i % 3, size + 2):
            scatter[i, j] = 0.0
    last = size - 1
    for start in range(0, rows, ROWS_PER_BLOCK):
        first, stop = unsigned(start), unsigned(min(start + ROWS_PER_BLOCK, rows))
        for i in range(0, size, 3):
            a, b, c = unsigned(i), unsigned(min(i + 1, last)), unsigned(min(i + 2, last))
            for j in range(i, size, 3):
                d, e, f = unsigned(j), unsigned(min(j + 1, last)), unsigned(min(j + 2, last))
                ad = ae = af = bd = be = bf = cd = ce = cf = 0.0
                for row in range(first, stop):
                    u, v, w = columns[a, row], columns[b, row], columns[c, row]
                    x, y, z = columns[d, row], columns[e, row], columns[f, row]
                    ad, ae, af = ad + u * x, ae + u * y, af + u * z
                    bd, be, bf = bd + v * x, be + v * y, bf + v * z
                    cd, ce, cf = cd + w * x, ce + w * y, cf + w * z
                for at, total in enumerate((ad, ae, af, bd, be, bf, cd, ce, cf)):
                    scatter[i + at // 3, j + at % 3] += total


@kernel_step
def regress_out(scatter: Floats, pivot: int, size: int) -> None:
    """Replace the columns after `pivot` by their residuals given the pivot."""
    inverse = 1 / scatter[pivot, pivot]
    for i in range(pivot + 1, size):
        slope = scatter[pivot, i] * inverse
        for j in range(i, size):
            scatter[i, j] -= slope * scatter[pivot, j]


@kernel_part
def eliminate(scatter: Floats, start: int, stop: int, size: int, floor: float) -> int:
    """Regress each column of a block out of all later ones, and return the block's rank."""
    rank = 0
    for pivot in range(start, stop):
        if floor < scatter[pivot, pivot] < np.inf:
            regress_out(scatter, pivot, size)
            rank += 1
        else:
            scatter[pivot, pivot] = np.inf
    return rank


def whitening(scatter: Floats) -> Floats:
    """Return the map from columns with these mean products to orthonormal ones, in their order.

    A column that adds nothing to those before it gets no row.
    """
    size = len(scatter)
    table = np.zeros((2 * size, 2 * size))
    table[:size] = np.hstack([scatter, np.eye(size)])
    _eliminate_first(table, size)
    kept = np.flatnonzero(np.isfinite(table.diagonal()[:size]))
    return table[kept, size:] / np.sqrt(table[kept, kept])[:, None]


@kernel
def _eliminate_first(scatter: Floats, columns: int) -> None:
    eliminate(scatter, 0, columns, len(scatter), TOLERANCE)


@kernel_part
def wilks_lambda(
    scatter: Floats, x_start: int, y_start: int, size: int, floor: float, spare: Floats
) -> tuple[float, int, int]:
    """Return the share of the last block's generalised variance that the block before it leaves.

    The ranks of the two blocks follow. `spare` holds two tables as large as `scatter`.
    """
    alone, given_x, share = spare[0], spare[1], 1.0
    for i in range(x_start, size):
        for j in range(i, size):
            alone[i, j] = given_x[i, j] = scatter[i, j]
    rank_y = eliminate(alone, y_start, size, size, floor)
    rank_x = eliminate(given_x, x_start, y_start, size, floor)
    for j in range(y_start, size):
        if alone[j, j] < np.inf:
            share *= max(given_x[j, j] / alone[j, j], 0.0)
            eliminate(given_x, j, j + 1, size, floor)
    return min(max(share, _ALMOST_ZERO), 1.0), rank_x, rank_y


@kernel_part
def project(basis: Basis, values: Floats, coordinates: Floats) -> None:
    """Find the coordinates of the least-squares fit to `values`."""
    fill(0.0, coordinates, basis.size)
    add_products(basis, values, 0, basis.rows, coordinates)
    to_coordinates(basis, coordinates)


@kernel_part
def add_fit(basis: Basis, coordinates: Floats, factor: float, values: Floats) -> None:
    """Add a multiple of a fit to `values`. Its `coordinates` become the columns' coefficients."""
    to_coefficients(basis, coordinates)
    add_columns(basis, coordinates, factor, 0, basis.rows, values)


@kernel_part
def to_coordinates(basis: Basis, products: Floats) -> None:
    """Turn a variable's products with the columns into the coordinates of its fit."""
    scatter = basis.scatter
    for i in range(basis.size):
        slope = products[i] / scatter[i, i]
        for j in range(i + 1, basis.size):
            products[j] -= slope * scatter[i, j]
        products[i] /= np.sqrt(scatter[i, i])


@kernel_part
def to_coefficients(basis: Basis, coordinates: Floats) -> None:
    scatter = basis.scatter
    for i in range(basis.size - 1, -1, -1):
        later = 0.0
        for j in range(i + 1, basis.size):
            later += scatter[i, j] * coordinates[j]
        coordinates[i] = coordinates[i] / np.sqrt(scatter[i, i]) - later / scatter[i, i]


@kernel_part
def add_products(basis: Basis, values: Floats, start: int, stop: int, products: Floats) -> None:
    """Add each column's product with `values` over some rows, four columns at a time."""
    columns, last = basis.columns, basis.size - 1
    for i in range(0, basis.size, 4):
        a, b, c, d = _four(i, last)
        of_a = of_b = of_c = of_d = 0.0
        for row in range(unsigned(start), unsigned(stop)):
            of_a, of_b = of_a + columns[a, row] * values[row], of_b + columns[b, row] * values[row]
            of_c, of_d = of_c + columns[c, row] * values[row], of_d + columns[d, row] * values[row]
        for at, total in enumerate((of_a, of_b, of_c, of_d)):
            products[min(i + at, last)] += total * (i + at <= last)


@kernel_part
def add_columns(
    basis: Basis, slopes: Floats, factor: float, start: int, stop: int, values: Floats
) -> None:
    """Add a weighted sum of the columns to some rows of `values`, four columns at a time."""
    columns, last = basis.columns, basis.size - 1
    for i in range(0, basis.size, 4):
        a, b, c, d = _four(i, last)
        of_a, of_b = factor * slopes[a], factor * slopes[b] * (b > a)
        of_c, of_d = factor * slopes[c] * (c > b), factor * slopes[d] * (d > c)
        for row in range(unsigned(start), unsigned(stop)):
            first = of_a * columns[a, row] + of_b * columns[b, row]
            values[row] += first + of_c * columns[c, row] + of_d * columns[d, row]


@kernel_part
def _four(first: int, last: int) -> tuple[int, int, int, int]:
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return unsigned(first), unsigned(second), unsigned(third), unsigned(fourth)


@kernel_part
def remove(basis: Basis, values: Floats, scratch: Floats) -> None:
    """Replace `values` by their residuals."""
    project(basis, values, scratch)
    add_fit(basis, scratch, -1.0, values)


@kernel_part
def residuals_of(basis: Basis, column: int, residuals: Floats, scratch: Floats) -> None:
    """Find the residuals of a later column, whose cross-products were reduced with the basis."""
    for i in range(basis.size):
        scratch[i] = basis.scatter[i, column] / np.sqrt(basis.scatter[i, i])
    copy(basis.columns[column], residuals, basis.rows)
    add_fit(basis, scratch, -1.0, residuals)


@kernel_part
def dot(first: Floats, second: Floats, size: int) -> float:
    total = 0.0
    for at in range(unsigned(size)):
        total += first[at] * second[at]
    return total


@kernel_part
def add(source: Floats, factor: float, target: Floats, size: int) -> None:
    for at in range(unsigned(size)):
        target[at] += factor * source[at]


@kernel_part
def copy(source: Floats, target: Floats, size: int) -> None:
    for at in range(unsigned(size)):
        target[at] = source[at]


@kernel_part
def fill(value: float, target: Floats, size: int) -> None:
    for at in range(unsigned(size)):
        target[at] = value
