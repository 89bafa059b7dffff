"""A first dictionary, from what one local source holds."""

import csv
import io
import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fedpc.base.names import numeral
from fedpc.formats.writers.tables import delimited
from fedpc_sites.reading.dictionary.parsing import HEADINGS
from fedpc_sites.reading.dictionary.units import unit
from fedpc_sites.reading.profiles import Profile, profiles
from fedpc_sites.reading.site_data import load
from fedpc_sites.reading.sources import Source, is_path, site_name
from fedpc_sites.settings import ColumnChoices, SiteSettings


def draft_dictionary(source: Source, settings: SiteSettings | None = None) -> str:
    """Return a dictionary's table as CSV, to be corrected and completed by hand.

    It holds the source's labels and rounded ranges, so read it before you share it.
    """
    name = site_name(Path(source)) if is_path(source) else "data"
    data = load(name, source, settings or SiteSettings(), ColumnChoices())
    rows = map(_row, profiles(data))
    return delimited(HEADINGS, ([row.get(heading, "") for heading in HEADINGS] for row in rows))


def _row(profile: Profile) -> dict[str, str]:
    variable, suspects = profile.variable, profile.suspects
    levels = [level for level in profile.levels if level.code not in suspects]
    if len(levels) < 2 <= len(profile.levels):
        levels, suspects = profile.levels, []
    row = {"name": variable.name, "label": profile.label, "missing": _joined(suspects)}
    if variable.kind == "discrete":
        kind = "binary" if len(levels) == 2 else "ordinal" if variable.numeric else "nominal"
        labels = {level.label for level in levels}
        labelled = "" not in labels and len(labels) == len(levels)
        names = (str(level) if labelled else level.code for level in levels)
        return row | {"kind": kind, "levels": _joined(names)}
    values = profile.values[~np.isin(profile.values, list(map(float, suspects)))]
    values = values if len(values) > 1 else profile.values
    bracketed = re.search(r"[(\[]([^()\[\]]+)[)\]]$", profile.label)
    return row | {
        "kind": "continuous",
        "unit": bracketed[1] if bracketed and unit(bracketed[1]) else "",
        "range": _widened(values[0], values[-1]),
    }


def _widened(low: float, high: float) -> str:
    """Leave room for other sites' values, and show no patient's own."""
    step = 10.0 ** math.floor(math.log10((high - low) / 2))
    margin = (high - low) / 4
    least = math.floor((low - margin) / step) * step
    return (
        f"{numeral(max(least, 0) if low >= 0 else least)} to "
        f"{numeral(math.ceil((high + margin) / step) * step)}"
    )


def _joined(items: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="|", lineterminator="").writerows(filter(None, [list(items)]))
    return text.getvalue()
