"""One sample's columns as numbers, before the site has decided what its variables are."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc_sites.reading.dictionary.departures import Finding
from fedpc_sites.reading.tables.cells import Meaning

Columns = dict[str, Floats]


@dataclass(frozen=True)
class Frame:
    """One sample's offered columns, under the study's names.

    Attributes:
        values: A variable-by-row table with NaN for gaps.
        meanings: What each variable's values stand for, in the order of `values`.
        left_out: Offered columns that cannot be variables, with the topic of the reason.
        columns: The local name of every column, offered or not.
        findings: How the columns compare with the dictionary.
        identifiers: The keys of the columns that identify something, offered or not.
        design: The columns of the roles "cluster", "weights" and "imputation".
        follow_up: For each event, how long each row was watched.
        imputations: How many equal blocks of rows there are, one for each imputation.
        notes: The topics of what was done to the rows, and the columns that each concerns.
        subject: The sample's entry in the sample column.
        regressors: The degrees of freedom that cleaning has spent.
    """

    values: Floats
    meanings: dict[str, Meaning]
    left_out: dict[str, str]
    columns: list[str]
    unnamed: bool
    findings: list[Finding]
    identifiers: Columns = field(default_factory=dict)
    design: Columns = field(default_factory=dict)
    follow_up: Columns = field(default_factory=dict)
    imputations: int = 1
    notes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    file: str = ""
    subject: str | None = None
    regressors: int = 0

    @property
    def names(self) -> list[str]:
        return list(self.meanings)

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    @cached_property
    def labelled(self) -> set[str]:
        """The names whose values are codes for labels."""
        return {name for name, meaning in self.meanings.items() if not meaning.numeric}

    def take(self, rows: Ints) -> Self:
        identifiers, design, follow_up = (
            {name: column[rows] for name, column in columns.items()}
            for columns in (self.identifiers, self.design, self.follow_up)
        )
        values = self.values.take(rows, axis=1)
        return replace(
            self, values=values, identifiers=identifiers, design=design, follow_up=follow_up
        )

    def without(self, name: str) -> Self:
        """Leave out a variable that turned out to describe the design."""
        meanings = {own: it for own, it in self.meanings.items() if own != name}
        values = np.delete(self.values, self.names.index(name), axis=0)
        return replace(self, values=values, meanings=meanings)

    def with_note(self, topic: str, *columns: str) -> Self:
        return replace(self, notes={**self.notes, topic: columns})
