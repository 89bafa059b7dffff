"""One file's columns before they are understood, and the limits on what is read."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from fedpc.errors import InputError
from fedpc.names import match_key

MAX_VARIABLES = 10_000
MAX_LEVELS = 250
MAX_LINE_BYTES = 1 << 20
MAX_NAME_LENGTH = 1000


@dataclass(frozen=True)
class Table:
    """Named columns, and how to point at a row of them.

    Attributes:
        place: Turns a row's index into words, such as "line 12".
        decimal: The decimal mark of any numbers that are still text.
        unnamed: Whether the names were made up, for want of a header.
    """

    names: list[str]
    columns: list[pa.ChunkedArray]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    decimal: str = "."
    unnamed: bool = False

    def __post_init__(self) -> None:
        require_few_columns(len(self.names))
        first_at: dict[str, int] = {}
        for at, name in enumerate(self.names):
            if len(name) > MAX_NAME_LENGTH:
                raise InputError(
                    f"the name of column {at + 1} is over {MAX_NAME_LENGTH} characters. Shorten it."
                )
            if name and first_at.setdefault(match_key(name), at) != at:
                raise InputError(
                    f"columns {first_at[match_key(name)] + 1} and {at + 1} have the duplicate name "
                    f"{name!r} (case and spacing do not count). Rename or remove one."
                )


def require_few_columns(count: int) -> None:
    if count > MAX_VARIABLES:
        raise InputError(
            f"it has {count:,} columns, and the limit is {MAX_VARIABLES:,}. Variables go in "
            "columns and observations in rows."
        )


def given_names(names: tuple[str, ...], count: int) -> list[str]:
    """Return the names from --names, or else X1, X2, ..."""
    if names and len(names) != count:
        raise InputError(f"it has {count} columns, but --names gives {len(names)} names.")
    return [name.strip() for name in names] or [f"X{at + 1}" for at in range(count)]
