"""One column's cells as numbers: its own, or codes in place of its labels."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Bools, Floats
from fedpc.base.errors import InputError
from fedpc_sites.boundary.messages import Kind
from fedpc_sites.reading.tables import literals
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, holds_numbers
from fedpc_sites.reading.tables.table import (
    LONGEST_CODE,
    MAX_LEVELS,
    MOST_CODES,
    Declared,
    Table,
)
from fedpc_sites.settings import Code

# Text with more labels than this, most of them on one row only, names the rows.
FEW_LABELS = 10
# pandas reads each 0 in a SAS transport file as 16 ** -65.
_XPORT_ZERO = 5.397e-79, 5.398e-79


class Meaning(NamedTuple):
    """What a column's values stand for.

    Attributes:
        numeric: Whether they are numbers of its own, or follow a declared order.
        kind: Its kind, if the file or the dictionary declares one.
        levels: The label of each value that has one.
        recoded: Whether the values were made up for those labels, and are not the file's.
        label: The variable's description.
        note: The topic of a doubt about it.
    """

    numeric: bool = True
    kind: Kind | None = None
    levels: Mapping[float, str] = {}
    recoded: bool = False
    label: str = ""
    note: str | None = None


class Cells(NamedTuple):
    """A column's values with NaN for gaps, or else the reason why it is `left_out`."""

    values: Floats
    meaning: Meaning = Meaning()
    left_out: str | None = None

    @property
    def numeric(self) -> bool:
        return self.meaning.numeric


def read_cells(table: Table, at: int, declared: Kind | None, missing: Sequence[Code]) -> Cells:
    """Convert a column, treating the `missing` codes as gaps too.

    Raises:
        InputError: A numeric column holds a word or an infinity.
    """
    column, own = table.columns[at], table.declared.get(at)
    if own:
        missing = [*missing, *(value for value, label in own.levels.items() if label in missing)]
    if holds_numbers(column):
        cells = Cells(floats(column))
    elif pa.types.is_duration(column.type):
        cells = Cells(floats(column.cast(pa.int64())))
    elif pa.types.is_temporal(column.type) and declared != "discrete":
        return Cells(np.empty(0), left_out="date")
    else:
        cells = _from_text(table, at, declared, missing)
    cells.values[(cells.values > _XPORT_ZERO[0]) & (cells.values < _XPORT_ZERO[1])] = 0
    if cells.numeric and missing:
        cells.values[has_code(cells.values, missing, column.type)] = np.nan
    refuse(table, at, np.isinf(cells.values), "is infinite. Correct it or leave the cell empty")
    if own and not cells.left_out:
        return _as_declared(cells, own._replace(scale=None) if declared == "continuous" else own)
    return cells


def has_code(values: Floats, codes: Sequence[Code], stored_as: pa.DataType) -> Bools:
    precision = np.float32 if stored_as == pa.float32() else np.float64
    return np.isin(values, np.array([literals.number(str(code)) for code in codes], precision))


def refuse(table: Table, at: int, wrong: Bools, complaint: str) -> None:
    if wrong.any():
        place = table.place(int(wrong.argmax()))
        raise InputError(f"{place}, column {table.names[at]!r} {complaint}.")


def _as_declared(cells: Cells, declared: Declared) -> Cells:
    """Make a category of a column that its file declares one, and labels throughout."""
    values, meaning = cells.values, cells.meaning._replace(label=declared.label)
    if meaning.numeric:
        known = {literals.number(str(value)): label for value, label in declared.levels.items()}
    else:
        coded = {label: value for value, label in meaning.levels.items()}
        known = {coded.get(str(value), np.nan): label for value, label in declared.levels.items()}
    present = set(np.unique(values[~np.isnan(values)]).tolist()) if known else set()
    levels = {value: label for value, label in known.items() if value in present}
    meaning = meaning._replace(levels={**meaning.levels, **levels})
    if not declared.scale or not 0 < len(present) == len(levels) <= MAX_LEVELS:
        return Cells(values, meaning)
    if declared.scale == "nominal":
        # Two numbers have an order, whatever they stand for.
        numeric = meaning.numeric and len(declared.levels) <= 2
        return Cells(values, meaning._replace(numeric=numeric, kind="discrete"))
    if not meaning.numeric or list(levels) != sorted(levels):
        ranks = {value: rank for rank, value in enumerate(known) if value in levels}
        values = np.select([values == value for value in ranks], list(ranks.values()), np.nan)
        levels = {ranks[value]: label for value, label in levels.items()}
        meaning = meaning._replace(recoded=True)
    return Cells(values, meaning._replace(numeric=True, kind="discrete", levels=levels))


