"""Spreadsheets as rows of text, since they have the same titles, headers and spellings."""

from datetime import timedelta
from typing import IO, Any

import numpy as np

from fedpc.base.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheets(content: IO[bytes], asked_for: str | None = None) -> dict[str, Any]:
    """Return the sheets that hold a table, by name. A hidden one must be asked for."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(content)
    shown = (it.name for it in book.sheets_metadata if it.visible == SheetVisibleEnum.Visible)
    names = [asked_for] if asked_for and asked_for in book.sheet_names else shown
    found = {name: book.get_sheet_by_name(name) for name in names}
    tables = {name: sheet for name, sheet in found.items() if min(sheet.width, sheet.height) > 1}
    if not tables:
        raise InputError("it shows no table. Export the table again, or see --sheet.")
    return tables


def rows_of(sheet: Any) -> list[list[str]]:
    """Return a sheet's cells, with a merged cell's value in each place that it covers."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top : bottom + 1] if left < len(rows[0]) else ():
            # A title or heading that spans several columns is not the name of each.
            spanned = row[left : right + 1] if float in map(type, row) else row[left : left + 1]
            row[left : left + len(spanned)] = [rows[top][left]] * len(spanned)
    return [list(map(_as_text, row)) for row in rows]


def _as_text(cell: object) -> str:
    cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    # With an exponent, 7.126 cannot be taken for 7,126 by a reader that expects decimal commas.
    return np.format_float_scientific(cell) if text[-4:-3] == "." else text
