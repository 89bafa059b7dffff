"""How people spell missing values, numbers and dates in text."""

import re
from collections.abc import Iterable

from fedpc.errors import InputError

# "None" is absent on purpose: it is a common label.
_MISSING_WORDS = ("?", "na", "n/a", "n.a.", "nan", "-nan", "null", "#n/a", "#na", "<na>", "\\n")
MISSING = sorted(
    {"", "NaN", "-NaN", *_MISSING_WORDS}
    | {word.upper() for word in _MISSING_WORDS}
    | {word.capitalize() for word in _MISSING_WORDS}
)
# Among numbers these mean "missing" too. Among words they can be labels.
MISSING_AMONG_NUMBERS = (".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "#NULL!")

NUMBER = r"^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
DATE = (
    r"^([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[-, ]+[0-9]{2,4}"
    r"|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4}|[0-9]{1,2}:[0-9]{2})([ T:].*)?$"
)

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"


def grouping_marks(decimal: str) -> str:
    """Return a pattern for the marks that may group thousands, given the decimal mark."""
    return f"[{',' if decimal == '.' else '.'}{_SPACES}]"


def grouped_number(decimal: str) -> str:
    """Return a pattern for a number with grouped thousands, such as 1,234.5."""
    return rf"^[-+]?[1-9][0-9]{{0,2}}({grouping_marks(decimal)}[0-9]{{3}})+([{decimal}][0-9]*)?$"


def looks_numeric(cell: str) -> bool:
    """Tell whether a cell is a number in any of the usual spellings."""
    return bool(re.fullmatch(r"[-+\N{MINUS SIGN}]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?", cell))


def decimal_mark(cells: Iterable[str]) -> str:
    """Tell a file's decimal mark from the numbers that can be read in only one way.

    Raises:
        InputError: Its commas could be decimal marks or could group thousands.
    """
    numbers = [cell for cell in set(cells) if looks_numeric(cell)]
    as_point, as_comma = re.compile(grouped_number(".")), re.compile(grouped_number(","))
    commas = [cell for cell in numbers if "," in cell]
    points = [cell for cell in numbers if "." in cell]
    for_comma = sum(cell.count(",") == 1 and not as_point.match(cell) for cell in commas)
    for_point = sum(cell.count(".") == 1 and not as_comma.match(cell) for cell in points)
    for_point += sum(cell.count(",") > 1 for cell in commas)
    if commas and not for_comma and not for_point:
        raise InputError(
            "the commas in its numbers could be decimal marks or could group thousands. "
            "Say which with --decimal , or --decimal ."
        )
    return "," if for_comma > for_point else "."
