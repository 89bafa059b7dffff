"""A column as a category of the dictionary, coded by the order of its levels."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.base.names import counted, listed, match_key, numeral
from fedpc.knowledge.dictionary import Entry
from fedpc_sites.reading.dictionary.departures import Finding, Mapped, blanked, toml_key
from fedpc_sites.reading.missing_codes import says_missing
from fedpc_sites.reading.tables import literals
from fedpc_sites.reading.tables.arrow import distinct_cells
from fedpc_sites.reading.tables.cells import Cells, Meaning
from fedpc_sites.reading.tables.table import Declared, Table
from fedpc_sites.settings import Code


class _Spellings:
    """Finds what a cell stands for: as it is written, or else whatever its case or numeral."""

    def __init__(self, pairs: Iterable[tuple[Code, float]]) -> None:
        self._exact = {literals.trimmed(text): meant for text, meant in pairs}
        self._loose: dict[str, list[float]] = {}
        for text, meant in self._exact.items():
            self._loose.setdefault(self._key(text), []).append(meant)

    def find(self, cell: str) -> float | None:
        if cell in self._exact:
            return self._exact[cell]
        found = set(self._loose.get(self._key(cell), ()))
        return found.pop() if len(found) == 1 else None

    @staticmethod
    def _key(text: str) -> str:
        key, number = match_key(text), literals.number(text, ",", grouping=False)
        # 1,000 may be one or a thousand.
        if np.isnan(number) or literals.GROUPED["."].match(text):
            return {"false": "0", "true": "1"}.get(key, key)
        return numeral(number)


# Beside the places of levels, which count from 0.
_GAP, _CODED_GAP, _UNKNOWN = -1, -2, -3


def read_category(table: Table, at: int, entry: Entry, own: Mapped) -> tuple[Cells, list[Finding]]:
    if own.unit or own.out_of_range:
        raise InputError(
            f"its settings give {entry.name!r} a unit or range, but it is {entry.kind}."
        )
    by_level = [(level, place) for place, level in enumerate(entry.levels)]
    by_code = [(code, place) for place, code in enumerate(entry.codes)]
    gaps = [(code, _CODED_GAP) for code in entry.missing]
    levels, anything = _Spellings(gaps + by_level), _Spellings(gaps + by_level + by_code)
    mapping: list[tuple[Code, float]] = [(code, _GAP) for code in own.missing]
    for cell, level in own.levels.items():
        mapping.append((cell, _first(levels.find(str(level)), anything.find(str(level)))))
        if mapping[-1][1] == _UNKNOWN:
            raise InputError(
                f"`levels` in its settings gives {entry.name!r} a level that the dictionary lacks. "
                f"It has: {listed(entry.levels)}."
            )
    mapped = _Spellings(mapping)
    if any(map(literals.looks_numeric, own.levels)):
        # The site numbers its levels in a way of its own, so that no other number is trusted.
        worded = [pair for pair in by_level + by_code if not literals.looks_numeric(pair[0])]
        anything = _Spellings(gaps + worded)
    declared = table.declared.get(at, Declared()).levels
    labels = list(declared.values())
    labelled = _Spellings((value, place) for place, value in enumerate(declared))

    def label_of(cell: str) -> str:
        return cell if (found := labelled.find(cell)) is None else labels[int(found)]

    def judged(cell: str) -> tuple[float, str]:
        if (label := label_of(cell)) == cell:
            blank = _GAP if cell in literals.ANY_MISSING else None
            return _first(mapped.find(cell), anything.find(cell), blank), _shown(cell)
        # Under another label, the dictionary's code may well mean something else.
        meant = _first(mapped.find(label), mapped.find(cell), levels.find(label), levels.find(cell))
        return meant, f"{_shown(cell)} = {label!r}"

    cells, rows = distinct_cells(table.columns[at])
    meant, shown = map(np.array, zip(*map(judged, cells), strict=True))
    counts = np.bincount(rows)

    def tally(chosen: Bools) -> str:
        pairs = zip(shown[chosen], counts[chosen], strict=True)
        return listed(f"{cell} ({counted(count, 'row')})" for cell, count in pairs)

    findings = []
    if (unknown := meant == _UNKNOWN).any():
        words = (
            f"unknown levels {tally(unknown)}. Map them onto {listed(entry.levels)} under "
            f"[levels.{toml_key(entry.name)}], or list them under [missing]."
        )
        findings.append(Finding(entry.name, words))
    if (coded := meant == _CODED_GAP).any():
        usual = all(
            says_missing(cell) or says_missing(label_of(cell)) for cell in compress(cells, coded)
        )
        findings.append(blanked(entry, tally(coded), plausible=usual))
    values = np.where(meant >= 0, meant, np.nan)[rows]
    named = {float(place): level for level, place in by_level}
    return Cells(values, Meaning(entry.kind != "nominal", "discrete", named, True)), findings


def _first(*found: float | None) -> float:
    return next((meant for meant in found if meant is not None), _UNKNOWN)


def _shown(cell: str) -> str:
    return cell.removesuffix(".0") if literals.looks_numeric(cell) else repr(cell)
