"""The seam between searches and data: batches of queries, and the testers that answer them.

A query asks whether x and y are independent given a set Z. Variables are positions in the
tester's `variables`, and a batch is a few integer arrays, never an object per query.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.records.diagnostics import Diagnostic
from fedpc.records.edges import SiteEvidence
from fedpc.records.run import SiteSummary

PAD = -1
# What parameters cost: BIC's charge times a number, or what their prior makes them cost.
Penalty = float | Literal["bayesian"]

# The one reason for abstaining that a search can learn from.
DETERMINED = "the conditioning set is singular or determines a tested variable"
# What a row adds to -log p, or to a gain, where a correlation is above 0.99 or so.
_NEAR_COPY_EVIDENCE = 2.3


@dataclass(frozen=True, slots=True)
class Queries:
    """A batch of queries. Row i of `given` holds Z for query i, followed by `PAD`.

    Attributes:
        draw: For each query, the random subsample to answer it from. None means all data.
        argument: For each query, one number whose meaning is the question's.
        selecting: Z is not conditioned on. It only selects the samples and rows that would answer
            if it were.
    """

    x: Ints
    y: Ints
    given: Ints
    draw: Ints | None = None
    argument: Floats | None = None
    selecting: bool = False

    @classmethod
    def of(cls, triples: Iterable[tuple[int, int, Iterable[int]]]) -> Self:
        """Build a batch from (x, y, Z) triples."""
        rows = [(x, y, *given) for x, y, given in triples]
        width = max(map(len, rows), default=2)
        padded = [row + (PAD,) * (width - len(row)) for row in rows]
        table = np.array(padded, np.int32).reshape(len(rows), width)
        return cls(table[:, 0].copy(), table[:, 1].copy(), table[:, 2:].copy())

    @classmethod
    def marginal(cls, x: Ints, y: Ints) -> Self:
        """Build a batch in which every Z is empty."""
        return cls(x.astype(np.int32), y.astype(np.int32), np.empty((len(x), 0), np.int32))

    @classmethod
    def joined(cls, batches: Sequence["Queries"]) -> Self:
        """Put batches end to end. Either all have draws, or none, and so for the rest."""
        width = max(batch.given.shape[1] for batch in batches)
        draws = [batch.draw for batch in batches if batch.draw is not None]
        arguments = [batch.argument for batch in batches if batch.argument is not None]
        return cls(
            np.concatenate([batch.x for batch in batches]),
            np.concatenate([batch.y for batch in batches]),
            np.concatenate([widened(batch.given, width) for batch in batches]),
            np.concatenate(draws) if draws else None,
            np.concatenate(arguments) if arguments else None,
            batches[0].selecting,
        )

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | Bools | Ints) -> Self:
        draw = None if self.draw is None else self.draw[which]
        argument = None if self.argument is None else self.argument[which]
        x, y, given = self.x[which], self.y[which], self.given[which]
        return type(self)(x, y, given, draw, argument, self.selecting)

    def triples(self) -> list[tuple[int, int, tuple[int, ...]]]:
        """Return the batch as (x, y, Z) triples."""
        sets = (tuple(z for z in row if z != PAD) for row in self.given.tolist())
        return list(zip(self.x.tolist(), self.y.tolist(), sets, strict=True))

    def within(self, chosen: Bools) -> Bools:
        """Tell for each query whether all its variables are among the chosen."""
        inside = chosen[self.x] & chosen[self.y]
        chosen_or_pad = np.append(chosen, True)
        for column in self.given.T:
            inside &= chosen_or_pad[column]
        return inside

    def near_copies(self, evidence: Floats, rows: Floats, tabulated: Bools) -> Self:
        """Keep the pairs that are near copies, by their -log p or their gain given nothing.

        A table of categories gives that much evidence far sooner, so it does not count.
        """
        close = self[evidence > _NEAR_COPY_EVIDENCE * rows]
        return close[~close.within(tabulated)]

    def without(self, dropped: Bools) -> Self:
        """Return the batch without the members of Z that are flagged, in a table like `given`."""
        kept = np.where(dropped, np.int32(PAD), self.given)
        order = np.argsort(kept == PAD, stable=True)
        return replace(self, given=np.take_along_axis(kept, order, axis=1))

    def renumbered(self, new_number: Ints) -> Self:
        """Return the batch with each variable v replaced by ``new_number[v]``."""
        lookup = np.append(new_number, PAD).astype(np.int32)
        return replace(self, x=lookup[self.x], y=lookup[self.y], given=lookup[self.given])


def widened(sets: Ints, width: int) -> Ints:
    """Return a table of sets padded to at least `width` columns."""
    if sets.shape[1] >= width:
        return sets
    wider = np.full((len(sets), width), PAD, np.int32)
    wider[:, : sets.shape[1]] = sets
    return wider


class _Pair(NamedTuple):
    log_p: Floats
    rows: Floats


class Answers(_Pair):
    """What a search learns from a batch. It unpacks as its first two attributes.

    Attributes:
        log_p: The combined log p-values. NaN: nobody could test.
        rows: How many rows stand behind each, coarsely.
        refused: Where a site that holds the variables refused, or was lost.
        determined: Where a site abstained because Z is singular or determines x or y.
    """

    refused: Bools
    determined: Bools

    def __new__(
        cls,
        log_p: Floats,
        rows: Floats,
        refused: Bools | None = None,
        determined: Bools | None = None,
    ) -> Self:
        answers = super().__new__(cls, log_p, rows)
        nowhere = np.zeros(len(log_p), bool)
        answers.refused = nowhere if refused is None else refused
        answers.determined = nowhere if determined is None else determined
        return answers

    @property
    def columns(self) -> tuple[Floats, Floats, Bools, Bools]:
        return self.log_p, self.rows, self.refused, self.determined

    def of(self, which: Bools | Ints) -> "Answers":
        """Return the answers to some of the queries."""
        log_p, rows, refused, determined = self.columns
        return Answers(log_p[which], rows[which], refused[which], determined[which])

    def overruled(self, which: Ints, log_p: float) -> "Answers":
        """Return a copy in which some queries have this log p-value, whatever their rows."""
        values, rows = self.log_p.copy(), self.rows.copy()
        values[which], rows[which] = log_p, np.inf
        return Answers(values, rows, self.refused, self.determined)


@dataclass
class Provenance:
    """What a tester adds to a result."""

    settings: dict[str, Any] = field(default_factory=dict)
    sites: list[SiteSummary] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)


class Tester(Protocol):
    """Whatever answers queries: a federation of sites, or an oracle."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The names that queries refer to by position."""

    @property
    def coverage(self) -> Bools:
        """A site-by-variable table of who measured what."""

    @property
    def samples(self) -> int:
        """How many samples stand behind an answer at most. It sizes batches and budgets."""

    @property
    def tabulated(self) -> Bools:
        """The variables whose tests are tables of categories, in which conditioning costs power."""

    def ask(self, queries: Queries) -> Answers:
        """Answer a batch. An answer never depends on what else its batch holds."""

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        """Return each site's own answer to each query."""

    def take_provenance(self) -> Provenance:
        """Describe the tester, and what happened since the last call."""


@runtime_checkable
class Reviewer(Protocol):
    """What a tester may also be: one that looks over the edges of a complete search."""

    def review(self, edges: Queries) -> list[Diagnostic]:
        """Return diagnostics about these pairs, for the result."""


class Scorer(Tester, Protocol):
    """A tester that can also tell how much an edge improves the sum of its samples' scores."""

    @property
    def checks_scores(self) -> bool:
        """Whether its test holds on data for which its score does not, and so can overrule it."""

    def likelihood_gains(self, queries: Queries) -> tuple[Floats, Floats]:
        """Return the gains in log likelihood, without any penalty, and the parameters they take."""

    def gains(self, queries: Queries, penalty: Penalty) -> Floats:
        """Return the gain in score from adding x to the parents Z of y. NaN: not computable."""

    def gains_by_site(self, queries: Queries, penalty: Penalty) -> list[list[SiteEvidence]]:
        """Return each site's part of each gain."""

    def scorer_of(self, variables: Bools) -> "Scorer | None":
        """Return the sites that hold all these variables, if each of them gives scores.

        Only a search's first call for the same variables asks the sites.
        """
