"""One sample's rows, as the tests need them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel
from fedpc.base.names import numeral

MISSING = 255

Derived = TypeVar("Derived")


class Levels(NamedTuple):
    """Discrete variables as codes from 0, or `MISSING`, and how many levels each has here."""

    codes: Ints
    counts: Ints


@dataclass(frozen=True)
class Sample:
    """Rows from one distribution.

    Attributes:
        values: A variable-by-row table with NaN for gaps. Labels have been replaced by numbers.
        times: Each row's place in the file, counting the empty or censored rows left out.
        discrete: Which variables are discrete.
        numeric: Which variables hold numbers of their own, or levels in a declared order.
        subject: Samples that share this are runs or visits of one person. None: a person apart.
        regressors: The degrees of freedom that cleaning has spent.
        phenotypes: The subject's entries in the site's table of participants.
        units: For each row, the number from 0 of its person or cluster. None: each row is one.
        weights: For each row, its sampling weight, which is positive.
        follow_up: For each variable that is an event, how long each row was watched for it.
        imputations: Further tables like `values`, one for each imputation after the first.
        serial: Whether the rows are consecutive time points.
        labels: For each variable whose values stand for labels, the label of each, in order.
    """

    values: Floats
    times: Ints
    discrete: Bools
    numeric: Bools
    subject: str | None = None
    regressors: int = 0
    phenotypes: Mapping[str, float | str] = field(default_factory=dict)
    units: Ints | None = None
    weights: Floats | None = None
    follow_up: Mapping[int, Floats] = field(default_factory=dict)
    imputations: tuple[Floats, ...] = ()
    serial: bool = False
    labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Floats, discrete: Bools, numeric: Bools) -> Self:
        """Build a sample from consecutive rows, leaving out the empty ones."""
        filled = ~np.isnan(values).all(axis=0)
        kept = values if filled.all() else values[:, filled]
        return cls(np.ascontiguousarray(kept), np.flatnonzero(filled), discrete, numeric)

    @property
    def rows(self) -> int:
        return len(self.times)

    @property
    def tables(self) -> tuple[Floats, ...]:
        """The values of every imputation, or of the one table."""
        return self.values, *self.imputations

    @property
    def is_simple_random(self) -> bool:
        """Whether the rows are independent, of equal weight, and all watched for equally long."""
        return self.units is None and self.weights is None and not (self.follow_up or self.serial)

    @cached_property
    def usable(self) -> Bools:
        """Which variables take two values or more."""
        return varies(self.values)

    @cached_property
    def has_gaps(self) -> Bools:
        return np.asarray(self.gaps().any(axis=1))

    @cached_property
    def levels(self) -> Levels:
        codes = np.zeros(self.values.shape, np.uint8)
        counts = np.zeros(len(codes), np.int64)
        _encode(self.values, self.discrete, codes, counts)
        return Levels(codes, counts)

    @cached_property
    def widths(self) -> Ints:
        """How many columns each variable adds to a regression."""
        return np.where(self.discrete, self.levels.counts - 1, 1)

    @cached_property
    def ordered(self) -> Bools:
        """Which variables have a direction. Two labels have that of the alphabet."""
        return self.numeric | (self.widths == 1)

    @cached_property
    def scores(self) -> Floats:
        """For each variable and code, the level's rank. All are 0 if the levels have no order."""
        codes, counts = self.levels
        scores = np.zeros((len(codes), counts.max(initial=1)))
        for variable in np.flatnonzero(self.discrete & self.ordered):
            values = np.empty(MISSING + 1)
            values[codes[variable]] = self.values[variable]
            scores[variable, : counts[variable]] = values[: counts[variable]].argsort().argsort()
        return scores

    def levels_of(self, variable: int) -> Mapping[float, str]:
        """Return a discrete variable's values in order, and how each is written."""
        if variable in self.labels:
            return self.labels[variable]
        values = np.unique(self.values[variable])
        return {value: numeral(value) for value in values[~np.isnan(values)].tolist()}

    def simple(self, x: Ints, y: Ints) -> Bools:
        """Tell for each pair whether one slope is all that a linear model has to say of it."""
        return (self.widths[x] == 1) & (self.widths[y] == 1)

    def gaps(self) -> Bools:
        """Flag the missing cells of the usable variables."""
        gaps = np.isnan(self.values)
        gaps[~self.usable] = False
        return gaps

    def derived(self, build: Callable[["Sample"], Derived]) -> Derived:
        """Return ``build(self)``, which is computed once and lives as long as the sample."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def columns(self, variables: Sequence[int]) -> Self:
        """Return the sample of these variables."""
        at = list(variables)
        return replace(
            self,
            values=self.values[at],
            discrete=self.discrete[at],
            numeric=self.numeric[at],
            follow_up={
                new: self.follow_up[old] for new, old in enumerate(at) if old in self.follow_up
            },
            labels={new: self.labels[old] for new, old in enumerate(at) if old in self.labels},
            imputations=tuple(table[at] for table in self.imputations),
        )

    def each_imputation(self) -> list[Self]:
        return [replace(self, values=table, imputations=()) for table in self.tables]

    def subset(self, rows: Ints) -> Self:
        """Return the sample of these rows, given in order."""
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            times=self.times[rows],
            units=None if self.units is None else self.units[rows],
            weights=None if self.weights is None else self.weights[rows],
            follow_up={event: watched[rows] for event, watched in self.follow_up.items()},
            imputations=tuple(table.take(rows, axis=1) for table in self.imputations),
        )


def varies(values: Floats) -> Bools:
    """Tell for each variable whether it takes two values or more."""
    lowest = np.fmin.reduce(values, axis=1, initial=np.inf)
    return lowest < np.fmax.reduce(values, axis=1, initial=-np.inf)


@kernel
def _encode(values: Floats, discrete: Bools, codes: Ints, counts: Ints) -> None:
    seen = np.empty(MISSING)
    for variable in range(len(values)):
        count = 0
        for row in range(values.shape[1] if discrete[variable] else 0):
            value, code = values[variable, row], MISSING
            for level in range(count):
                code = level if seen[level] == value else code
            if code == MISSING and not np.isnan(value):
                seen[count], code = value, count
                count += 1
            codes[variable, row] = code
        counts[variable] = count
