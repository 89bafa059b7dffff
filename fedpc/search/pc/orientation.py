"""Step 3: turn the skeleton and its triples into a CPDAG."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG
from fedpc.records.codes import Code
from fedpc.search.pc.colliders import Triples
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

Precedence = Callable[[tuple[int, int]], Any]


def orient(run: SearchRun, skeleton: Skeleton, triples: Triples) -> PDAG:
    """Orient by knowledge, then by colliders from the surest down, then by Meek's rules."""
    pairs = skeleton.queries(skeleton.edges())
    graph = PDAG(len(run.variables), zip(pairs.x.tolist(), pairs.y.tolist(), strict=True))
    non_colliders = triples.non_colliders()

    def strongest_first(arc: tuple[int, int]) -> Any:
        return -skeleton.strength[arc], skeleton.rank[arc[0]], skeleton.rank[arc[1]]

    _follow_knowledge(run, skeleton, graph, strongest_first)
    overruled = _add_colliders(graph, triples)
    disputed = apply_meek_rules(graph, lambda *triple: triple in non_colliders, strongest_first)
    warn_of_conflicts(run, [*overruled, *disputed])
    return graph


def _follow_knowledge(
    run: SearchRun, skeleton: Skeleton, graph: PDAG, precedence: Precedence
) -> None:
    names, rules = run.variables, run.rules
    for a, b in np.argwhere(rules.required).tolist():
        graph.orient(a, b)
    one_way = np.argwhere(skeleton.adjacency() & rules.forbidden.T).tolist()
    removed = []
    for a, b in sorted(((a, b) for a, b in one_way), key=precedence):
        if not graph.orient(a, b):
            graph.disconnect(a, b)
            removed.append((names[a], names[b]))
    if removed:
        run.warn(Code.KNOWLEDGE_CYCLE(pairs=removed))


def _add_colliders(graph: PDAG, triples: Triples) -> list[tuple[int, int]]:
    """Add those that fit, and return the arcs for which the others did not."""
    overruled = []
    for a, b, c in triples.colliders():
        if blocked := [(end, b) for end in (a, c) if not graph.can_orient(end, b)]:
            overruled += blocked
        else:
            graph.orient(a, b)
            graph.orient(c, b)
    return overruled


def warn_of_conflicts(run: SearchRun, arcs: Iterable[tuple[int, int]]) -> None:
    names = run.variables
    if pairs := {(min(arc), max(arc)) for arc in arcs}:
        run.warn(Code.ORIENTATION_CONFLICT(pairs=((names[a], names[b]) for a, b in sorted(pairs))))