def _from_text(table: Table, at: int, declared: Kind | None, missing: Sequence[Code]) -> Cells:
    """Judge text by its distinct cells, which are few unless they are numbers or identifiers."""
    kind = table.columns[at].type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return Cells(np.empty(0), left_out="identifier")
    labels, places = distinct_cells(table.columns[at])
    # Beside two stars, one is a rating.
    marks = literals.TOOLS_MISSING - ({"*"} if "**" in labels else set())
    gaps = {*literals.MISSING, *(code for code in missing if isinstance(code, str))}
    labels = ["" if label in marks or label in gaps else label for label in labels]
    if declared is None and literals.are_lists(set(labels) - {""}):
        raise InputError(
            f"column {table.names[at]!r} seems to hold lists of ticked codes, as in 1,3. Use "
            "--discrete to make each list a label, or --continuous if those are decimal commas."
        )
    numbers = _numbers_in(labels, table, at)
    is_number = ~np.isnan(numbers)
    no_words = {"", *literals.MISSING_AMONG_NUMBERS}
    is_word = ~is_number & np.array([label not in no_words for label in labels])
    # Among many numbers, a word also turns a measurement into a category, as R's factors show.
    is_category = at in table.declared and table.declared[at].scale
    if is_category and declared is None and 0 < is_number.sum() <= FEW_LABELS:
        declared = "discrete"
    if not is_word.any() and (is_number.any() or len(set(labels) - gaps) < 2):
        # In a measurement with many values, a few cells that were typed otherwise mean nothing.
        rows = np.bincount(places) * (declared is None and len(labels) > MOST_CODES)
        telling = rows >= 0.02 * rows.sum()
        respelled = _has_respellings(list(compress(labels, telling)), numbers[telling])
        if declared == "continuous" or not respelled:
            return Cells(numbers[places])
        if declared is None:
            raise InputError(
                f"column {table.names[at]!r} spells one number in several ways, as 7.1 and 7.10 "
                "do. Say with --discrete that they are different codes, or with --continuous that "
                "they are the same."
            )
    elif declared == "continuous" or (
        declared is None
        and (is_number.sum() > is_word.sum() or is_number[places].sum() > is_word[places].sum())
    ):
        other_mark = is_word & np.array(list(map(literals.looks_numeric, labels)))
        if other_mark.sum() == is_word.sum():
            complaint = (
                "has a comma or point that does not fit the rest. Correct it, or use --decimal, "
                "--discrete or --exclude"
            )
            refuse(table, at, other_mark[places], complaint)
        refuse(
            table,
            at,
            is_word[places],
            "is not a number, unlike the rest. Correct it, or declare it a missing code in the "
            "site's settings, or use --discrete or --exclude",
        )
    gaps |= set(compress(labels, has_code(numbers, missing, kind)))
    distinct = set(labels) - gaps
    if declared is None:
        filled = np.array([label in distinct for label in labels])[places].sum()
        if all(re.match(literals.DATE, label) for label in distinct):
            return Cells(np.empty(0), left_out="date")
        names_rows = len(distinct) > min(max(FEW_LABELS, filled / 2), MAX_LEVELS)
        if at not in table.declared and _share_a_unit(distinct, or_identify=names_rows):
            raise InputError(
                f"column {table.names[at]!r} holds numbers with a unit or other marks. Remove "
                "those from its cells, or use --discrete or --exclude."
            )
        if names_rows:
            return Cells(np.empty(0), left_out="identifier")
    values = _label_numbers(labels, gaps)
    counts = Counter[str]()
    for label, count in zip(labels, np.bincount(places).tolist(), strict=True):
        counts[label] += count
    similar = len(distinct) <= MAX_LEVELS and literals.has_slips(
        {it: counts[it] for it in distinct}
    )
    levels = {code: it for code, it in zip(values.tolist(), labels, strict=True) if it in distinct}
    note = "similar-labels" if similar else None
    return Cells(values[places], Meaning(False, None, levels, True, note=note))


def _numbers_in(labels: list[str], table: Table, at: int) -> Floats:
    """Read a column's cells with its own decimal mark, or with the file's if it shows none."""
    own = literals.decimal_marks(labels)
    decimal = table.decimal
    # A few cells such as 1,2 are as likely to be labels.
    if len(own) == 1 and (len(labels) > FEW_LABELS or "." in own):
        (decimal,) = own
    elif not own and table.decimal_in_doubt:
        marks = "," if decimal == "." else ",."
        if any(re.fullmatch(rf"[-+]?[0-9]+[{marks}][0-9]{{3}}", label) for label in labels):
            raise InputError(
                f"the marks in the numbers of column {table.names[at]!r} could be decimal marks "
                "or could group thousands. Say which with --decimal , or --decimal ."
            )
    # Beside 7.12, the point in 7.126 does not group thousands.
    grouping = decimal == "." or "." not in own
    return np.array([literals.number(label, decimal, grouping) for label in labels], float)


def _label_numbers(labels: list[str], gaps: set[str]) -> Floats:
    """Number labels as they come. A study's fingerprint digests these numbers, so keep them."""
    numbers: dict[str, float] = dict.fromkeys(gaps, np.nan)
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], float)


def _has_respellings(labels: list[str], numbers: Floats) -> bool:
    """Tell whether one number has two spellings, as codes have: 250.0 and 250.00, 07 and 7.

    Whole numbers gain a ".0" in passing through many programs, which means nothing.
    """
    short = np.array([len(label) <= LONGEST_CODE for label in labels], bool) & ~np.isnan(numbers)
    unsigned = {label.lstrip("+-\N{MINUS SIGN}") for label in compress(labels, short)}
    return len(np.unique(np.abs(numbers[short]))) < len(unsigned) and not all(
        re.fullmatch(r"(0|[1-9][0-9]*)([.,]0)?", label) for label in unsigned
    )


def _share_a_unit(labels: set[str], *, or_identify: bool) -> bool:
    """Tell whether many labels are numbers in one wrapping, such as 53%, -$5, (7.5) or ="63"."""
    # 1024A and '001025 can be identifiers, which 10.5kg and 10 kg cannot.
    if len(labels) <= FEW_LABELS or (
        or_identify and all(label.lstrip("'=\"").isalnum() for label in labels)
    ):
        return False
    units = set()
    for label in labels:
        parts = re.fullmatch(r"""-?([$€£('="]*) ?[-+]?[0-9][0-9.,]* ?([^@]{0,12})""", label)
        if not parts:
            return False
        units.add(parts[1] + parts[2])
    return len(units - {""}) == 1
