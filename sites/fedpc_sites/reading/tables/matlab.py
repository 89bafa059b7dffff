"""MATLAB's files, which hold any number of arrays by name."""

import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from fedpc.base.errors import InputError

# What CONN keeps among the regions, for denoising. The rest of that has several columns.
_NOT_A_REGION = re.compile(r"(Gr[ae]y|White) Matter|CSF|Effect of .*|QC_.*|realignment|scrubbing")


def matlab_tables(content: IO[bytes], wanted: str | None) -> dict[str, Any]:
    """Return the arrays. Those within structs count if one is `wanted`, or there is no other."""
    from scipy.io import loadmat

    try:
        stored = loadmat(content)
    except NotImplementedError:
        raise InputError("it is a MATLAB 7.3 file. Save it with save(..., '-v7').") from None
    # What MATLAB needs for its own objects, such as tables, is stored as a row of bytes.
    stored.pop("__function_workspace__", None)
    arrays = dict(_arrays(stored))
    if _holds_variables(cells := arrays.get("data")) and "names" in arrays:
        return {"data": _by_name(cells, [str(it.item()) for it in arrays["names"].flat])}
    tables = {
        name: _by_name(it) if _holds_variables(it) else it
        for name, it in arrays.items()
        if not _holds_labels(it)
    }
    if not tables:
        raise InputError("it holds no full matrix of real numbers. Save a table with writetable.")
    outer = {name: it for name, it in tables.items() if "." not in name}
    return outer if outer and wanted not in tables.keys() - outer.keys() else tables


def _arrays(stored: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the matrices and cell arrays, with those in a struct as `struct.field`."""
    for name, it in stored.items():
        # SciPy gives MATLAB's own objects as subclasses.
        if type(it) is not np.ndarray:
            continue
        if it.dtype.names and it.size == 1:
            yield from _arrays({key: it[key].item() for key in it.dtype.names}, f"{prefix}{name}.")
        elif it.size > 1 and it.dtype.kind in "fiubO":
            yield prefix + name, it


def _holds_labels(cells: Any) -> bool:
    return cells.dtype == object and all(it.dtype.kind == "U" for it in cells.flat)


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
