"""A file, or data in memory, as tables. The suffix names the format, and text is the default."""

import gzip
import io
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from fedpc.errors import InputError
from fedpc.files import decode
from fedpc.names import listed
from fedpc_sites.reading.sources import suffix_of
from fedpc_sites.reading.tables.table import MAX_LINE_BYTES, Table, given_names, require_few_columns
from fedpc_sites.reading.tables.text import LONG_LINE, as_tsv, read_text_table
from fedpc_sites.settings import SiteSettings

_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES = 2 * MAX_LINE_BYTES


def read_file(path: Path, settings: SiteSettings, *, head: bool = False) -> list[Table]:
    """Return a file's tables: one, or one for each subject of a stacked array.

    With `head`, a long text or Parquet file is read only far enough to know its columns.
    """
    suffix = suffix_of(path)
    if settings.transpose and suffix not in (".npy", ".mat"):
        raise InputError("--transpose is for arrays. Save a table with its variables in columns.")
    reader = _BINARY_READERS.get(suffix)
    if reader is None:
        text = decode(_content(path, text=True, head=head), settings.encoding)
        if text is None:
            tried = settings.encoding or "a usual encoding"
            raise InputError(f"it is not text in {tried}. Name its own with --encoding.")
        return [read_text_table(text, settings, header_optional=suffix == ".1d")]
    content = io.BytesIO(_content(path))
    try:
        return reader(content, settings, head)
    except (InputError, MemoryError):
        raise
    except Exception:
        # Each library has errors of its own, and some quote the file.
        raise InputError(
            f"it is damaged, or is not the {suffix} file that its name says. Save it again."
        ) from None


def read_memory(data: Any, settings: SiteSettings) -> list[Table]:
    """Return the tables in a DataFrame, Arrow table, dict of columns, array or list of those."""
    if isinstance(data, list | tuple) and data:
        return [table for item in data for table in read_memory(item, settings)]
    if isinstance(data, np.ndarray):
        return _from_array(data, settings)
    if isinstance(data, pa.Table):
        return [_from_arrow(data, settings)]
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and hasattr(data, "columns")):
        pairs = list(data.items())
        columns = [pa.chunked_array([_column(values)]) for _, values in pairs]
        if len(set(map(len, columns))) > 1:
            raise InputError("its columns differ in length.")
        return [_named([str(name) for name, _ in pairs], columns, settings)]
    if hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) == 2:
        return [_from_arrow(pa.table(data), settings)]
    raise InputError(
        f"this {type(data).__name__} is no table. Give a path, DataFrame, Arrow table or array."
    )


def _content(path: Path, *, text: bool = False, head: bool = False) -> bytes:
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
            start = file.read(_HEAD_BYTES)
            if not start:
                raise InputError("it is empty. Export the table again.")
            if text and max(map(len, start.splitlines())) > MAX_LINE_BYTES:
                raise InputError(LONG_LINE)
            if head and len(start) == _HEAD_BYTES:
                # Whole lines, and an even number of bytes for UTF-16.
                end = max(start.rfind(b"\n"), start.rfind(b"\r")) + 1
                return start[: end + (start[end : end + 1] == b"\0")]
            return start + file.read()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("its gzip data is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None


def _column(values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException:
        # Cells of several types: as text, they are judged like a file's.
        return pa.array([None if value is None else str(value) for value in values])


def _named(names: list[str], columns: list[pa.ChunkedArray], settings: SiteSettings) -> Table:
    names = given_names(settings.names or tuple(names), len(columns))
    return Table(names, columns, decimal=settings.decimal or ".")


def _from_arrow(table: pa.Table, settings: SiteSettings) -> Table:
    return _named(table.column_names, table.columns, settings)


def _from_array(array: np.ndarray, settings: SiteSettings) -> list[Table]:
    if array.dtype.names:
        return read_memory({name: array[name].ravel() for name in array.dtype.names}, settings)
    cells = array.dtype == object and array.size and isinstance(array.flat[0], np.ndarray)
    if array.ndim == 3 or cells:
        return read_memory(list(array.flat if cells else array), settings)
    if array.ndim != 2:
        raise InputError(f"it is an array of shape {array.shape}. Give rows by variables.")
    by_variable = array if settings.transpose else array.T
    require_few_columns(len(by_variable))
    native = by_variable.astype(by_variable.dtype.newbyteorder("="), order="C")
    columns = [pa.chunked_array([_column(values)]) for values in native]
    return [Table(given_names(settings.names, len(columns)), columns, unnamed=not settings.names)]


def _parquet(content: io.BytesIO, settings: SiteSettings, head: bool) -> list[Table]:
    from pyarrow import parquet

    file = parquet.ParquetFile(content)
    long = head and file.metadata.num_rows > 1000
    table = pa.table(next(file.iter_batches(1000))) if long else file.read(use_threads=False)
    return [_from_arrow(table, settings)]


def _feather(content: io.BytesIO, settings: SiteSettings, head: bool) -> list[Table]:
    return [_from_arrow(pa.ipc.open_file(content).read_all(), settings)]


def _excel(content: io.BytesIO, settings: SiteSettings, head: bool) -> list[Table]:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(content)
    sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.width, sheet.height) > 1}
    if not tables:
        raise InputError("it is empty. Export the table again.")
    rows = _choose(tables, settings.sheet, "sheet").to_python(skip_empty_area=False)
    # A sheet has the same titles, headers and spellings as text, so it is read as text.
    text = as_tsv(map(_as_text, row) for row in rows)
    return [read_text_table(text, msgspec.structs.replace(settings, delimiter="\t"))]


def _as_text(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    # With an exponent, 7.126 cannot be taken for 7,126 by a reader that expects decimal commas.
    return int(cell) if cell.is_integer() else np.format_float_scientific(cell)


def _numpy(content: io.BytesIO, settings: SiteSettings, head: bool) -> list[Table]:
    return _from_array(np.load(content, allow_pickle=False), settings)


def _matlab(content: io.BytesIO, settings: SiteSettings, head: bool) -> list[Table]:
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
    return _from_array(_choose(arrays, settings.array, "array"), settings)


def _choose(options: Mapping[str, Any], wanted: str | None, noun: str) -> Any:
    if wanted is None and len(options) == 1:
        return next(iter(options.values()))
    if wanted is None or wanted not in options:
        has = f"no {noun} {wanted!r}" if wanted else f"{len(options)} {noun}s"
        raise InputError(f"it has {has}. Choose with --{noun} from: {listed(options)}.")
    return options[wanted]


_BINARY_READERS = {
    ".parquet": _parquet,
    ".pq": _parquet,
    ".feather": _feather,
    ".arrow": _feather,
    ".xlsx": _excel,
    ".xls": _excel,
    ".npy": _numpy,
    ".mat": _matlab,
}
