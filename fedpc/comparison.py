"""How far a result is from a reference graph.

No search can recover a DAG itself, so a reference DAG is first reduced to what the result's
method could find at best:

- `pc` and `ges`: its equivalence class, oriented further by the result's knowledge.
- `undirected`: its moral graph, which also joins the parents of each variable.
- `fci` and `dci`: its maximal ancestral graph over the result's variables. A circle claims
  nothing there, so only a tail or an arrowhead can be an orientation error.

Any other reference is compared mark by mark, as it is drawn.
"""

import os
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import networkx as nx

from fedpc.export.tetrad import read_tetrad, tetrad_names
from fedpc.files import StrPath
from fedpc.graphs.meek import apply_meek_rules, cpdag_of
from fedpc.knowledge import Knowledge
from fedpc.names import locate, match_key
from fedpc.oracle import Oracle
from fedpc.queries import Queries
from fedpc.result import MARKS_OF_SYMBOL, Edge, Mark, Result

Pair = tuple[str, str]

_DIRECTED: tuple[Mark, Mark] = ("tail", "arrow")
_UNDIRECTED: tuple[Mark, Mark] = ("tail", "tail")


@dataclass(frozen=True)
class Comparison:
    """The pairs on which a result and a reference differ, and their counts."""

    missing: list[Pair]
    extra: list[Pair]
    misoriented: list[Pair]

    @property
    def omissions(self) -> int:
        """Edges of the reference that the result lacks."""
        return len(self.missing)

    @property
    def commissions(self) -> int:
        """Edges of the result that the reference lacks."""
        return len(self.extra)

    @property
    def orientation_errors(self) -> int:
        """Shared edges whose marks differ."""
        return len(self.misoriented)

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the number of pairs that differ in any way."""
        return self.omissions + self.commissions + self.orientation_errors

    def __str__(self) -> str:
        return (
            f"omissions {self.omissions}, commissions {self.commissions}, orientation errors "
            f"{self.orientation_errors}, structural Hamming distance {self.shd}"
        )


def compare(result: Result, reference: nx.Graph | Result | StrPath) -> Comparison:
    """Compare a result's `present` edges with a reference.

    Args:
        result: What was learned.
        reference: A networkx graph, a result, or the path of a result (its folder or its
            ``.json`` file) or of a graph in Tetrad's text format.

    Raises:
        InputError: The reference cannot be read, or lacks one of the result's variables.

    >>> from fedpc import pc
    >>> truth = nx.DiGraph(["ab", "bc"])
    >>> compare(pc(Oracle(truth)), truth).shd
    0
    """
    if isinstance(reference, str | os.PathLike) and _is_result(Path(reference)):
        reference = Result.load(reference)
    names, edges = _in_names_of(result, *_nodes_and_edges(reference))
    dag = None if isinstance(reference, Result) else _as_dag(names, edges)
    if result.kind == "undirected":
        edges = _moral_graph(edges)
    elif dag is not None and result.is_ancestral:
        edges = _ancestral_graph(dag, result.variables)
    elif dag is not None:
        edges = _equivalence_class(dag, Knowledge(**result.settings.get("knowledge") or {}))
    found, true = _marks_by_pair(result.present, names), _marks_by_pair(edges, names)
    agree = _claims_hold if dag is not None and result.is_ancestral else _same_marks
    return Comparison(
        missing=[pair for pair in true if pair not in found],
        extra=[pair for pair in found if pair not in true],
        misoriented=[pair for pair in found if pair in true and not agree(found[pair], true[pair])],
    )


def _is_result(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".json"


def _nodes_and_edges(reference: nx.Graph | Result | StrPath) -> tuple[list[str], list[Edge]]:
    if isinstance(reference, Result):
        return reference.variables, reference.present
    if not isinstance(reference, nx.Graph):
        return read_tetrad(reference)
    edges = [
        Edge(
            str(a),
            str(b),
            MARKS_OF_SYMBOL.get(symbol, _UNDIRECTED if reference.has_edge(b, a) else _DIRECTED),
        )
        for a, b, symbol in reference.edges(data="type")
        if a != b
    ]
    return [str(node) for node in reference], edges


def _in_names_of(
    result: Result, nodes: list[str], edges: list[Edge]
) -> tuple[list[str], list[Edge]]:
    """Spell the reference as the result does. Nodes that the result lacks come last."""
    variable = {match_key(alias): name for name, alias in tetrad_names(result.variables).items()}
    variable |= {match_key(name): name for name in result.variables}
    variable |= {name: name for name in result.variables}
    name = {node: variable.get(node) or variable.get(match_key(node), node) for node in nodes}
    shared = set(name.values())
    unmatched = [v for v in result.variables if v not in shared]
    for at, v in zip(locate(unmatched, nodes, where="The reference"), unmatched, strict=True):
        name[nodes[at]] = v
    names = list(dict.fromkeys([*result.variables, *name.values()]))
    return names, [Edge(name[edge.a], name[edge.b], edge.marks) for edge in edges]


def _as_dag(names: list[str], edges: list[Edge]) -> nx.DiGraph | None:
    arcs = [edge.pointing_right() for edge in edges]
    if any(arc.marks != _DIRECTED for arc in arcs):
        return None
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from((arc.a, arc.b) for arc in arcs)
    return graph if nx.is_directed_acyclic_graph(graph) else None


def _moral_graph(edges: list[Edge]) -> list[Edge]:
    pointing_at = defaultdict(list)
    for edge in [*edges, *map(Edge.reversed, edges)]:
        if edge.marks[1] == "arrow":
            pointing_at[edge.b].append(edge.a)
    married = [pair for parents in pointing_at.values() for pair in combinations(set(parents), 2)]
    return [Edge(a, b, _UNDIRECTED) for a, b in [(e.a, e.b) for e in edges] + married]


def _equivalence_class(dag: nx.DiGraph, knowledge: Knowledge) -> list[Edge]:
    names = list(dag)
    arcs = list(nx.convert_node_labels_to_integers(dag).edges)
    graph, rules = cpdag_of(len(names), arcs), knowledge.rules(names)
    for a, b in arcs:
        if rules.required[a, b] or rules.forbidden[b, a]:
            graph.orient(a, b)
    apply_meek_rules(graph)
    return [Edge(names[a], names[b], marks) for a, b, marks in graph.edges()]


def _ancestral_graph(dag: nx.DiGraph, observed: list[str]) -> list[Edge]:
    """Join the pairs that their observed ancestors do not separate; a tail marks an ancestor."""
    if len(observed) == len(dag):
        return [Edge(a, b, _DIRECTED) for a, b in dag.edges]
    number = {name: at for at, name in enumerate(observed)}
    above = [{number[v] for v in nx.ancestors(dag, name) if v in number} for name in observed]
    pairs = list(combinations(range(len(observed)), 2))
    queries = Queries.of((a, b, (above[a] | above[b]) - {a, b}) for a, b in pairs)
    connected = Oracle(dag, [observed]).ask(queries).log_p < 0

    def mark(end: int, other: int) -> Mark:
        return "tail" if end in above[other] else "arrow"

    return [
        Edge(observed[a], observed[b], (mark(a, b), mark(b, a)))
        for (a, b), joined in zip(pairs, connected, strict=True)
        if joined
    ]


def _marks_by_pair(edges: list[Edge], names: list[str]) -> dict[Pair, tuple[Mark, Mark]]:
    position = {name: at for at, name in enumerate(names)}
    forward = [edge if position[edge.a] < position[edge.b] else edge.reversed() for edge in edges]
    forward.sort(key=lambda edge: (position[edge.a], position[edge.b]))
    return {(edge.a, edge.b): edge.marks for edge in forward}


def _claims_hold(found: tuple[Mark, Mark], true: tuple[Mark, Mark]) -> bool:
    return all(mark in ("circle", truth) for mark, truth in zip(found, true, strict=True))


def _same_marks(found: tuple[Mark, Mark], true: tuple[Mark, Mark]) -> bool:
    """A CPDAG writes an open direction as two tails, and a PAG as two circles."""
    return found == true or {found, true} == {_UNDIRECTED, ("circle", "circle")}
