"""A file as tables. The suffix names the format, and text is the default."""

import gzip
import io
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa

from fedpc.base.errors import InputError
from fedpc.base.files import decode
from fedpc.base.names import listed
from fedpc_sites.reading.sources import suffix_of
from fedpc_sites.reading.tables.lines import LONG_LINE, as_tsv
from fedpc_sites.reading.tables.memory import from_array, from_arrow
from fedpc_sites.reading.tables.stata_spss_sas import FORMS, read_statistical
from fedpc_sites.reading.tables.table import MAX_LINE_BYTES, Table
from fedpc_sites.reading.tables.text import read_text_table
from fedpc_sites.settings import SiteSettings

WORKBOOKS = (".xlsx", ".xls")
_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES, _HEAD_ROWS = 2 * MAX_LINE_BYTES, 1000


def read_file(path: Path, settings: SiteSettings, *, head: bool = False) -> list[Table]:
    """Return a file's tables: one, or one for each subject of a stacked array.

    With `head`, a long file is read only far enough to know its columns, if its format allows.
    """
    suffix = suffix_of(path)
    if settings.transpose and suffix not in (".npy", ".mat"):
        raise InputError("--transpose is for arrays. Save a table with its variables in columns.")
    with opened(path) as file:
        if suffix in FORMS:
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
    header_optional = suffix_of(path) == ".1d"
    content = file.read(_HEAD_BYTES)
    if max(map(len, content.splitlines())) > MAX_LINE_BYTES:
        raise InputError(LONG_LINE)
    if head and len(content) == _HEAD_BYTES:
        # Whole lines, and an even number of bytes for UTF-16.
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        content = content[: end + (content[end : end + 1] == b"\0")]
    else:
        if _can_stay_on_disk(path, file) and not settings.encoding:
            # A long text takes more memory than its numbers, so UTF-8 is read where it lies.
            with suppress(UnicodeDecodeError):
                return read_text_table(path, settings, header_optional=header_optional)
        content += file.read()
    text = decode(content, settings.encoding)
    if text is None:
        raise InputError(
            f"it is not text in {settings.encoding or 'a usual encoding'}. Name its own with "
            "--encoding, give it its true suffix, or save it as CSV."
        )
    return read_text_table(text.encode(errors="replace"), settings, header_optional=header_optional)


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


def sheets(content: IO[bytes]) -> dict[str, Any]:
    """Return a workbook's sheets that hold a table, by name."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(content)
    found = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    tables = {name: sheet for name, sheet in found.items() if min(sheet.width, sheet.height) > 1}
    if not tables:
        raise InputError("it is empty. Export the table again.")
    return tables


def _excel(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    rows = _choose(sheets(content), settings.sheet, "sheet").to_python(skip_empty_area=False)
    # A sheet has the same titles, headers and spellings as text, so it is read as text.
    text = as_tsv(map(_as_text, row) for row in rows)
    return [read_text_table(text, msgspec.structs.replace(settings, delimiter="\t"))]


def _as_text(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    # With an exponent, 7.126 cannot be taken for 7,126 by a reader that expects decimal commas.
    return int(cell) if cell.is_integer() else np.format_float_scientific(cell)


def _numpy(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    return from_array(np.load(content, allow_pickle=False), settings)


def _matlab(content: IO[bytes], settings: SiteSettings, head: bool) -> list[Table]:
    from scipy.io import loadmat

    try:
        stored = loadmat(content)
    except NotImplementedError:
        raise InputError("it is a MATLAB 7.3 file. Save it with save(..., '-v7').") from None
    arrays = {
        name: array
        for name, array in stored.items()
        if isinstance(array, np.ndarray) and array.size > 1 and array.dtype.kind in "fiubO"
    }
    return from_array(_choose(arrays, settings.array, "array"), settings)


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
    **dict.fromkeys(WORKBOOKS, _excel),
    ".npy": _numpy,
    ".mat": _matlab,
}
