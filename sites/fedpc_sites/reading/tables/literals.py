"""How people spell missing values, numbers and dates in text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from math import nan
from string import ascii_letters
from unicodedata import normalize

# "None" is absent on purpose: it is a common label.
_MISSING_WORDS = ("?", "na", "n/a", "n.a.", "nan", "-nan", "null", "#n/a", "#na", "<na>", "\\n")
MISSING = sorted(
    {"", "NaN", "-NaN", *_MISSING_WORDS}
    | {word.upper() for word in _MISSING_WORDS}
    | {word.capitalize() for word in _MISSING_WORDS}
)
# What Tetrad, Stata, SAS, R's haven, pandas, SPSS and spreadsheets write for a missing value.
TOOLS_MISSING = frozenset(
    {"*", ".", "._", "NaT", "b''", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"}
    | {form.format(letter) for form in (".{}", "NA({})") for letter in ascii_letters}
)
# Among numbers these mean "missing" too. Among words they can be labels.
MISSING_AMONG_NUMBERS = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
ANY_MISSING = frozenset({*MISSING, *TOOLS_MISSING, *MISSING_AMONG_NUMBERS})

NUMBER = re.compile(r"^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$")
DATE = (
    r"^([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[-, ]+[0-9]{2,4}"
    r"|[0-9]{1,2}(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[0-9]{2,4}"
    r"|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4}|[0-9]{1,2}:[0-9]{2})([ T:].*)?$"
)

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
# For each decimal mark, a number with grouped thousands, such as 1,234.5.
GROUPED = {
    mark: re.compile(rf"^[-+]?[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+([{mark}][0-9]*)?$")
    for mark, grouping in _GROUPING.items()
}
_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
_CODES = re.compile(r"[1-9][0-9]?(, ?[1-9][0-9]?)*")
# A letter of a word, a mark between two, or a full stop.
# "Stage II" and "Type B" are no slips for their like.
_WORD = re.compile(r"\b(?![ivx]+\b)[^\W\d_]{3,}|(?<=[^\W\d])[ _.-](?=[^\W\d])|\.$")


def trimmed(cell: object) -> str:
    """Return a cell as text, without padding or quotes, and in one Unicode form."""
    return "" if cell is None else normalize("NFKC", str(cell)).strip().strip('"').strip()


def looks_numeric(cell: str) -> bool:
    """Tell whether a cell is a number in any of the usual spellings."""
    return bool(_NUMERIC.fullmatch(cell))


def number(cell: str, decimal: str = ".", grouping: bool = True) -> float:
    """Return the number that a cell spells, or NaN.

    >>> number("1.234,5", ","), number("1.234", ",", grouping=False), number("many")
    (1234.5, 1.234, nan)
    """
    cell = with_point(cell, decimal, grouping)
    return float(cell) if NUMBER.match(cell) else nan


def with_point(cell: str, decimal: str, grouping: bool = True) -> str:
    """Respell a number as Python reads it, with all its digits."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if grouping and GROUPED[decimal].match(cell):
        cell = re.sub(_GROUPING[decimal], "", cell)
    return cell.replace(decimal, ".")


def decimal_marks(cells: Iterable[str]) -> Counter[str]:
    """Count the distinct numbers that can be read with only one of the two decimal marks.

    >>> decimal_marks(["7,5", "1,234", "0.25", "1,234,567", "12"])
    Counter({'.': 2, ',': 1})
    """
    distinct = set(cells)
    # Where there is no comma, the first point that tells is enough.
    unopposed = "," not in "".join(distinct)
    votes: Counter[str] = Counter()
    for cell in filter(looks_numeric, distinct):
        for mark, other in (".,", ",."):
            votes[mark] += cell.count(mark) == 1 and not GROUPED[other].match(cell)
        votes["."] += cell.count(",") > 1 and bool(GROUPED["."].match(cell))
        if unopposed and votes["."]:
            break
    return +votes


def are_lists(cells: Collection[str]) -> bool:
    """Tell ticked codes from decimal commas: the same few recur in any place, once in each list.

    >>> are_lists({"1", "2", "1,2", "1,3", "3"}), are_lists({"1", "1,5", "2,1", "2,2", "3,4"})
    (True, False)
    """
    if not all(map(_CODES.fullmatch, cells)):
        return False
    lists = [cell.replace(" ", "").split(",") for cell in cells]
    first, later = {codes[0] for codes in lists}, {it for codes in lists for it in codes[1:]}
    once_each = all(len(set(codes)) == len(codes) for codes in lists)
    return once_each and len(later) > 1 and 2 * len(later & first) >= len(later)


def has_slips(counts: Mapping[str, int]) -> bool:
    """Tell whether two labels differ only in case, or a rare one by a letter from a common one.

    >>> has_slips({"female": 90, "femlae": 1}), has_slips({"stage II": 90, "stage III": 1})
    (True, False)
    """
    rarest: dict[str, int] = {}
    for label in sorted(counts, key=counts.__getitem__):
        key = label.casefold()
        places = (at for word in _WORD.finditer(key) for at in range(*word.span()))
        for shortened in {key, *(key[:at] + key[at + 1 :] for at in places)}:
            if 10 * rarest.setdefault(shortened, counts[label]) <= counts[label]:
                return True
    return len(set(map(str.casefold, counts))) < len(counts)
