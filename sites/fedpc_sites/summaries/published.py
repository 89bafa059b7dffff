"""A published correlation or covariance matrix as a summary, with its rounding for errors.

The table may be square or either triangle, and has the variables' names above it or beside it.
Tetrad's file gives the number of rows on a line above the names.
"""

import re
import sys
from decimal import Decimal
from itertools import chain, compress, zip_longest
from pathlib import Path

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.files import read_text
from fedpc.base.names import match_key, printable
from fedpc_sites.boundary.messages import Description, Summarised, Variable
from fedpc_sites.reading.sources import suffix_of
from fedpc_sites.reading.tables import literals
from fedpc_sites.reading.tables.formats import opened, sheet_rows, unless_damaged
from fedpc_sites.reading.tables.lines import DELIMITERS, split
from fedpc_sites.reading.tables.workbooks import WORKBOOKS
from fedpc_sites.settings import SiteSettings
from fedpc_sites.summaries.format import Block, Matrix, Summary

_MOST_BYTES = 1 << 26
# Papers mark significance after a number, and number the variables before their names.
_STARS, _NUMBERING = " *\N{DAGGER}", re.compile(r"^[0-9]+[.)] +")
_SHAPE = (
    "it is no square or triangular matrix with the variables' names above or beside it. Remove any "
    "further rows and columns, such as means or p-values."
)


def read_published(path: Path, settings: SiteSettings) -> Summary:
    """Read a matrix, or raise an `InputError` that says what is wrong with it."""
    lines, rows = _cells(path, settings), settings.rows
    while lines and sum(map(bool, lines[0])) == 1 and not _is_first_row(lines):
        title = "".join(lines.pop(0))
        if title.isdecimal():
            if rows not in (None, int(title)):
                raise InputError(f"it says that it has {title} rows, and its settings say {rows}.")
            rows = int(title)
    while lines and not any(map(_is_entry, lines[-1][1:] or lines[-1])):
        lines.pop()
    names, cells = _named(lines, settings)
    if not rows or not len(names) + 3 < rows < 10**15:
        raise InputError(f"{rows} rows cannot be behind a matrix of {len(names)} variables.")
    cells = [[_bare(cell) for cell in row] for row in cells]
    square, steps = _symmetric(cells, names, _decimal_mark(cells, settings))
    spreads = np.sqrt(square.diagonal())
    correlations, errors = square / np.outer(spreads, spreads), np.sqrt(steps) / spreads / 12**0.25
    if np.linalg.eigvalsh(correlations)[0] < -np.sqrt(3) * (errors @ errors) - 1e-9:
        raise InputError(
            "no data have these correlations, even allowing for their rounding. Look for a wrong "
            "sign or digit. A matrix whose entries rest on different rows cannot be used."
        )
    blocks = [Block(1, amount=(float(it),)) for it in spreads]
    variables = tuple(Variable(name, "continuous", numeric=True) for name in names)
    by_name = np.argsort(list(map(match_key, names)))
    origin = hash((rows, *correlations[np.ix_(by_name, by_name)].round(4).flat))
    said = Summarised("covariances" if (spreads != 1).any() else "correlations", f"{origin:x}")
    site = Description(variables, 1, rows, summary=said)
    return Summary.of(site, [Matrix.of(rows, blocks, errors, correlations, None)])


def _cells(path: Path, settings: SiteSettings) -> list[list[str]]:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise InputError(f"`rows` is for a matrix, in one file of up to {_MOST_BYTES:,} bytes.")
    if suffix_of(path) in WORKBOOKS:
        with opened(path) as file, unless_damaged(suffix_of(path)):
            rows = sheet_rows(file, settings)[settings.skip_rows :]
    else:
        lines = read_text(path).splitlines(keepends=True)[settings.skip_rows :]
        filled = sum(bool(line.strip()) for line in lines)
        usual = (it for it in DELIMITERS if 3 * sum(it in line for line in lines) > filled)
        named = {"tab": "\t", "space": " "}.get(settings.delimiter or "", settings.delimiter)
        delimiter = named or next(usual, " ")
        if delimiter == " " or "".join(lines[:1]).strip() == "/covariance":
            lines, delimiter = [" ".join(line.split()) for line in lines], " "
        rows = list(split(lines, delimiter))
    rows = [[literals.trimmed(cell) for cell in row] for row in rows]
    used = list(map(any, zip_longest(*rows)))
    if not any(used):
        raise InputError("it is empty. Export the matrix again.")
    return [list(compress(row, used)) for row in rows if any(row)]


def _is_entry(cell: str) -> bool:
    return literals.looks_numeric(cell.rstrip(_STARS)) or cell in literals.MISSING_AMONG_NUMBERS


