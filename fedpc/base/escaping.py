"""How names are written into formats that cannot hold every character, or would run them."""

import re
from collections.abc import Sequence

# XML, and so GraphML and SVG, cannot hold these even when escaped.
NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"

# A spreadsheet may split a file at another delimiter than ours, so a cell can start after any.
_FORMULA = re.compile(r'(?:^|(?<=[,;\t\n]))(?=[\s"]*[-+=@\uff0d\uff0b\uff1d\uff20])')


def respelled(names: Sequence[str], unwanted: str) -> dict[str, str]:
    """Map each name to a distinct one with an underscore for each match of `unwanted`.

    >>> respelled(["a b", "a_b"], " ")
    {'a b': 'a_b_2', 'a_b': 'a_b'}
    """
    taken = set(names)
    spelling = {}
    for name in names:
        written = stem = re.sub(unwanted, "_", name)
        copy = 1
        while written != name and written in taken:
            copy += 1
            written = f"{stem}_{copy}"
        taken.add(written)
        spelling[name] = written
    return spelling


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    >>> inert("=a;=b")
    "'=a;'=b"
    """
    if not isinstance(cell, str):
        return cell
    # Before Python 3.13, the csv module leaves a lone carriage return unquoted.
    return _FORMULA.sub("'", re.sub("\r\n?", "\n", cell))
