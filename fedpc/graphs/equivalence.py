"""An equivalence class of DAGs that can be edited one edge at a time.

The operators of Chickering (2002), "Optimal structure identification with greedy search", all
have one form: choose a member DAG by the parents of one node, change one edge into that node,
and take the class of the outcome. Knowledge narrows a class to the members that obey it.
"""

from collections.abc import Collection, Iterable

import networkx as nx
import numpy as np

from fedpc.base.arrays import Bools
from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG

Nodes = tuple[int, ...]

# A node in a clique of k has 2^k parent sets. Past this many, it is offered only those with at
# most one neighbour, and the largest.
MAX_PARENT_SETS = 256


class EquivalenceClass(PDAG):
    """A CPDAG, oriented further by knowledge. It starts with the required edges alone.

    Entry [a, b] of `required` and `forbidden` speaks of the edge a -> b. Each edit returns the
    nodes whose parent sets, or whose neighbours' adjacencies, may have changed.
    """

    def __init__(self, required: Bools, forbidden: Bools) -> None:
        arcs = [(a, b) for a, b in np.argwhere(required).tolist()]
        super().__init__(len(required), arcs)
        self._one_way = required | forbidden.T
        for a, b in arcs:
            self.orient(a, b)

    def parent_sets(self, node: int) -> tuple[list[Nodes], bool]:
        """Return the parent sets that the node has in member DAGs, and whether those are all."""
        parents, neighbours = self.parents[node], self.undirected[node]
        if not neighbours:
            return [tuple(sorted(parents))], True
        cliques, whole = self._cliques(neighbours)
        # Under knowledge, a neighbour that points at a chosen one must be chosen too.
        for other in neighbours:
            if above := neighbours & self.parents[other]:
                cliques = [it for it in cliques if other not in it or above.issubset(it)]
        return [tuple(sorted(parents.union(clique))) for clique in cliques], whole

    def member(self) -> dict[int, Nodes]:
        """Return one DAG of the class, as each node's parents, causes first."""
        dag = PDAG(len(self))
        for ends in ("parents", "children", "undirected"):
            setattr(dag, ends, list(map(set, getattr(self, ends))))
        for node in range(len(self)):
            while dag.undirected[node]:
                other = min(dag.undirected[node])
                if not dag.orient(node, other):
                    dag.orient(other, node)
                apply_meek_rules(dag)
        order = nx.lexicographical_topological_sort(nx.DiGraph(dict(enumerate(dag.children))))
        return {node: tuple(sorted(dag.parents[node])) for node in order}

    def size(self) -> int:
        """Count the edges."""
        return sum(map(len, self.parents)) + sum(map(len, self.undirected)) // 2

    def detour(self, start: int, goal: int, avoiding: Collection[int] = ()) -> Nodes | None:
        """Return a path that goes against no arrow and is not the arc start -> goal, if any."""
        came_from = dict.fromkeys((start, *avoiding), start)
        frontier = [start]
        for node in frontier:
            if goal in self.undirected[node] or (node != start and goal in self.children[node]):
                path = [goal, node]
                while path[-1] != start:
                    path.append(came_from[path[-1]])
                return tuple(reversed(path))
            for other in self.children[node] | self.undirected[node]:
                if other not in came_from and other != goal:
                    came_from[other] = node
                    frontier.append(other)
        return None

    def is_open(self, path: Nodes) -> bool:
        """Tell whether a path along edges goes against no arrow."""
        return not any(map(set.__contains__, map(self.parents.__getitem__, path), path[1:]))

    def add_dag(self, families: Iterable[tuple[int, Nodes]]) -> None:
        """Become the class of a DAG that holds the edges so far, given as nodes with parents."""
        for y, parents in families:
            for x in set(parents) - self.parents[y]:
                self.connect(x, y)
                self.orient(x, y)
        self._complete(self._downstream(*range(len(self))))

    def add_parent(self, x: int, y: int, others: Nodes) -> set[int]:
        """Add x -> y, in place of any y -> x, to a member in which y has the parents `others`."""
        before = self._downstream(x, y)
        self._choose_parents(y, others)
        self.disconnect(x, y)
        self.connect(x, y)
        self.orient(x, y)
        return self._complete(before) | self._around(x, y)

    def remove_parent(self, x: int, y: int, others: Nodes) -> set[int]:
        """Remove x -> y from a member in which y has the parents x and `others`."""
        before = self._downstream(x, y)
        self._choose_parents(y, (x, *others))
        for child in self.children[y] & self.undirected[x]:
            self.orient(x, child)
        self.disconnect(x, y)
        return self._complete(before) | self._around(x, y)

    def _cliques(self, nodes: set[int]) -> tuple[list[Nodes], bool]:
        """List the cliques among some nodes, the empty one included, and tell if those are all."""
        joined = {node: self.adjacent_to(node) & nodes for node in nodes}
        cliques: list[Nodes] = [()]
        level: list[tuple[Nodes, set[int]]] = [((), nodes)]
        while level := [
            ((*clique, node), {other for other in common & joined[node] if other > node})
            for clique, common in level
            for node in common
        ]:
            cliques += [clique for clique, _ in level]
            larger = sum(len(common) for _, common in level)
            if larger and len(cliques) + larger > MAX_PARENT_SETS:
                largest = map(tuple, map(sorted, nx.find_cliques(_graph_of(joined))))
                return sorted({*cliques[: 1 + len(nodes)], *largest}), False
        return sorted(cliques), True

    def _choose_parents(self, node: int, parents: Nodes) -> None:
        for other in list(self.undirected[node]):
            self.orient(*((other, node) if other in parents else (node, other)))

    def _around(self, *nodes: int) -> set[int]:
        return set(nodes).union(*(self.undirected[node] for node in nodes))

    def _downstream(self, *nodes: int) -> dict[int, tuple[set[int], set[int]]]:
        """Note the parents and neighbours of all possible descendants of some nodes."""
        found: dict[int, tuple[set[int], set[int]]] = {}
        frontier = list(nodes)
        for node in frontier:
            if node not in found:
                found[node] = set(self.parents[node]), set(self.undirected[node])
                frontier += self.children[node] | self.undirected[node]
        return found

    def _complete(self, before: dict[int, tuple[set[int], set[int]]]) -> set[int]:
        """Orient afresh after an edit. An arrow rests on edges upstream, so the rest stay."""
        for node in before:
            for parent in list(parents := self.parents[node]):
                in_collider = len(parents - self.adjacent_to(parent)) > 1
                if not in_collider and not self._one_way[parent, node]:
                    self.disconnect(parent, node)
                    self.connect(parent, node)
        apply_meek_rules(self)
        changed = set()
        for node, (parents, neighbours) in before.items():
            if parents != self.parents[node] or neighbours != self.undirected[node]:
                changed |= neighbours | self._around(node)
        return changed


def _graph_of(joined: dict[int, set[int]]) -> nx.Graph:
    return nx.Graph((a, b) for a in joined for b in joined[a] if a < b)
