"""Each variable's range or levels. They quote the data, so they never leave the site."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.names import natural_key, numeral
from fedpc_sites.boundary.messages import Variable
from fedpc_sites.reading.identifiers import distinct
from fedpc_sites.reading.missing_codes import likely_missing_codes, says_missing
from fedpc_sites.reading.site_data import SiteData


class Level(NamedTuple):
    """A category's level: what stands for it in the file, and its label if that is another."""

    code: str
    label: str

    def __str__(self) -> str:
        return f"{self.code}={self.label}" if self.label else self.code


class Profile(NamedTuple):
    """One variable over all samples.

    Attributes:
        gaps: The share of rows in which it is missing.
        values: Its distinct values, in order.
        levels: Its levels, in order, if it is discrete.
        suspects: Those values or levels that likely mean "not recorded".
    """

    variable: Variable
    label: str
    gaps: float
    values: Floats
    levels: list[Level]
    suspects: list[str]


def profiles(data: SiteData) -> Iterator[Profile]:
    for at, variable in enumerate(data.description.variables):
        parts = [sample.values[at] for sample in data.samples]
        own = [meanings[at] for meanings in data.meanings]
        values = np.concatenate(parts)
        gaps, label = float(np.isnan(values).mean()), max(meaning.label for meaning in own)
        coded = any(meaning.recoded for meaning in own)
        suspects = [] if coded else list(map(numeral, likely_missing_codes(values)))
        levels: dict[Level, float] = {}
        for part, meaning in zip(parts, own, strict=True):
            if variable.kind == "discrete" or meaning.levels:
                for value in distinct(part).tolist():
                    name = meaning.levels.get(value, "")
                    code = name if meaning.recoded else numeral(value)
                    if name or variable.kind == "discrete":
                        levels[Level(code, "" if name == code else name)] = value
        suspects += [
            level.code
            for level in levels
            if says_missing(level.label or level.code * coded) and level.code not in suspects
        ]
        ordered = sorted(levels, key=levels.__getitem__) if variable.kind == "discrete" else []
        if coded and not variable.numeric:
            ordered.sort(key=lambda level: natural_key(level.code))
        yield Profile(variable, label, gaps, distinct(values), ordered, suspects)
