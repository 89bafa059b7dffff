"""One file's columns before they are understood, and the limits on what is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import pyarrow as pa

from fedpc.base.errors import InputError
from fedpc.base.names import match_key

MAX_VARIABLES = 10_000
MAX_LEVELS = 250
# So few distinct numbers may be the codes of categories.
MOST_CODES = 30
MAX_LINE_BYTES = 1 << 20
MAX_NAME_LENGTH = 1000
# A longer numeral is not taken for the code of a category.
LONGEST_CODE = 8


class Declared(NamedTuple):
    """What a file itself says of a column.

    Attributes:
        label: The variable's description.
        scale: That it is a category, with or without an order.
        levels: The label of each value that has one, in the category's order.
    """

    label: str = ""
    scale: Literal["nominal", "ordinal"] | None = None
    levels: Mapping[float | str, str] = {}


@dataclass(frozen=True)
class Table:
    """Named columns, and how to point at a row of them.

    Attributes:
        place: Turns a row's index into words, such as "line 12".
        decimal: The usual decimal mark of any numbers that are still text.
        decimal_in_doubt: Whether the file has both marks, or nothing that tells them apart.
        unnamed: Whether the names were made up, for want of a header.
        declared: By position, for the columns of which the file says anything.
        notes: The topics of what was guessed or passed over.
    """

    names: list[str]
    columns: list[pa.ChunkedArray]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    decimal: str = "."
    unnamed: bool = False
    decimal_in_doubt: bool = False
    declared: Mapping[int, Declared] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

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

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def without(self, first: int, last: int) -> Self:
        """Leave out so many of the first and of the last rows."""
        columns = [column.slice(first, self.rows - first - last) for column in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(row + first))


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
