"""Step 3: turn the skeleton and its triples into a CPDAG."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fedpc.base.names import counted, listed
from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG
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
    _add_colliders(run, graph, triples)
    disputed = apply_meek_rules(graph, lambda *triple: triple in non_colliders, strongest_first)
    if disputed:
        names = run.variables
        run.warn(
            f"Left {counted(len(disputed), 'edge')} undirected because the orientation rules "
            f"conflict: {listed((f'{names[a]} - {names[b]}' for a, b in disputed), most=5)}."
        )
    return graph


def _follow_knowledge(
    run: SearchRun, skeleton: Skeleton, graph: PDAG, precedence: Precedence
) -> None:
    names, rules = run.variables, run.rules
    for a, b in np.argwhere(rules.required).tolist():
        graph.orient(a, b)
    one_way = np.argwhere(skeleton.adjacency() & rules.forbidden.T).tolist()
    for a, b in sorted(((a, b) for a, b in one_way), key=precedence):
        if not graph.orient(a, b):
            graph.disconnect(a, b)
            run.warn(
                f"Removed the edge {names[a]} - {names[b]}: the knowledge forbids one direction, "
                "and the other would close a cycle."
            )


def _add_colliders(run: SearchRun, graph: PDAG, triples: Triples) -> None:
    names = run.variables
    overruled = []
    for a, b, c in triples.colliders():
        if graph.can_orient(a, b) and graph.can_orient(c, b):
            graph.orient(a, b)
            graph.orient(c, b)
        else:
            overruled.append(f"{names[min(a, c)]} -> {names[b]} <- {names[max(a, c)]}")
    if overruled:
        run.warn(
            f"Set aside {counted(len(overruled), 'collider')} in conflict with a surer one or with "
            f"the knowledge: {listed(overruled, most=3)}."
        )
