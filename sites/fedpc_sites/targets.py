"""The variables on which experiments are known to act. Such a table holds no site's data.

::

    site,target
    reference,
    more_light,lamp
"""

import os
from collections.abc import Iterable

from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import StrPath
from fedpc.base.names import match_key
from fedpc_sites.reading.tables.layout import Record
from fedpc_sites.reading.tables.literals import MISSING, trimmed
from fedpc_sites.reading.tables.typed import readings


def read_targets(path: StrPath) -> dict[str, list[str]]:
    """Read a table with a row for each `site` and `target`. A site may have none, or several.

    Raises:
        InputError: The file is missing or malformed.
    """
    with errors_at(f"Targets {os.fspath(path)!r}"):
        for rows in readings(path):
            for row in rows:
                headings = list(map(match_key, row.cells))
                if {"site", "target"} <= set(headings):
                    return _targets(rows, headings)
        raise InputError("it needs the columns site and target, in CSV or Excel.")


def _targets(rows: Iterable[Record], headings: list[str]) -> dict[str, list[str]]:
    targets: dict[str, list[str]] = {}
    for row in rows:
        if any(row.cells[len(headings) :]):
            raise InputError(f"line {row.line} has too many cells. Give each target its own row.")
        cells = dict(zip(headings, map(trimmed, row.cells), strict=False))
        site, name = cells.get("site"), cells.get("target", "")
        if site:
            targets.setdefault(site, []).extend([name] * (name not in MISSING))
        elif name:
            raise InputError(f"line {row.line} has a target and no site. Name its site.")
    if not targets:
        raise InputError("it has a header but no rows.")
    return targets
