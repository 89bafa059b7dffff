"""One column's cells as numbers: its own, or codes in place of its labels."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from fedpc.arrays import Bools, Floats
from fedpc.errors import InputError
from fedpc_sites.messages import Kind, Topic
from fedpc_sites.reading import spelling
from fedpc_sites.reading.table import MAX_LEVELS, Table
from fedpc_sites.settings import Code

# Text with more labels than this, most of them on one row only, names the rows.
_FEW_LABELS = 10


class Cells(NamedTuple):
    """A column's values with NaN for gaps, or else the reason why it is `left_out`.

    `mixed_case` says that some labels differ only in case: a slip, or genotypes such as Aa and AA.
    """

    values: Floats
    numeric: bool = True
    left_out: Topic | None = None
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
    elif pa.types.is_temporal(kind) and declared != "discrete":
        return Cells(np.empty(0), left_out="date")
    else:
        cells = _from_text(table, at, declared, missing)
    if cells.numeric and missing:
        codes = [_number(str(code), ".") for code in missing]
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
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    labels = ["" if label is None else str(label) for label in encoded.dictionary.to_pylist()]
    trimmed = [normalize("NFKC", label).strip().strip('"').strip() for label in labels]
    return trimmed, np.from_dlpack(encoded.indices)


def _from_text(table: Table, at: int, declared: Kind | None, missing: Sequence[Code]) -> Cells:
    """Judge text by its distinct cells, which are few unless they are numbers or identifiers."""
    if pa.types.is_nested(table.columns[at].type):
        return Cells(np.empty(0), False, "identifier")
    labels, codes = _encoded(table.columns[at])
    gaps = {*spelling.MISSING, *(code for code in missing if isinstance(code, str))}
    numbers = np.array([_number(label, table.decimal) for label in labels])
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
    mixed_case = len({label.casefold() for label in distinct}) < len(distinct)
    return Cells(values, numeric=False, mixed_case=mixed_case)


def _label_numbers(labels: list[str], gaps: set[str]) -> Floats:
    numbers: dict[str, float] = dict.fromkeys(gaps, np.nan)
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], float)


def _number(cell: str, decimal: str) -> float:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if re.match(spelling.grouped_number(decimal), cell):
        cell = re.sub(spelling.grouping_marks(decimal), "", cell)
    cell = cell.replace(decimal, ".")
    return float(cell) if re.match(spelling.NUMBER, cell) else np.nan


def _refuse(table: Table, at: int, wrong: Bools, complaint: str) -> None:
    if wrong.any():
        place = table.place(int(wrong.argmax()))
        raise InputError(f"{place}, column {table.names[at]!r} {complaint}.")
