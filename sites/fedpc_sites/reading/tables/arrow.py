"""Arrow's columns to and from NumPy.

Arrow's own conversions import pandas and `pyarrow.compute`, which takes longer than most searches.
"""

from itertools import compress

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats, Ints
from fedpc_sites.reading.tables.literals import MISSING, trimmed


def holds_numbers(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind)


def floats(column: pa.ChunkedArray) -> Floats:
    """Return a column that `holds_numbers`, with NaN for nulls."""
    parts = (_filled(chunk, np.float64(np.nan)) for chunk in column.chunks)
    return np.concatenate([np.empty(0), *parts])


def from_numbers(values: np.ndarray) -> pa.Array:
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def distinct_cells(column: pa.ChunkedArray) -> tuple[list[str], Ints]:
    """Return the distinct cells as trimmed text, and each row's place among them."""
    encoded = column.combine_chunks()
    if not pa.types.is_dictionary(encoded.type):
        try:
            encoded = encoded.dictionary_encode()
        except pa.ArrowNotImplementedError:
            encoded = pa.array(map(trimmed, encoded.to_pylist())).dictionary_encode()
    labels = [*map(trimmed, encoded.dictionary.to_pylist()), ""]
    places = _filled(encoded.indices, np.int64(len(labels) - 1)).astype(np.int64, copy=False)
    # A categorical column can list levels that no row has.
    used = np.bincount(places, minlength=len(labels)) > 0
    return list(compress(labels, used)), (np.cumsum(used) - 1)[places]


def texts(column: pa.ChunkedArray) -> list[str]:
    """Return each cell as trimmed text, which is empty for a missing one."""
    return ["" if cell in MISSING else cell for cell in map(trimmed, column.to_pylist())]


def _filled(array: pa.Array, filler: np.generic) -> np.ndarray:
    if array.null_count == len(array):
        return np.full(len(array), filler)
    kind, stop = array.type, array.offset + len(array)
    letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
    validity, data = array.buffers()
    values = np.frombuffer(data, f"{letter}{kind.byte_width}", stop)[array.offset :]
    if not array.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=stop, bitorder="little")
    return np.where(valid[array.offset :], values, filler)
