"""A column as a measurement or count of the dictionary, in its unit and range."""

import re
from itertools import compress

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Bools, Floats
from fedpc.base.errors import InputError
from fedpc.base.names import counted, listed, match_key, numeral
from fedpc.knowledge.dictionary import Entry
from fedpc_sites.reading.dictionary.departures import Finding, Mapped, blanked, toml_key
from fedpc_sites.reading.dictionary.units import alternatives, unit
from fedpc_sites.reading.missing_codes import likely_missing_codes, says_missing
from fedpc_sites.reading.tables import literals
from fedpc_sites.reading.tables.arrow import distinct_cells, holds_numbers
from fedpc_sites.reading.tables.cells import FEW_LABELS, Cells, Meaning, has_code, read_cells
from fedpc_sites.reading.tables.table import Table

# Single precision and conversions may carry a value just past a bound.
_SLACK = 1e-6
# Values that all lie in so small a part of the range are likely in a larger unit.
_SLIVER = 0.02
# A usual code must lie this share of the values' range beyond them: 99 may be the oldest patient.
_APART = 0.2


def read_measurement(
    table: Table, at: int, entry: Entry, own: Mapped
) -> tuple[Cells, list[Finding]]:
    if own.levels:
        raise InputError(f"its settings give {entry.name!r} levels, but it is {entry.kind}.")
    words, tally = _missing_words(table, at, entry)
    values, meaning, left_out = read_cells(table, at, "continuous", [*own.missing, *words])
    if left_out:
        complaint = f"it is {entry.kind} in the dictionary, and holds no numbers here. Exclude it."
        return Cells(values, left_out=left_out), [Finding(entry.name, complaint)]
    findings = [blanked(entry, tally, plausible=True)] if words else []
    labelled = [value for value, label in meaning.levels.items() if label in entry.missing]
    if (coded := has_code(values, [*entry.missing, *labelled], table.columns[at].type)).any():
        codes, rest = np.unique(values[coded]), values[~coded & ~np.isnan(values)]
        tally = f"{listed(map(numeral, codes))} ({counted(int(coded.sum()), 'row')})"
        plausible = len(codes) <= FEW_LABELS and all(_is_code(code, rest) for code in codes)
        findings.append(blanked(entry, tally, plausible=plausible))
        values[coded] = np.nan
    stored = table.columns[at].type
    if pa.types.is_duration(stored) and entry.unit:
        values = values * (np.timedelta64(1, stored.unit) / np.timedelta64(1, "D"))
        own = own._replace(unit="days")
    if own.unit:
        values = _converted(values, own.unit, entry)
    outside = _outside(values, entry)
    if not own.unit and (other := _other_unit(values, entry, f"{table.names[at]} {meaning.label}")):
        complaint = (
            f"likely in {other}, where the dictionary has {entry.unit}. State the unit that it is "
            f'in under [units], as in {toml_key(entry.name)} = "{other}".'
        )
        findings.append(Finding(entry.name, complaint))
    if outside.any():
        findings.append(_out_of_range(values, outside, entry, own.out_of_range))
        if own.out_of_range == "missing":
            values[outside] = np.nan
    return Cells(values, Meaning(kind="continuous")), findings


def _missing_words(table: Table, at: int, entry: Entry) -> tuple[list[str], str]:
    """Return the column's words that the dictionary calls missing, and a tally of them."""
    wanted = {match_key(code) for code in entry.missing if np.isnan(literals.number(code))}
    if not wanted or holds_numbers(table.columns[at]):
        return [], ""
    cells, rows = distinct_cells(table.columns[at])
    found = np.array([match_key(cell) in wanted for cell in cells])
    words = list(compress(cells, found))
    return words, f"{listed(map(repr, words))} ({counted(int(found[rows].sum()), 'row')})"


def _is_code(code: float, rest: Floats) -> bool:
    """Tell whether a number lies far from the real values, or apart and looks like a code."""
    usual = code == 0 or says_missing(numeral(code))
    if not len(rest) or code < 0 <= rest.min():
        return usual
    beyond = max(rest.min() - code, code - rest.max())
    return bool(beyond > np.ptp(rest) * (_APART if usual else 1))


def _converted(values: Floats, own: str | float, entry: Entry) -> Floats:
    if not isinstance(own, str):
        return values * own
    if match_key(own) == match_key(entry.unit):
        return values
    source, target = unit(own), unit(entry.unit)
    if not (source and target and source.quantity == target.quantity):
        raise InputError(
            f"`units` in its settings: {own!r} cannot be converted to {entry.unit!r}, the unit of "
            f"{entry.name!r}. Give the factor to multiply by."
        )
    return source.to(target, values)


def _outside(values: Floats, entry: Entry) -> Bools:
    low = (0 if entry.kind == "count" else -np.inf) if entry.low is None else entry.low
    high = np.inf if entry.high is None else entry.high
    outside = (values < low - _SLACK * abs(low)) | (values > high + _SLACK * abs(high))
    if entry.kind == "count":
        outside |= np.abs(values - np.rint(values)) > _SLACK
    return outside


def _out_of_range(values: Floats, outside: Bools, entry: Entry, ruling: str | None) -> Finding:
    wanted = "whole numbers " * (entry.kind == "count") + (entry.range or "from 0")
    odd = np.unique(values[outside])
    which = (
        listed(map(numeral, odd)) if len(odd) <= 4 else f"{numeral(odd[0])} to {numeral(odd[-1])}"
    )
    words = f"{counted(int(outside.sum()), 'value')} out of range ({which}; expected {wanted})"
    if ruling:
        outcome = "kept" if ruling == "keep" else "taken as missing"
        return Finding(entry.name, f"{words}, {outcome} by the settings.", departs=False)
    mostly = 2 * outside.sum() > np.isfinite(values).sum()
    return Finding(
        entry.name,
        f"{words}. {'If it has another unit, give that or a factor under [units]. ' * bool(mostly)}"
        'Correct them, list codes under [missing], or say "keep" or "missing" under '
        "[out_of_range].",
    )


def _other_unit(values: Floats, entry: Entry, description: str) -> str | None:
    """Name a unit that the column's name or label mentions, or that fits the range far better."""
    others, wanted = alternatives(entry.unit), unit(entry.unit)
    values = values[~np.isnan(values)]
    if not wanted or not len(values):
        return None
    words = re.findall(r"(?<=[_(\[ ])[^_()\[\] ,]+", description.replace(entry.name, ""))
    mentioned = {unit(word) for word in words if word != "in" and len(word) > 1}
    if wanted not in mentioned and (named := [other for other in others if other in mentioned]):
        return named[0].name
    # Codes such as 999 are out of range in any unit.
    values = values[~np.isin(values, likely_missing_codes(values))]
    misfits = _misfits(values, entry)
    if len(np.unique(values[misfits])) < 4 or misfits.mean() < 0.05:
        return None
    better = (
        it for it in others if _misfits(it.to(wanted, values), entry).sum() < misfits.sum() / 10
    )
    return next((other.name for other in better), None)


def _misfits(values: Floats, entry: Entry) -> Bools:
    """Flag the values out of range, or all if they lie in a sliver at its foot."""
    if entry.low is None or entry.high is None:
        return _outside(values, entry)
    return _outside(values, entry) | (values.max() - entry.low < _SLIVER * (entry.high - entry.low))
