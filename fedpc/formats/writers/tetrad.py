"""Tetrad's text format for graphs, which causal-learn reads too.

::

    Graph Nodes:
    a;b;c

    Graph Edges:
    1. a --> b
    2. b o-o c
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fedpc.base.escaping import respelled
from fedpc.pooling.edge_evidence import arrows_apart
from fedpc.records.edges import Edge
from fedpc.records.record import Record

if TYPE_CHECKING:
    import networkx as nx


def tetrad_names(names: Sequence[str]) -> dict[str, str]:
    """The format has no quoting. Brackets around a name would make it latent or selected."""
    return respelled(names, r"[\s;,]|^\((?=.*\)$)|^\[(?=.*\]$)")


def tetrad_text(result: Record) -> str:
    return _text(result.variables, arrows_apart(result), result.latent, result.selected)


def dag_text(dag: "nx.DiGraph") -> str:
    """Write a directed graph, such as the truth behind a simulation."""
    edges = (Edge(str(a), str(b), ("tail", "arrow")) for a, b in dag.edges)
    return _text([str(node) for node in dag], edges)


def _text(
    variables: Sequence[str],
    edges: Iterable[Edge],
    latent: Iterable[str] = (),
    selected: Iterable[str] = (),
) -> str:
    name = tetrad_names(variables)
    nodes = name | {v: f"({name[v]})" for v in latent} | {v: f"[{name[v]}]" for v in selected}
    lines = ["Graph Nodes:", ";".join(nodes.values()), "", "Graph Edges:"]
    for number, edge in enumerate(map(Edge.pointing_right, edges), start=1):
        lines.append(f"{number}. {name[edge.a]} {edge.symbol} {name[edge.b]}")
    return "\n".join(lines) + "\n"
