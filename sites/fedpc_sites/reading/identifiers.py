"""Numbers and labels that only name things: rows, people, clusters and categories."""

import math
import re

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats, Ints
from fedpc.base.names import match_key
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, holds_numbers
from fedpc_sites.reading.tables.literals import ANY_MISSING

_WHO = "pat|patient|subj|subject|participant|respondent|individual|person|record|case|nhs"
_GROUP = "hh|household|fam|family|school|class|cluster|pair|site|study|sample"
_NUMBER = "id|no|nr|num(ber|mer)?|code"
PERSON = re.compile(
    rf"(e|p|usubj|\.|_mi_)?id|mrn|seqn|({_WHO})[_ .-]?({_NUMBER})?|child[_ .-]?({_NUMBER})"
)
_IDENTIFIER = re.compile(
    rf"{PERSON.pattern}|(.*[_ .-])?id([_ .-].*|n[or]|num(ber)?)?|({_GROUP})[_ .-]?id"
    rf"|sample[_ .-]?({_NUMBER})"
)
# Pairs of equal values that a measurement would have: twenty consecutive numbers just pass.
_TIES_EXPECTED = 9
_ROWS_JUDGED, _COLUMNS_JUDGED = 20_000, 40


def named_like_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(match_key(name)))


def keys_of(column: pa.ChunkedArray) -> Floats:
    """Give equal cells equal numbers, in every file of a site, and gaps NaN."""
    if holds_numbers(column) and not (np.abs(values := floats(column)) > 2**53).any():
        return values
    if pa.types.is_string(column.type):
        return np.array([_key((cell or "").strip()) for cell in column.to_pylist()], float)
    labels, places = distinct_cells(column)
    return np.array(list(map(_key, labels)), float)[places]


def _key(label: str) -> float:
    if label.isdecimal() and len(label) < 16 and (label[0] != "0" or label == "0"):
        return int(label)
    return math.nan if label in ANY_MISSING else hash(label) >> 11


def numbered(keys: Floats) -> Ints:
    """Number keys from 0 as they come. Each gap stands for itself.

    >>> numbered(np.array([7, 3, np.nan, 7, np.nan])).tolist()
    [0, 1, 2, 0, 3]
    """
    _, first, places = np.unique(keys, return_index=True, return_inverse=True, equal_nan=False)
    return first.argsort().argsort()[places]


def distinct(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])


def counts_rows(values: Floats) -> bool:
    """Tell whether a column just numbers the rows, in any order, of which some may be gone.

    Its whole numbers all differ, though they lie so close that a measurement would have ties.
    """
    first = values[:30].tolist()
    if len(values) < 2 or first[0] % 1 or len(set(first)) < len(first):
        return False
    steps = np.diff(np.sort(values[~np.isnan(values)]))
    close = math.comb(len(steps) + 1, 2) > _TIES_EXPECTED * (steps.sum() + 1)
    return bool(close and steps.min() == 1 and not (steps % 1).any())


def ranks(values: Floats) -> Floats:
    """Rank each variable, with equal ranks for ties and NaN for gaps."""
    ranked = np.empty_like(values)
    for variable, out in zip(values, ranked, strict=True):
        _, places, counts = np.unique(variable, return_inverse=True, return_counts=True)
        out[:] = np.where(np.isnan(variable), np.nan, (counts.cumsum() - counts / 2)[places])
    return ranked


def spread_evenly(size: int, most: int) -> Ints:
    return np.linspace(0, size - 1, min(size, most)).astype(int)


def sets_rows_apart(keys: Floats | Ints, variables: Floats) -> bool:
    """Tell whether the rows of one key are alike, and unlike those of the keys on either side.

    That is so of wards and of people. Along an amount such as age, the means run smoothly.
    """
    rows = np.flatnonzero(~np.isnan(keys))
    if len(rows) > _ROWS_JUDGED:
        rows = np.random.default_rng(0).choice(rows, _ROWS_JUDGED, replace=False)
    groups = np.unique(keys[rows], return_inverse=True)[1]
    for ranked in ranks(variables[np.ix_(spread_evenly(len(variables), _COLUMNS_JUDGED), rows)]):
        seen = ~np.isnan(ranked)
        sizes = np.bincount(groups[seen])
        means = np.bincount(groups[seen], ranked[seen])[sizes > 0] / sizes[sizes > 0]
        sizes = sizes[sizes > 0]
        spare = seen.sum() - len(sizes)
        # A rare value in a small group would pass for a difference.
        if len(sizes) < 4 or spare < 10 or np.mean(ranked[seen] == np.median(ranked[seen])) > 0.85:
            continue
        within = ((ranked[seen] ** 2).sum() - sizes @ means**2) / spare
        between = np.cov(means, fweights=sizes, ddof=0)
        # Each mean against the line through its neighbours (Gasser, Sroka and Jennen 1986).
        kinks, precision = np.diff(means, 2) ** 2, 1 / np.convolve(1 / sizes, [1, 4, 1], "valid")
        by_chance = within * (1 + 10 / math.sqrt(len(kinks)) + 10 / math.sqrt(spare))
        # Means in a random order have kinks of six times their variance.
        if kinks @ precision > max(by_chance * len(kinks), 2 * between * precision.sum(), 1e-6):
            return True
    return False
