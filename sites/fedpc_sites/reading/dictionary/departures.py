"""What the dictionary does to a site's columns, and where they depart from it.

The analyst writes the dictionary, so it must not be a way to choose rows. A value that does not
fit is a departure, which only the site's own settings can resolve, and so is a missing code that
would take out real values.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fedpc.knowledge.dictionary import Entry
from fedpc_sites.settings import Code


class Finding(NamedTuple):
    """What the dictionary does to a column, or a departure from it.

    Its `words` quote the data, so they are for the data holder's screen only.
    """

    column: str
    words: str
    departs: bool = True


class Mapped(NamedTuple):
    """What the site's settings say of one column."""

    missing: Sequence[Code]
    levels: Mapping[str, Code]
    unit: str | float | None
    out_of_range: str | None


def blanked(entry: Entry, tally: str, *, plausible: bool) -> Finding:
    if plausible:
        return Finding(entry.name, f"missing by the dictionary's codes: {tally}.", departs=False)
    return Finding(
        entry.name,
        f"the dictionary's missing codes would take out what may be real values: {tally}. If "
        "they do mean that nothing was recorded, list them under [missing].",
    )


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else f'"{name}"'
