"""All that the order search has learnt, as a map that compiled code can walk.

A family is a variable with a set of parents. A step leads from one family to the next, by
dropping a parent or by adding one that raises the score. A walk that comes to a step whose end is
unknown flags it and gives up. One round then serves all the walks that gave up.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedpc.base.arrays import Bools, Ints
from fedpc.queries.batches import Queries
from fedpc.search.score.gains import Family, Gains, parent_flags

# The end of a step that nobody has taken yet, and of one that cannot be taken.
UNKNOWN, BARRED = -1, -2

# A family's steps lie from `start` to `stop`, the best first. Its score counts from that of the
# variable with its required parents alone.
_FAMILY = np.dtype([("score", "f8"), ("start", "i4"), ("stop", "i4")])
_STEP = np.dtype(
    [("gain", "f4"), ("parent", "i4"), ("origin", "i4"), ("end", "i4"), ("drops", "?")], align=True
)


class Map(NamedTuple):
    """Records of the families and of the steps between them, and which steps walks have missed."""

    families: NDArray[Any]
    steps: NDArray[Any]
    wanted: Bools


class Families:
    """The families met so far, by number. Family v is variable v with its required parents."""

    def __init__(self, gains: Gains, max_parents: int) -> None:
        self._gains, self._max_parents = gains, max_parents
        self._size = size = len(gains.order)
        self.members: list[Family] = [
            (y, tuple(np.flatnonzero(gains.required[:, y]).tolist())) for y in range(size)
        ]
        self._numbers = {family: number for number, family in enumerate(self.members)}
        self.map = Map(np.zeros(size, _FAMILY), np.zeros(0, _STEP), np.zeros(0, bool))
        self._steps = self._scored = 0
        self._scored_on_all: set[int] = set()

    def score(self, numbers: Ints) -> float:
        return float(self.map.families["score"][numbers].sum())

    def parents(self, numbers: Ints) -> Bools:
        """Return a family-by-variable table of who is a parent."""
        return parent_flags([self.members[at] for at in numbers.tolist()], self._size)

    def link(self) -> None:
        """Find the ends of the wanted steps. Those that are new to the map wait for `ask`."""
        families, steps, flags = self.map
        wanted = np.flatnonzero(flags[: self._steps])
        wanted = wanted[steps["end"][wanted] == UNKNOWN]
        families = _with_room(families, len(self.members) + len(wanted))
        self.map = Map(families, steps, flags)
        scores, taken = families["score"], steps[wanted]
        reached = scores[taken["origin"]] + taken["gain"]
        ends = np.empty(len(wanted), np.int32)
        for at, (origin, x) in enumerate(taken[["origin", "parent"]].tolist()):
            y, parents = self.members[origin]
            family = y, tuple(sorted({x}.symmetric_difference(parents)))
            ends[at] = number = self._numbers.setdefault(family, len(self.members))
            if number == len(self.members):
                self.members.append(family)
                scores[number] = reached[at]
        steps["end"][wanted] = np.where(ends < self._scored, ends, UNKNOWN)
        flags[wanted[ends < self._scored]] = False
        # Rounding must not let a walk go in circles.
        steps["gain"][wanted[(scores[ends] <= scores[taken["origin"]]) & (taken["gain"] > 0)]] = 0

    def ask(self, in_use: Ints, on_all: Ints) -> None:
        """Learn the steps of the new families, in one round.

        Args:
            in_use: The families whose `_relatives` are worth trying as further parents.
            on_all: Families in which to try every variable, unless that was done before.
        """
        thorough = sorted(set(on_all.tolist()) - self._scored_on_all)
        numbers = np.union1d(np.arange(self._scored, len(self.members)), thorough).astype(int)
        if len(numbers):
            families = [self.members[at] for at in numbers.tolist()]
            wanted = self._relatives(in_use)[[y for y, _ in families]]
            wanted[np.isin(numbers, thorough)] = True
            self._record(numbers, *self._steps_of(families, wanted))
            self._scored = len(self.members)
            self._scored_on_all.update(thorough)
            self.link()

    def _relatives(self, numbers: Ints) -> Bools:
        """Flag for each variable its Markov blanket in these families, and their steps' parents."""
        heads = Queries.of((y, y, parents) for y, parents in map(self.members.__getitem__, numbers))
        group = np.column_stack([heads.y, heads.given])
        # The last row and column take the padding.
        related = np.zeros((self._size + 1,) * 2, bool)
        related[group[:, :, None], group[:, None, :]] = True
        start, stop = self.map.families["start"][numbers], self.map.families["stop"][numbers]
        counts = stop - start
        steps = np.arange(counts.sum()) + np.repeat(stop - counts.cumsum(), counts)
        related[np.repeat(heads.y, counts), self.map.steps["parent"][steps]] = True
        return related[:-1, :-1]

    def _steps_of(self, families: Sequence[Family], wanted: Bools) -> tuple[Ints, NDArray[Any]]:
        children = np.array([y for y, _ in families])
        parents = parent_flags(families, self._size)
        has_room = parents.sum(axis=1, keepdims=True) < self._max_parents
        wanted = wanted & self._gains.allowed[children] & has_room | parents
        rows, x, gain = self._gains.of_candidates(families, wanted)
        drops = parents[rows, x]
        gain[drops] *= -1
        barred = np.isnan(gain) | self._gains.required[x, children[rows]]
        gain[barred] = -np.inf
        kept = np.flatnonzero(drops | (gain > 0))
        kept = kept[np.lexsort((-gain[kept], rows[kept]))]
        steps = np.zeros(len(kept), _STEP)
        steps["gain"], steps["parent"], steps["drops"] = gain[kept], x[kept], drops[kept]
        steps["end"] = np.where(barred[kept], BARRED, UNKNOWN)
        return rows[kept], steps

    def _record(self, numbers: Ints, rows: Ints, steps: NDArray[Any]) -> None:
        steps["origin"] = numbers[rows]
        bounds = self._steps + np.searchsorted(rows, np.arange(len(numbers) + 1))
        families, known, wanted = self.map
        families["start"][numbers], families["stop"][numbers] = bounds[:-1], bounds[1:]
        self.map = Map(families, _with_room(known, bounds[-1]), _with_room(wanted, bounds[-1]))
        self.map.steps[self._steps : bounds[-1]] = steps
        self._steps = bounds[-1]


def _with_room(records: NDArray[Any], size: int) -> NDArray[Any]:
    if len(records) >= size:
        return records
    larger = np.zeros(2 * size, records.dtype)
    larger[: len(records)] = records
    return larger
