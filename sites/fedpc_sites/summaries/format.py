"""All that a summary file can hold. It is JSON, with a checksum against damage."""

import hashlib
import os
import re
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct, json, structs

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.version import FORMAT
from fedpc.knowledge.dictionary import Entry
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.messages import Description
from fedpc_sites.study.storage import Versioned, read_document

# In a score, ordered levels with so many steps count as an amount, which spares parameters.
MANY_STEPS = 4

Count = Annotated[int, Meta(ge=0, le=10**15)]
Triangle = tuple[tuple[float, ...], ...]


class Block(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A variable's columns in one matrix: first the straight ones, then the curves.

    Attributes:
        straight: A measurement has one, its line. A category has an indicator for each level but
            one, or with `MANY_STEPS` a line in place of one of those. A variable that is constant
            or withheld has none.
        curves: Smooth functions of the line, of which the first is its square.
        amount: The variable's values, less their mean, as a weighted sum of these columns.
        dependence: How many of its time points are worth one independent row.
        reason: Why it cannot be adjusted for, if it cannot.
        mean: That of its amount, if the policy lists the question `moments`.
    """

    straight: Count
    curves: Count = 0
    amount: tuple[float, ...] = ()
    dependence: Annotated[float, Meta(ge=1)] = 1.0
    reason: Reason = Reason.ANSWERED
    mean: float | None = None

    @property
    def width(self) -> int:
        return self.straight + self.curves


class Matrix(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The correlations of one sample's columns.

    Attributes:
        correlations: For each column, those with the columns before it.
        errors: For each column. Rounding or noise has moved a correlation by a standard deviation
            that is the product of its two columns' errors.
        pairs: With gaps, the rows that each variable shares with those before it and with itself.
    """

    rows: Annotated[int, Meta(ge=1, le=10**15)]
    blocks: tuple[Block, ...]
    errors: tuple[float, ...]
    correlations: Triangle
    pairs: Triangle = ()

    def __post_init__(self) -> None:
        columns = sum(block.width for block in self.blocks)
        if (
            len(self.errors) != columns
            or list(map(len, self.correlations)) != list(range(columns))
            or list(map(len, self.pairs)) not in ([], list(range(1, len(self.blocks) + 1)))
            or any(len(it.amount) not in (0, it.width) for it in self.blocks)
        ):
            raise InputError("its tables do not fit its columns")

    @classmethod
    def of(
        cls, rows: int, blocks: list[Block], errors: Floats, square: Floats, pairs: Floats | None
    ) -> Self:
        """Keep the lower triangles, with no digit that the errors make pointless."""
        digits = int(np.clip(2 - 2 * np.log10(errors.min(initial=1) + 1e-9), 3, 15))
        rounded = np.clip(square, -1, 1).round(digits) + 0.0
        return cls(
            rows,
            tuple(blocks),
            tuple(float(f"{error:.3g}") for error in errors),
            tuple(tuple(row[:at].tolist()) for at, row in enumerate(rounded)),
            ()
            if pairs is None
            else tuple(tuple(it[: at + 1].tolist()) for at, it in enumerate(pairs)),
        )


class Summary(Versioned, kw_only=True, forbid_unknown_fields=True):
    """What a site says of itself, and a matrix for each of its samples."""

    site: Description
    matrices: Annotated[tuple[Matrix, ...], Meta(min_length=1)]
    checksum: str = ""

    def __post_init__(self) -> None:
        widths = {len(matrix.blocks) for matrix in self.matrices}
        if not self.site.summary or widths != {len(self.site.variables)}:
            raise InputError("its matrices do not fit its variables")

    @classmethod
    def of(cls, site: Description, matrices: list[Matrix]) -> Self:
        rows = sum(matrix.rows for matrix in matrices)
        site = structs.replace(site, samples=len(matrices), rows=rows)
        return cls(format=FORMAT, site=site, matrices=tuple(matrices))

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read a file, or raise an `InputError` that says what is wrong with it."""
        summary = read_document(path, cls, "a summary")
        if summary.checksum != summary._digest():
            raise InputError(
                f"{os.fspath(path)!r} is damaged, or was edited: its checksum does not match. Ask "
                "the data holder to send it again."
            )
        return summary

    def encoded(self) -> bytes:
        """Return the file, with each list of numbers on one line."""
        as_read = json.decode(json.encode(self), type=Summary)
        text = json.format(json.encode(structs.replace(as_read, checksum=as_read._digest())))
        return re.sub(rb'\[\n[^][{}"]*\]', lambda it: b"".join(it[0].split()), text) + b"\n"

    def _digest(self) -> str:
        return hashlib.sha256(json.encode(structs.replace(self, checksum=""))).hexdigest()


def coding_of(entry: Entry) -> str:
    """Digest what a dictionary's entry makes a variable's numbers mean."""
    return hashlib.sha256(json.encode([entry.kind, entry.unit, entry.levels])).hexdigest()[:8]


def symmetric(triangle: Triangle) -> Floats:
    """Return the whole matrix. A triangle without a diagonal gets one of ones."""
    square = np.eye(len(triangle))
    for at, row in enumerate(triangle):
        square[at, : len(row)] = square[: len(row), at] = row
    return square
