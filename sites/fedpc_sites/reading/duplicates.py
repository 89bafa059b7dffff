"""Rows that a site holds twice: a copy in another format, or a file that stacks other files.

Rows can also agree by chance, above all if they hold only categories. So they are compared by
marks of two kinds, and a table repeats others only if it shares far more marks with them than the
repeats within each table would explain.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.base.names import match_key
from fedpc_sites.reading.frames import Frame

# A stretch of rows is marked by doubling, so it has 1 + 2 ** _DOUBLINGS rows.
_DOUBLINGS = 5
_STRETCH = 1 + 2**_DOUBLINGS
_FEWEST_SHARED, _TIMES_CHANCE = 20, 10
_NO_MARK = 0


def repeated_rows(tables: Sequence[Sequence[Frame]]) -> list[Bools]:
    """Flag each table's rows, sample after sample, that a shorter or earlier table has too."""
    lengths = [sum(frame.values.shape[1] for frame in table) for table in tables]
    repeated = [np.zeros(length, bool) for length in lengths]
    if len(tables) < 2:
        return repeated
    order = np.argsort(lengths, kind="stable").tolist()
    marks = [
        [np.concatenate(kind) for kind in zip(*map(_marks, tables[at]), strict=True)]
        for at in order
    ]
    rows, stretches = (_seen_before(kind) for kind in zip(*marks, strict=True))
    for at, single, starts in zip(order, rows, stretches, strict=True):
        repeated[at] = single
        if starts.any():
            repeated[at] |= np.convolve(starts, np.ones(_STRETCH))[: len(starts)] > 0
    return repeated


def _marks(frame: Frame) -> tuple[Ints, Ints]:
    """Mark each row that holds two fractions or more, and each stretch of rows by its start."""
    length = frame.values.shape[1]
    is_label = np.array([name in frame.labelled for name in frame.names], bool)
    keys = np.array([zlib.crc32(match_key(name).encode()) << 32 for name in frame.names], np.uint64)
    rows, fractions = np.zeros(length, np.uint64), np.zeros(length, np.int64)
    changes = np.zeros(length, np.uint64)
    step = max(1, (1 << 16) // max(length, 1))
    for block in (slice(at, at + step) for at in range(0, len(keys), step)):
        values, labels, key = frame.values[block], is_label[block], keys[block, None]
        numbers = values[~labels]
        with np.errstate(over="ignore"):
            # Single precision, since a copy may have been saved so.
            bits = np.where(np.isnan(numbers), np.nan, numbers).astype(np.float32).view(np.uint32)
        rows += _mixed(bits + key[~labels]).sum(axis=0)
        fractions += (np.abs(numbers - np.rint(numbers)) > 0).sum(axis=0)
        # A label's code depends on its file, but whether the next row has the same does not.
        changes[:-1] += _mixed((np.diff(values[labels]) != 0) + key[labels]).sum(axis=0)
    stretches = _mixed(rows[:-1] + changes[:-1]) + rows[1:]
    for doubling in range(_DOUBLINGS):
        stretches = _mixed(stretches[: -(2**doubling)]) + stretches[2**doubling :]
    padded = np.concatenate([stretches, np.full(length - len(stretches), _NO_MARK, np.uint64)])
    return np.where(fractions > 1, rows, _NO_MARK).view(np.int64), padded.view(np.int64)


def _mixed(bits: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words, as the generator SplitMix64 does."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31))


def _seen_before(marks: Sequence[Ints]) -> list[Bools]:
    """Flag the marks that an earlier table has, in the tables where chance cannot be the cause."""
    lengths = [len(it) for it in marks]
    everything, owner = np.concatenate(marks), np.repeat(np.arange(len(marks)), lengths)
    _, first, distinct = np.unique(everything, return_index=True, return_inverse=True)
    marked = everything != _NO_MARK
    seen = marked & (owner[first][distinct] < owner)
    flags = np.split(seen, np.cumsum(lengths)[:-1])
    if not seen.any():
        return flags
    sizes = np.bincount(owner[marked], minlength=len(marks)).astype(float)
    _, alike = np.unique((distinct * len(marks) + owner)[marked], return_counts=True)
    chance = (alike * (alike - 1.0)).sum() / max((sizes * (sizes - 1)).sum(), 1)
    expected = chance * sizes * (np.cumsum(sizes) - sizes)
    return [
        flag & (flag.sum() >= max(_FEWEST_SHARED, _TIMES_CHANCE * by_chance))
        for flag, by_chance in zip(flags, expected, strict=True)
    ]
