"""Everything that crosses a site's boundary, on every runtime.

A site sends one `Description`, then a `Reply` to each `Request`. No field can hold a row, a
cell or a category's label.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct

from fedpc.arrays import Floats, Ints
from fedpc.combiners import COMBINERS
from fedpc.queries import DETERMINED, Queries

Kind = Literal["continuous", "discrete"]

# The most that one request holds: queries, and variables over all its queries.
MAX_QUERIES = 1 << 18
MAX_POSITIONS = 1 << 24


class Reason(IntEnum):
    """Why a query got no answer. Values are stored and sent: add to them, and change none."""

    ANSWERED = 0
    NOT_MEASURED = 1
    CONSTANT = 2
    TOO_FEW_ROWS = 3
    COLLINEAR = 4
    SPARSE = 5
    WRONG_KIND = 6
    GAPS = 7
    POLICY_ROWS = 16
    POLICY_CELL = 17
    POLICY_TEST = 18
    POLICY_DEPTH = 19
    POLICY_LEVELS = 20
    BUDGET_SPENT = 21
    EXPIRED = 22
    LOST = 23
    POLICY_COMBINER = 24
    POLICY_SCORE = 25
    POLICY_SUBSAMPLE = 26

    @property
    def is_refusal(self) -> bool:
        """Tell whether the data could have answered. A refusal makes a result incomplete."""
        return self >= Reason.POLICY_ROWS

    @property
    def ends_participation(self) -> bool:
        """Tell whether the site turned the whole batch away, and will answer no more."""
        return self in (Reason.BUDGET_SPENT, Reason.EXPIRED)

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Reason.ANSWERED: "answered",
    Reason.NOT_MEASURED: "a variable is not measured there",
    Reason.CONSTANT: "a variable is constant or empty in the usable rows",
    Reason.TOO_FEW_ROWS: "too few complete rows",
    Reason.COLLINEAR: DETERMINED,
    Reason.SPARSE: "the table is too sparse",
    Reason.WRONG_KIND: "the test does not suit the kinds of these variables",
    Reason.GAPS: "a score needs columns without missing values",
    Reason.POLICY_ROWS: "the site's policy asks for more rows per test",
    Reason.POLICY_CELL: "the site's policy forbids a cell with so few rows",
    Reason.POLICY_TEST: "the site's policy does not allow this test",
    Reason.POLICY_DEPTH: "the site's policy limits the size of a conditioning set",
    Reason.POLICY_LEVELS: "the site's policy limits the levels of a variable",
    Reason.BUDGET_SPENT: "the site's query budget is spent",
    Reason.EXPIRED: "the site's term in the study has ended",
    Reason.LOST: "the site was lost",
    Reason.POLICY_COMBINER: "the site's policy does not allow this way of combining",
    Reason.POLICY_SCORE: "the site's policy does not allow scores, which GES needs",
    Reason.POLICY_SUBSAMPLE: "the site's policy does not allow subsamples, which --bootstrap needs",
}

Topic = Literal[
    "constant",
    "constant-in-some",
    "identifier",
    "date",
    "gaps",
    "mixed-case",
    "unknown",
    "autocorrelated",
    "wide",
    "unnamed",
    "skipped",
    "unreadable",
]


class Variable(Struct, frozen=True, forbid_unknown_fields=True):
    """A column that the site can test. A discrete one is `numeric` if its levels are numbers."""

    name: str
    kind: Kind
    numeric: bool


class Note(Struct, frozen=True, forbid_unknown_fields=True):
    """A remark on how the data was read: a fixed topic, and the columns or files it is about."""

    topic: Topic
    columns: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


class Description(Struct, frozen=True, forbid_unknown_fields=True):
    """What a site says of itself. `rows` is coarse.

    In a study, `fingerprint` changes when the site's data or rules do. It is keyed by the site's
    secret, so nobody else can check a guess at the data against it.
    """

    variables: tuple[Variable, ...]
    samples: int
    rows: int
    notes: tuple[Note, ...] = ()
    fingerprint: str = ""


@dataclass(frozen=True)
class Request:
    """Queries by the positions in the site's description, and how to answer them.

    With a `penalty`, the site returns gains in its BIC score in place of p-values.
    """

    queries: Queries
    test: str
    combine: str
    penalty: float | None = None


class Reply(NamedTuple):
    """Four numbers for each query.

    Attributes:
        statistic: The combiner's partial statistic over the site's samples, or their summed
            gain. NaN if none answered.
        samples: How many samples answered.
        rows: How many rows those used, coarsely.
        reason: `Reason.ANSWERED`, or why no sample answered. A refusal, or a missing part of
            a gain, is reported even if other samples answered.
    """

    statistic: Floats
    samples: Ints
    rows: np.ndarray
    reason: Ints

    @classmethod
    def abstaining(cls, size: int, reason: Reason) -> Self:
        """Return the reply that answers none of `size` queries."""
        return cls(
            np.full(size, np.nan),
            np.zeros(size, np.int32),
            np.zeros(size, np.float32),
            np.full(size, reason, np.uint8),
        )

    def fill(self, where: Ints | slice, part: "Reply") -> None:
        """Copy another reply into these positions."""
        for field, values in zip(self, part, strict=True):
            field[where] = values


def coarse(rows: Ints) -> Floats:
    """Round counts down to two binary digits, so that no answer shows one row come or go.

    >>> coarse(np.array([0, 100, 127, 128, 303])).tolist()
    [0.0, 96.0, 96.0, 128.0, 256.0]
    """
    sign_exponent_and_one_digit = np.uint32(0xFFC00000)
    return (rows.astype(np.float32).view(np.uint32) & sign_exponent_and_one_digit).view(np.float32)


def highest_statistic(combine: str, samples: Ints) -> Floats:
    """Return the partial statistic of so many samples if each has p = 1."""
    combiner = COMBINERS[combine]
    one = combiner.transform(np.zeros(1))
    if combiner.reduction is np.add:
        return one * samples
    return one + np.log(np.maximum(samples, 1)) * (combiner.reduction is np.logaddexp)
