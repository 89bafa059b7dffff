"""Contingency tables of discrete variables, counted by bits or by rows, whichever is quicker."""

from typing import NamedTuple

import numpy as np

from fedpc.arrays import Bools, Ints, kernel
from fedpc_sites.independence.bits import packed, popcount, unsigned
from fedpc_sites.sample import MISSING, Sample

# Counting a cell by bits costs about 1/100 of a pass over the rows.
MOST_CELLS_BY_BITS = 128
ROW_BLOCK = 4096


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


@kernel
def count_by_bits(data: Codes, columns: Ints, strata: int, table: Ints, masks: Ints) -> None:
    """Fill the table of `columns`, whose last two vary fastest. `masks` is scratch space."""
    planes, levels, first = data.planes, data.levels, data.first_plane
    words, x, y = unsigned(planes.shape[1]), columns[-2], columns[-1]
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
            plane, anyone = unsigned(first[x] + i), unsigned(0)
            for word in range(words):
                masks[1, word] = masks[0, word] & planes[plane, word]
                anyone |= masks[1, word]
            for j in range(levels[y] if anyone else 0):
                plane, count = unsigned(first[y] + j), 0
                for word in range(words):
                    count += popcount(masks[1, word] & planes[plane, word])
                table[(stratum * levels[x] + i) * levels[y] + j] = count


@kernel
def count_by_rows(data: Codes, columns: Ints, cells: int, table: Ints, index: Ints) -> None:
    """Fill the same table row by row. Rows with a gap go to one cell past the end."""
    codes, total = data.codes, data.codes.shape[1]
    for start in range(0, total, ROW_BLOCK):
        rows = unsigned(min(ROW_BLOCK, total - start))
        for row in range(rows):
            index[row] = 0
        for column in columns:
            block, levels = codes[column, start:], np.uint32(data.levels[column])
            for row in range(rows):
                index[row] = index[row] * levels + block[row]
        for column in columns:
            if data.has_gaps[column]:
                block = codes[column, start:]
                for row in range(rows):
                    index[row] = cells if block[row] == MISSING else index[row]
        for row in range(rows):
            table[index[row]] += 1
