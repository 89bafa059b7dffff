"""A reply as whole numbers that can be masked and added: fixed point, in digits of 32 bits.

Each number has several digits and wraps as a whole, so a sum's digits tell the sum and no more.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Field, Fields, Reply
from fedpc_sites.boundary.wire.masked import MAX_SITES
from fedpc_sites.boundary.wire.packing import array_of, require

_BITS = 32
_BASE = 2.0**_BITS
_DIGIT = (1 << _BITS) - 1
_MOST_COUNT = _DIGIT // MAX_SITES
_REASONS = 64
_COUNTS = 4
# For each query, one byte counts the sites with each of these outcomes.
ANSWERED, COLLINEAR, ABSTAINED, REFUSED = range(4)
OUTCOME_OF_REASON = np.where(np.arange(_REASONS) < FIRST_REFUSAL, ABSTAINED, REFUSED)
OUTCOME_OF_REASON[[Reason.ANSWERED, Reason.COLLINEAR]] = ANSWERED, COLLINEAR


class _Number(NamedTuple):
    """A fixed-point format: how many digits it has, and how many of them follow the point."""

    digits: int
    fraction: int

    @classmethod
    def of(cls, field: Field) -> "_Number":
        return cls(12, 6) if field.has_units else cls(3, 1)

    @property
    def limit(self) -> float:
        """Values are clipped to this, so that no sum over sites can wrap."""
        return 2.0 ** (_BITS * (self.digits - self.fraction) - 1) / (MAX_SITES + 1)

    def write(self, values: Floats, digits: Ints) -> None:
        """Give each digit the sign of its value. Scaling by powers of two loses nothing."""
        rest = np.clip(values, -self.limit, self.limit)
        rest *= _BASE ** (self.fraction + 1 - self.digits)
        for digit in digits[:0:-1]:
            np.copyto(digit, rest, "unsafe")
            rest -= digit
            rest *= _BASE
        digits[0] = np.rint(rest, out=rest)

    def read(self, digits: Ints) -> Floats:
        """Start from the highest digit, which has the sign, so that leading ones cancel exactly."""
        total = digits[-1].astype(np.int32).astype(float)
        for digit in digits[-2::-1]:
            total *= _BASE
            total += digit
        return total * _BASE**-self.fraction


class Sum(NamedTuple):
    """All that the coordinator learns of one batch.

    Attributes:
        sites: For each query, how many sites have a part in the values that is in no other sum.
        outcomes: For each query, how many sites had each outcome.
        reasons: How often each `Reason` was given, over all sites and queries.
    """

    values: dict[str, Floats]
    samples: Ints
    rows: Ints
    sites: Ints
    outcomes: Ints
    reasons: Ints


class Layout:
    """Where each number of a reply to `size` queries stands in one flat array of digits."""

    def __init__(self, fields: Fields, size: int) -> None:
        self._numbers = {name: _Number.of(field) for name, field in fields.items()}
        self._size = size
        self.length = self.digits_per_query(fields) * size + _REASONS

    @staticmethod
    def digits_per_query(fields: Fields) -> int:
        return _COUNTS + sum(_Number.of(field).digits for field in fields.values())

    def digits(self, reply: Reply) -> Ints:
        """Write a reply. The digits have room to take masks before they are `packed`."""
        flat = np.empty(self.length, np.int64)
        for name, number, digits in self._blocks(flat):
            number.write(reply.values[name], digits)
        samples, rows, contributes, outcomes = self._counts(flat)
        samples[:] = np.minimum(reply.samples, _MOST_COUNT)
        rows[:] = np.minimum(reply.rows, _MOST_COUNT - 1)
        contributes[:] = (reply.samples > 0) & (reply.rows > 0)
        outcomes[:] = (1 << 8 * OUTCOME_OF_REASON).take(reply.reason)
        flat[-_REASONS:] = np.bincount(reply.reason, minlength=_REASONS)
        return flat

    def packed(self, flat: Ints) -> bytes:
        return self._wrapped(flat).astype("<u4").tobytes()

    def unpacked(self, content: bytes) -> Ints:
        return array_of(content, "<u4", self.length)

    def total(self, shares: Iterable[Ints]) -> Sum:
        """Add all sites' shares, or raise `Malformed` if the masks have not cancelled."""
        flat, sites = np.zeros(self.length, np.int64), 0
        for share in shares:
            flat += share
            sites += 1
        values = {}
        for name, number, digits in self._blocks(self._wrapped(flat)):
            values[name] = number.read(digits)
            require((np.abs(values[name]) < number.limit / 2).all(), "a value too large to add")
        samples, rows, contributing, packed = self._counts(flat)
        outcomes = np.ascontiguousarray(packed.astype("<u4").view(np.uint8).reshape(-1, 4).T)
        reasons = flat[-_REASONS:]
        by_outcome = np.bincount(OUTCOME_OF_REASON, reasons)
        counted = (outcomes.sum(axis=0) == sites) & (contributing <= np.minimum(samples, sites))
        require(counted.all(), "counts of sites that do not add up")
        require((by_outcome == outcomes.sum(axis=1)).all(), "counts of reasons that do not add up")
        require(np.isin(np.flatnonzero(reasons), list(Reason)).all(), "an unknown reason")
        return Sum(values, samples, rows, contributing, outcomes, reasons)

    def _blocks(self, flat: Ints) -> Iterator[tuple[str, _Number, Ints]]:
        start = _COUNTS * self._size
        for name, number in self._numbers.items():
            stop = start + number.digits * self._size
            yield name, number, flat[start:stop].reshape(number.digits, self._size)
            start = stop

    def _counts(self, flat: Ints) -> Ints:
        return flat[: _COUNTS * self._size].reshape(_COUNTS, self._size)

    def _wrapped(self, flat: Ints) -> Ints:
        for _, _, digits in self._blocks(flat):
            _carry(digits)
        flat &= _DIGIT
        return flat


def _carry(digits: Ints) -> None:
    """Bring each digit, lowest first, within its 32 bits. What overflows the last is dropped."""
    for at in range(len(digits) - 1):
        digits[at + 1] += digits[at] >> _BITS
    digits &= _DIGIT
