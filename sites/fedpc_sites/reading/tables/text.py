"""Delimited text. Its first lines settle the delimiter and the layout, and Arrow reads the rows."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path

import pyarrow as pa
from pyarrow import csv as arrow_csv

from fedpc.base.errors import InputError
from fedpc_sites.reading.tables.aggregates import SUMMARY
from fedpc_sites.reading.tables.layout import Layout, Record, find_layout
from fedpc_sites.reading.tables.lines import (
    Text,
    as_tsv,
    first_records,
    likely_delimiter,
    records,
    split,
    transposed,
)
from fedpc_sites.reading.tables.literals import ANY_MISSING, decimal_marks, looks_numeric
from fedpc_sites.reading.tables.table import LONGEST_CODE, MAX_LEVELS, MAX_LINE_BYTES, Table
from fedpc_sites.settings import SiteSettings

NOT_TEXT = "it is not a text table. Save it as CSV, give it its true suffix, or see --encoding."
_LABELS = pa.dictionary(pa.int32(), pa.string())
# Each block makes a chunk of every column, so a wide table needs larger blocks.
_COLUMNS_A_BLOCK = 256


def read_text_table(
    content: bytes | Path, settings: SiteSettings, *, header_optional: bool = False
) -> Table:
    """Read UTF-8 however it was saved, or raise an `InputError` that names the remedy."""
    text = Text(content, settings.skip_rows or 0)
    line_ends, quoted = _survey(text)
    named = {"tab": "\t", "space": " "}.get(settings.delimiter or "", settings.delimiter)
    delimiter = named or likely_delimiter(text)
    if delimiter == " ":
        # Arrow cannot take a run of spaces as one delimiter.
        lines = (line.replace("\t", " ").strip() for line in text.lines())
        text, delimiter = Text(as_tsv(split(lines, " "))), "\t"
    if settings.transpose:
        text, delimiter, quoted = transposed(text, delimiter), "\t", False

    first = first_records(text, delimiter)
    if _is_triangle(first):
        raise InputError(SUMMARY)
    layout = find_layout(first, settings, header_optional=header_optional)
    body = [record.cells for record in first if record.line > layout.skipped_lines]
    if not body:
        raise InputError("it has a header but no rows. Export the table again.")
    votes = decimal_marks(chain.from_iterable(body))
    decimal = settings.decimal or ("," if votes[","] > votes["."] else ".")
    columns = _columns(text, delimiter, decimal, layout, list(zip(*body, strict=False)))
    if quoted and layout.skipped_lines + len(columns[0]) < line_ends:
        _require_closed_quotes(text, delimiter)
    place: Callable[[int], str] = partial(_line_of, text, delimiter, layout)
    place = (lambda row: f"observation {row + 1}") if settings.transpose else place
    in_doubt = not settings.decimal and len(votes) != 1
    return Table(layout.names, columns, place, decimal, layout.unnamed, in_doubt)


def _survey(text: Text) -> tuple[int, bool]:
    """Count the line ends, and tell whether there is a quote."""
    line_ends, quoted = 0, False
    for at, block in enumerate(text.blocks()):
        if "\0" in block:
            raise InputError(NOT_TEXT)
        if at == 0 and re.match(r'[\s[]*\{\s*"', block):
            raise InputError("it is JSON, which is not read. Save it as CSV or Parquet.")
        line_ends, quoted = line_ends + block.count("\n"), quoted or '"' in block
    return line_ends, quoted


def _is_triangle(first: list[Record]) -> bool:
    """Tell whether the rows grow or shrink by one number each, as half a matrix does."""
    if len({len(record.cells) for record in first}) <= 2:
        return False
    counts = [sum(map(looks_numeric, record.cells)) for record in first]
    steps = [below - above for above, below in pairwise(counts)]
    return max(steps.count(1), steps.count(-1)) >= max(2, len(steps) - 3)


def _may_be_codes(cells: tuple[str, ...]) -> bool:
    """Tell whether cells are short and recur, so that 7.1 and 7.10 may be two things."""
    distinct = set(cells)
    recur = 2 * len(distinct) <= len(cells) and not distinct <= ANY_MISSING
    return recur and max(map(len, distinct)) <= LONGEST_CODE


def _columns(
    text: Text, delimiter: str, decimal: str, layout: Layout, tops: list[tuple[str, ...]]
) -> list[pa.ChunkedArray]:
    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    as_written = {str(at): _LABELS for at, cells in enumerate(tops) if _may_be_codes(cells)}
    # Finding out a column's type costs Arrow more than reading a few hundred of its cells.
    fractions = (
        at for at, (cell, *_) in enumerate(tops) if decimal in cell and looks_numeric(cell)
    )
    options = (
        arrow_csv.ReadOptions(
            use_threads=False,
            block_size=MAX_LINE_BYTES * min(1 + len(layout.names) // _COLUMNS_A_BLOCK, 16),
            skip_rows=layout.skipped_lines,
            column_names=[str(at) for at in range(len(layout.names))],
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip_if_blank
        ),
        arrow_csv.ConvertOptions(
            column_types={str(at): pa.float64() for at in fractions} | as_written,
            null_values=list(ANY_MISSING),
            auto_dict_encode=True,
            auto_dict_max_cardinality=MAX_LEVELS,
            decimal_point=decimal,
            true_values=[],
            false_values=[],
        ),
    )
    # To judge the types from all rows, Arrow keeps all the text. The first block mostly tells.
    with suppress(pa.ArrowException), text.stream() as stream:
        return arrow_csv.open_csv(stream, *options).read_all().columns
    options[-1].column_types = as_written
    try:
        with text.stream() as stream:
            return arrow_csv.read_csv(stream, *options).columns
    except pa.ArrowException:
        # Arrow's own message quotes the row.
        raise InputError(_what_is_ragged(text, delimiter, layout)) from None


def _require_closed_quotes(text: Text, delimiter: str) -> None:
    """Refuse a stray quote, which Arrow lets swallow the rows below it."""
    lines, start = text.lines(), 0
    for record in records(text, delimiter):
        spanned = list(islice(lines, record.line - start))
        if len(spanned) > 1:
            try:
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(
                    f"line {start + 1} opens a quote that is not closed. Remove the quote."
                ) from None
        start = record.line


def _what_is_ragged(text: Text, delimiter: str, layout: Layout) -> str:
    expected = len(layout.names)
    for record in records(text, delimiter):
        if record.line > layout.skipped_lines and record.filled and len(record.cells) != expected:
            return (
                f"line {record.line} has {len(record.cells)} field(s) where {expected} columns are "
                "expected. Mend the ragged row, or see --delimiter and --skip-rows."
            )
    return "its rows cannot be told apart. Look for a stray quote, or a space before a quote."


def _line_of(text: Text, delimiter: str, layout: Layout, row: int) -> str:
    body = (
        record
        for record in records(text, delimiter)
        if record.line > layout.skipped_lines and len(record.cells) == len(layout.names)
    )
    found = next(islice(body, row, None), None)
    return f"line {found.line}" if found else f"row {row + 1}"
