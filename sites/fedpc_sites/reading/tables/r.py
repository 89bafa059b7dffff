"""R's files, in which only the data frame or matrix that is wanted need make sense."""

import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
from rdata import conversion, parser

from fedpc.base.errors import InputError

_Type = parser.RObjectType


def r_tables(content: IO[bytes], encoding: str | None) -> dict[str, Any]:
    """Return, for each data frame and matrix, the function that reads it."""
    with warnings.catch_warnings(action="ignore"):
        top = parser.parse_data(content.read()).object
    convert = partial(_converted, encoding=encoding or "utf-8")
    named = {"data": top} if _is_table(top) else {}
    if top.info.type is _Type.LIST:
        named = dict(_tagged(top))
    elif top.info.type is _Type.VEC and not named and (names := _attributes(top).get("names")):
        named = dict(zip(map(str, convert(names)), top.value, strict=True))
    tables = {name: it for name, it in named.items() if _is_table(it)}
    if not tables:
        raise InputError("it holds no data frame. Save one with saveRDS.")
    return {name: lambda it=it: _table(convert(it)) for name, it in tables.items()}


def _tagged(pairs: Any) -> Iterator[tuple[str, Any]]:
    """Walk a pairlist, which is how R stores a workspace and an object's attributes."""
    while pairs and pairs.info.type is _Type.LIST:
        yield str(_converted(pairs.tag, "utf-8")), pairs.value[0]
        pairs = pairs.value[1]


def _attributes(stored: Any) -> dict[str, Any]:
    return dict(_tagged(stored.attributes))


def _is_table(stored: Any) -> bool:
    if stored.info.type is _Type.VEC:
        return "row.names" in _attributes(stored)
    shape = _attributes(stored).get("dim")
    numbers = stored.info.type in (_Type.REAL, _Type.INT, _Type.LGL)
    return numbers and shape is not None and len(shape.value) == 2


def _converted(stored: Any, encoding: str) -> Any:
    # Any other class counts as what it is made of, of which the library warns.
    with warnings.catch_warnings(action="ignore"):
        return conversion.convert(stored, _CLASSES, default_encoding=encoding)


def _table(table: Any) -> Any:
    # R's NA is a NaN that makes NumPy warn.
    with warnings.catch_warnings(action="ignore"):
        frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
        frame = frame.where(frame.notna())
        return frame.to_numpy(float) if isinstance(table, np.ndarray) else frame


def _data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> Any:
    names, flat = list(map(str, attributes["names"])), {}
    for name, column in columns.items():
        if names.count(name) > 1:
            raise InputError(f"two columns have the name {str(name)!r}. Rename or remove one.")
        # `scale` makes a matrix of one column.
        shape = getattr(column, "shape", ())
        if shape[1:] > (1,):
            raise InputError(f"column {str(name)!r} is a matrix. Split it into plain columns.")
        flat[name] = np.ravel(getattr(column, "values", column)) if shape[1:] else column
    return conversion.dataframe_constructor(flat, attributes)


def _factor(codes: Any, attributes: Mapping[str, Any], *, ordered: bool = False) -> Any:
    """A level that is NA, as `addNA` makes, is a missing value."""
    levels = attributes["levels"].tolist()
    cells = [levels[code - 1] if code else None for code in np.ma.filled(codes, 0)]
    return pd.Categorical(cells, [it for it in levels if it is not None], ordered)


def _without_spss_codes(values: Any, attributes: Mapping[str, Any]) -> Any:
    """haven can keep the values that SPSS declares missing."""
    column = pd.Series(values)
    missing = column.isin(attributes.get("na_values", ()))
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    return column.mask(missing).array


_CLASSES: dict[Any, Any] = {
    "data.frame": _data_frame,
    "factor": _factor,
    "ordered": partial(_factor, ordered=True),
    "haven_labelled_spss": _without_spss_codes,
    "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
    "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    "integer64": lambda bits, _: pd.arrays.IntegerArray(it := bits.view("i8"), it == -(2**63)),
}
