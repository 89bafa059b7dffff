"""The variables on which experiments are known to act. Such a table holds no site's data.

::

    site,target
    reference,
    more_light,lamp
"""

import os
from pathlib import Path

from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import StrPath
from fedpc.base.names import listed, match_key
from fedpc_sites.reading.tables.arrow import texts
from fedpc_sites.reading.tables.formats import own_table


def read_targets(path: StrPath) -> dict[str, list[str]]:
    """Read a table with a row for each `site` and `target`. A site may have none, or several.

    Raises:
        InputError: The file is missing or malformed.
    """
    with errors_at(f"Targets {os.fspath(path)!r}"), own_table(Path(path)) as table:
        columns = dict(zip(map(match_key, table.names), table.columns, strict=True))
        if not columns.keys() >= {"site", "target"}:
            header = listed(map(repr, table.names))
            raise InputError(f"it needs the columns site and target. Its header has {header}.")
        targets: dict[str, list[str]] = {}
        sites, names = (map(str.strip, texts(columns[it])) for it in ("site", "target"))
        for row, (site, name) in enumerate(zip(sites, names, strict=True)):
            if name and not site:
                raise InputError(f"{table.place(row)} has a target and no site. Name its site.")
            if site:
                targets.setdefault(site, []).extend(filter(None, [name]))
        return targets
