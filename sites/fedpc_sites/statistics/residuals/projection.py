"""Least squares on an orthonormal basis, whose columns are stored as the rows of an array."""

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel, kernel_part
from fedpc_sites.design.bits import unsigned

# A column that keeps less of its sum of squares than this is one of those before it.
SPANNED = 1e-10


@kernel
def orthonormalise(columns: Floats, ends: Ints) -> int:
    """Turn the first columns into a basis of all, and return how many they are.

    The columns come in blocks with these `ends`. If a block adds nothing, the result is 0.
    """
    rank = start = 0
    for end in ends:
        before = rank
        for at in range(start, end):
            column = columns[at]
            squares = dot(column, column)
            remove(columns[:rank], column)
            left = dot(column, column)
            if left > SPANNED * squares:
                factor = 1 / np.sqrt(left)
                for row in range(unsigned(len(column))):
                    columns[rank, row] = column[row] * factor
                rank += 1
        if rank == before:
            return 0
        start = end
    return rank


@kernel
def rows_spent(basis: Floats) -> float:
    """Return by how many rows the squared products of two residuals understate their variance.

    That is the number of columns if all rows have the same leverage, and otherwise fewer.
    """
    columns, rows = basis.shape
    left = np.ones(rows)
    for column in range(columns):
        for row in range(unsigned(rows)):
            left[row] -= basis[column, row] ** 2
    return float(rows * (1 - dot(left, left) / (rows - columns)))


@kernel_part
def remove(basis: Floats, values: Floats) -> None:
    """Replace `values` by their residuals. Four columns at a time spare passes over them."""
    rows, whole = unsigned(len(values)), len(basis) // 4 * 4
    for at in range(0, whole, 4):
        first, second, third, fourth = basis[at], basis[at + 1], basis[at + 2], basis[at + 3]
        a = b = c = d = 0.0
        for row in range(rows):
            a, b = a + first[row] * values[row], b + second[row] * values[row]
            c, d = c + third[row] * values[row], d + fourth[row] * values[row]
        for row in range(rows):
            values[row] -= a * first[row] + b * second[row] + c * third[row] + d * fourth[row]
    for at in range(whole, len(basis)):
        add(values, -dot(basis[at], values), basis[at])


@kernel_part
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for row in range(unsigned(len(first))):
        total += first[row] * second[row]
    return total


@kernel_part
def add(target: Floats, factor: float, source: Floats) -> None:
    for row in range(unsigned(len(target))):
        target[row] += factor * source[row]
