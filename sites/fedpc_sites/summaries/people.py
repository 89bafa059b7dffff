"""Reading a table for a private release: each cell by the dictionary alone, and nothing inferred.

The usual reading decides kinds, drops constant columns and repeated rows, and stops at odd values.
Each of those would let one person change the file, or whether there is one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import counted, listed, match_key
from fedpc.knowledge.dictionary import Entry
from fedpc_sites.plan import SitePlan
from fedpc_sites.reading.conversion import cells_of
from fedpc_sites.reading.identifiers import PERSON, keys_of
from fedpc_sites.reading.roles import IMPUTATION
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import is_path, sample_files
from fedpc_sites.reading.tables import literals
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, from_numbers, holds_numbers
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.reading.tables.memory import read_memory
from fedpc_sites.reading.tables.table import Table

_ONE_TABLE = "--epsilon protects one row of one table, so it needs a row for each person"
_SERIES = ("sample_column", "sample_length", "parcellation", "confounds", "global_signal", "censor")


class People(NamedTuple):
    """A variable-by-person table, and its `departures`, which only the data holder may read."""

    entries: list[Entry]
    values: Floats
    departures: list[str]


def read_people(plan: SitePlan, selection: Selection) -> People:
    """Return the dictionary's variables that the table's header has and the site offers."""
    if not selection.dictionary:
        raise InputError(
            "--epsilon needs a --dictionary, since kinds, levels and ranges must not come from the "
            "rows. Ask the analyst for the study's."
        )
    table = _only_table(plan)
    selection.check(table.names, ())
    if any(IMPUTATION.fullmatch(match_key(name)) for name in table.names):
        raise InputError(
            f"{_ONE_TABLE}, and no stacked imputations. Give the data before imputing."
        )
    if lacking := selection.lacking(table.names):
        raise InputError(
            f"it has no column for these variables of the dictionary: {listed(lacking)}. Give "
            "their local names under [rename] in the settings, or list them in `absent`."
        )
    offered = [
        (entry, at)
        for entry in selection.dictionary.variables
        for at, name in enumerate(table.names)
        if selection.entry(name) is entry and selection.is_offered(name)
    ]
    entries = [entry for entry, _ in offered]
    if len(set(entries)) < max(len(entries), 2):
        raise InputError("a summary needs two variables of the dictionary, with one column each.")
    if unbounded := [it.name for it in entries if not (it.is_category or _is_bounded(it))]:
        raise InputError(
            f"--epsilon needs a range for each measurement, and the dictionary has none for: "
            f"{listed(unbounded)}. Give the least and greatest plausible values, from knowledge of "
            "the field and not from these rows."
        )
    values, departures = np.full((len(offered), table.rows), np.nan), []
    for place, (entry, at) in enumerate(offered):
        own, unread = table, 0
        if not entry.is_category:
            codes = [*entry.missing, *selection.missing_codes(table.names[at])]
            own, unread = _as_numbers(table, at, {match_key(str(code)) for code in codes})
        if unread:
            departures.append(f"{entry.name}: no finite number in {counted(unread, 'row')}.")
        cells, findings = cells_of(own, at, plan.settings, selection)
        departures += [f"{entry.name}: {it.words}" for it in findings if it.departs]
        if not cells.left_out:
            values[place] = cells.values
    return People(entries, values[:, _one_row_each(table, plan, selection)], departures)


def _as_numbers(table: Table, at: int, missing: set[str]) -> tuple[Table, int]:
    """Make each cell of a column a finite number or a gap, and count those that were neither.

    The usual reading lets one cell choose the column's decimal mark, or stop it.
    """
    column = table.columns[at]
    if pa.types.is_duration(column.type):
        return table, 0
    if holds_numbers(column):
        values = floats(column).astype(np.float32 if column.type == pa.float32() else float)
        unread = np.isinf(values)
    else:
        cells, places = distinct_cells(column)
        values = np.array([literals.number(it, table.decimal) for it in cells], float)[places]
        gaps = np.array([it in literals.ANY_MISSING or match_key(it) in missing for it in cells])
        unread = ~(np.isfinite(values) | gaps[places])
    values[unread] = np.nan
    columns = list(table.columns)
    columns[at] = pa.chunked_array([from_numbers(values)])
    return replace(table, columns=columns), int(unread.sum())


def _is_bounded(entry: Entry) -> bool:
    low = 0 if entry.low is None and entry.kind == "count" else entry.low
    return low is not None and entry.high is not None and 0 < entry.high - low < np.inf


def _only_table(plan: SitePlan) -> Table:
    settings = plan.settings
    of_series = settings.rows_are == "serial" or settings.detrend or settings.band_pass
    if of_series or any(getattr(settings, key) for key in _SERIES):
        raise InputError(f"{_ONE_TABLE}, and no series. Summarise without it.")
    if is_path(plan.source):
        files, _ = sample_files(plan.source, settings.pattern)
        tables = [table for file in files[:2] for table in read_file(file, settings)]
    else:
        tables = list(read_memory(plan.source, settings))
    if len(tables) != 1:
        raise InputError(f"{_ONE_TABLE}, and one sample. Summarise each sample by itself.")
    (table,) = tables
    if not table.rows:
        raise InputError("it has no rows. Export the table again.")
    # One cell can tip these guesses, and so change how all the others are read.
    if table.decimal != (settings.decimal or "."):
        raise InputError("--epsilon does not guess the decimal mark. Give it, as in --decimal ,")
    if "not-unicode" in table.notes:
        raise InputError(
            "it is not Unicode, and --epsilon does not guess the encoding. Give --encoding, such "
            "as cp1252, or save it as UTF-8."
        )
    return table


def _one_row_each(table: Table, plan: SitePlan, selection: Selection) -> np.ndarray | slice:
    """Keep each person's first row if asked to. Otherwise no identifier may repeat."""
    if name := plan.settings.one_row_per:
        keys = keys_of(table.columns[selection.position(table.names, name, "--one-row-per")])
        first = np.unique(keys, return_index=True)[1]
        return np.sort(first[~np.isnan(keys[first])])
    for name, column in zip(table.names, table.columns, strict=True):
        named = selection.infers and PERSON.fullmatch(match_key(name)) and not selection.entry(name)
        if named and len(np.unique(keys_of(column), equal_nan=False)) < table.rows:
            raise InputError(
                f"{_ONE_TABLE}, and {name!r} repeats. Use --one-row-per {name}, or --rows-are "
                "independent if it names no person."
            )
    return slice(None)
