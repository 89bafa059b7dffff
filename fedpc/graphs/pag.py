"""A partial ancestral graph (PAG) that cannot be given marks that contradict each other.

A tail at a on the edge a - b says that a is an ancestor of b, an arrowhead says that it is not,
and a circle leaves that open. An edge with two tails stands for selection bias.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fedpc.graphs.walks import reachable
from fedpc.records.edges import Mark


class End(NamedTuple):
    """The `mark` at `node`, on its edge to `other`."""

    node: int
    other: int
    mark: Mark


Orientation = tuple[End, ...]


def arrow(a: int, b: int) -> Orientation:
    """Return the marks of a *-> b."""
    return (End(b, a, "arrow"),)


def tail(a: int, b: int) -> Orientation:
    """Return the marks of a --* b."""
    return (End(a, b, "tail"),)


def directed(a: int, b: int) -> Orientation:
    """Return the marks of a --> b."""
    return tail(a, b) + arrow(a, b)


def collider(a: int, b: int, c: int) -> Orientation:
    """Return the marks of a *-> b <-* c."""
    return arrow(a, b) + arrow(c, b)


class PAG:
    """Nodes 0 to size - 1. Every edge starts as a o-o b.

    Attributes:
        marks: ``marks[a][b]`` is the mark at a on the edge between a and b.
        barred: ``barred[a]`` holds nodes that a is known beforehand not to be an ancestor of.
    """

    def __init__(self, size: int, edges: Iterable[Iterable[int]] = ()) -> None:
        self.marks: list[dict[int, Mark]] = [{} for _ in range(size)]
        self.barred: list[set[int]] = [set() for _ in range(size)]
        self._onward: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
        for a, b in edges:
            self.marks[a][b] = self.marks[b][a] = "circle"

    def __len__(self) -> int:
        return len(self.marks)

    def ends(self, mark: Mark) -> Iterator[tuple[int, int]]:
        """Yield each (a, b) whose edge has this mark at a."""
        return ((a, b) for a in range(len(self)) for b in self.marked_at(a, mark))

    def marked_at(self, a: int, mark: Mark) -> set[int]:
        """Return the neighbours whose edge has this mark at a."""
        return {b for b, found in self.marks[a].items() if found == mark}

    def has(self, a: int, b: int, at_a: Mark, at_b: Mark) -> bool:
        """Tell whether there is an edge with these marks."""
        return self.marks[a].get(b) == at_a and self.marks[b][a] == at_b

    def parents(self, b: int) -> set[int]:
        return {a for a in self.marks[b] if self.has(a, b, "tail", "arrow")}

    def children(self, a: int) -> set[int]:
        return {b for b in self.marks[a] if self.has(a, b, "tail", "arrow")}

    def onward(self, a: int, b: int) -> set[int]:
        """Return each c for which a - b - c is a known, unshielded non-collider."""
        return self._onward[a, b]

    def add_non_collider(self, a: int, b: int, c: int) -> bool:
        """Keep a - b - c from becoming a collider. Return False if it is one already."""
        if self.marks[b][a] == self.marks[b][c] == "arrow":
            return False
        self._onward[a, b].add(c)
        self._onward[c, b].add(a)
        return True

    def orient(self, orientation: Orientation) -> bool:
        """Set all these marks, or none if they contradict the graph, and tell which it was."""
        fresh = [end for end in orientation if self.marks[end.node][end.other] != end.mark]
        if any(self.marks[a][b] != "circle" for a, b, _ in fresh):
            return False
        for a, b, mark in fresh:
            self.marks[a][b] = mark
        if all(self._is_sound(a, b) and self._is_sound(b, a) for a, b, _ in fresh):
            return True
        for a, b, _ in fresh:
            self.marks[a][b] = "circle"
        return False

    def edges(self) -> Iterator[tuple[int, int, tuple[Mark, Mark]]]:
        """Yield each edge once, with its marks."""
        for a, ends in enumerate(self.marks):
            for b, mark in ends.items():
                if a < b:
                    yield pointing_right(a, b, (mark, self.marks[b][a]))

    def _is_sound(self, a: int, b: int) -> bool:
        """Tell whether the mark at a, on its edge to b, agrees with all the others."""
        if self.marks[a][b] == "arrow":
            return not (
                any(self.marks[a][c] == "arrow" for c in self.onward(b, a))
                or any(self.has(a, c, "tail", "tail") for c in self.marks[a])
                or b in reachable(a, self.children)
            )
        if self.has(a, b, "tail", "tail"):
            return not self.marked_at(a, "arrow")
        if self.has(a, b, "tail", "arrow"):
            below = reachable(b, self.children)
            return all(
                below.isdisjoint(self.barred[above]) and not below & self.marked_at(above, "arrow")
                for above in reachable(a, self.parents)
            )
        return True


def pointing_right(a: int, b: int, marks: tuple[Mark, Mark]) -> tuple[int, int, tuple[Mark, Mark]]:
    """Write an edge so that it reads a --> b, a o-> b or a --o b rather than the reverse."""
    order = ("tail", "circle", "arrow")
    if (order.index(marks[0]), a) > (order.index(marks[1]), b):
        return b, a, (marks[1], marks[0])
    return a, b, marks
