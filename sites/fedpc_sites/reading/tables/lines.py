"""Text as lines, and lines as records of cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path

import pyarrow as pa

from fedpc.base.errors import InputError
from fedpc_sites.reading.tables.layout import Record
from fedpc_sites.reading.tables.table import MAX_LINE_BYTES

# A comma can be a decimal mark, and a space can be padding, so those come last.
DELIMITERS = "\t;|, "
LONG_LINE = f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes. Is this a table?"
_CHARACTERS_JUDGED = 1 << 15
_LINES_SNIFFED = 8


@dataclass(frozen=True)
class Text:
    """UTF-8 text, in memory or left in its file, whose first `skipped` lines count as blank."""

    content: bytes | Path
    skipped: int = 0

    def stream(self) -> pa.NativeFile:
        """Open the text for Arrow, in memory of Arrow's own.

        Its threads may let go of it last. With a Python object, that aborts an ending process.
        """
        if isinstance(self.content, Path):
            return pa.OSFile(str(self.content))
        copy = pa.allocate_buffer(len(self.content))
        memoryview(copy).cast("B")[:] = self.content
        return pa.BufferReader(copy)

    def lines(self) -> Iterator[str]:
        with self._opened() as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), "")):
                if len(line) > MAX_LINE_BYTES:
                    raise InputError(LONG_LINE)
                yield "\n" if number < self.skipped else line

    def blocks(self) -> Iterator[str]:
        with self._opened() as file:
            yield from iter(partial(file.read, MAX_LINE_BYTES), "")

    def _opened(self) -> io.TextIOWrapper:
        source = self.content
        raw = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
        return io.TextIOWrapper(raw, "utf-8-sig")


def as_tsv(rows: Iterable[Iterable[object]]) -> bytes:
    """Write rows as text that is read back line for line."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        raise InputError("a cell never ends. Look for a quote that is not closed.") from None


def records(text: Text, delimiter: str) -> Iterator[Record]:
    line = 0

    def counted_lines() -> Iterator[str]:
        nonlocal line
        for content in text.lines():
            line += 1
            yield content

    for cells in split(counted_lines(), delimiter):
        yield Record(line, list(map(str.strip, cells)))


def first_records(text: Text, delimiter: str) -> list[Record]:
    first, characters = [], 0
    for record in records(text, delimiter):
        if any(record.cells):
            first.append(record)
            characters += sum(map(len, record.cells)) + len(record.cells)
        if characters > _CHARACTERS_JUDGED and len(first) > _LINES_SNIFFED:
            break
    if not first:
        raise InputError("it is empty. Export the table again.")
    return first


def likely_delimiter(text: Text) -> str:
    """Return the first of the delimiters that cut the most lines into equally many cells."""
    lines = list(islice((line.strip(" \n") for line in text.lines() if line.strip()), 40))

    def agreeing(mark: str) -> int:
        try:
            widths = Counter(map(len, split(lines, mark)))
        except InputError:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    found = [mark for mark in DELIMITERS if any(mark in line for line in lines)]
    return max(found, key=agreeing, default=",")


def transposed(text: Text, delimiter: str) -> Text:
    """Turn rows into columns, below any title or comments."""
    rows = [record for record in records(text, delimiter) if record.filled]
    width = len(rows[-1].cells) if rows else 0
    rows = list(dropwhile(lambda row: len(row.cells) < width or row.cells[0][:1] == "#", rows))
    if odd := [row.line for row in rows if len(row.cells) != width]:
        raise InputError(f"line {odd[0]} and the last line differ in length. Mend the ragged row.")
    return Text(as_tsv(zip(*(row.cells for row in rows), strict=True)))
