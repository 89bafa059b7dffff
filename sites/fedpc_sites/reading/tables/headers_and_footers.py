"""What stands around the observations: row names, further headings, footnotes and totals."""

import re
from collections.abc import Iterable

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.names import match_key
from fedpc_sites.reading.identifiers import counts_rows
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, holds_numbers
from fedpc_sites.reading.tables.literals import ANY_MISSING, looks_numeric, trimmed
from fedpc_sites.reading.tables.table import Table

_MOST_HEADINGS, _MOST_FOOTNOTES, _ROWS_JUDGED = 4, 8, 200
_ROW_NAMES = re.compile(
    r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__|row\.?names?|redcap_repeat_.*|_mi_miss"
)


def names_rows(name: str) -> bool:
    """Tell whether a column has a name that R, pandas, Stata or REDCap gives to its bookkeeping."""
    return bool(_ROW_NAMES.fullmatch(match_key(name)))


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
