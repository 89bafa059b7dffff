"""A dictionary as people write it: a table in CSV or Excel, with a row for each variable."""

import csv
import difflib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import msgspec

from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import StrPath
from fedpc.base.names import loose_key, match_key, printable
from fedpc.knowledge.dictionary import Dictionary, Entry, Role, Scale
from fedpc_sites.reading.tables.layout import Record
from fedpc_sites.reading.tables.literals import ANY_MISSING, decimal_marks, number, trimmed
from fedpc_sites.reading.tables.table import MAX_LEVELS
from fedpc_sites.reading.tables.typed import readings

HEADINGS = ("name", "label", "kind", "unit", "range", "levels", "missing", "tier", "role")
_OTHER_HEADINGS = {
    **{heading: heading for heading in (*HEADINGS, "min", "max")},
    "variable": "name",
    "variable name": "name",
    "variable label": "label",
    "type": "kind",
    "units": "unit",
    "minimum": "min",
    "maximum": "max",
    "levels in order": "levels",
    "missing codes": "missing",
    "missing values": "missing",
}
_NUMBER = r"([-+\N{MINUS SIGN}]?[.,]?[0-9](?:[0-9]|[.,][0-9])*(?:e[-+]?[0-9]+)?)"
_RANGES = (
    rf"{_NUMBER} ?(?:to|\.\.\.?|[-\N{{EN DASH}}\N{{EM DASH}}:;|]|, ) ?{_NUMBER}",
    rf"\[ ?{_NUMBER} ?[,;] ?{_NUMBER} ?\]",
    rf"(?:from|>=|≥) ?{_NUMBER}()",
    rf"{_NUMBER} ?(?:\.\.|to|\+)()",
    rf"()(?:up to|to|<=|≤|\.\.) ?{_NUMBER}",
)
_SEVERAL_NUMBERS = re.compile(
    rf"[<>≤≥]=? ?{_NUMBER}|{_NUMBER}(?: ?(?:to|thru|and|or|\.\.|[ /:\N{{EN DASH}}-]) ?{_NUMBER})++"
)
# 1=yes, or as REDCap writes it: 1, yes
_CODED_LEVEL = re.compile(r"([\w.+-]+) ?= ?(.+)|(-?[0-9]+)[,:] (.+)")


def read_dictionary(path: StrPath) -> Dictionary:
    """Read a dictionary's table, which docs/dictionary.md describes.

    Raises:
        InputError: The message names the file, the line and the cause.
    """
    with errors_at(f"Dictionary {os.fspath(path)!r}"):
        for rows in readings(path):
            for row in rows:
                headings = [_OTHER_HEADINGS.get(loose_key(cell), "") for cell in row.cells]
                if "name" in headings and "kind" in headings:
                    _require_known(row, headings)
                    entries = [_entry(it, headings) for it in rows if it.filled]
                    with _as_sentence():
                        return Dictionary(tuple(entries))
        raise InputError(
            f"it needs a row of headings with name and kind, and any of: {', '.join(HEADINGS)}. "
            "`fedpc dictionary` drafts such a table."
        )


def _require_known(row: Record, headings: list[str]) -> None:
    """Let other columns hold remarks, but do not pass over a heading that was mistyped."""
    for cell, heading in zip(row.cells, headings, strict=True):
        if heading and headings.count(heading) > 1:
            raise InputError(f"line {row.line}: two columns are headed {heading!r}. Remove one.")
        unused = [it for it, meant in _OTHER_HEADINGS.items() if meant not in headings]
        if not heading and (near := difflib.get_close_matches(loose_key(cell), unused, 1, 0.75)):
            raise InputError(f"line {row.line}: is the heading {cell!r} meant to be {near[0]!r}?")