def _is_first_row(lines: list[list[str]]) -> bool:
    """Tell the tip of a triangle from a title: the row below holds entries, and not names."""
    return len(lines) > 1 and all(map(_is_entry, filter(None, lines[1]))) and _is_entry(lines[0][0])


def _named(lines: list[list[str]], settings: SiteSettings) -> tuple[list[str], list[list[str]]]:
    """Return the names, and a row of cells for each."""
    if len(lines) < 2:
        raise InputError(_SHAPE)
    beside = not any(_is_entry(line[0]) or not line[0] for line in lines[1:])
    first = list(filter(None, lines[0][beside:]))
    numbered = [it.strip("().") for it in first] == [
        str(at + 1) for at in range(max(len(first), 2))
    ]
    above = list(filter(None, lines[0])) if numbered or not any(map(_is_entry, first)) else []
    lines = lines[bool(above) :]
    names = [_NUMBERING.sub("", line[0]) for line in lines] if beside else above
    names = list(map(printable, settings.names or names))
    if len(names) != len(lines) or len(names) < 2:
        raise InputError(_SHAPE)
    if len(set(keys := list(map(match_key, names)))) < len(names):
        raise InputError("two of its variables have one name (case and spacing do not count).")
    # Headings may be abbreviated, so only those that name a row are compared.
    shared = [keys.index(key) for key in map(match_key, above[-len(names) :]) if key in keys]
    if beside and shared != sorted(shared):
        raise InputError("its rows and its columns are in different orders. Put them in one.")
    return names, [line[beside:] for line in lines]


def _bare(cell: str) -> str:
    return re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", cell.rstrip(_STARS) or cell)


def _decimal_mark(cells: list[list[str]], settings: SiteSettings) -> str:
    entries = list(chain.from_iterable(cells))
    votes = literals.decimal_marks(entries)
    if settings.decimal or len(votes) == 1:
        return settings.decimal or next(iter(votes))
    if any("," in entry for entry in entries):
        raise InputError(
            "its commas could be decimal marks or could group thousands. Say which with "
            "`decimal` in its settings."
        )
    return "."


def _symmetric(cells: list[list[str]], names: list[str], decimal: str) -> tuple[Floats, Floats]:
    """Return the whole matrix, and the step to which each variable's entries were rounded."""
    size = len(names)
    if list(map(len, cells)) == list(range(size, 0, -1)):
        cells = [[""] * at + row for at, row in enumerate(cells)]
    table, places, digits = np.full((size, size), np.nan), 0, 1
    for i, row in enumerate(cells):
        for j, cell in enumerate(row):
            if cell in literals.ANY_MISSING:
                continue
            if j >= size:
                raise InputError(_SHAPE)
            if not np.isfinite(number := literals.number(cell, decimal)):
                raise InputError(f"the entry for {names[i]!r} and {names[j]!r} is not a number.")
            _, written, exponent = _as_rounded(literals.with_point(cell, decimal)).as_tuple()
            table[i, j] = number
            places, digits = max(places, -int(exponent)), max(digits, len(written))
    if np.isnan(table.diagonal()).all():
        np.fill_diagonal(table, 1)
    for half in (np.triu(np.ones_like(table, bool), 1), np.tri(size, k=-1, dtype=bool)):
        if not table[half].any() and table.T[half].any():
            table[half] = np.nan
    square = np.where(np.isnan(table), table.T, table)
    variances = np.nan_to_num(square.diagonal())
    if (variances <= 0).any():
        raise InputError(
            f"{names[variances.argmin()]!r} has no positive variance on the diagonal. Give it one, "
            "or remove its row."
        )
    steps = np.full(size, 10.0**-places)
    if (variances != 1).any():
        steps = np.maximum(steps, 10 ** (np.floor(np.log10(variances)) + 1 - digits))
    slack = np.sqrt(np.outer(steps, steps)) + 1e-9 * np.sqrt(np.outer(variances, variances))
    for wrong, complaint in (
        (np.isnan(square), "is missing. Remove one of the two variables"),
        (np.abs(square - square.T) > slack, "differs between the triangles. Keep one triangle"),
    ):
        if wrong.any():
            first, second = (names[at] for at in np.argwhere(wrong)[0])
            raise InputError(f"the entry for {first!r} and {second!r} {complaint}.")
    return (square + square.T) / 2, steps


def _as_rounded(text: str) -> Decimal:
    """Return a number with the digits that it was rounded to. 0.8100000000000001 has two."""
    is_a_float = len(Decimal(text).as_tuple().digits) > sys.float_info.dig
    return Decimal(f"{float(text):.{sys.float_info.dig}g}" if is_a_float else text)
