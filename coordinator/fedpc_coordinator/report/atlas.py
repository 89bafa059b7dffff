"""An atlas table, which gives brain regions their names and MNI coordinates.

::

    index   name                x      y     z
    101     Left frontal pole   -25    53    8
"""

import csv
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fedpc.errors import InputError
from fedpc.files import StrPath, read_text
from fedpc.names import match_key

# The headings that each column may have, the preferred one first.
_HEADINGS = {
    "index": ("index", "id", "number", "roi", "variable"),
    "name": ("name", "label", "region"),
    "x": ("x", "mni x", "x mni"),
    "y": ("y", "mni y", "y mni"),
    "z": ("z", "mni z", "z mni"),
}
_DELIMITERS = "\t,;| "
_MISSING = ("", "n/a", "na", "nan")
_MAX_MILLIMETRES = 200

Line = tuple[int, list[str]]


class Region(NamedTuple):
    """`key` is the region's index, or else its name. It is None for one that no atlas lists."""

    key: str | None
    name: str
    place: tuple[float, ...] | None = None


def read_atlas(path: StrPath) -> list[Region]:
    """Read a table with a header: an index, a name or both, and optionally x, y and z.

    Raises:
        InputError: The file is missing or malformed.
    """
    file = f"Atlas {os.fspath(path)!r}"
    (_, header), *lines = _table(read_text(path), file)
    columns = _columns(header)
    if 0 < len(columns.keys() & set("xyz")) < 3:
        raise InputError(f"{file}: coordinates need all three of the columns x, y and z.")
    regions: dict[str, Region] = {}
    for number, cells in lines:
        where = f"{file}, line {number}"
        if len(cells) <= max(columns.values()) or any(cells[len(header) :]):
            raise InputError(
                f"{where}: expected {len(header)} cells as in the header, and found {len(cells)}. "
                "Put quotes around a name that holds the separator."
            )
        region = _region({role: cells[at] for role, at in columns.items()}, where)
        if regions.setdefault(str(region.key), region) is not region:
            raise InputError(f"{where}: {region.key!r} has a row already. Give each its own index.")
    if not regions:
        raise InputError(f"{file} has no rows below its header.")
    return list(regions.values())


def regions_of(variables: Sequence[str], atlas: Sequence[Region]) -> list[Region]:
    """Find each variable by name, by index, or by its number, as in '#101' or 'X101'."""
    lookup = {match_key(it.name): it for it in atlas} | {str(it.key): it for it in atlas}
    found = []
    for variable in variables:
        number = re.fullmatch(r"[^0-9]*0*([0-9]+)", variable)
        region = lookup.get(match_key(variable)) or (lookup.get(number[1]) if number else None)
        found.append(region or Region(None, variable))
    uses = Counter(region.name for region in found)
    return [
        region._replace(name=_label(region.name, variable, is_shared=uses[region.name] > 1))
        for variable, region in zip(variables, found, strict=True)
    ]


def _label(name: str, variable: str, *, is_shared: bool) -> str:
    return f"{name} ({variable})" if name and is_shared else name or variable


def _table(text: str, file: str) -> list[Line]:
    """Return the header and the lines below it: the split that shows the most known headings."""
    tables = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(text.splitlines(True), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{file} is not a table: {error}. Save it as TSV or CSV.") from None
        lines = [line for line in lines if any(line[1])]
        tables += [lines[start:] for start in range(min(len(lines), 20))]
    table = max(tables, key=lambda lines: len(_columns(lines[0][1])), default=[(0, [""])])
    columns = _columns(table[0][1])
    if len(columns) < 2 or not columns.keys() & {"index", "name"}:
        raise InputError(
            f"{file} has no usable header. It needs the columns index and name, or one of them "
            "with x, y and z, as TSV or CSV."
        )
    return table


def _columns(header: list[str]) -> dict[str, int]:
    headings = [match_key(re.sub(r"\(mm\)|[#_.]", " ", cell)) for cell in header]
    return {
        role: headings.index(heading)
        for role, accepted in _HEADINGS.items()
        for heading in reversed(accepted)
        if heading in headings
    }


def _region(cells: dict[str, str], where: str) -> Region:
    key = match_key(cells.get("index", cells.get("name", "")))
    if not key:
        raise InputError(f"{where}: the region has no index. Fill it in, or remove the line.")
    if number := re.fullmatch(r"#?0*([0-9]+)([.,]0+)?", key):
        key = number[1]
    name = "" if cells.get("name", "").lower() in _MISSING else cells["name"]
    coordinates = [cells.get(axis, "") for axis in "xyz"]
    if all(cell.lower() in _MISSING for cell in coordinates):
        return Region(key, name)
    return Region(key, name, tuple(_millimetres(cell, where) for cell in coordinates))


def _millimetres(cell: str, where: str) -> float:
    plain = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        if abs(value := float(plain)) <= _MAX_MILLIMETRES:
            return value
    except ValueError:
        pass
    raise InputError(
        f"{where}: {cell!r} is not an MNI coordinate. Give millimetres, such as -24.5."
    )
