"""Where a text table starts, and whether its first row is a header."""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from typing import NamedTuple

from fedpc.base.errors import InputError
from fedpc.base.names import match_key
from fedpc_sites.reading.tables.literals import ANY_MISSING, DATE, looks_numeric
from fedpc_sites.reading.tables.table import given_names, require_few_columns
from fedpc_sites.settings import SiteSettings


class Record(NamedTuple):
    """A row of trimmed cells, and the number of its last line."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Layout(NamedTuple):
    """The columns' names, and how many lines come before the data."""

    names: list[str]
    skipped_lines: int
    unnamed: bool = False


def find_layout(records: list[Record], settings: SiteSettings, *, header_optional: bool) -> Layout:
    """Judge the first non-blank records of a file.

    Args:
        header_optional: Whether the format usually comes without a header, as AFNI's .1D does.
    """
    width = Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]
    require_few_columns(width)
    while settings.skip_rows is None and len(records) > 1 and _is_title(records, width):
        records = records[1:]
    first, *rest = records
    header = _without_comment_signs(first.cells, width)

    if settings.names:
        has_header = settings.header or _same_names(header, settings.names)
    elif settings.header is None:
        has_header = first.cells[0].startswith("#") or not _is_data(first, rest)
        if not has_header and not header_optional:
            raise InputError(
                f"line {first.line} looks like data, not like a header. Name the columns with "
                "--names, or number them with --no-header. If it is a header, say --header."
            )
    else:
        has_header = settings.header

    if not has_header:
        return Layout(given_names(settings.names, width), first.line - 1, not settings.names)
    if settings.names:
        return Layout(given_names(settings.names, width), first.line)
    if len(header) == width - 1 and rest:
        # R leaves its row names without a heading. Otherwise the rows end in a delimiter.
        if not any(record.cells[-1] for record in rest):
            header = [*header, ""]
        elif len({record.cells[0] for record in rest}) == len(rest) and not any(
            "." in record.cells[0] and looks_numeric(record.cells[0]) for record in rest
        ):
            header = ["", *header]
    elif not any(header[width:]):
        header = header[:width]
    return Layout(header, first.line)


def _is_title(records: list[Record], width: int) -> bool:
    """Tell whether the first record is a title or a comment above the table."""
    first, second = records[:2]
    if all(map(looks_numeric, first.filled)):
        return False
    if len(first.filled) == 1 and width > 1:
        return True
    if first.cells[0].startswith("#"):
        return len(_without_comment_signs(first.cells, width)) != width or _is_heading(records[1:])
    if len(first.cells) == width and all(first.cells[1:]):
        return False
    if len(first.filled) >= width:
        return len(first.cells) > width and _is_heading(records[1:])
    sparse = 2 * len(first.filled) < width and not looks_numeric(first.filled[0])
    return len(first.filled) <= len(second.filled) and (sparse or _is_heading(records[1:]))


def _is_heading(records: list[Record]) -> bool:
    """Tell whether the first record is all words, above a record that has numbers."""
    words = [cell for cell in records[0].cells if cell not in ANY_MISSING]
    return (
        len(records) > 1
        and len(words) > 1
        and not any(map(looks_numeric, words))
        and any(map(looks_numeric, records[1].cells))
    )


def _is_data(first: Record, rest: list[Record]) -> bool:
    """Tell whether a record looks like those below it: numbers over numbers, labels that recur."""
    if _numbers_columns(first.cells, rest):
        return False
    alike = unlike = 0
    # Files that were strung together repeat their header.
    rest = [record for record in rest if record.cells != first.cells] or rest
    columns = zip_longest(first.cells, *(it.cells for it in rest), fillvalue="")
    for cell, *cells in columns:
        if cell in ANY_MISSING:
            continue
        below = set(cells) - ANY_MISSING
        # A name can be a whole number, such as a year, but hardly a fraction or a date.
        if _is_measurement(cell) and any(map(_is_measurement, below)):
            return True
        # A survey tool's row of questions repeats some of the names above it.
        if looks_numeric(cell) or cell in cells[1:]:
            alike += 1
        elif any(map(looks_numeric, below)):
            unlike += 1
    return alike >= max(unlike, 1)


def _numbers_columns(first: list[str], rest: list[Record]) -> bool:
    """Tell whether rising whole numbers stand above fractions, as the numbers of regions do."""
    if len(first) < 3 or not all(map(str.isdecimal, first)) or len(rest) < 5:
        return False
    below = [cell for record in rest[:5] for cell in record.cells]
    rising = all(a < b for a, b in pairwise(map(float, first)))
    return rising and sum(map(_is_measurement, below)) > 0.9 * len(below)


def _is_measurement(cell: str) -> bool:
    return bool(re.match(DATE, cell)) or (looks_numeric(cell) and not cell.isdigit())


def _without_comment_signs(cells: list[str], width: int) -> list[str]:
    """Undo ABIDE's `#10 #11` and NumPy's `# a b`."""
    if cells[0] == "#" and len(cells) > width:
        return cells[1:]
    if all(cell.startswith("#") for cell in cells if cell):
        return [cell.removeprefix("#").strip() for cell in cells]
    return [re.sub("^# (?!of )", "", cells[0]), *cells[1:]]


def _same_names(header: list[str], names: tuple[str, ...]) -> bool:
    return sorted(map(match_key, header)) == sorted(map(match_key, names))
