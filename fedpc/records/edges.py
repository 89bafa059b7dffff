"""What is on record about a pair of variables."""

from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from fedpc.records.effects import Effect

Mark = Literal["tail", "arrow", "circle"]
Status = Literal["present", "possible", "undecided", "untested"]
Origin = Literal["collider", "knowledge", "shift"]

_LEFT: dict[Mark, str] = {"tail": "-", "arrow": "<", "circle": "o"}
_RIGHT: dict[Mark, str] = {"tail": "-", "arrow": ">", "circle": "o"}
MARKS_OF_SYMBOL = {f"{_LEFT[a]}-{_RIGHT[b]}": (a, b) for a in _LEFT for b in _RIGHT}


class SiteEvidence(Struct, omit_defaults=True):
    """One site's answer to one query, or its `reason` for having none.

    A score-based search gives the site's `gain` in place of a p-value.
    """

    name: str
    log_p: float | None
    samples: int
    reason: str | None = None
    gain: float | None = None


class Edge(Struct):
    """A pair of variables that the result does not separate, with the marks at `a` and `b`.

    `log_p` is the largest combined p-value among the pair's tests, `given` that test's
    conditioning set, and `evidence` each site's answer to it. `unanswered` counts the pair's
    tests that nobody could answer. A score-based search gives the `gain` of keeping the edge.
    `q` is the smallest false discovery rate at which the edge would stay.

    In a PAG, `mark_confidence` goes with `marks`. A circle has none.

    `kept` says why the edge stands although that test would remove it, as the end of the sentence
    "Kept because ...". `doubt` says, in a sentence, why the edge may be false. Among
    experiments, `origin` is what gave the arrow, or implied it.
    """

    a: str
    b: str
    marks: tuple[Mark, Mark]
    status: Status = "present"
    log_p: float | None = None
    given: list[str] = []
    evidence: list[SiteEvidence] = []
    unanswered: int = 0
    gain: float | None = None
    kept: str | None = None
    doubt: str | None = None
    effect: Effect | None = None
    q: float | None = None
    mark_confidence: tuple[float | None, float | None] | None = None
    origin: Origin | None = None

    @classmethod
    def untested(cls, a: str, b: str) -> Self:
        """Return a pair about which nobody could answer."""
        return cls(a, b, ("circle", "circle"), "untested", unanswered=1)

    @property
    def symbol(self) -> str:
        """The edge as drawn from `a` to `b`, such as ``-->`` or ``o-o``."""
        return f"{_LEFT[self.marks[0]]}-{_RIGHT[self.marks[1]]}"

    @property
    def mark_a_confidence(self) -> float | None:
        return self.mark_confidence[0] if self.mark_confidence else None

    @property
    def mark_b_confidence(self) -> float | None:
        return self.mark_confidence[1] if self.mark_confidence else None

    def reversed(self) -> Self:
        """Return the same edge, written from `b` to `a`."""
        sure = self.mark_confidence and self.mark_confidence[::-1]
        return replace(self, a=self.b, b=self.a, marks=self.marks[::-1], mark_confidence=sure)

    def pointing_right(self) -> Self:
        """Return the same edge, written the customary way round: ``o->``, never ``<-o``."""
        return self.reversed() if self.symbol in ("<--", "<-o", "o--") else self

    def __str__(self) -> str:
        return f"{self.a} {self.symbol} {self.b}"


class Separation(Struct, gc=False):
    """The set given which `a` and `b` were found independent."""

    a: str
    b: str
    given: list[str]
    log_p: float | None


class Shift(Struct, frozen=True):
    """A variable whose regression on its parents differs at a site from that of the others."""

    site: str
    variable: str


class Confidence(Struct):
    """The share of subsampled runs with an edge between `a` and `b`, and with each orientation.

    `orientations` is keyed by the edge as drawn from a to b, such as ``-->`` or ``o-o``.
    """

    a: str
    b: str
    adjacent: float
    orientations: dict[str, float] = {}


class Change(Struct):
    """What became of a pair in a repeated search. `symbol` is its edge there, from `a` to `b`."""

    a: str
    b: str
    fate: Literal["lost", "undecided", "other marks", "gained"]
    symbol: str | None = None


class Variant(Struct):
    """A search repeated at another level, or with a site `left_out`. Unlisted edges stayed."""

    name: str
    left_out: str | None
    complete: bool
    changes: list[Change]
