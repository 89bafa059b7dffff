"""Rows that are there twice: in one table, in a copy, or in a file that stacks other files.

Rows can also agree by chance, above all if they hold only categories. So they are compared by
marks of two kinds, and a table repeats others only if it shares far more marks with them than the
repeats within each table would explain.
"""

import math
import zlib
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.base.errors import InputError
from fedpc.base.names import match_key
from fedpc_sites.reading.identifiers import ranks, spread_evenly

# A stretch of rows is marked by doubling, so it has 1 + 2 ** _DOUBLINGS rows.
_DOUBLINGS = 5
_STRETCH = 1 + 2**_DOUBLINGS
_FEWEST_SHARED, _TIMES_CHANCE = 20, 10
_NO_MARK = 0
_COLUMNS_MARKED, _COLUMNS_FOR_CHANCE = 12, 4


def doubled_rows(values: Floats, keys: Sequence[Floats]) -> Bools:
    """Flag the rows of a table that repeat an earlier one, unless chance can explain them."""
    doubled = np.zeros(values.shape[1], bool)
    # One column in which hardly a value recurs settles it.
    for column in values[:3]:
        if (
            len(np.unique(column, equal_nan=False)) > 0.98 * len(column)
            and np.isfinite(column).all()
        ):
            return doubled
    marks = np.zeros(values.shape[1], np.uint64)
    for column in (*values, *keys):
        marks = _mixed(marks + np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64))
    filled = np.flatnonzero(~np.isnan(values).all(axis=0))
    _, first, counts = np.unique(marks[filled], return_index=True, return_counts=True)
    recurring = np.count_nonzero(counts > 1)
    if recurring < _FEWEST_SHARED:
        return doubled
    if recurring > _TIMES_CHANCE * _pairs_by_chance(values[:, filled[first]]):
        doubled[np.delete(filled, first)] = True
    elif (times := np.gcd.reduce(counts)) > 1:
        order = filled[np.argsort(marks[filled], kind="stable")]
        doubled[np.delete(order, slice(0, None, times))] = True
    return doubled


def _pairs_by_chance(values: Floats) -> float:
    """Estimate how many pairs of rows would agree in the finest columns, as those correlate."""
    shares = (np.unique(it, return_counts=True)[1] / len(it) for it in values)
    agreeing = np.array([share @ share for share in shares])
    finest = [at for at in agreeing.argsort()[:_COLUMNS_FOR_CHANCE] if agreeing[at] < 0.2]
    if len(finest) < 2:
        return math.inf
    volume = np.linalg.det(np.corrcoef(ranks(np.nan_to_num(values[finest]))))
    pairs = math.comb(values.shape[1], 2) * agreeing[finest].prod()
    return pairs / math.sqrt(volume) if volume > 1e-3 else math.inf


def require_rows_of_their_own(sites: Mapping[str, Ints]) -> None:
    """Refuse sites that share rows, by their marks, since that doubles their evidence."""
    for name, repeated in zip(sites, repeated_rows(list(sites.values())), strict=True):
        for other in sorted(sites.keys() - {name}) if repeated.any() else ():
            if any(it.any() for it in repeated_rows([sites[name], sites[other]])):
                raise InputError(
                    f"The same rows are given twice, at sites {min(name, other)!r} and "
                    f"{max(name, other)!r}. They would count double. Leave them at one site."
                )


def repeated_rows(tables: Sequence[Ints]) -> list[Bools]:
    """Flag each table's rows that a shorter or earlier table has too, given their marks."""
    repeated = [np.zeros(marks.shape[1], bool) for marks in tables]
    if len(tables) < 2:
        return repeated
    order = np.argsort(list(map(len, repeated)), kind="stable").tolist()
    rows, stretches = (_seen_before([tables[at][kind] for at in order]) for kind in (0, 1))
    wholes = set()
    for at, single, starts in zip(order, rows, stretches, strict=True):
        repeated[at] = single
        if starts.any():
            repeated[at] |= np.convolve(starts, np.ones(_STRETCH))[: len(starts)] > 0
        # Rows of categories recur anyway, but two tables do not hold each equally often.
        if (whole := (len(single), tables[at][0].sum())) in wholes:
            repeated[at] |= len(np.unique(tables[at][0])) >= _FEWEST_SHARED
        wholes.add(whole)
    return repeated


def marks_of(values: Floats, names: Sequence[str], labelled: Collection[str]) -> Ints:
    """Mark each row, and each stretch of rows by its start, from a few of the columns."""
    by_name = np.argsort(list(map(match_key, names)))
    chosen = by_name[spread_evenly(len(names), _COLUMNS_MARKED)].tolist()
    marks = np.zeros((2, values.shape[1]), np.uint64)
    rows, changes = marks[0], np.zeros_like(marks[0])
    for at in chosen:
        key = np.uint64(zlib.crc32(match_key(names[at]).encode()) << 32)
        if names[at] in labelled:
            # A label's code depends on its file, but whether the next row has the same does not.
            changes[:-1] += _mixed((np.diff(values[at]) != 0) + key)
            continue
        with np.errstate(over="ignore"):
            # Single precision, since a copy may have been saved so.
            single = np.where(np.isnan(values[at]), np.nan, values[at]).astype(np.float32)
        rows += _mixed(single.view(np.uint32) + key)
    stretches = _mixed(rows[:-1] + changes[:-1]) + rows[1:]
    for doubling in range(_DOUBLINGS):
        stretches = _mixed(stretches[: -(2**doubling)]) + stretches[2**doubling :]
    marks[1, : len(stretches)] = stretches
    numbers = values[[at for at in chosen if names[at] not in labelled]]
    # Without its labels, a row needs two fractions to be told from others.
    telling = (numbers % 1 > 0).sum(axis=0) > 1 if labelled else ~np.isnan(numbers).all(axis=0)
    rows[~telling] = _NO_MARK
    return marks.view(np.int64)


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
    keys, alike = np.unique((distinct * len(marks) + owner)[marked], return_counts=True)
    own = np.bincount(keys % len(marks), alike * (alike - 1.0), len(marks))
    pairs = np.fmax(sizes * (sizes - 1), 1)
    chance = np.fmax(own / pairs, own.sum() / pairs.sum())
    expected = chance * sizes * (np.cumsum(sizes) - sizes)
    return [
        flag & (flag.sum() >= max(_FEWEST_SHARED, _TIMES_CHANCE * by_chance))
        for flag, by_chance in zip(flags, expected, strict=True)
    ]
