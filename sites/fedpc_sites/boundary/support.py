"""What an answer rests on: its complete rows, and the smallest cell among its categories.

Both are counted from the data and the query alone, so no test or estimator can get them wrong.
"""

from collections.abc import Sequence

import numpy as np

from fedpc.base.arrays import Bools, Ints, kernel
from fedpc.queries.batches import PAD, Queries
from fedpc_sites.design.bits import popcount
from fedpc_sites.design.sample import MISSING, Sample


def complete_rows(sample: Sample, queries: Queries) -> Ints:
    """Count for each query the rows in which none of its variables is missing."""
    rows = np.full(len(queries), sample.rows)
    if sample.missing.size:
        _subtract_incomplete(sample.missing, _variables(queries), rows)
    return rows


def smallest_cells(sample: Sample, queries: Queries) -> Ints:
    """Find the smallest non-empty cell in the joint table of each query's discrete variables.

    The table counts complete rows. A query with no discrete variable has them all in one cell.
    """
    smallest = np.zeros(len(queries), np.int64)
    _find_smallest(
        sample.values, sample.discrete, sample.levels.codes, _variables(queries), smallest
    )
    return smallest


def most_levels(samples: Sequence[Sample]) -> Ints:
    """Return how many levels each variable has at most in a sample; 0 if it is continuous."""
    if not samples[0].discrete.any():
        return np.zeros(len(samples[0].discrete), np.int64)
    return np.max([sample.levels.counts for sample in samples], axis=0)


def _variables(queries: Queries) -> Ints:
    return np.column_stack([queries.x, queries.y, queries.given]).astype(np.int32)


@kernel
def _subtract_incomplete(missing: Ints, queries: Ints, rows: Ints) -> None:
    for query in range(len(queries)):
        for word in range(missing.shape[1]):
            lost = np.uint64(0)
            for variable in queries[query]:
                if variable != PAD:
                    lost |= missing[variable, word]
            rows[query] -= popcount(lost)


@kernel
def _find_smallest(
    values: np.ndarray, discrete: Bools, codes: Ints, queries: Ints, smallest: Ints
) -> None:
    """Split the rows by one variable after another. Only cells that hold a row get a number."""
    total = values.shape[1]
    cell = np.empty(total, np.int32)
    # For each cell, a chain of the parts that it splits into: their codes, sizes and successors.
    first, following = np.empty(total + 1, np.int32), np.empty(total + 1, np.int32)
    code_of, size = np.empty(total + 1, np.uint8), np.empty(total + 1, np.int64)
    for query in range(len(queries)):
        cells = 1
        for row in range(total):
            cell[row] = 0
        for variable in queries[query]:
            if variable == PAD:
                continue
            for at in range(cells):
                first[at] = -1
            cells = 0
            for row in range(total):
                if cell[row] < 0 or np.isnan(values[variable, row]):
                    cell[row] = -1
                    continue
                code = codes[variable, row] if discrete[variable] else MISSING
                part = first[cell[row]]
                while part >= 0 and code_of[part] != code:
                    part = following[part]
                if part < 0:
                    part, cells = cells, cells + 1
                    code_of[part], size[part], following[part] = code, 0, first[cell[row]]
                    first[cell[row]] = part
                cell[row] = part
                size[part] += 1
        smallest[query] = size[0] if cells else 0
        for at in range(cells):
            smallest[query] = min(smallest[query], size[at])
