"""The three kinds of move between equivalence classes, and the greedy climb by one kind."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from fedpc.graphs.equivalence import EquivalenceClass, Nodes
from fedpc.search.run import SearchRun
from fedpc.search.score.gains import Arc, Family, Gains

# A round costs more than its queries, so it also asks about what this many further moves need.
LOOK_AHEAD = 16


class Move(NamedTuple):
    """A change to the edge x -> y, where y also has the parents `others`. The best sorts first."""

    loss: float
    x: int
    y: int
    others: Nodes


class Phase(ABC):
    """Makes the best move of its kind until none raises the score."""

    name: str

    def __init__(self, graph: EquivalenceClass, gains: Gains, max_parents: int) -> None:
        self.graph, self.gains, self.max_parents = graph, gains, max_parents
        self._moves: dict[int, list[Move]] = {}

    def climb(self, run: SearchRun) -> None:
        """Each step costs a round at most: it asks only about the nodes that the last changed."""
        moves = self._moves
        stale: Iterable[int] = range(len(self.graph))
        while True:
            run.announce(self.name, edges=self.graph.size(), tests_left=0)
            run.check_time()
            for node in stale:
                moves.pop(node, None)
            for move in sorted(self.improving(families_of(self.graph, sorted(stale)))):
                moves.setdefault(move.y, []).append(move)
            best = next(filter(self.is_valid, heapq.merge(*moves.values())), None)
            if best is None:
                return
            stale = self.make(best)

    @abstractmethod
    def improving(self, families: list[Family]) -> list[Move]:
        """Return the moves on these families that would raise the score."""

    def is_valid(self, move: Move) -> bool:
        """Check what depends on distant parts of the graph."""
        return True

    @abstractmethod
    def make(self, move: Move) -> Iterable[int]:
        """Change the graph, and return the nodes whose moves are now out of date."""


class Forward(Phase):
    """Insert x -> y."""

    name = "forward phase"

    def __init__(self, graph: EquivalenceClass, gains: Gains, max_parents: int) -> None:
        super().__init__(graph, gains, max_parents)
        self._cycles: dict[Move, Nodes] = {}

    def improving(self, families: list[Family]) -> list[Move]:
        graph, adjacent_to = self.graph, cache(self.graph.adjacent_to)
        barred = {}
        for y, parents in families:
            # A node that is adjacent to a neighbour turned child would close a cycle or a collider.
            near = map(adjacent_to, graph.undirected[y].difference(parents))
            nodes = adjacent_to(y).union([y], *near)
            if len(parents) < self.max_parents and len(nodes) < len(graph):
                barred[y, parents] = nodes
        helpful = self.gains.helpful_parents(list(barred), self._likely_families())
        return [
            Move(-gain, x, y, parents)
            for ((y, parents), nodes), found in zip(barred.items(), helpful, strict=True)
            for gain, x in found
            if x not in nodes
        ]

    def _likely_families(self) -> Iterator[Family]:
        """Yield what the best moves on other nodes would lead to."""
        for _, x, y, others in heapq.nsmallest(LOOK_AHEAD, self._favourites()):
            if len(others) + 1 < self.max_parents:
                yield y, tuple(sorted((x, *others)))

    def _favourites(self) -> Iterator[Move]:
        for moves in self._moves.values():
            yield from islice((move for move in moves if move not in self._cycles), 1)

    def is_valid(self, move: Move) -> bool:
        # A move that would close a cycle comes up at every step, and mostly for the same cycle.
        if move in self._cycles and self.graph.is_open(self._cycles[move]):
            return False
        if path := self.graph.detour(move.y, move.x, move.others):
            self._cycles[move] = path
        return path is None

    def make(self, move: Move) -> Iterable[int]:
        return self.graph.add_parent(move.x, move.y, move.others)


class Backward(Phase):
    """Delete x -> y."""

    name = "backward phase"

    def improving(self, families: list[Family]) -> list[Move]:
        arcs = [arc for arc in arcs_of(families) if not self.gains.required[arc[:2]]]
        gains = self.gains.of_arcs(arcs)
        return [Move(gain, *arc) for arc, gain in zip(arcs, gains, strict=True) if gain < 0]

    def make(self, move: Move) -> Iterable[int]:
        return self.graph.remove_parent(move.x, move.y, move.others)


class Turning(Phase):
    """Turn y -> x into x -> y, in a member where x has no parents but its certain ones."""

    name = "turning phase"

    def __init__(self, graph: EquivalenceClass, gains: Gains, max_parents: int) -> None:
        super().__init__(graph, gains, max_parents)
        self._made: set[Move] = set()

    def improving(self, families: list[Family]) -> list[Move]:
        graph, gains = self.graph, self.gains
        turned = [
            (x, y, parents)
            for y, parents in families
            for x in graph.children[y]
            if len(parents) < self.max_parents
            and not (gains.required[y, x] or gains.forbidden[x, y])
        ]
        present = [(y, x, tuple(sorted(graph.parents[x] - {y}))) for x, y, _ in turned]
        found = gains.of_arcs(turned + present)
        return [
            Move(lost - won, *arc)
            for arc, won, lost in zip(turned, found, found[len(turned) :], strict=False)
            if won > lost
        ]

    def is_valid(self, move: Move) -> bool:
        _, x, y, others = move
        return not (
            # Gains that a site has rounded are not those of one score, and could go in circles.
            move in self._made
            or self.graph.detour(y, x, {*others, *self.graph.undirected[x]})
            # Only knowledge leaves such a path, and then the ends' parents depend on each other.
            or self.graph.detour(x, y)
        )

    def make(self, move: Move) -> Iterable[int]:
        self._made.add(move)
        self.graph.add_parent(move.x, move.y, move.others)
        return range(len(self.graph))


def families_of(graph: EquivalenceClass, nodes: Iterable[int]) -> list[Family]:
    """Pair each node with each parent set that it has in some member DAG."""
    return [(node, parents) for node in nodes for parents in graph.parent_sets(node)[0]]


def arcs_of(families: list[Family]) -> list[Arc]:
    """List each parent of each family, with the other parents."""
    return [
        (x, y, parents[:at] + parents[at + 1 :])
        for y, parents in families
        for at, x in enumerate(parents)
    ]
