"""Covariances of a query's columns over its complete rows, for the regression tests.

Products are summed once for the sample, with gaps as zeros. A query then subtracts the rows
in which one of its own variables is missing, so it reads no row unless it meets a gap.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel_part, kernel_step
from fedpc_sites.design.bits import packed, popcount
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.standardising import scaled_rows, scaling_of

_CELLS_PER_BLOCK = 1 << 21
_ITSELF = -1


class Moments(NamedTuple):
    """Sums over all rows of a design matrix, and the incomplete rows themselves.

    A column of the design is its `owner` itself, standardised, or tells whether that variable
    has a `level`. The `incomplete` rows hold one number for each variable, however many columns
    it has, and `missing` has a bit for each of them.
    """

    rows: int
    products: Floats
    sums: Floats
    owner: Ints
    level: Ints
    incomplete: Floats
    missing: Ints
    has_gaps: Bools


def moments_of(sample: Sample, *, one_hot: bool = False) -> Moments:
    """Sum up a sample, block by block. With `one_hot`, each level has a column of its own."""
    coded = sample.discrete & one_hot
    widths = np.where(coded, sample.levels.counts, 1) if one_hot else np.ones(len(coded), int)
    owner = np.repeat(np.arange(len(widths)), widths)
    level = np.where(coded[owner], np.arange(len(owner)) - np.searchsorted(owner, owner), _ITSELF)
    products, sums = np.zeros((len(owner), len(owner))), np.zeros(len(owner))
    gaps = sample.gaps()
    lacking = np.asarray(gaps.any(axis=0))
    incomplete, stored = np.empty((np.count_nonzero(lacking), len(coded))), 0
    scaling, step = scaling_of(sample.values), max(1, _CELLS_PER_BLOCK // max(len(owner), 1))
    for start in range(0, sample.rows, step):
        rows = slice(start, min(start + step, sample.rows))
        design = block = scaled_rows(sample.values, scaling, rows.start, rows.stop)
        if one_hot:
            block[coded] = sample.levels.codes[coded, rows]
            design = block[owner]
            np.equal(design, level[:, None], out=design, where=coded[owner, None])
        products += design @ design.T
        sums += design.sum(axis=1)
        with_gap = block.T[lacking[rows]]
        incomplete[stored : stored + len(with_gap)] = with_gap
        stored += len(with_gap)
    missing = packed(gaps[:, lacking])
    return Moments(sample.rows, products, sums, owner, level, incomplete, missing, sample.has_gaps)


@kernel_part
def centre_on_complete_rows(
    moments: Moments, variables: Ints, columns: Ints, scatter: Floats, scratch: Floats
) -> int:
    """Turn the gathered products of `columns` into their scatter where `variables` are complete.

    Returns how many those rows are. `scratch` has two rows.
    """
    size, rows, sums, cells = len(columns), moments.rows, scratch[0], scratch[1]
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
                value = moments.incomplete[row, moments.owner[columns[i]]]
                level = moments.level[columns[i]]
                cells[i] = value if level == _ITSELF else 1.0 * (value == level)
            for i in range(size):
                if cells[i] != 0:
                    sums[i] -= cells[i]
                    for j in range(i, size):
                        scatter[i, j] -= cells[i] * cells[j]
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
