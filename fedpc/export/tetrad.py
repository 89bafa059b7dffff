"""Tetrad's text format for graphs, which causal-learn reads too.

::

    Graph Nodes:
    a;b;c

    Graph Edges:
    1. a --> b
    2. b o-o c
"""

import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fedpc.errors import InputError
from fedpc.files import StrPath, read_text
from fedpc.names import locate
from fedpc.records.edges import MARKS_OF_SYMBOL, Edge
from fedpc.records.record import Record
from fedpc.spelling import respelled

if TYPE_CHECKING:
    import networkx as nx

# Tetrad may add properties after the second name.
_EDGE = re.compile(r"(?:[0-9]+\.\s*)?(\S+)\s+([<o-]-[>o-])\s+(\S+)")


def tetrad_names(names: Sequence[str]) -> dict[str, str]:
    """The format has no quoting. Brackets around a name would make it latent."""
    return respelled(names, r"[\s;,]|^\((?=.*\)$)")


def tetrad_text(result: Record) -> str:
    return _text(result.variables, result.edges)


def dag_text(dag: "nx.DiGraph") -> str:
    """Write a directed graph, such as the truth behind a simulation."""
    edges = (Edge(str(a), str(b), ("tail", "arrow")) for a, b in dag.edges)
    return _text([str(node) for node in dag], edges)


def _text(variables: Sequence[str], edges: Iterable[Edge]) -> str:
    name = tetrad_names(variables)
    lines = ["Graph Nodes:", ";".join(name.values()), "", "Graph Edges:"]
    for number, edge in enumerate(map(Edge.pointing_right, edges), start=1):
        lines.append(f"{number}. {name[edge.a]} {edge.symbol} {name[edge.b]}")
    return "\n".join(lines) + "\n"


def read_tetrad(path: StrPath) -> tuple[list[str], list[Edge]]:
    """Return a file's nodes and edges. Other sections, such as lists of triples, are skipped.

    Raises:
        InputError: The file is missing or malformed.
    """
    sections = _sections(path)
    nodes = [
        re.sub(r"^\((.+)\)$", r"\1", word)
        for _, line in sections.get("graph nodes", [])
        for word in re.findall(r"[^\s;,]+", line)
    ]
    if not nodes or "graph edges" not in sections:
        raise InputError(
            f"{os.fspath(path)!r} is not a graph in Tetrad's text format: it needs the line "
            "'Graph Nodes:', the names, and the line 'Graph Edges:'."
        )
    known = dict.fromkeys(nodes)
    edges: dict[frozenset[str], Edge] = {}
    for where, line in sections["graph edges"]:
        if not (parts := _EDGE.match(line)):
            raise InputError(f"{where}: expected an edge such as '1. a --> b', and got {line!r}.")
        a, b = (
            name if name in known else nodes[locate([name], nodes, where=where)[0]]
            for name in (parts[1], parts[3])
        )
        edge = Edge(a, b, MARKS_OF_SYMBOL[parts[2]])
        if a == b or edges.setdefault(frozenset((a, b)), edge) != edge:
            raise InputError(f"{where}: {edge} is a loop or a second edge for its pair. Remove it.")
    return list(known), list(edges.values())


def _sections(path: StrPath) -> dict[str, list[tuple[str, str]]]:
    """Group the lines, each with its place, under their headings."""
    sections: dict[str, list[tuple[str, str]]] = {}
    heading = ""
    for number, padded in enumerate(read_text(path).splitlines(), start=1):
        line = padded.strip()
        is_list_of_nodes = heading == "graph nodes" and ";" in line
        if line.endswith(":") and not is_list_of_nodes and not _EDGE.match(line):
            heading = " ".join(line[:-1].lower().split())
            sections.setdefault(heading, [])
        elif line and (is_list_of_nodes or not line.startswith("//")):
            where = f"Graph file {os.fspath(path)!r}, line {number}"
            sections.setdefault(heading, []).append((where, line))
    return sections
