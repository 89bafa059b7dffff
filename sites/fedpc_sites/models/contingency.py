"""Contingency tables of discrete variables, counted by bits or by rows, whichever is quicker."""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Ints, kernel_part
from fedpc_sites.design.bits import packed, popcount, unsigned
from fedpc_sites.design.sample import MISSING, Sample

# Counting a cell by bits costs about 1/200 of a pass over the rows.
_MOST_CELLS_BY_BITS = 200
ROW_BLOCK = 4096
# Neighbouring rows often share a cell, and then each count waits for the one before. So where a
# table is small beside the rows, they take turns among several copies of it.
_COPIES = 4
_ROWS_PER_CELL_OF_A_COPY = 3


class Codes(NamedTuple):
    """Discrete columns twice over: as codes, and as one plane of bits for each level."""

    codes: Ints
    levels: Ints
    has_gaps: Bools
    planes: Ints
    first_plane: Ints


def codes_of(sample: Sample) -> Codes:
    codes, levels = sample.levels
    planes = [
        packed(column == np.arange(count, dtype=np.uint8)[:, None])
        for column, count in zip(codes, levels, strict=True)
    ]
    return Codes(codes, levels, sample.has_gaps, np.vstack(planes), np.cumsum(levels) - levels)


@kernel_part
def count_cells(
    data: Codes, columns: Ints, cells: int, table: Ints, masks: Ints, index: Ints
) -> None:
    """Fill the table of `columns`, whose last two vary fastest. The rest is scratch space."""
    if cells > _MOST_CELLS_BY_BITS:
        _count_by_rows(data, columns, cells, table, index)
    else:
        strata = cells // (data.levels[columns[-2]] * data.levels[columns[-1]])
        _count_by_bits(data, columns, strata, table, masks)


@kernel_part
def _count_by_bits(data: Codes, columns: Ints, strata: int, table: Ints, masks: Ints) -> None:
    planes, levels, first = data.planes, data.levels, data.first_plane
    words, x, y = unsigned(planes.shape[1]), columns[-2], columns[-1]
    gaps_in_y = data.has_gaps[y]
    for stratum in range(strata):
        for word in range(words):
            masks[0, word] = ~unsigned(0)
        rest = stratum
        for k in range(len(columns) - 3, -1, -1):
            plane = unsigned(first[columns[k]] + rest % levels[columns[k]])
            rest //= levels[columns[k]]
            for word in range(words):
                masks[0, word] &= planes[plane, word]
        for i in range(levels[x]):
            plane, left = unsigned(first[x] + i), 0
            for word in range(words):
                masks[1, word] = masks[0, word] & planes[plane, word]
                left += popcount(masks[1, word])
            for j in range(levels[y]):
                # The last level takes the rows that are left, unless some of those are gaps.
                plane, count = unsigned(first[y] + j), left
                if left and (j < levels[y] - 1 or gaps_in_y):
                    count = 0
                    for word in range(words):
                        count += popcount(masks[1, word] & planes[plane, word])
                table[(stratum * levels[x] + i) * levels[y] + j] = count
                left -= count


@kernel_part
def _count_by_rows(data: Codes, columns: Ints, cells: int, table: Ints, index: Ints) -> None:
    """Rows with a gap go to one cell past the end."""
    codes, total = data.codes, data.codes.shape[1]
    copies = _COPIES if _COPIES * _ROWS_PER_CELL_OF_A_COPY * cells <= total else 1
    for cell in range(unsigned(copies * cells)):
        table[cell] = 0
    for start in range(0, total, ROW_BLOCK):
        rows = unsigned(min(ROW_BLOCK, total - start))
        for row in range(rows):
            index[row] = row & unsigned(copies - 1)
        for column in columns:
            block, levels = codes[column, start:], np.uint32(data.levels[column])
            for row in range(rows):
                index[row] = index[row] * levels + block[row]
        for column in columns:
            if data.has_gaps[column]:
                block = codes[column, start:]
                for row in range(rows):
                    index[row] = copies * cells if block[row] == MISSING else index[row]
        for row in range(rows):
            table[index[row]] += 1
    for copy in range(1, copies):
        counts = table[copy * cells :]
        for cell in range(unsigned(cells)):
            table[cell] += counts[cell]
