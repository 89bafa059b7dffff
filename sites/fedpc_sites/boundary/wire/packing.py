"""Arrays as their little-endian bytes, and the checks on those that arrive."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from fedpc.queries.batches import PAD, Queries

MAX_VARIABLES = np.iinfo(np.int16).max
Width = Annotated[int, Meta(ge=2, le=MAX_VARIABLES)]
_COUNT_TYPES = ("<i4", "<f4", "u1")


class Malformed(Exception):
    """A message is refused. The text is ours, and quotes nothing of the message."""


class Body(Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower):
    """What a message says. The class's name is its tag on the wire and in stored files."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Malformed(otherwise)


def array_of(content: bytes, kind: str, size: int) -> Any:
    require(len(content) == size * np.dtype(kind).itemsize, "an array of the wrong length")
    return np.frombuffer(content, kind).copy()


def packed_queries(queries: Queries) -> tuple[int, bytes, bytes | None]:
    """Return the height of the table of x, y and Z's members, that table, and the draws."""
    table = np.vstack([queries.x, queries.y, queries.given.T]).astype("<i2")
    draws = None if queries.draw is None else queries.draw.astype("<i8").tobytes()
    return len(table), table.tobytes(), draws


def unpacked_queries(width: int, positions: bytes, draws: bytes | None, variables: int) -> Queries:
    """Unpack queries about so many variables. Kernels trust what passes here."""
    size = len(positions) // (2 * width)
    table = array_of(positions, "<i2", width * size).reshape(width, size)
    known = table[:2].min() >= 0 and table.min() >= PAD and table.max() < variables
    require(known, "a variable that is not offered")
    ordered = np.sort(table, axis=0)
    repeated = (ordered[1:] == ordered[:-1]) & (ordered[1:] != PAD)
    require(not repeated.any(), "a query that names a variable twice")
    # Kernels size their work space by the width, so padding goes last and no further than needed.
    padding = table == PAD
    if (padding[:-1] > padding[1:]).any():
        table = np.take_along_axis(table, np.argsort(padding, axis=0, kind="stable"), axis=0)
    table = table[(table != PAD).any(axis=1)]
    x, y, given = (part.astype(np.int32, order="C") for part in (table[0], table[1], table[2:].T))
    return Queries(x, y, given, None if draws is None else array_of(draws, "<i8", size))


def packed_counts(*counts: np.ndarray) -> list[bytes]:
    """Pack a reply's samples, rows and reasons. One that is the same throughout is sent once."""
    return [
        (each[:1] if (each == each[0]).all() else each).astype(kind).tobytes()
        for each, kind in zip(counts, _COUNT_TYPES, strict=True)
    ]


def unpacked_counts(contents: tuple[bytes, ...], size: int) -> list[np.ndarray]:
    return [
        array_of(content * size if len(content) == np.dtype(kind).itemsize else content, kind, size)
        for content, kind in zip(contents, _COUNT_TYPES, strict=True)
    ]