def _entry(row: Record, headings: list[str]) -> Entry:
    with errors_at(f"line {row.line}"), _as_sentence():
        if any(row.cells[len(headings) :]):
            raise InputError("it has more cells than headings. Put a list in double quotes")
        # An apostrophe keeps a spreadsheet from taking a cell for a formula.
        texts = (re.sub(r"(^|(?<=[,;]))'(?=[\s\"]*[-+=@])", "", cell) for cell in row.cells)
        cells = dict.fromkeys(_OTHER_HEADINGS.values(), "") | {
            heading: text
            for heading, text in zip(headings, texts, strict=False)
            if heading == "name" or text not in ANY_MISSING
        }
        fields: dict[str, Any] = {key: printable(cells[key]) for key in HEADINGS[:4]}
        fields["role"], fields["events"] = _role(cells["role"])
        # An identifier or a weight needs no kind.
        usual = "" if fields["role"] in ("", "randomised") else "continuous"
        fields["kind"] = match_key(fields["kind"]) or usual
        if fields["kind"] not in get_args(Scale):
            raise InputError(
                f"the kind of {fields['name']!r} is {cells['kind']!r}, and must be one of: "
                f"{', '.join(get_args(Scale))}"
            )
        bounds = _bounds(cells["range"]) if cells["range"] else (cells["min"], cells["max"])
        fields["low"], fields["high"] = map(_number, bounds)
        fields["codes"], fields["levels"] = _levels(cells["levels"])
        fields["missing"] = _missing_codes(cells["missing"])
        if (tier := _number(cells["tier"])) and tier % 1:
            raise InputError(f"the tier {cells['tier']!r} is not a whole number")
        fields["tier"] = tier
        return msgspec.convert(fields, Entry, strict=False)


@contextmanager
def _as_sentence() -> Iterator[None]:
    try:
        yield
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{error}.") from None


def _role(text: str) -> tuple[str, list[str]]:
    if timed := re.fullmatch(r"(?i)follow.?up\b(?: of | for |[ :=]*)(.*)", text):
        return "follow-up", _items(timed[1])
    role = match_key(text).replace("ized", "ised")
    if (role := {"weight": "weights"}.get(role, role)) not in get_args(Role):
        raise InputError(f"the role {text!r} must be one of: {', '.join(get_args(Role)[1:])}")
    return role, []


def _bounds(text: str) -> tuple[str, str]:
    for pattern in _RANGES:
        if found := re.fullmatch(pattern, " ".join(text.lower().split())):
            return found[1], found[2]
    raise InputError(
        f"the range {text!r} is not like '18 to 90', 'from 0' or 'up to 1'. A spreadsheet may "
        "have taken it for a date"
    )


def _number(text: str) -> float | None:
    if not (text := trimmed(text)):
        return None
    marks = decimal_marks([text])
    if "," in text and not marks:
        raise InputError(f"the comma in {text!r} could group thousands. Use a point or nothing")
    if not math.isfinite(value := number(text, "," if "," in marks else ".")):
        raise InputError(f"{text!r} is not a number")
    return value


def _items(text: str) -> list[str]:
    delimiter = next((mark for mark in "|;\n," if mark in text), "|")
    lines = text.splitlines() if delimiter == "\n" else [" ".join(text.splitlines())]
    rows = csv.reader(lines, delimiter=delimiter.replace("\n", "|"), skipinitialspace=True)
    items = [item for row in rows for cell in row if (item := printable(trimmed(cell)))]
    if len(items) > MAX_LEVELS:
        raise InputError(f"it lists more than the limit of {MAX_LEVELS} levels")
    return items


def _levels(text: str) -> tuple[list[str], list[str]]:
    """Split a list into its codes, if every item has one, and its labels."""
    items = _items(text)
    coded = [found for item in items if (found := _CODED_LEVEL.fullmatch(item))]
    if len(coded) < len(items):
        return [], items
    return [it[1] or it[3] for it in coded], [it[2] or it[4] for it in coded]


def _missing_codes(text: str) -> list[str]:
    """Split a list into its codes and their labels. A code that could match nothing is refused."""
    if re.fullmatch(r"-?[0-9]+,[0-9]+", text):
        raise InputError(
            f"the missing codes {text!r} could be one number or two. Use a point, or | between them"
        )
    found: list[str] = []
    for item in _items(text):
        coded = _CODED_LEVEL.fullmatch(item)
        if not coded and _SEVERAL_NUMBERS.fullmatch(item):
            raise InputError(f"list each of the missing codes {item!r}, as in -9|-8|-7")
        found += filter(None, coded.groups()) if coded else [item]
    return found
