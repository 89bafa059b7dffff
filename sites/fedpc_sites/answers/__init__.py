"""How a site computes each question: one module for each of `fedpc.questions`, of the same name.

Nothing here knows the policy. The gate calls an `Answerer`, and decides what may leave.
"""

import importlib
from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.batches import Queries
from fedpc.queries.replies import Reply, merged
from fedpc.questions import Question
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


class Pooled(NamedTuple):
    """A site's total. If it compares groups of subjects, the gate must know the smallest.

    Attributes:
        smallest_cell: The fewest subjects in a cell of two groupings, whose size the total shows.
    """

    reply: Reply
    smallest_group: Ints | None = None
    smallest_cell: Ints | None = None


class Answerer(Generic[Asked]):
    """Computes one request. What should outlast it goes through `Sample.derived`."""

    def __init__(self, question: Asked) -> None:
        self.question = question

    def rows_of(self, sample: Sample) -> Sample:
        """Return the rows to answer from. The gate counts its floors in these."""
        return sample

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        """Compute one sample's part."""
        raise NotImplementedError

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
    kinds: list[Any] = Answerer.__subclasses__()
    (kind,) = (it for it in kinds if it.__module__ == module.__name__)
    return kind
