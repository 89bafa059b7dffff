"""A table as frames of numbers, one for each sample."""

from dataclasses import dataclass, replace

import numpy as np

from fedpc.arrays import Floats
from fedpc.errors import InputError
from fedpc.names import locate, match_key
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.cells import group_numbers, read_cells
from fedpc_sites.reading.tables.table import Table
from fedpc_sites.settings import SiteSettings

_SHORTEST_COUNTER = 20


@dataclass(frozen=True)
class Frame:
    """One sample's offered columns, under the study's names.

    Attributes:
        values: A variable-by-row table with NaN for gaps.
        labelled: The names whose values are codes for labels.
        mixed_case: Those of them in which some labels differ only in case.
        left_out: Offered columns that cannot be variables, with the reason.
        columns: The local name of every column, offered or not.
        subject: The sample's entry in the sample column.
        regressors: The degrees of freedom that cleaning has spent.
    """

    names: list[str]
    values: Floats
    labelled: set[str]
    mixed_case: set[str]
    left_out: dict[str, str]
    columns: list[str]
    unnamed: bool
    file: str = ""
    subject: str | None = None
    regressors: int = 0


def samples_in(table: Table, settings: SiteSettings, selection: Selection) -> list[Frame]:
    """Convert a table's offered columns, and split it as the settings say."""
    frame = _frame(table, selection)
    rows = frame.values.shape[1]
    if settings.sample_column:
        names = list(map(selection.study_name, table.names))
        wanted = selection.study_name(settings.sample_column)
        (column,) = locate([wanted], names, where="--sample-column")
        groups = group_numbers(table, column)
        order = np.argsort(groups, kind="stable")[: np.isfinite(groups).sum()]
        cells = table.columns[column]
        return [
            replace(frame, values=frame.values[:, own], subject=str(cells[own[0]].as_py()).strip())
            for own in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
            if len(own)
        ] or [frame]
    if settings.sample_length:
        if rows % settings.sample_length:
            raise InputError(
                f"its {rows} rows are no multiple of --sample-length {settings.sample_length}. "
                "For samples of different lengths, use --sample-column or one file for each."
            )
        parts = np.split(frame.values, rows // settings.sample_length, axis=1)
    else:
        parts = [frame.values]
    return [replace(frame, values=part) for part in parts]


def _frame(table: Table, selection: Selection) -> Frame:
    rows = len(table.columns[0]) if table.columns else 0
    if not rows:
        raise InputError("it has no rows. Export the table again.")
    names: list[str] = []
    values = np.empty((len(table.names), rows))
    labelled, mixed_case, left_out = set(), set(), dict[str, str]()
    for at, local in enumerate(table.names):
        name = selection.study_name(local) or f"(unnamed column {at + 1})"
        if not selection.is_offered(local) or (not local and table.columns[at].null_count == rows):
            continue
        if selection.is_named_like_identifier(local):
            left_out[name] = "identifier"
            continue
        cells = read_cells(
            table, at, selection.declared_kind(local), selection.missing_codes(local)
        )
        if cells.left_out or (
            _counts_rows(cells.values, cells.numeric) and not selection.is_asked_for(local)
        ):
            left_out[name] = cells.left_out or "identifier"
            continue
        values[len(names)] = cells.values
        names.append(name)
        if not cells.numeric:
            labelled.add(name)
        if cells.mixed_case:
            mixed_case.add(name)
    if len(set(map(match_key, names))) < len(names):
        raise InputError(
            "`rename` in its settings gives two columns one name. Exclude one of them."
        )
    values = values[: len(names)]
    if _ends_in_totals(values, [at for at, name in enumerate(names) if name not in labelled]):
        raise InputError(f"{table.place(rows - 1)} holds the totals of the columns. Remove it.")
    return Frame(names, values, labelled, mixed_case, left_out, table.names, table.unnamed)


def _ends_in_totals(values: Floats, numeric: list[int]) -> bool:
    """Tell whether the last row's numbers are all sums of those above, and some are far larger."""
    telling = 0
    for column in (values[at] for at in numeric if not np.isnan(values[at, -1])):
        if not np.isclose(np.nansum(column[:-1]), column[-1], rtol=1e-3, atol=0):
            return False
        telling += abs(column[-1]) > 2 * np.nanmax(np.abs(column[:-1]), initial=0)
    return telling >= 2


def _counts_rows(values: Floats, numeric: bool) -> bool:
    """Tell whether a column just numbers the rows."""
    return (
        numeric
        and len(values) >= _SHORTEST_COUNTER
        and values[1] - values[0] == 1
        and bool((np.diff(values[~np.isnan(values)]) == 1).all())
    )
