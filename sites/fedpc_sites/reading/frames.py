"""A table as frames of numbers, one for each sample."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.base.errors import InputError
from fedpc.base.names import locate, match_key, natural_key
from fedpc_sites.reading.dictionary.departures import Finding, Mapped
from fedpc_sites.reading.missing_codes import repeats_people
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.aggregates import require_observations
from fedpc_sites.reading.tables.cells import Cells, Meaning, group_numbers, read_cells, refuse
from fedpc_sites.reading.tables.headers_and_footers import (
    counts_rows,
    ends_in_totals,
    footnotes,
    further_headings,
)
from fedpc_sites.reading.tables.table import Table
from fedpc_sites.settings import SiteSettings


@dataclass(frozen=True)
class Frame:
    """One sample's offered columns, under the study's names.

    Attributes:
        values: A variable-by-row table with NaN for gaps.
        meanings: What each variable's values stand for, in the order of `values`.
        left_out: Offered columns that cannot be variables, with the topic of the reason.
        columns: The local name of every column, offered or not.
        findings: How the columns compare with the dictionary.
        repeating: The columns that identify people, and show some on several rows.
        headings: How many further rows of headings were passed over.
        subject: The sample's entry in the sample column.
        regressors: The degrees of freedom that cleaning has spent.
    """

    values: Floats
    meanings: dict[str, Meaning]
    left_out: dict[str, str]
    columns: list[str]
    unnamed: bool
    findings: list[Finding]
    repeating: list[str] = field(default_factory=list)
    headings: int = 0
    file: str = ""
    subject: str | None = None
    regressors: int = 0

    @property
    def names(self) -> list[str]:
        return list(self.meanings)

    @cached_property
    def labelled(self) -> set[str]:
        """The names whose values are codes for labels."""
        return {name for name, meaning in self.meanings.items() if not meaning.numeric}


def samples_in(table: Table, settings: SiteSettings, selection: Selection) -> list[Frame]:
    """Convert a table's offered columns, and split it as the settings say."""
    headings, remarks = further_headings(table), footnotes(table)
    if headings or remarks:
        table = table.without(headings, remarks)
    require_observations(table)
    frame = replace(_frame(table, settings, selection), headings=headings)
    rows = np.arange(table.rows)
    if settings.one_row_per:
        _, people = _groups(table, frame, selection, settings.one_row_per, "--one-row-per")
        rows = np.array([own[0] for own in people], int)
    if settings.sample_column:
        at, groups = _groups(table, frame, selection, settings.sample_column, "--sample-column")
        if settings.one_row_per:
            groups = [own[np.isin(own, rows)] for own in groups]
        cells = table.columns[at]
        return [
            replace(frame, values=frame.values[:, own], subject=str(cells[own[0]].as_py()).strip())
            for own in groups
            if len(own)
        ] or [frame]
    if settings.one_row_per:
        frame = replace(frame, values=frame.values.take(rows, axis=1))
    if not settings.sample_length:
        return [frame if settings.one_row_per else _with_repeats(frame, table, selection)]
    if len(rows) % settings.sample_length:
        raise InputError(
            f"its {len(rows)} rows are no multiple of --sample-length {settings.sample_length}. "
            "For samples of different lengths, use --sample-column or one file for each."
        )
    parts = np.split(frame.values, len(rows) // settings.sample_length, axis=1)
    return [replace(frame, values=part) for part in parts]


def _groups(
    table: Table, frame: Frame, selection: Selection, name: str, option: str
) -> tuple[int, list[Ints]]:
    """Find a column, and the rows of each of its values in order of appearance."""
    names = list(map(selection.study_name, table.names))
    (at,) = locate([selection.study_name(name)], names, where=option)
    groups = group_numbers(table, at)
    if (unassigned := np.isnan(groups)).any():
        unassigned &= ~np.isnan(frame.values).all(axis=0)
        refuse(table, at, unassigned, f"is empty, and {option} needs it. Fill it or remove the row")
    order = np.argsort(groups, kind="stable")[: np.isfinite(groups).sum()]
    return at, np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def _with_repeats(frame: Frame, table: Table, selection: Selection) -> Frame:
    repeating = [
        name
        for name, column in zip(table.names, table.columns, strict=True)
        if repeats_people(
            name, column, left_out=frame.left_out.get(selection.study_name(name)) == "identifier"
        )
    ]
    return replace(frame, repeating=repeating)


def _frame(table: Table, settings: SiteSettings, selection: Selection) -> Frame:
    if not table.rows:
        raise InputError("it has no rows. Export the table again.")
    offered = [
        (selection.study_name(local) or f"(unnamed column {at + 1})", at)
        for at, local in enumerate(table.names)
        if selection.is_offered(local) and (local or table.columns[at].null_count < table.rows)
    ]
    values = np.empty((len(offered), table.rows))
    meanings, left_out, findings, keys = dict[str, Meaning](), {}, [], set()
    # In the order in which a site lists its variables, so that a large table is not copied again.
    for name, at in sorted(offered, key=lambda column: natural_key(column[0])):
        cells, found = _cells(table, at, settings, selection)
        findings += found
        if cells.left_out:
            left_out[name] = cells.left_out
            continue
        if match_key(name) in keys:
            raise InputError(
                "`rename` in its settings, or the dictionary, gives two columns one name. "
                "Exclude one of them."
            )
        keys.add(match_key(name))
        values[len(meanings)] = cells.values
        meanings[name] = cells.meaning
    values = values[: len(meanings)]
    if ends_in_totals(compress(values, (it.numeric and not it.levels for it in meanings.values()))):
        place = table.place(table.rows - 1)
        raise InputError(f"{place} holds the totals of the columns. Remove it.")
    return Frame(values, meanings, left_out, table.names, table.unnamed, findings)


def _cells(
    table: Table, at: int, settings: SiteSettings, selection: Selection
) -> tuple[Cells, list[Finding]]:
    name = table.names[at]
    missing = selection.missing_codes(name)
    if entry := selection.entry(name):
        from fedpc_sites.reading.dictionary.categories import read_category
        from fedpc_sites.reading.dictionary.measurements import read_measurement

        own = Mapped(
            missing,
            selection.setting(settings.levels, name) or {},
            selection.setting(settings.units, name),
            selection.setting(settings.out_of_range, name),
        )
        return (read_category if entry.is_category else read_measurement)(table, at, entry, own)
    if selection.is_unlisted(name):
        return Cells(np.empty(0), left_out="unlisted"), []
    if not selection.is_named_like_identifier(name):
        cells = read_cells(table, at, selection.declared_kind(name), missing)
        if selection.is_asked_for(name) or not (cells.numeric and counts_rows(cells.values)):
            return cells, []
    return Cells(np.empty(0), left_out="identifier"), []
