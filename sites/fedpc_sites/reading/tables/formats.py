"""A file as tables. The suffix names the format, and text is the default."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from msgspec import structs

from fedpc.base.errors import InputError
from fedpc.base.files import decode
from fedpc.base.names import listed
from fedpc_sites.reading.sources import suffix_of
from fedpc_sites.reading.tables.lines import LONG_LINE, as_tsv
from fedpc_sites.reading.tables.matlab import matlab_tables
from fedpc_sites.reading.tables.memory import NOT_TURNED, from_arrow, read_memory
from fedpc_sites.reading.tables.stata_spss_sas import FORMS, read_statistical
from fedpc_sites.reading.tables.table import MAX_LINE_BYTES, Table
from fedpc_sites.reading.tables.text import NOT_TEXT, read_text_table
from fedpc_sites.reading.tables.workbooks import WORKBOOKS, rows_of, sheets
from fedpc_sites.settings import SiteSettings

_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES, _HEAD_ROWS = 2 * MAX_LINE_BYTES, 1000


@contextmanager
def own_table(path: Path) -> Iterator[Table]:
    """Read a table that the analyst wrote. No reading option applies, so no error advises one."""
    try:
        yield read_file(path, SiteSettings(header=True))[0]
    except InputError as error:
        raise InputError(re.sub(r"\. [^.]*--\w.*", ". Correct the file.", str(error))) from None


def read_file(path: Path, settings: SiteSettings, *, head: bool = False) -> list[Table]:
    """Return a file's tables: one, or one for each subject of a stacked array.

    With `head`, a long file is read only far enough to know its columns, if its format allows.
    """
    suffix = suffix_of(path)
    with opened(path) as file:
        if suffix in FORMS:
            if settings.transpose:
                raise InputError(NOT_TURNED)
            return [read_statistical(path, FORMS[suffix], settings, head * _HEAD_ROWS)]
        if suffix not in _BINARY_READERS:
            return [_text(path, file, settings, head)]
        content = file if _can_stay_on_disk(path, file) else io.BytesIO(file.read())
        with unless_damaged(suffix):
            return _BINARY_READERS[suffix](content, settings, head)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a file that is not empty, through gzip if need be."""
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
            if not file.peek(1):
                raise InputError("it is empty. Export the table again.")
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("its gzip data is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None


@contextmanager
def unless_damaged(suffix: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:
        # Each library has errors of its own, and some quote the file.
        raise InputError(
            f"it is damaged, or is not the {suffix} file that its name says. Save it again."
        ) from None


def _can_stay_on_disk(path: Path, file: IO[bytes]) -> bool:
    return path.is_file() and not isinstance(file, gzip.GzipFile)


def _text(path: Path, file: IO[bytes], settings: SiteSettings, head: bool) -> Table:
    suffix, content = suffix_of(path), file.read(_HEAD_BYTES)
    if max(map(len, content.splitlines())) > MAX_LINE_BYTES:
        raise InputError(LONG_LINE)
    # AFNI writes no header, and in .netts files a row for each region.
    settings = structs.replace(settings, transpose=True) if suffix == ".netts" else settings
    read = partial(read_text_table, settings=settings, header_optional=suffix in (".1d", ".netts"))
    if head and len(content) == _HEAD_BYTES and not settings.transpose:
        # Whole lines, and an even number of bytes for UTF-16.
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        content = content[: end + (content[end : end + 1] == b"\0")]
    else:
        if _can_stay_on_disk(path, file) and not settings.encoding:
            # A long text takes more memory than its numbers, so UTF-8 is read where it lies.
            with suppress(UnicodeDecodeError):
                return read(path)
        content += file.read()
    try:
        text, encoding = decode(content, settings.encoding)
    except UnicodeError:
        raise InputError(NOT_TEXT) from None
    guessed = not (settings.encoding or encoding.startswith("utf"))
    return replace(read(text.encode(errors="replace")), notes=("not-unicode",) * guessed)


def _parquet(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    from pyarrow import parquet

    file = parquet.ParquetFile(content, pre_buffer=False)
    long = head and file.metadata.num_rows > _HEAD_ROWS
    table = pa.table(next(file.iter_batches(_HEAD_ROWS))) if long else file.read(use_threads=False)
    return [from_arrow(table, settings)]


def _arrow(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    magic = content.read(6)
    content.seek(0)
    if magic.startswith(b"FEA1"):
        raise InputError("it is in the retired format Feather 1. Save it as Feather 2 or Parquet.")
    open_table = pa.ipc.open_file if magic == b"ARROW1" else pa.ipc.open_stream
    table = open_table(content, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    # Arrow trusts the offsets in a file, and follows damaged ones out of its memory.
    table.validate(full=True)
    return [from_arrow(table, settings)]


def sheet_rows(content: IO[bytes], settings: SiteSettings) -> list[list[str]]:
    return rows_of(_choose(sheets(content, settings.sheet), settings.sheet, "sheet"))


def _workbook(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    text = as_tsv(sheet_rows(content, settings))
    return [read_text_table(text, structs.replace(settings, delimiter="\t"))]


def _numpy(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    return read_memory(np.load(content, allow_pickle=False), settings)


def _matlab(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    tables = matlab_tables(content, settings.array)
    return read_memory(_choose(tables, settings.array, "array"), settings)


def _r(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    from fedpc_sites.reading.tables.r import r_tables

    read = _choose(r_tables(content, settings.encoding), settings.array, "array")
    return read_memory(read(), settings)


def _choose(options: Mapping[str, Any], wanted: str | None, noun: str) -> Any:
    if wanted is None and len(options) == 1:
        return next(iter(options.values()))
    if wanted is None or wanted not in options:
        has = f"no {noun} {wanted!r}" if wanted else f"{len(options)} {noun}s"
        raise InputError(f"it has {has}. Choose with --{noun} from: {listed(options)}.")
    return options[wanted]


_BINARY_READERS = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".feather", ".arrow", ".arrows", ".ipc"), _arrow),
    **dict.fromkeys(WORKBOOKS, _workbook),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _r),
    ".npy": _numpy,
    ".mat": _matlab,
}
