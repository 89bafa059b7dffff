"""What is no observation: row names, further headings, footnotes, totals and summaries."""

import math
import re
from collections.abc import Iterable
from itertools import permutations

import numpy as np
import pyarrow as pa

from fedpc.arrays import Floats
from fedpc.errors import InputError
from fedpc.names import match_key
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, holds_numbers
from fedpc_sites.reading.tables.spelling import ANY_MISSING, looks_numeric, number, trimmed
from fedpc_sites.reading.tables.table import Table

SUMMARY = (
    "it is a summary, such as a correlation or covariance matrix, and not observations. Give the "
    "table that it was computed from, with one row for each observation."
)
_MOST_HEADINGS, _MOST_FOOTNOTES, _ROWS_JUDGED = 4, 8, 200
# Pairs of equal values that a measurement would have: twenty consecutive numbers just pass.
_TIES_EXPECTED = 9
# A matrix may come with a few more rows or columns: labels, means, deviations, counts.
_MARGINS, _CORNER = 5, 40
_STATISTICS = {"count", "n", "mean", "median", "std", "sd", "min", "max", "25%", "50%", "75%"}
_LAST_ROWS = _STATISTICS - {"n"} | {"total", "totals", "grand total", "sum", "average"}
_FREQUENCIES = {"freq", "_freq", "frequency", "count", "n"}
_MOST_COMBINATIONS = 10_000
_ROW_NAMES = re.compile(r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__|row\.?names?")


def names_rows(name: str) -> bool:
    """Tell whether a column has the name that R or pandas gives to row names."""
    return bool(_ROW_NAMES.fullmatch(match_key(name)))


def counts_rows(values: Floats) -> bool:
    """Tell whether a column just numbers the rows, of which some may have been dropped since.

    Its whole numbers rise, some by one, and lie so close that a sorted measurement would have ties.
    """
    if len(values) < 2 or not values[0] < values[1] or values[1] % 1:
        return False
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    close = math.comb(len(values), 2) > _TIES_EXPECTED * (steps.sum() + 1)
    return bool(close and steps.min() == 1 and not (steps % 1).any())


def further_headings(table: Table) -> int:
    """Count the first rows that hold questions or units, as survey tools put under the names.

    Such a row fits no column: it has words above numbers, and labels that no other row has.
    """
    columns = [
        c for name, c in zip(table.names, table.columns, strict=True) if not names_rows(name)
    ]
    fits, odd, filled = np.zeros((3, _MOST_HEADINGS), int)
    for column in columns if table.rows > 2 * _MOST_HEADINGS else ():
        if holds_numbers(column):
            numbers = floats(column.slice(0, _ROWS_JUDGED))
            if counts_rows(numbers):
                continue
            if not np.isnan(numbers[0]):
                return 0
        cells = list(map(trimmed, column.slice(0, _ROWS_JUDGED).to_pylist()))
        below = [cell for cell in cells[_MOST_HEADINGS:] if cell not in ANY_MISSING]
        regular = 2 * len(set(below)) <= len(below) or all(map(looks_numeric, below))
        for row, cell in enumerate(cells[:_MOST_HEADINGS]):
            if cell not in ANY_MISSING:
                filled[row] += 1
                fits[row] += looks_numeric(cell) or cells.count(cell) > 1
                odd[row] += bool(below) and regular
        if fits[0]:
            return 0
    # One odd cell is a slip, unless it is all that a row of several columns holds.
    alone = (odd == 1) & (filled == 1) & (len(columns) > 2)
    return int(np.cumprod((fits == 0) & ((odd >= 2) | alone)).sum())


def footnotes(table: Table) -> int:
    """Count the last rows that hold only a remark in their first cell, or nothing."""
    if len(table.columns) < 3 or table.rows <= _MOST_FOOTNOTES or holds_numbers(table.columns[0]):
        return 0
    first, *others = table.columns
    count = 0
    for row in range(table.rows - 1, table.rows - 1 - _MOST_FOOTNOTES, -1):
        if any(trimmed(column[row].as_py()) for column in others):
            break
        if remark := trimmed(first[row].as_py()):
            if " " not in remark or remark in distinct_cells(first.slice(0, row))[0]:
                break
            count = table.rows - row
    return count


def ends_in_totals(columns: Iterable[Floats]) -> bool:
    """Tell whether the last row's numbers are all sums of those above, and some are far larger."""
    telling = 0
    for column in (it for it in columns if not np.isnan(it[-1])):
        if not np.isclose(np.nansum(column[:-1]), column[-1], rtol=1e-3, atol=0):
            return False
        telling += abs(column[-1]) > 2 * np.nanmax(np.abs(column[:-1]), initial=0)
    return telling >= 2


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
    named = [
        (name, column) for name, column in zip(table.names, table.columns, strict=True) if name
    ]
    if len(named) < 2 or any(holds_numbers(column) for _, column in named):
        return None
    found = []
    for name, column in reversed(named):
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
