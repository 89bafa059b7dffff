"""Small tables that people type, whose cells stay text and whose headings are known."""

import io
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, decode
from fedpc_sites.reading.sources import suffix_of
from fedpc_sites.reading.tables.formats import opened, unless_damaged
from fedpc_sites.reading.tables.layout import Record
from fedpc_sites.reading.tables.lines import DELIMITERS, Text, records
from fedpc_sites.reading.tables.workbooks import WORKBOOKS, rows_of, sheets

_MOST_BYTES = 8 << 20


def readings(path: StrPath) -> Iterator[Iterator[Record]]:
    """Yield the rows of each sheet, or under each delimiter: lists of levels defy a guess."""
    path = Path(path).expanduser()
    with opened(path) as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise InputError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB. Is it data?")
    with unless_damaged(suffix := suffix_of(path)):
        is_book = suffix in WORKBOOKS
        tables = list(map(rows_of, sheets(io.BytesIO(content)).values())) if is_book else []
        text = Text(b"" if is_book else decode(content)[0].encode())
    yield from (starmap(Record, enumerate(rows, 1)) for rows in tables)
    yield from (records(text, delimiter) for delimiter in DELIMITERS.strip(" "))
