"""Delimited text. CleverCSV finds the delimiter, and Arrow reads the rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from fedpc.errors import InputError
from fedpc_sites.reading.tables.layout import Layout, Record, find_layout
from fedpc_sites.reading.tables.spelling import MISSING, decimal_mark
from fedpc_sites.reading.tables.table import MAX_LINE_BYTES, Table
from fedpc_sites.settings import SiteSettings

_DELIMITERS = ",;\t| "
_CHARACTERS_JUDGED = 1 << 16
_LINES_SNIFFED = 8
LONG_LINE = f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes. Is this a table?"


def read_text_table(text: str, settings: SiteSettings, *, header_optional: bool = False) -> Table:
    """Read a table however it was saved, or raise an `InputError` that names the remedy."""
    if "\0" in text:
        raise InputError("it is not a text table. Save it as CSV, or give it its true suffix.")
    if re.match(r'[\s[]*\{\s*"', text):
        raise InputError("it is JSON, which is not read. Save it as CSV or Parquet.")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if settings.skip_rows:
        text = "\n" * settings.skip_rows + "".join(
            text.split("\n", settings.skip_rows)[settings.skip_rows :]
        )
    named = {"tab": "\t", "space": " "}.get(settings.delimiter or "", settings.delimiter)
    delimiter = named or _sniff(text)
    if delimiter == " ":
        # Arrow cannot take a run of spaces as one delimiter.
        lines = (line.replace("\t", " ").strip() for line in _lines(text))
        text, delimiter = as_tsv(_rows(lines, " ")), "\t"

    records = _first_records(text, delimiter)
    layout = find_layout(records, settings, header_optional=header_optional)
    body = [record for record in records if record.line > layout.skipped_lines]
    if not body:
        raise InputError("it has a header but no rows. Export the table again.")
    decimal = settings.decimal or decimal_mark(cell for record in body for cell in record.cells)
    columns = _columns(text, delimiter, decimal, layout)
    if '"' in text and layout.skipped_lines + len(columns[0]) < text.count("\n"):
        _require_closed_quotes(text, delimiter)
    place = partial(_line_of, text, delimiter, layout)
    return Table(layout.names, columns, place, decimal, layout.unnamed)


def as_tsv(rows: Iterable[Iterable[object]]) -> str:
    """Write rows as text that `read_text_table` reads back line for line."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        stop = text.find("\n", start) + 1 or len(text)
        if stop - start > MAX_LINE_BYTES:
            raise InputError(LONG_LINE)
        yield text[start:stop]
        start = stop


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        raise InputError("a cell never ends. Look for a quote that is not closed.") from None


def _records(text: str, delimiter: str) -> Iterator[Record]:
    line = 0

    def counted_lines() -> Iterator[str]:
        nonlocal line
        for content in _lines(text):
            line += 1
            yield content

    for cells in _rows(counted_lines(), delimiter):
        yield Record(line, [cell.strip() for cell in cells])


def _first_records(text: str, delimiter: str) -> list[Record]:
    records, characters = [], 0
    for record in _records(text, delimiter):
        if record.filled:
            records.append(record)
            characters += sum(map(len, record.cells)) + len(record.cells)
        if characters > _CHARACTERS_JUDGED and len(records) > _LINES_SNIFFED:
            break
    if not records:
        raise InputError("it is empty. Export the table again.")
    return records


def _sniff(text: str) -> str:
    """Choose among the delimiters that most of the first lines have."""
    lines = list(islice((line.strip("\n") for line in _lines(text) if line.strip()), 40))
    common = [
        mark for mark in _DELIMITERS if sum(mark in line for line in lines) > 0.7 * len(lines)
    ]
    # Beside another delimiter, a space is padding or part of a name. A comma can be a decimal
    # mark between spaces, but then the header has none.
    if " " in common and set(common) != {" ", ","}:
        common.remove(" ")
    if len(common) <= 1:
        found = [mark for mark in _DELIMITERS if lines and mark in lines[-1].strip()]
        return (common or found or [","])[0]
    import clevercsv

    sample = "\n".join(" ".join(filter(None, line.split(" ")))[:2000] for line in lines)
    dialect = clevercsv.Detector().detect(sample, delimiters=common)
    if dialect is None or not dialect.delimiter:
        raise InputError("its delimiter is unclear. Name it with --delimiter.")
    return dialect.delimiter


def _columns(text: str, delimiter: str, decimal: str, layout: Layout) -> list[pa.ChunkedArray]:
    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    try:
        return arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=4 * MAX_LINE_BYTES,
                skip_rows=layout.skipped_lines,
                column_names=[str(at) for at in range(len(layout.names))],
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            arrow_csv.ConvertOptions(
                null_values=MISSING,
                strings_can_be_null=True,
                decimal_point=decimal,
                true_values=[],
                false_values=[],
            ),
        ).columns
    except pa.ArrowException:
        # Arrow's own message quotes the row.
        raise InputError(_what_is_ragged(text, delimiter, layout)) from None


def _require_closed_quotes(text: str, delimiter: str) -> None:
    """Refuse a stray quote, which Arrow lets swallow the rows below it."""
    lines, start = text.split("\n"), 0
    for record in _records(text, delimiter):
        if record.line > start + 1:
            spanned = lines[start : record.line]
            try:
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(
                    f"line {start + 1} opens a quote that is not closed. Remove the quote."
                ) from None
        start = record.line


def _what_is_ragged(text: str, delimiter: str, layout: Layout) -> str:
    expected = len(layout.names)
    for record in _records(text, delimiter):
        if record.line > layout.skipped_lines and record.filled and len(record.cells) != expected:
            return (
                f"line {record.line} has {len(record.cells)} field(s) where {expected} columns are "
                "expected. Mend the ragged row, or see --delimiter and --skip-rows."
            )
    return "its rows cannot be told apart. Look for a stray quote, or a space before a quote."


def _line_of(text: str, delimiter: str, layout: Layout, row: int) -> str:
    body = (
        record
        for record in _records(text, delimiter)
        if record.line > layout.skipped_lines and len(record.cells) == len(layout.names)
    )
    found = next(islice(body, row, None), None)
    return f"line {found.line}" if found else f"row {row + 1}"
