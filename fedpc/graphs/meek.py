"""Meek's rules, which orient the edges that colliders and acyclicity imply.

From Meek (1995), "Causal inference and causal explanation with background knowledge". Each
rule tells whether the undirected edge b - c must become b -> c. Where Meek asks that two nodes
are not adjacent, these ask that the triple is a known non-collider: the same in a true graph,
and it keeps an untested pair or an unclear triple from orienting anything.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any

from fedpc.graphs.pdag import PDAG

NonCollider = Callable[[int, int, int], bool]


def avoids_new_collider(graph: PDAG, b: int, c: int, non_collider: NonCollider) -> bool:
    """R1: with a -> b, the edge c -> b would make a collider that the tests did not find."""
    return any(non_collider(a, b, c) for a in graph.parents[b])


def avoids_cycle(graph: PDAG, b: int, c: int, non_collider: NonCollider) -> bool:
    """R2: with b -> k -> c, the edge c -> b would close a cycle."""
    return not graph.children[b].isdisjoint(graph.parents[c])


def follows_two_parents(graph: PDAG, b: int, c: int, non_collider: NonCollider) -> bool:
    """R3: with b - j -> c and b - k -> c, the edge c -> b would force j -> b <- k."""
    between = graph.undirected[b] & graph.parents[c]
    return any(non_collider(j, b, k) for j, k in combinations(between, 2))


def follows_chain(graph: PDAG, b: int, c: int, non_collider: NonCollider) -> bool:
    """R4: with b - j -> k -> c, the edge c -> b would force j -> b <- c."""
    return any(
        non_collider(j, b, c)
        for k in graph.parents[c]
        for j in graph.parents[k] & graph.undirected[b]
    )


RULES = (avoids_new_collider, avoids_cycle, follows_two_parents, follows_chain)


def apply_meek_rules(
    graph: PDAG,
    non_collider: NonCollider | None = None,
    precedence: Callable[[tuple[int, int]], Any] | None = None,
) -> list[tuple[int, int]]:
    """Orient until no rule applies, and return the edges on which the rules disagreed.

    Each sweep judges all edges on the same graph, so the order of nodes does not matter. An edge
    implied both ways stays undirected. If implied edges would close a cycle, those that come
    first by `precedence` win. By default every unshielded triple counts as a non-collider.
    """
    known = non_collider or graph.unshielded
    disputed: set[tuple[int, int]] = set()
    while True:
        implied = {
            (b, c)
            for b, ends in enumerate(graph.undirected)
            for c in ends
            if (graph.parents[b] or graph.parents[c])
            and (b, c) not in disputed
            and any(rule(graph, b, c, known) for rule in RULES)
        }
        if not implied:
            return sorted((b, c) for b, c in disputed if b < c)
        for b, c in sorted(implied, key=precedence):
            if (c, b) in implied or not graph.orient(b, c):
                disputed |= {(b, c), (c, b)}


def cpdag_of(size: int, arcs: Iterable[tuple[int, int]]) -> PDAG:
    """Return the equivalence class of a DAG: its skeleton, its colliders and what they imply."""
    arcs = list(arcs)
    graph = PDAG(size, arcs)
    parents: list[list[int]] = [[] for _ in range(size)]
    for a, b in arcs:
        parents[b].append(a)
    for b in range(size):
        for a, c in combinations(parents[b], 2):
            if not graph.adjacent(a, c):
                graph.orient(a, b)
                graph.orient(c, b)
    apply_meek_rules(graph)
    return graph
