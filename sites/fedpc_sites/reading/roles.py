"""The columns that say how rows were collected: clusters, weights, imputations and follow-up."""

import re
from dataclasses import replace

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import loose_key, match_key
from fedpc_sites.reading.dictionary.departures import Finding
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.identifiers import distinct, keys_of
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.cells import read_cells, refuse
from fedpc_sites.reading.tables.table import Table

# As R's mice, Stata, SAS and SPSS name the number of an imputation.
IMPUTATION = re.compile(r"\.imp|_mi_m|_mj|_?imputation_|imputation[_ .]?(no|nr|num(ber)?)")
_EVENT_LABELS = ({"no", "yes"}, {"n", "y"}, {"false", "true"})


def with_roles(frame: Frame, table: Table, selection: Selection) -> Frame:
    """Read and check the columns that have a role. Empty rows need none of them."""
    roles, design, follow_up = dict(selection.roles), {}, {}
    for name in filter(IMPUTATION.fullmatch, map(match_key, table.names)):
        roles.setdefault("imputation", name)
    filled = ~np.isnan(frame.values).all(axis=0) if roles else np.empty(0, bool)
    for role, name in roles.items():
        at = selection.position(table.names, name, f"--{role}")
        if role == "weights":
            design[role] = _amounts(table, at, selection, "--weights")
        else:
            design[role] = keys_of(table.columns[at])
        gaps = np.isnan(design[role]) & filled
        refuse(table, at, gaps, f"is empty, and --{role} needs it. Fill it or remove the row")
    variables = {loose_key(name): at for at, name in enumerate(frame.names)}
    for event, time in selection.follow_up.items():
        if (place := variables.get(loose_key(event))) is not None:
            at = selection.position(table.names, time, "--follow-up")
            watched, name = _amounts(table, at, selection, "--follow-up"), frame.names[place]
            unknown = np.isnan(watched) & ~np.isnan(frame.values[place])
            refuse(table, at, unknown, f"is empty, but {name!r} is not. Fill it, or empty both")
            _require_event(frame, place)
            follow_up[name] = np.nan_to_num(watched)
    frame = replace(frame, design=design, follow_up=follow_up)
    if "weights" in design and (design["weights"] == 0).any():
        frame = _without_weightless(frame, roles["weights"], selection)
    return frame


def _amounts(table: Table, at: int, selection: Selection, option: str) -> Floats:
    name = table.names[at]
    missing = [*selection.missing_codes(name), *getattr(selection.entry(name), "missing", ())]
    values, _, left_out = read_cells(table, at, "continuous", missing)
    if left_out:
        raise InputError(f"{option} needs numbers, and column {name!r} holds dates or text.")
    refuse(table, at, values < 0, f"is negative, which {option} does not allow. Correct it")
    return values


def _require_event(frame: Frame, at: int) -> None:
    name, values = frame.names[at], distinct(frame.values[at]).tolist()
    meaning = frame.meanings[name]
    labels = {match_key(meaning.levels.get(value, "")) for value in values}
    worded = len(values) <= 2 and any(labels <= pair for pair in _EVENT_LABELS)
    if not (set(values) <= {0, 1} if meaning.numeric else worded):
        raise InputError(
            f"--follow-up: the event {name!r} must be 1 where it happened and 0 where it did not, "
            "or yes and no. Recode it, or give its levels in a dictionary."
        )


def _without_weightless(frame: Frame, name: str, selection: Selection) -> Frame:
    """Empty the rows that a survey gives no weight, because they were not in this part of it."""
    weightless = frame.design["weights"] == 0
    if weightless.all():
        raise InputError(f"--weights: every weight in column {name!r} is 0.")
    words = "weights of 0 would take out rows. If that is meant, name it as `weights`."
    findings = [Finding(name, words)] * (name in selection.by_dictionary)
    values = np.where(weightless, np.nan, frame.values)
    return replace(frame, values=values, findings=frame.findings + findings)
