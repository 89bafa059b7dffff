"""A table as frames of numbers, one for each sample."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.base.errors import InputError
from fedpc.base.names import match_key, natural_key
from fedpc_sites.reading.dictionary.departures import Finding, Mapped
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.identifiers import (
    counts_rows,
    distinct,
    keys_of,
    named_like_identifier,
    numbered,
)
from fedpc_sites.reading.people import each_person_once
from fedpc_sites.reading.roles import IMPUTATION, with_roles
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.aggregates import require_observations
from fedpc_sites.reading.tables.cells import FEW_LABELS, Cells, Meaning, read_cells, refuse
from fedpc_sites.reading.tables.headers_and_footers import (
    ends_in_totals,
    footnotes,
    further_headings,
    names_rows,
)
from fedpc_sites.reading.tables.table import MAX_LEVELS, Table
from fedpc_sites.settings import SiteSettings


def samples_in(table: Table, settings: SiteSettings, selection: Selection) -> list[Frame]:
    """Convert a table's offered columns, and split it as the settings say."""
    headings, remarks = further_headings(table), footnotes(table)
    if headings or remarks:
        table = table.without(headings, remarks)
    require_observations(table)
    frame = with_roles(_frame(table, settings, selection), table, selection)
    for topic in (*table.notes, *["header-rows"] * bool(headings)):
        frame = frame.with_note(topic)
    return [each_person_once(it, selection) for it in _split(frame, table, settings, selection)]


def _split(frame: Frame, table: Table, settings: SiteSettings, selection: Selection) -> list[Frame]:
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
            replace(frame.take(own), subject=str(cells[own[0]].as_py()).strip())
            for own in groups
            if len(own)
        ] or [frame]
    if settings.one_row_per:
        frame = frame.take(rows)
    if not settings.sample_length:
        return [frame]
    if len(rows) % settings.sample_length:
        raise InputError(
            f"its {len(rows)} rows are no multiple of --sample-length {settings.sample_length}. "
            "For samples of different lengths, use --sample-column or one file for each."
        )
    return list(map(frame.take, np.arange(len(rows)).reshape(-1, settings.sample_length)))


def _groups(
    table: Table, frame: Frame, selection: Selection, name: str, option: str
) -> tuple[int, list[Ints]]:
    """Find a column, and the rows of each of its values in order of appearance."""
    at = selection.position(table.names, name, option)
    keys = keys_of(table.columns[at])
    if (unassigned := np.isnan(keys)).any():
        unassigned &= ~np.isnan(frame.values).all(axis=0)
        refuse(table, at, unassigned, f"is empty, and {option} needs it. Fill it or remove the row")
    rows = np.flatnonzero(~np.isnan(keys))
    groups = numbered(keys[rows])
    ends = np.bincount(groups).cumsum()[:-1]
    return at, np.split(rows[np.argsort(groups, kind="stable")], ends) if len(rows) else []


def _frame(table: Table, settings: SiteSettings, selection: Selection) -> Frame:
    if not table.rows:
        raise InputError("it has no rows. Export the table again.")
    offered = [
        (selection.study_name(local) or f"(unnamed column {at + 1})", at)
        for at, local in enumerate(table.names)
        if selection.is_offered(local) and (local or table.columns[at].null_count < table.rows)
    ]
    identifiers = {
        selection.study_name(name): own
        for name, column in zip(table.names, table.columns, strict=True)
        if named_like_identifier(name) and not selection.is_asked_for(name)
        if _identifies(name, own := keys_of(column))
    }
    values = np.empty((len(offered), table.rows))
    meanings, left_out, findings, keys = dict[str, Meaning](), {}, [], set()
    # In the order in which a site lists its variables, so that a large table is not copied again.
    for name, at in sorted(offered, key=lambda column: natural_key(column[0])):
        if name in identifiers:
            left_out[name] = "identifier"
            continue
        cells, found = cells_of(table, at, settings, selection)
        findings += found
        if cells.left_out:
            if cells.left_out == "identifier" and _holds_keys(table, at):
                identifiers[name] = keys_of(table.columns[at])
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
    return Frame(values, meanings, left_out, table.names, table.unnamed, findings, identifiers)


def _identifies(name: str, keys: Floats) -> bool:
    """Tell whether the values bear out a name like that of an identifier.

    A few that recur are a category, as are the concepts of OMOP, and fractions are a measurement.
    """
    found = distinct(keys)
    most = MAX_LEVELS if match_key(name).endswith("concept_id") else FEW_LABELS
    is_category = 1 < len(found) <= min(most, np.isfinite(keys).sum() / 2)
    return not (is_category or (found % 1).any())


def _holds_keys(table: Table, at: int) -> bool:
    """Tell keys such as A-0042 from free text and from row names."""
    cells = table.columns[at].slice(0, 100).to_pylist()
    words = (
        isinstance(it, str) and re.fullmatch(r"\s*[\w-]*[0-9][\w-]*\s*", it) for it in cells if it
    )
    return not names_rows(table.names[at]) and any(cells) and all(words)


def cells_of(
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
    asked_for, kind = selection.is_asked_for(name), selection.declared_kind(name)
    if not asked_for and (names_rows(name) or IMPUTATION.fullmatch(match_key(name))):
        return Cells(np.empty(0), left_out="identifier" if names_rows(name) else "imputed"), []
    cells = read_cells(table, at, kind, missing)
    if not asked_for and cells.numeric and counts_rows(cells.values):
        return Cells(np.empty(0), left_out="identifier"), []
    coded = not asked_for and cells.numeric and named_like_identifier(name)
    if coded and 2 < len(codes := distinct(cells.values)) <= MAX_LEVELS and not (codes % 1).any():
        return cells._replace(meaning=cells.meaning._replace(numeric=False, kind="discrete")), []
    return cells, []
