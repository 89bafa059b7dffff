"""How a site computes each question: one module for each of `fedpc.questions`, of the same name.

Nothing here knows the policy. The gate has an `Answerer` measure each sample, applies the floors,
rounds what is left, and hands that back to be made into terms and pooled.
"""

import importlib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.batches import Queries
from fedpc.queries.replies import Reply, merged
from fedpc.questions import Question, defined_in
from fedpc_sites.boundary.rounding import Scale
from fedpc_sites.design.sample import Sample

Asked = TypeVar("Asked", bound=Question)


class Measured(NamedTuple):
    """One sample's named numbers for each query, the rows that it used, and a `Reason`.

    The arrays are the gate's to change. Where the reason is not 0, the numbers are ignored.
    """

    values: dict[str, Floats]
    rows: Ints
    reason: Ints


class Part(NamedTuple):
    """What the gate let through of one sample's numbers."""

    sample: Sample
    reply: Reply


class Groups(NamedTuple):
    """What the gate must know of a regression over subjects, for each query.

    Attributes:
        smallest: The fewest subjects in a group.
        smallest_cell: The fewest in a cell of two groupings, whose size the total shows.
    """

    smallest: Ints
    smallest_cell: Ints
    parameters: Ints


class Pooled(NamedTuple):
    """A site's total, and its `groups` if it compares subjects."""

    reply: Reply
    groups: Groups | None = None


class Answerer(Generic[Asked]):
    """Computes one request. What should outlast it goes through `Sample.derived`.

    Attributes:
        scales: How the gate rounds the measured numbers that are no plain statistics.
        may_weigh_for_drop_out: That leaves out the rows which lack a predictor of drop-out.
    """

    scales: ClassVar[Mapping[str, Scale]] = {}
    may_weigh_for_drop_out: ClassVar[bool] = True

    def __init__(self, question: Asked) -> None:
        self.question = question

    @property
    def stays_on_the_grid(self) -> bool:
        """Whether the terms are sums and differences of the rounded numbers."""
        return False

    def tabulates(self, sample: Sample) -> bool:
        """Tell whether discrete variables are counted in tables, if the run's test does so."""
        return False

    def rows_of(self, sample: Sample) -> Sample:
        """Return the rows to answer from. The gate counts its floors in these."""
        return sample

    def cells_of(self, queries: Queries) -> list[int]:
        """Return the variables of the first query whose joint cells the answer shows, if any.

        The gate then asks one query at a time, and leaves out the people in small cells.
        """
        return []

    def argument_units(self, sample: Sample, queries: Queries) -> Floats:
        """Return the unit in which the gate rounds each query's argument."""
        return np.ones(len(queries))

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        """Compute one sample's own numbers, on which no free parameter has a bearing."""
        raise NotImplementedError

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        """Make a sample's part of its rounded numbers. Penalties and weights come in here."""
        return numbers

    def pool(self, parts: Iterable[Part]) -> Pooled:
        """Make the question's fields of the samples' parts: by default, by their reductions."""
        question, replies = self.question, (part.reply for part in parts)
        return Pooled(
            merged(replies, question.fields, needs_every_sample=question.needs_every_sample)
        )


def answerer_of(question: Question) -> Answerer[Any]:
    return _answerer_type(question.name)(question)


@cache
def _answerer_type(name: str) -> type[Answerer[Any]]:
    module = importlib.import_module(f"{__name__}.{name}")
    return defined_in(module, Answerer)
