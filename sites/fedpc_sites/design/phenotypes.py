"""Subjects' phenotypes as the columns of a regression. The labels go no further."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.names import loose_key, match_key
from fedpc.pooling.cross_products import TOLERANCE
from fedpc.questions.contrast import CODING, Contrast
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.least_squares import whitening

Value = float | str


class Design(NamedTuple):
    """The regression among some subjects of one site.

    Attributes:
        columns: A subject-by-column table of `by` and the shared covariates, less their `own` part.
        own: An orthonormal basis of what the site adjusts for by itself, its intercept included.
        codings: For each of the columns, the numbers of `CODING`.
        smallest_group: The fewest subjects that share a label, or one of two numbers.
        smallest_cell: The fewest that share the levels of two phenotypes, which the sums can show.
        smaller: The size of the smaller group if `by` has two values, or else of all.
    """

    columns: Floats
    own: Floats
    codings: list[dict[str, float]]
    smallest_group: int
    smallest_cell: int
    smaller: int


def entries(sample: Sample, question: Contrast) -> list[Value] | None:
    """Return a subject's values of the columns and of the local covariates, if they have all."""
    known = sample.derived(_by_key)
    wanted = [loose_key(name) for name in question.phenotypes]
    if not known.keys() >= set(wanted):
        return None
    values = [_comparable(known[name]) for name in wanted]
    if question.groups:
        named = [_comparable(group) for group in question.groups]
        if values[0] not in named:
            return None
        values[0] = float(values[0] == named[0])
    return values


def mixes_numbers_and_words(subjects: Sequence[Sequence[Value]]) -> bool:
    return any(len(set(map(type, column))) > 1 for column in zip(*subjects, strict=True))


def design_of(subjects: Sequence[Sequence[Value]], shared: int) -> Design:
    """Code the subjects' `entries`, of which the first `shared` are the question's columns."""
    phenotypes = list(zip(*subjects, strict=True))
    local = [np.ones((len(subjects), 1)), *map(_coded, phenotypes[shared:])]
    own = basis_of(np.hstack(local))
    # More than two labels have no one column. The coordinator hears of it, and asks otherwise.
    coded = (_coded(values) for values in phenotypes[:shared])
    columns = np.column_stack([it.sum(axis=1) * (it.shape[1] == 1) for it in coded])
    left = columns - own @ (own.T @ columns)
    left *= (left**2).sum(axis=0) > TOLERANCE * (columns**2).sum(axis=0)
    smallest = min(map(_smallest_group, phenotypes))
    # Local covariates count too: the sums with and without one differ by its cells.
    groupings = list(filter(_is_grouping, phenotypes))
    tables = (Counter(zip(*pair, strict=True)) for pair in combinations(groupings, 2))
    smallest_cell = min((min(table.values()) for table in tables), default=smallest)
    codings, sizes = list(map(_coding, phenotypes[:shared])), Counter(phenotypes[0]).values()
    smaller = min(sizes) if len(sizes) == 2 else len(subjects) * (len(sizes) > 2)
    return Design(left, own, codings, smallest, smallest_cell, smaller)


def basis_of(columns: Floats) -> Floats:
    """Return orthonormal columns that span these, whatever their units."""
    lengths = np.linalg.norm(columns, axis=0)
    scaled = columns / np.where(lengths, lengths, 1)
    return scaled @ whitening(scaled.T @ scaled).T


def _by_key(sample: Sample) -> dict[str, Value]:
    return {loose_key(name): value for name, value in sample.phenotypes.items()}


def _comparable(value: Value) -> Value:
    """Let 1 match "1.0", and "Control" match "control"."""
    with suppress(ValueError):
        if np.isfinite(number := float(value)):
            return number
    return match_key(str(value))


def _coded(values: Sequence[Value]) -> Floats:
    """Return numbers as one column, and labels as an indicator of each but the first."""
    if isinstance(values[0], str):
        return np.equal.outer(values, sorted(set(values)))[:, 1:].astype(float)
    # Shifting keeps every digit of large numbers, and makes a constant exactly 0.
    return np.subtract(values, values[0])[:, None]


def _coding(values: Sequence[Value]) -> dict[str, float]:
    coding, levels = dict.fromkeys(CODING, 0.0), sorted(set(values))
    if not isinstance(levels[0], str):
        coding["numbers"] = 1.0
    elif len(levels) > 2:
        coding["more_labels"] = 1.0
    elif len(levels) == 2:
        checksum = hashlib.sha256(repr(levels).encode()).digest()[0]
        coding |= {"two_labels": 1.0, "checksum": checksum, "checksum_squared": checksum**2}
    return coding


def _is_grouping(values: Sequence[Value]) -> bool:
    return isinstance(values[0], str) or len(set(values)) <= 2


def _smallest_group(values: Sequence[Value]) -> int:
    counts = Counter(values)
    if _is_grouping(values):
        return min(counts.values())
    # A score that most subjects share singles out the rest.
    commonest = max(counts.values())
    return len(values) - commonest * (2 * commonest > len(values))
