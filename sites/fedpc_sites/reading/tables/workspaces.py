"""The files of MATLAB and R, which hold any number of objects by name."""

import re
import warnings
from typing import IO, Any

import numpy as np

from fedpc.base.errors import InputError

# What CONN keeps among the regions, for denoising. The rest of that has several columns.
_NOT_A_REGION = re.compile(r"(Gr[ae]y|White) Matter|CSF|Effect of .*|QC_.*|realignment|scrubbing")


def matlab_tables(content: IO[bytes]) -> dict[str, Any]:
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
    if _holds_variables(cells := arrays.get("data")) and "names" in arrays:
        return {"data": _by_name(cells, [str(it.item()) for it in arrays["names"].flat])}
    return {name: _by_name(it) if _holds_variables(it) else it for name, it in arrays.items()}


def _holds_variables(cells: Any) -> bool:
    """Tell a cell array with a series in each cell from one with a sample in each."""
    if cells is None or cells.dtype != object:
        return False
    lengths = [it.size for it in cells.flat if it.dtype.kind == "f" and it.size == max(it.shape)]
    return len(lengths) > 1 and len(set(lengths)) == 1 and lengths[0] > 1


def _by_name(cells: Any, names: list[str] | None = None) -> dict[str, Any]:
    named = zip(names or [f"X{at + 1}" for at in range(cells.size)], cells.flat, strict=True)
    return {
        name: cell.ravel()
        for name, cell in named
        if cell.size == max(cell.shape) and not _NOT_A_REGION.fullmatch(name)
    }


def r_tables(content: IO[bytes], encoding: str | None) -> dict[str, Any]:
    """Return the data frames and matrices in an .rds or .RData file."""
    import pandas as pd
    from rdata import conversion, parser

    classes: dict[Any, Any] = {
        **conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
        "integer64": lambda bits, _: pd.arrays.IntegerArray(it := bits.view("i8"), it == -(2**63)),
    }
    # Any other class counts as what it is made of, of which the library warns.
    with warnings.catch_warnings(action="ignore"):
        parsed = parser.parse_data(content.read())
        stored = conversion.convert(parsed, classes, default_encoding=encoding or "utf-8")
        named = stored if isinstance(stored, dict) else {"data": stored}
        tables = {str(name): it for name, it in named.items() if getattr(it, "ndim", 0) == 2}
        for name, table in tables.items():
            frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
            # R's NA is a NaN that makes NumPy warn.
            frame = frame.where(frame.notna())
            tables[name] = frame.to_numpy(float) if isinstance(table, np.ndarray) else frame
    if not tables:
        raise InputError("it holds no data frame. Save one with saveRDS.")
    return tables
