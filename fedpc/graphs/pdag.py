"""A partially directed graph that cannot be given a directed cycle."""

from collections.abc import Iterable, Iterator

from fedpc.records.edges import Mark


class PDAG:
    """Nodes 0 to size - 1, joined by directed and undirected edges."""

    def __init__(self, size: int, undirected: Iterable[tuple[int, int]] = ()) -> None:
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]
        self.undirected: list[set[int]] = [set() for _ in range(size)]
        for a, b in undirected:
            self.connect(a, b)

    def __len__(self) -> int:
        return len(self.parents)

    def adjacent(self, a: int, b: int) -> bool:
        return b in self.undirected[a] or b in self.children[a] or b in self.parents[a]

    def adjacent_to(self, node: int) -> set[int]:
        return self.parents[node] | self.children[node] | self.undirected[node]

    def unshielded(self, a: int, b: int, c: int) -> bool:
        """Tell whether the ends of the path a - b - c are apart."""
        return a != c and not self.adjacent(a, c)

    def connect(self, a: int, b: int) -> None:
        """Add the undirected edge a - b."""
        self.undirected[a].add(b)
        self.undirected[b].add(a)

    def disconnect(self, a: int, b: int) -> None:
        """Remove the edge between a and b, whatever its direction."""
        for ends in (self.parents, self.children, self.undirected):
            ends[a].discard(b)
            ends[b].discard(a)

    def can_orient(self, a: int, b: int) -> bool:
        """Tell whether the edge is a -> b already, or can become so without closing a cycle."""
        return b in self.children[a] or (b in self.undirected[a] and not self.leads_to(b, a))

    def orient(self, a: int, b: int) -> bool:
        """Make the edge a -> b if that is possible, and tell whether it was."""
        if not self.can_orient(a, b):
            return False
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)
        self.children[a].add(b)
        self.parents[b].add(a)
        return True

    def leads_to(self, start: int, goal: int) -> bool:
        """Tell whether a directed path runs from `start` to `goal`."""
        if not self.parents[goal]:
            return False
        seen, frontier = {start}, [start]
        while frontier:
            fresh = self.children[frontier.pop()] - seen
            if goal in fresh:
                return True
            seen |= fresh
            frontier += fresh
        return False

    def edges(self) -> Iterator[tuple[int, int, tuple[Mark, Mark]]]:
        """Yield each edge once, with its marks. A directed edge comes cause first."""
        for a in range(len(self)):
            for b in self.children[a]:
                yield a, b, ("tail", "arrow")
            for b in self.undirected[a]:
                if a < b:
                    yield a, b, ("tail", "tail")
