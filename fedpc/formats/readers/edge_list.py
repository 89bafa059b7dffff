"""Nodes and edges as a file lists them, and the kind of graph that they make."""

from dataclasses import dataclass, field
from typing import TypeVar

import networkx as nx

from fedpc.base.errors import InputError
from fedpc.records.edges import MARKS_OF_SYMBOL, Edge
from fedpc.records.record import Kind, Record

Graph = TypeVar("Graph", bound=Record)

_DIRECTED = MARKS_OF_SYMBOL["-->"]


@dataclass
class Sketch:
    """`declared` is dagitty's word for the type of graph, if the file has one."""

    tool: str
    declared: str = ""
    nodes: dict[str, None] = field(default_factory=dict)
    latent: list[str] = field(default_factory=list)
    selected: list[str] = field(default_factory=list)
    _places: dict[tuple[str, str, str], str] = field(default_factory=dict)

    def join(self, a: str, symbol: str, b: str, *, where: str) -> None:
        """Add an edge. One from a node to itself says nothing about any pair."""
        edge = Edge(a, b, MARKS_OF_SYMBOL[symbol]).pointing_right()
        is_repeat = edge.marks[0] == edge.marks[1] and (b, symbol, a) in self._places
        if a != b and not is_repeat:
            self._places.setdefault((edge.a, edge.symbol, edge.b), where)

    def finished(self, record: type[Graph]) -> Graph:
        """Outside an ancestral graph, ``a <-> b`` becomes a latent cause of both, as in dagitty.

        Raises:
            InputError: A pair has two edges that contradict each other.
        """
        kind = self._kind()
        nodes, latent = dict(self.nodes), list(self.latent)
        edges: dict[frozenset[str], Edge] = {}
        for (a, symbol, b), where in self._places.items():
            edge, pair = Edge(a, b, MARKS_OF_SYMBOL[symbol]), frozenset((a, b))
            if symbol == "<->" and kind != "pag":
                cause = f"common cause of {a} and {b}"
                nodes[cause] = None
                latent.append(cause)
                edges |= {frozenset((cause, end)): Edge(cause, end, _DIRECTED) for end in (a, b)}
            elif pair not in edges:
                edges[pair] = edge
            elif kind == "cyclic" and symbol == edges[pair].symbol == "-->":
                edges[pair].marks = MARKS_OF_SYMBOL["<->"]
            else:
                raise InputError(f"{where}: {edge} contradicts {edges[pair]}. Remove one of them.")
        return record(
            method=self.tool,
            kind=kind,
            variables=list(nodes),
            edges=list(edges.values()),
            latent=list(dict.fromkeys(latent)),
            selected=list(dict.fromkeys(self.selected)),
        )

    def _kind(self) -> Kind:
        symbols = {symbol for _, symbol, _ in self._places}
        if self.declared in ("mag", "pag") or any("o" in symbol for symbol in symbols):
            return "pag"
        arrows = nx.DiGraph((a, b) for a, symbol, b in self._places if symbol == "-->")
        if not nx.is_directed_acyclic_graph(arrows):
            return "cyclic"
        one_to_a_pair = len({frozenset((a, b)) for a, _, b in self._places}) == len(self._places)
        if "<->" in symbols and one_to_a_pair and not self.declared:
            return "pag"
        if self.declared == "graph" and symbols <= {"---"}:
            return "undirected"
        return "cpdag" if "---" in symbols else "dag"
