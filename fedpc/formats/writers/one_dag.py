"""One DAG from an equivalence class, for tools that cannot take the class itself.

Dor and Tarsi (1992), "A simple algorithm to construct a consistent extension of a partially
oriented graph": find a variable that can come last, point its undirected edges at it, remove
it and repeat. Knowledge only narrows which variables can come last.
"""

import networkx as nx
import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import counted
from fedpc.graphs.pdag import PDAG
from fedpc.knowledge.background import EdgeRules, Knowledge
from fedpc.records.edges import Edge
from fedpc.records.record import Record

_WHY_NO_DAG = {
    "pag": "allows hidden common causes",
    "pag summary": "allows hidden common causes",
    "undirected": "has no directions",
    "cyclic": "allows cycles",
}


def one_dag(result: Record) -> nx.DiGraph:
    """See `Result.to_dag`."""
    if reason := _WHY_NO_DAG.get(result.kind):
        raise InputError(
            f"This result of {result.method} {reason}, so no DAG over its variables stands for it. "
            "Export it as dagitty or tetrad, or learn with --method pc or boss."
        )
    names = result.variables
    rules = Knowledge(**result.settings.get("knowledge") or {}).rules(names)
    graph = _pdag(result, rules)
    chosen = sum(map(len, graph.undirected)) // 2
    arcs, is_member = _peel(graph, rules)
    dag = nx.DiGraph(note=_note(chosen, is_member))
    dag.add_nodes_from(names)
    dag.add_edges_from((names[a], names[b]) for a, b in sorted(arcs))
    return dag


def _note(chosen: int, is_member: bool) -> str:
    if not is_member:
        return (
            "One of several DAGs that come close. The result's orientations conflict, so no DAG "
            "has exactly its colliders and obeys the tiers along every path."
        )
    if not chosen:
        return "The only DAG in the result's equivalence class."
    return (
        "One of several DAGs that fit equally well. The data leave the direction of "
        f"{counted(chosen, 'edge')} open."
    )


def _pdag(result: Record, rules: EdgeRules) -> PDAG:
    position = {name: at for at, name in enumerate(result.variables)}
    graph = PDAG(len(position))
    for edge in map(Edge.pointing_right, result.present):
        a, b = position[edge.a], position[edge.b]
        graph.connect(a, b)
        if edge.symbol == "---" and (rules.forbidden[a, b] or rules.required[b, a]):
            a, b = b, a
        is_directed = edge.symbol == "-->" or rules.forbidden[b, a] or rules.required[a, b]
        if is_directed and not graph.orient(a, b):
            raise InputError(f"No DAG stands for this result: {edge} closes a directed cycle.")
    return graph


def _peel(graph: PDAG, rules: EdgeRules) -> tuple[list[tuple[int, int]], bool]:
    """Take the graph apart from its last variable, and tell whether no rule had to be bent."""
    arcs: list[tuple[int, int]] = []
    is_member = True
    left = dict.fromkeys(reversed(range(len(graph))))
    later_left = np.count_nonzero(rules.later, axis=0)

    def faults(node: int) -> tuple[bool, int]:
        return bool(later_left[node]), _new_colliders(graph, node)

    def remove(node: int) -> None:
        for other in graph.parents[node] | graph.undirected[node]:
            arcs.append((other, node))
            graph.disconnect(other, node)
        later_left[rules.later[node]] -= 1
        del left[node]

    while sinks := [node for node in left if not graph.children[node]]:
        before = len(left)
        for node in sinks:
            if not any(faults(node)):
                remove(node)
        if len(left) == before:
            is_member = False
            remove(min(sinks, key=faults))
    return arcs, is_member


def _new_colliders(graph: PDAG, node: int) -> int:
    """Count what pointing all its undirected edges at a node would add."""
    neighbours = graph.parents[node] | graph.undirected[node]
    return sum(
        a != b and not graph.adjacent(a, b) for a in graph.undirected[node] for b in neighbours
    )
