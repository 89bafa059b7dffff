"""Everything that crosses a site's boundary, on every runtime.

A site sends one `Description`, then a `Reply` to each `Request`. No field can hold
a row, a cell or a category's label.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.questions import Question
from fedpc_sites.boundary.notes import Note

Kind = Literal["continuous", "discrete"]
Design = Literal["cluster", "weights", "imputation", "follow-up"]
Takes = Literal["anything", "numbers", "categories"]

# The most that one request holds: numbers asked for, and variables over all its queries.
MAX_VALUES = 1 << 18
MAX_POSITIONS = 1 << 24
# In place of a variable's position at a site: it is not measured there, or it is a category in
# which all of the site's people are alike, so that it is already adjusted for.
ABSENT, ONE_LEVEL = -1, -2


class Variable(Struct, frozen=True):
    """A column that the site can test.

    Attributes:
        numeric: It holds numbers, or levels that have an order.
        randomised: It was assigned by chance, so nothing causes it.
        timed: It is an event, and each row has a follow-up time.
    """

    name: str
    kind: Kind
    numeric: bool
    randomised: bool = False
    timed: bool = False


class Traits(Struct, frozen=True, kw_only=True):
    """What an independence test can do. The coordinator goes by this, never by its name.

    Attributes:
        takes: The kinds of variable.
        questions: Those that it can answer, among the questions that use a test.
        conditioning_costs_power: Among discrete variables, so that a search should be sparing.
        serial: It takes rows for time points.
        honours_design: The questions in which it allows for any `Design`, and for time series.
    """

    takes: Takes = "anything"
    questions: tuple[str, ...] = ("test",)
    conditioning_costs_power: bool = False
    serial: bool = False
    honours_design: tuple[str, ...] = ()


class Summarised(Struct, frozen=True, omit_defaults=True):
    """What a summary says of itself.

    Attributes:
        origin: Two summaries of the same rows share it. It is keyed by the site's secret, and in a
            private summary it depends on the path of the source and not on its rows.
        codings: For each variable, a digest of the dictionary's entry under which it was read.
        epsilon: With `delta`, the guarantee of a private one.
    """

    kind: Literal["plain", "private", "correlations", "covariances"]
    origin: str
    codings: dict[str, str] = {}
    epsilon: float | None = None
    delta: float | None = None


class Description(Struct, frozen=True):
    """What a site says of itself.

    Attributes:
        rows: Coarse.
        exact_rows: Only in a local run with no policy, which could count them anyway.
        summary: Set if a summary stands in for the site.
        fingerprint: In a study, it changes when the site's data or rules do. It is keyed by the
            site's secret, so nobody else can check a guess at the data against it.
        questions: Those that its software knows. Its policy may still refuse them.
        tests: Likewise.
        cleaning: The steps applied to its time series, in words.
        public_key: In a masked study, its X25519 key in hexadecimal.
        design: What its answers allow for in how the rows were collected.
        serial: Whether its rows are time series.
    """

    variables: tuple[Variable, ...]
    samples: int
    rows: int
    notes: tuple[Note, ...] = ()
    fingerprint: str = ""
    questions: tuple[str, ...] = ()
    tests: dict[str, Traits] = {}
    cleaning: tuple[str, ...] = ()
    public_key: str = ""
    design: tuple[Design, ...] = ()
    serial: bool = False
    exact_rows: int | None = None
    summary: Summarised | None = None

    def knows(self, question: Question) -> bool:
        """Tell whether the site's software could answer."""
        if question.name not in self.questions or question.test not in self.tests:
            return False
        return not question.uses_test or question.name in self.tests[question.test].questions

    def noted(self, topic: str) -> tuple[str, ...]:
        """Return the columns about which the site made a note."""
        return tuple(name for note in self.notes if note.topic == topic for name in note.columns)

    def has_subjects(self, question: Question | None = None) -> bool:
        """Tell whether each sample is one person's: a time series, or taken for a subject."""
        if question and (question.by_subject or self.tests[question.test].serial):
            return True
        return self.serial or bool(self.cleaning)


@dataclass(frozen=True)
class Request:
    """A question, about queries by the positions in the site's description."""

    question: Question
    queries: Queries

    def refused(self, reason: Reason | Ints) -> Reply:
        """Return the reply that answers nothing."""
        return Reply.abstaining(self.question.fields, len(self.queries), reason)

    def held(self, positions: Ints) -> Bools:
        """Flag the queries that a site can answer, given each variable's position there."""
        ends = np.minimum(positions[self.queries.x], positions[self.queries.y])
        return (ends >= 0) & self.queries.within(positions != ABSENT)

    def local(self, held: Bools | Ints, positions: Ints) -> "Request":
        """Return some queries that a site holds, as it is to be asked them."""
        queries = self.queries[held].renumbered(positions)
        if (adjusted := queries.given == ONE_LEVEL).any():
            queries = queries.without(adjusted)
        return Request(self.question, queries)

    def unheld(self, positions: Ints) -> Reply:
        """Return what stands for a site where it is not asked. A constant adds 0 to a score."""
        whole = self.question.needs_every_sample and self.queries.within(positions != ABSENT)
        reply = self.refused(Reason.NOT_MEASURED)
        reply.reason[whole] = Reason.ANSWERED
        return reply


def most_queries(question: Question, width: int) -> int:
    """Return how many queries, of `width` variables each, fit in one request."""
    return min(MAX_VALUES // len(question.fields), MAX_POSITIONS // width)


def coarse(rows: Ints | Floats) -> Floats:
    """Round counts down to two binary digits, so that no answer shows one row come or go.

    >>> coarse(np.array([0, 100, 127, 128, 303])).tolist()
    [0.0, 96.0, 96.0, 128.0, 256.0]
    """
    sign_exponent_and_one_digit = np.uint32(0xFFC00000)
    return (rows.astype(np.float32).view(np.uint32) & sign_exponent_and_one_digit).view(np.float32)
