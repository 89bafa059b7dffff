"""Answers that a tester has given, so that it is asked nothing twice.

A query is known by the sum of a random 64-bit code for each of its variables (Zobrist 1970), so
neither the order of x and y nor that of Z matters.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fedpc.base.arrays import Ints, kernel, kernel_step
from fedpc.queries.batches import Answers, Queries

# A full cache takes 140 MB, and then starts again. That needs thousands of variables.
CAPACITY = 1 << 22
_EMPTY = -1


class AnswerCache:
    """The answers of one tester. Searches on that tester may share it, one after another."""

    def __init__(self, variables: int) -> None:
        self._codes = np.random.default_rng(0).integers(1 << 63, size=(3, variables + 1))
        self._codes[:, -1] = 0  # That of padding.
        self._size = 0
        self._keys, self._slots = np.empty(0, np.int64), np.empty(0, np.int32)
        self._answers = Answers(np.empty(0), np.empty(0))

    def answer(self, queries: Queries, ask: Callable[[Queries], Answers]) -> Answers:
        """Answer a batch, and `ask` only what is new."""
        if queries.draw is not None or not 0 < len(queries) <= CAPACITY:
            return ask(queries)
        if self._size + len(queries) > len(self._keys):
            self._make_room(len(queries))
        ends, members = self._codes[0], self._codes[1 + queries.selecting]
        keys = _keys(queries.x, queries.y, queries.given, ends, members)
        places, new = _enter(keys, self._keys, self._slots, self._size)
        try:
            answers = ask(queries if len(new) == len(queries) else queries[new])
        except BaseException:
            self._index()
            raise
        for kept, column in zip(self._answers.columns, answers.columns, strict=True):
            kept[self._size : self._size + len(new)] = column
        self._size += len(new)
        return self._answers.of(places)

    def _make_room(self, more: int) -> None:
        if self._size + more > CAPACITY:
            self._size = 0
        room = min(1 << (4 * (self._size + more)).bit_length(), CAPACITY)
        held = self._keys, *self._answers.columns
        larger: list[Any] = [np.empty(room, old.dtype) for old in held]
        for new, old in zip(larger, held, strict=True):
            new[: self._size] = old[: self._size]
        self._keys, self._answers = larger[0], Answers(*larger[1:])
        self._index()

    def _index(self) -> None:
        self._slots = np.full(2 * len(self._keys), _EMPTY, np.int32)
        _enter(self._keys[: self._size], self._keys, self._slots, 0)


@kernel
def _keys(x: Ints, y: Ints, given: Ints, ends: Ints, members: Ints) -> Ints:
    keys = np.empty(len(x), np.int64)
    for at in range(len(x)):
        key = ends[x[at]] + ends[y[at]]
        for k in range(given.shape[1]):
            key += members[given[at, k]]
        keys[at] = key
    return keys


@kernel
def _enter(keys: Ints, known: Ints, slots: Ints, size: int) -> tuple[Ints, Ints]:
    """Append the new keys to those known. Return each key's place there, and which were new."""
    places, new = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    added = 0
    for at in range(len(keys)):
        slot = _slot_of(keys[at], known, slots)
        if slots[slot] == _EMPTY:
            slots[slot], known[size + added], new[added] = size + added, keys[at], at
            added += 1
        places[at] = slots[slot]
    return places, new[:added]


@kernel_step
def _slot_of(key: int, known: Ints, slots: Ints) -> int:
    last = len(slots) - 1
    slot = (key >> 8) & last
    while slots[slot] != _EMPTY and known[slots[slot]] != key:
        slot = (slot + 1) & last
    return slot
