"""Data in memory as tables: DataFrames, Arrow tables and arrays, with their categories."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fedpc.base.errors import InputError
from fedpc_sites.reading.tables.arrow import from_numbers, holds_numbers
from fedpc_sites.reading.tables.literals import trimmed
from fedpc_sites.reading.tables.table import (
    Declared,
    Table,
    given_names,
    require_few_columns,
)
from fedpc_sites.settings import SiteSettings

NOT_TURNED = "its columns have types and names of their own, so drop --transpose."


def read_memory(data: Any, settings: SiteSettings) -> list[Table]:
    """Return the tables in a DataFrame, Arrow table, dict of columns, array or list of those."""
    if isinstance(data, list | tuple) and data:
        return [table for item in data for table in read_memory(item, settings)]
    if isinstance(data, np.ndarray):
        return _from_array(data, settings)
    if isinstance(data, pa.Table):
        return [from_arrow(data, settings)]
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and hasattr(data, "columns")):
        pairs = list(data.items())
        columns = [pa.chunked_array([_column(values)]) for _, values in pairs]
        if len(set(map(len, columns))) > 1:
            raise InputError("its columns differ in length.")
        return [_named([str(name) for name, _ in pairs], columns, settings)]
    if hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) == 2:
        return [from_arrow(pa.table(data), settings)]
    raise InputError(
        f"this {type(data).__name__} is no table. Give a path, DataFrame, Arrow table or array."
    )


def _column(values: Any) -> pa.Array:
    is_plain = type(values) is np.ndarray or hasattr(values, "iloc")
    if is_plain and values.ndim == 1 and values.dtype == np.float64:
        return from_numbers(np.ascontiguousarray(values))
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException:
        # Cells of several types: as text, they are judged like a file's.
        return pa.array([None if value is None else str(value) for value in values])


def _named(names: list[str], columns: list[pa.ChunkedArray], settings: SiteSettings) -> Table:
    if settings.transpose:
        raise InputError(NOT_TURNED)
    names = given_names(settings.names or tuple(names), len(columns))
    declared = {
        at: _category(column.combine_chunks().dictionary.to_pylist(), column.type.ordered)
        for at, column in enumerate(columns)
        if pa.types.is_dictionary(column.type) and len(column)
    }
    return Table(names, columns, decimal=settings.decimal or ".", declared=declared)


def _category(levels: list[Any], ordered: bool) -> Declared:
    labels: dict[float | str, str] = {label: label for label in map(trimmed, levels)}
    return Declared(scale="ordinal" if ordered else "nominal", levels=labels)


def from_arrow(table: pa.Table, settings: SiteSettings) -> Table:
    read = _named(table.column_names, table.columns, settings)
    # Parquet stores a category of numbers as plain numbers, and pandas notes what it was.
    noted = json.loads((table.schema.metadata or {}).get(b"pandas", "{}")).get("columns", ())
    ordered = {
        column.get("field_name"): column["metadata"]["ordered"]
        for column in noted
        if column["pandas_type"] == "categorical"
    }
    declared = {
        at: _category(sorted(column.drop_null().unique().to_pylist()), ordered[name])
        for at, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True))
        if name in ordered and holds_numbers(column)
    }
    return replace(read, declared={**read.declared, **declared})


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
