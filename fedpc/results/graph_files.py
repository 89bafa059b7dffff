"""Any form of a graph as a result, with its nodes spelled as the data spell them."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import networkx as nx

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, read_text
from fedpc.base.names import match_key
from fedpc.formats.readers.dagitty import parse_dagitty
from fedpc.formats.readers.edge_list import Sketch
from fedpc.formats.readers.tetrad import parse_tetrad
from fedpc.formats.writers.languages import dagitty_names
from fedpc.formats.writers.tetrad import tetrad_names
from fedpc.results.result import MARKS_OF_SYMBOL, Edge, Result


def read_graph(graph: nx.Graph | Result | StrPath, variables: Sequence[str] = ()) -> Result:
    """Return a graph as a result, whose `kind` says how to read it.

    Args:
        graph: A result, a networkx graph, or the path of a run's folder, of its result.json, or
            of Tetrad's or dagitty's text.
        variables: Names to give the nodes that match them, in whatever case or export's spelling.
            Other nodes keep theirs. If a result is respelled, its evidence is left behind.

    Raises:
        InputError: The file is missing or malformed.

    >>> read_graph(nx.DiGraph(["ab", "bc", "ca"])).kind
    'cyclic'
    """
    if isinstance(graph, nx.Graph):
        graph = _sketch_of(graph).finished(Result)
    elif not isinstance(graph, Result):
        graph = _read_file(graph)
    return _respelled(graph, _spellings(graph.variables, variables))


def _read_file(path: StrPath) -> Result:
    if Path(path).is_dir() or Path(path).suffix.lower() == ".json":
        return Result.load(path)
    text, file = read_text(path), f"Graph file {os.fspath(path)!r}"
    if re.match(r'\s*\{\s*"format"', text):
        return Result.load(path)
    if re.search(r"(?im)^[^\S\n]*graph\s+(nodes|edges)\s*:", text):
        return parse_tetrad(text, file).finished(Result)
    if re.search(r"\{|->|<-", text):
        return parse_dagitty(text, file).finished(Result)
    raise InputError(
        f"{file} is neither Tetrad's text, which starts with 'Graph Nodes:', nor dagitty's, such "
        "as 'dag { a -> b }', nor a result.json."
    )


def _sketch_of(graph: nx.Graph) -> Sketch:
    """An arc's `type` is its symbol. Without one, an arc each way is an open direction."""
    sketch = Sketch("networkx", nodes=dict.fromkeys(map(str, graph)))
    sketch.declared = "" if graph.is_directed() else "graph"
    for a, b, symbol in graph.edges(data="type"):
        if symbol not in MARKS_OF_SYMBOL:
            symbol = "---" if graph.has_edge(b, a) else "-->"
        sketch.join(str(a), symbol, str(b), where="The graph")
    return sketch


def _spellings(nodes: Sequence[str], variables: Sequence[str]) -> dict[str, str]:
    """Pair nodes with variables, one to one and the closest spellings first."""
    forms = [{v: v for v in variables}, tetrad_names(variables), dagitty_names(variables)]
    keys: list[Callable[[str], str]] = [str, match_key, lambda v: match_key(v).replace(" ", "_")]
    node_of: dict[str, str] = {}
    for key, form in product(keys, forms):
        taken = set(node_of.values())
        free = {key(node): node for node in nodes if node not in taken}
        for variable, written in form.items():
            if variable not in node_of and key(written) in free:
                node_of[variable] = free.pop(key(written))
    return {node: variable for variable, node in node_of.items() if node != variable}


def _respelled(graph: Result, spellings: dict[str, str]) -> Result:
    if not spellings:
        return graph
    name = {node: node for node in graph.variables} | spellings
    return Result(
        method=graph.method,
        kind=graph.kind,
        scored=graph.scored,
        variables=list(name.values()),
        edges=[Edge(name[it.a], name[it.b], it.marks, it.status) for it in graph.edges],
        complete=graph.complete,
        diagnostics=graph.diagnostics,
        settings=graph.settings,
        latent=[name[node] for node in graph.latent],
        selected=[name[node] for node in graph.selected],
    )
