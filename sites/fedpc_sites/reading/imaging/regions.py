"""An atlas table, which gives brain regions their names and MNI coordinates.

::

    index   name                x      y     z
    101     Left frontal pole   -25    53    8
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import listed, match_key, printable
from fedpc_sites.reading.tables.arrow import texts
from fedpc_sites.reading.tables.cells import read_cells
from fedpc_sites.reading.tables.formats import own_table
from fedpc_sites.reading.tables.table import Table

# The headings that each column may have, the preferred one first.
_HEADINGS = {
    "index": ("index", "id", "number", "roi", "variable"),
    "name": ("name", "label", "region"),
    "network": ("network", "network label", "network name", "yeo", "system"),
    "x": ("x", "mni x", "x mni"),
    "y": ("y", "mni y", "y mni"),
    "z": ("z", "mni z", "z mni"),
}
_MAX_MILLIMETRES = 200

Place = tuple[float, ...]


class Region(NamedTuple):
    """`key` is the region's index, or else its name. It is None for one that no atlas lists."""

    key: str | None
    name: str
    place: Place | None = None
    network: str | None = None


def read_regions(path: Path) -> list[Region]:
    """Read a table, in any form that a site's may have, of index, name, x, y and z.

    Raises:
        InputError: The file is missing or malformed.
    """
    with own_table(path) as table:
        return _regions_in(table)


def _regions_in(table: Table) -> list[Region]:
    columns = _columns(table.names)
    indices, names, networks = (
        _texts(table, columns.get(it)) for it in ("index", "name", "network")
    )
    regions: dict[str, Region] = {}
    for row, place in enumerate(_places(table, columns)):
        key = match_key(indices[row] if "index" in columns else names[row])
        if number := re.fullmatch(r"#?0*([0-9]+)([.,]0+)?", key):
            key = number[1]
        if key in regions or (not key and (names[row] or place)):
            raise InputError(f"{table.place(row)} has no index of its own. Give each region one.")
        if key:
            regions[key] = Region(key, names[row], place, networks[row] or None)
    return list(regions.values())


def _columns(header: list[str]) -> dict[str, int]:
    headings = [match_key(re.sub(r"\(mm\)|[#_.]", " ", cell)) for cell in header]
    columns = {
        role: headings.index(heading)
        for role, accepted in _HEADINGS.items()
        for heading in reversed(accepted)
        if heading in headings
    }
    axes = len(columns.keys() & set("xyz"))
    naming = len(columns.keys() & {"index", "name"})
    if axes not in (0, 3) or not naming or len(columns) < 2:
        raise InputError(
            "it needs the columns index and name, or one of them with all of x, y and z. Its "
            f"header has {listed(map(repr, header))}."
        )
    return columns


def _texts(table: Table, column: int | None) -> list[str]:
    cells = [""] * table.rows if column is None else texts(table.columns[column])
    return list(map(printable, cells))


def _places(table: Table, columns: dict[str, int]) -> list[Place | None]:
    if "x" not in columns:
        return [None] * len(table.columns[0])
    axes = [read_cells(table, columns[axis], "continuous", ()).values for axis in "xyz"]
    if not all(map(len, axes)):
        raise InputError("its coordinates are dates. Give MNI millimetres.")
    points = np.column_stack(axes)
    for row in np.flatnonzero((np.abs(points) > _MAX_MILLIMETRES).any(axis=1)).tolist():
        raise InputError(f"{table.place(row)} lies outside any brain. Give MNI millimetres.")
    return [None if np.isnan(point).any() else tuple(point.tolist()) for point in points]
