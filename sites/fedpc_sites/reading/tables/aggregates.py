"""Tables that would pass for observations: matrices, frequencies, statistics and stacked parts."""

import math
from itertools import permutations

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import match_key
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, holds_numbers
from fedpc_sites.reading.tables.headers_and_footers import names_rows
from fedpc_sites.reading.tables.literals import number, trimmed
from fedpc_sites.reading.tables.table import Table

SUMMARY = (
    "it is a summary, such as a correlation or covariance matrix, and not observations. Give the "
    "table that it was computed from, with one row for each observation. A bare matrix is a site "
    "too, if its settings give the number of `rows` behind it."
)
# A matrix may come with a few more rows or columns: labels, means, deviations, counts.
_MARGINS, _CORNER = 5, 40
_STATISTICS = {"count", "n", "mean", "median", "std", "sd", "min", "max", "25%", "50%", "75%"}
_LAST_ROWS = _STATISTICS - {"n"} | {"total", "totals", "grand total", "sum", "average"}
_FREQUENCIES = {"freq", "_freq", "frequency", "count", "n"}
_MOST_COMBINATIONS = 10_000


def require_observations(table: Table) -> None:
    """Refuse a summary, and a table with rows that would pass for observations."""
    if not table.rows:
        return
    if _is_summary(table):
        raise InputError(SUMMARY)
    if name := _frequencies(table):
        raise InputError(
            f"it is a table of frequencies: column {name!r} counts each combination of the others. "
            "Give a row for each observation, or rename that column if it is a measurement."
        )
    if _ends_in_summary(table):
        raise InputError(f"{table.place(table.rows - 1)} holds totals or means. Remove it.")
    if (row := _repeated_header(table)) is not None:
        raise InputError(
            f"{table.place(row)} repeats the header. Remove it, or give the parts as a folder."
        )


def _frequencies(table: Table) -> str | None:
    """Name the column of counts, if the rows are most combinations of the others, once each."""
    name = table.names[-1]
    if match_key(name) not in _FREQUENCIES or table.rows > _MOST_COMBINATIONS:
        return None
    others = [
        c for own, c in zip(table.names[:-1], table.columns, strict=False) if not names_rows(own)
    ]
    if len(others) < 2:
        return None
    levels, places = zip(*map(distinct_cells, others), strict=True)
    crossed = table.rows == np.unique(places, axis=1).shape[1] >= math.prod(map(len, levels)) / 2
    return name if crossed and max(map(len, levels)) < table.rows else None


def _ends_in_summary(table: Table) -> bool:
    """Tell whether the last row alone is headed "Total", "Mean" or the like."""
    for column in table.columns[: 1 + names_rows(table.names[0])]:
        label = trimmed(column[-1].as_py())
        if match_key(label).rstrip(":") in _LAST_ROWS:
            return label not in distinct_cells(column.slice(0, table.rows - 1))[0]
    return False


def _repeated_header(table: Table) -> int | None:
    """Find a row of the columns' names. One turns every column into text."""
    named = [it for it in zip(table.names, table.columns, strict=True) if it[0]]
    if len(named) < 2 or any(holds_numbers(column) for _, column in named):
        return None
    found = []
    # The columns of few labels are the quickest to search.
    for name, column in sorted(named, key=lambda it: not pa.types.is_dictionary(it[1].type)):
        labels, places = distinct_cells(column)
        found.append(np.array([label == name for label in labels])[places])
        # A ticked box may be exported as its own name, but not in step with all the others.
        if not found[0].any() or (found[-1] != found[0]).any():
            return None
    return int(found[0].argmax())


def _is_summary(table: Table) -> bool:
    """Recognise a matrix of the variables against themselves, or a table of their statistics."""
    width = len(table.names)
    # SPSS gives each variable three rows: the correlation, its p-value and the count.
    if table.rows > 3 * width + 4 * _MARGINS:
        return False
    names = set(map(match_key, table.names)) - {""}
    for column in table.columns[:3]:
        if holds_numbers(column):
            continue
        cells = [match_key(trimmed(cell)) for cell in column.to_pylist()]
        for headings, fewest in (
            (names, max(2, (width + 1) / 2)),
            (_STATISTICS, max(3, table.rows / 2)),
        ):
            found = [cell for cell in cells if cell in headings]
            if len(found) == len(set(found)) >= fewest:
                return True
    if abs(table.rows - width) <= _MARGINS:
        # The first corner of a matrix is one too.
        beyond = max(0, width - _CORNER)
        columns = (column.slice(0, table.rows - beyond) for column in table.columns[:_CORNER])
        grid = np.array(list(map(_leading_numbers, columns)))
        sizes = range(max(3, min(grid.shape) - _MARGINS), min(grid.shape) + 1)
        for size in (size for size in sizes if 2 * size > max(grid.shape)):
            ends = slice(size), slice(-size, None)
            if any(_is_matrix(grid[across, down]) for across in ends for down in ends):
                return True
    return False


def _leading_numbers(column: pa.ChunkedArray) -> Floats:
    """Read a column as numbers, without the stars that mark significance."""
    if holds_numbers(column):
        return floats(column)
    cells = (trimmed(cell).rstrip("* ").replace(",", ".") for cell in column.to_pylist())
    return np.array([number(cell) for cell in cells])


def _is_matrix(square: Floats) -> bool:
    """Tell whether one triangle holds measured numbers, and the other the same or nothing."""
    above = ~np.tri(len(square), dtype=bool)
    return any(
        np.isfinite(one).all()
        and ((np.abs(one - other) <= 1e-5 * np.abs(one)).all() or not (np.abs(other) > 0).any())
        and len(set(one[one != np.rint(one)])) > 2
        for one, other in permutations([square[above], square.T[above]])
    )
