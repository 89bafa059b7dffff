"""Answers as named arrays that can be merged: over a site's samples, and then over sites."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.reasons import FIRST_REFUSAL, Reason

_IDENTITIES: dict[np.ufunc, float] = {
    np.add: 0.0,
    np.minimum: np.inf,
    np.maximum: -np.inf,
    np.logaddexp: -np.inf,
}


class Field(NamedTuple):
    """One number in the answer to each query.

    Attributes:
        reduction: How two parts become one. Only sums can travel under masks.
        low: The least that one sample can contribute. A reply beyond the bounds is refused.
        high: The most.
        has_units: Its size depends on the data's units, so masks give it many more digits.
    """

    reduction: np.ufunc = np.add
    low: float = -np.inf
    high: float = np.inf
    has_units: bool = False

    @property
    def nothing(self) -> float:
        """The value of an abstention, which leaves any other unchanged."""
        return _IDENTITIES[self.reduction]

    def bounds(self, samples: Ints) -> tuple[Floats, Floats]:
        """Return the least and the most that so many samples can give."""
        count = np.maximum(samples, 1.0)
        if self.reduction is np.add:
            return self.low * count, self.high * count
        growth = np.log(count) * (self.reduction is np.logaddexp)
        return self.low + growth, self.high + growth


Fields = Mapping[str, Field]


class Reply(NamedTuple):
    """The answers of one sample, one site or all sites to a batch of queries.

    Attributes:
        values: The question's fields, reduced over the samples that answered.
        samples: How many those are.
        rows: How many rows they used. A site reports this coarsely.
        reason: `Reason.ANSWERED`, or why no sample answered. A refusal is reported even if other
            samples answered, and so is any abstention if the question needs every sample.
    """

    values: dict[str, Floats]
    samples: Ints
    rows: np.ndarray
    reason: Ints

    @classmethod
    def abstaining(cls, fields: Fields, size: int, reason: Reason | Ints) -> Self:
        """Return the reply that answers none of `size` queries."""
        return cls(
            {name: np.full(size, field.nothing) for name, field in fields.items()},
            np.zeros(size, np.int32),
            np.zeros(size, np.float32),
            np.full(size, reason, np.uint8),
        )

    @classmethod
    def joined(cls, replies: Sequence["Reply"]) -> Self:
        """Put the replies to consecutive batches end to end."""
        columns = zip(*(reply.arrays for reply in replies), strict=True)
        *values, samples, rows, reason = map(np.concatenate, columns)
        return cls(dict(zip(replies[0].values, values, strict=True)), samples, rows, reason)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return *self.values.values(), self.samples, self.rows, self.reason

    def fill(self, where: Ints | slice, part: "Reply") -> None:
        """Copy another reply into these positions."""
        for array, values in zip(self.arrays, part.arrays, strict=True):
            array[where] = values


class Replies(NamedTuple):
    """What came back from all sites.

    Attributes:
        total: Their replies, merged.
        by_site: Each one's own. Empty in a masked study.
        collinear: Where some site abstained because Z is singular, or determines x or y.
    """

    total: Reply
    by_site: dict[str, Reply]
    collinear: Bools

    def of(self, which: Ints) -> "Replies":
        """Return a copy of the replies to some of the queries."""

        def part(reply: Reply) -> Reply:
            values = {name: column[which] for name, column in reply.values.items()}
            return Reply(values, *(counts[which] for counts in reply[1:]))

        by_site = {name: part(reply) for name, reply in self.by_site.items()}
        return Replies(part(self.total), by_site, self.collinear[which])

    def fill(self, where: Ints, part: "Replies") -> None:
        """Copy other replies into these positions, leaving out any further fields of theirs."""
        others = part.total, *(part.by_site[name] for name in self.by_site)
        for own, other in zip((self.total, *self.by_site.values()), others, strict=True):
            own.fill(where, other._replace(values={it: other.values[it] for it in own.values}))


def merged(replies: Iterable[Reply], fields: Fields, *, needs_every_sample: bool = False) -> Reply:
    """Reduce the replies of different samples, or of different sites, to the same batch."""
    replies = iter(replies)
    values, samples, rows, reason = next(replies)
    for other in replies:
        values = {
            name: field.reduction(values[name], other.values[name])
            for name, field in fields.items()
        }
        samples, rows = samples + other.samples, rows + other.rows
        reason = np.maximum(reason, other.reason)
    if not needs_every_sample and np.count_nonzero(reason):
        reason = reason * ((samples == 0) | (reason >= FIRST_REFUSAL))
    return Reply(values, samples, rows, reason)
