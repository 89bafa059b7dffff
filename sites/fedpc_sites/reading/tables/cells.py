"""One column's cells as numbers: its own, or codes in place of its labels."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from fedpc.arrays import Bools, Floats
from fedpc.errors import InputError
from fedpc_sites.boundary.messages import Kind
from fedpc_sites.reading.tables import spelling
from fedpc_sites.reading.tables.table import MAX_LEVELS, Table
from fedpc_sites.settings import Code

# Text with more labels than this, most of them on one row only, names the rows.
_FEW_LABELS = 10


class Cells(NamedTuple):
    """A column's values with NaN for gaps, or else the reason why it is `left_out`.

    `mixed_case` says that some labels differ only in case: a slip, or genotypes such as Aa and AA.
    """

    values: Floats
    numeric: bool = True
    left_out: str | None = None
    mixed_case: bool = False


def read_cells(table: Table, at: int, declared: Kind | None, missing: Sequence[Code]) -> Cells:
    """Convert a column, treating the `missing` codes as gaps too.

    Raises:
        InputError: A numeric column holds a word or an infinity.
    """
    column = table.columns[at]
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind):
        cells = Cells(_floats(column))
    elif pa.types.is_duration(kind):
        cells = Cells(_floats(column.cast(pa.int64())))
    elif pa.types.is_temporal(kind) and declared != "discrete":
        return Cells(np.empty(0), left_out="date")
    else:
        cells = _from_text(table, at, declared, missing)
    if cells.numeric and missing:
        precision = np.float32 if kind == pa.float32() else np.float64
        codes = np.array([_number(str(code), ".") for code in missing], precision)
        cells = Cells(np.where(np.isin(cells.values, codes), np.nan, cells.values))
    _refuse(table, at, np.isinf(cells.values), "is infinite. Correct it or leave the cell empty")
    return cells


def group_numbers(table: Table, at: int) -> Floats:
    """Number the distinct values of a subject column in order of appearance."""
    labels, codes = _encoded(table.columns[at])
    numbers = _label_numbers(labels, set(spelling.MISSING))[codes]
    unassigned = np.isnan(numbers)
    if unassigned.any():
        unassigned &= np.any([column.is_valid().to_numpy() for column in table.columns], axis=0)
    _refuse(table, at, unassigned, "is empty, so the row has no sample. Fill it or remove the row")
    return numbers


def _floats(column: pa.ChunkedArray) -> Floats:
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    array = column.combine_chunks()
    # `to_numpy` imports pandas wherever that is installed, which takes longer than most searches.
    values = array.to_numpy(zero_copy_only=False) if array.null_count else np.from_dlpack(array)
    return np.asarray(values, np.float64)


def _encoded(column: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """Return the distinct cells as trimmed text, and each row's place among them."""
    encoded = column.combine_chunks().dictionary_encode()
    labels = ["" if label is None else str(label) for label in encoded.dictionary.to_pylist()]
    places = encoded.indices.cast(pa.int32())
    if places.null_count:
        places, labels = places.fill_null(len(labels)), [*labels, ""]
    codes = np.from_dlpack(places).view(np.int32)
    # A categorical column can list levels that no row has.
    used = np.bincount(codes, minlength=len(labels)) > 0
    trimmed = [normalize("NFKC", label).strip().strip('"').strip() for label in labels]
    return list(compress(trimmed, used)), (np.cumsum(used) - 1)[codes]


def _from_text(table: Table, at: int, declared: Kind | None, missing: Sequence[Code]) -> Cells:
    """Judge text by its distinct cells, which are few unless they are numbers or identifiers."""
    kind = table.columns[at].type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return Cells(np.empty(0), False, "identifier")
    labels, codes = _encoded(table.columns[at])
    gaps = {*spelling.MISSING, *(code for code in missing if isinstance(code, str))}
    # Beside 7.12, the point in 7.126 does not group thousands, whatever the rest of the file does.
    grouped = re.compile(spelling.grouped_number(table.decimal))
    points = (label for label in labels if "." in label and re.match(spelling.NUMBER, label))
    grouping = table.decimal == "." or all(map(grouped.match, points))
    numbers = np.array([_number(label, table.decimal, grouping) for label in labels])
    numbers[[label in gaps for label in labels]] = np.nan
    is_number = ~np.isnan(numbers)
    is_word = ~is_number & ~np.isin(labels, [*gaps, *spelling.MISSING_AMONG_NUMBERS])
    if not is_word.any() and (is_number.any() or len(set(labels) - gaps) < 2):
        return Cells(numbers[codes])

    mostly_numbers = (
        is_number.sum() > is_word.sum() or is_number[codes].sum() > is_word[codes].sum()
    )
    if declared == "continuous" or (mostly_numbers and declared is None):
        _refuse(
            table,
            at,
            is_word[codes],
            "is not a number, unlike the rest. Correct it, or declare it a missing code in the "
            "site's settings, or use --discrete or --exclude",
        )
    gaps |= {label for label, number in zip(labels, numbers, strict=True) if number in missing}
    distinct = set(labels) - gaps
    if declared is None and all(re.match(spelling.DATE, label) for label in distinct):
        return Cells(np.empty(0), False, "date")
    values = _label_numbers(labels, gaps)[codes]
    names_rows = len(distinct) > max(_FEW_LABELS, np.isfinite(values).sum() / 2)
    if declared is None and (names_rows or len(distinct) > MAX_LEVELS):
        return Cells(np.empty(0), False, "identifier")
    if declared is None and len(distinct) > _FEW_LABELS and _share_a_unit(distinct):
        raise InputError(
            f"column {table.names[at]!r} holds numbers with a unit. Remove the unit from its "
            "cells, or use --discrete or --exclude."
        )
    mixed_case = len({label.casefold() for label in distinct}) < len(distinct)
    return Cells(values, numeric=False, mixed_case=mixed_case)


def _share_a_unit(labels: set[str]) -> bool:
    """Tell whether labels are numbers that all end alike, as 53% and 7.5% do."""
    parts = [re.fullmatch(r"[-+]?[0-9][0-9.,]* ?(.+)", label) for label in labels]
    return all(parts) and len({part[1] for part in parts if part}) == 1


def _label_numbers(labels: list[str], gaps: set[str]) -> Floats:
    numbers: dict[str, float] = dict.fromkeys(gaps, np.nan)
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], float)


def _number(cell: str, decimal: str, grouping: bool = True) -> float:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if grouping and re.match(spelling.grouped_number(decimal), cell):
        cell = re.sub(spelling.grouping_marks(decimal), "", cell)
    cell = cell.replace(decimal, ".")
    return float(cell) if re.match(spelling.NUMBER, cell) else np.nan


def _refuse(table: Table, at: int, wrong: Bools, complaint: str) -> None:
    if wrong.any():
        place = table.place(int(wrong.argmax()))
        raise InputError(f"{place}, column {table.names[at]!r} {complaint}.")
