"""The PC algorithm: the equivalence class of a DAG, assuming no hidden common causes.

Spirtes, Glymour and Scheines (2000), "Causation, Prediction, and Search", in the
order-independent form of Colombo and Maathuis (2014).
"""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG
from fedpc.names import counted, listed
from fedpc.queries import Tester
from fedpc.result import Result
from fedpc.search.adjacencies import find_skeleton
from fedpc.search.colliders import Triples
from fedpc.search.findings import conclude
from fedpc.search.inquiry import Inquiry, Options
from fedpc.search.polls import poll_unshielded
from fedpc.search.skeleton import Skeleton

Precedence = Callable[[tuple[int, int]], Any]


def pc(tester: Tester, **options: Unpack[Options]) -> Result:
    """Learn a CPDAG: directed where the data and the knowledge decide, undirected elsewhere.

    Args:
        tester: A federation of sites, or an oracle.
        **options: alpha, max_depth, time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    inquiry = Inquiry(tester, **options)
    forbidden = inquiry.rules.forbidden
    skeleton = find_skeleton(inquiry, impossible=forbidden & forbidden.T)
    triples = poll_unshielded(inquiry, skeleton, unanimous=False)
    return conclude("pc", inquiry, skeleton, _orient(inquiry, skeleton, triples).edges())


def _orient(inquiry: Inquiry, skeleton: Skeleton, triples: Triples) -> PDAG:
    """Orient by knowledge, then by colliders from the surest down, then by Meek's rules."""
    pairs = skeleton.queries(skeleton.edges())
    graph = PDAG(len(inquiry.variables), zip(pairs.x.tolist(), pairs.y.tolist(), strict=True))
    non_colliders = triples.non_colliders()

    def strongest_first(arc: tuple[int, int]) -> Any:
        return -skeleton.strength[arc], skeleton.rank[arc[0]], skeleton.rank[arc[1]]

    _follow_knowledge(inquiry, skeleton, graph, strongest_first)
    _add_colliders(inquiry, graph, triples)
    disputed = apply_meek_rules(graph, lambda *triple: triple in non_colliders, strongest_first)
    if disputed:
        names = inquiry.variables
        inquiry.warn(
            f"Left {counted(len(disputed), 'edge')} undirected because the orientation rules "
            f"conflict: {listed((f'{names[a]} - {names[b]}' for a, b in disputed), most=5)}."
        )
    return graph


def _follow_knowledge(
    inquiry: Inquiry, skeleton: Skeleton, graph: PDAG, precedence: Precedence
) -> None:
    names, rules = inquiry.variables, inquiry.rules
    for a, b in np.argwhere(rules.required).tolist():
        graph.orient(a, b)
    one_way = np.argwhere(skeleton.adjacency() & rules.forbidden.T).tolist()
    for a, b in sorted(((a, b) for a, b in one_way), key=precedence):
        if not graph.orient(a, b):
            graph.disconnect(a, b)
            inquiry.warn(
                f"Removed the edge {names[a]} - {names[b]}: the knowledge forbids one direction, "
                "and the other would close a cycle."
            )


def _add_colliders(inquiry: Inquiry, graph: PDAG, triples: Triples) -> None:
    names = inquiry.variables
    overruled = []
    for a, b, c in triples.colliders():
        if graph.can_orient(a, b) and graph.can_orient(c, b):
            graph.orient(a, b)
            graph.orient(c, b)
        else:
            overruled.append(f"{names[min(a, c)]} -> {names[b]} <- {names[max(a, c)]}")
    if overruled:
        inquiry.warn(
            f"Set aside {counted(len(overruled), 'collider')} in conflict with a surer one or with "
            f"the knowledge: {listed(overruled, most=3)}."
        )
