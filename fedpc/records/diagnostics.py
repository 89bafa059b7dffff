"""A diagnostic: one thing that the reader of a result should know, and what to do about it.

`codes.py` lists the kinds. A site's notes on its own data have their topics for codes.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

from msgspec import Struct

NONE_NEEDED = "No action is needed."
# The code of a warning that was stored as a plain sentence, and what stands for its remedy.
GENERAL, IN_THE_MESSAGE = "general", "Any remedy is in the message."


class Diagnostic(Struct):
    """A warning with a stable `code`, and the sites and variables that it concerns."""

    code: str
    message: str
    remedy: str
    sites: list[str] = []
    variables: list[str] = []

    def __str__(self) -> str:
        return self.message if self.code == GENERAL else f"{self.message} {self.remedy}"


class Diagnosed(Struct, kw_only=True):
    """An outcome with its diagnostics. `warnings` holds the same as sentences."""

    diagnostics: list[Diagnostic] = []
    warnings: list[str] = []

    def __post_init__(self) -> None:
        self.diagnostics, self.warnings = reconciled(self.diagnostics, self.warnings)


def merged(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return one diagnostic for each code. General ones have nothing in common, and stay apart."""
    groups = defaultdict(list)
    for it in diagnostics:
        groups[it.code, it.code == GENERAL and it.message].append(it)
    return [
        Diagnostic(
            code,
            reduce(_joined, (it.message for it in group)),
            reduce(_joined, (it.remedy for it in group)),
            list(dict.fromkeys(name for it in group for name in it.sites)),
            list(dict.fromkeys(name for it in group for name in it.variables)),
        )
        for (code, _), group in groups.items()
    ]


def _joined(text: str, more: str) -> str:
    return text if more in text else f"{text} {more}"


def reconciled(
    diagnostics: list[Diagnostic], warnings: list[str]
) -> tuple[list[Diagnostic], list[str]]:
    """Return diagnostics and their sentences. Formats 1 and 2 stored the sentences alone."""
    found = merged(diagnostics) or [Diagnostic(GENERAL, it, IN_THE_MESSAGE) for it in warnings]
    return found, list(map(str, found))
