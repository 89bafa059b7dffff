"""How far a result is from a reference graph.

No search can recover a DAG itself, so a reference DAG is first reduced to what the result's
kind of graph can show at best:

- A CPDAG: its equivalence class, oriented further by the result's knowledge.
- An undirected graph: its moral graph, which also joins the parents of each variable.
- A PAG: its maximal ancestral graph over the result's variables. A circle claims
  nothing there, so only a tail or an arrowhead can be an orientation error.

Any other reference is compared mark by mark, as it is drawn.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import networkx as nx

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import locate
from fedpc.graphs.meek import apply_meek_rules, cpdag_of
from fedpc.knowledge.background import Knowledge
from fedpc.queries.batches import Queries
from fedpc.queries.oracle import Oracle
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Edge, Mark, Result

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
        reference: Any graph that `read_graph` takes.

    Raises:
        InputError: The reference cannot be read, or lacks one of the result's variables.

    >>> from fedpc import pc
    >>> truth = nx.DiGraph(["ab", "bc"])
    >>> compare(pc(Oracle(truth)), truth).shd
    0
    """
    truth = read_graph(reference, result.variables)
    known = set(truth.variables)
    if lacking := [name for name in result.variables if name not in known]:
        locate(lacking, truth.variables, where="The reference")
        raise InputError(f"The reference has one name for {lacking[0]!r} and another variable.")
    names, edges = list(dict.fromkeys([*result.variables, *truth.variables])), truth.present
    agree = _same_marks
    if result.kind == "undirected":
        edges = _moral_graph(edges)
    elif truth.kind == "dag" and result.is_ancestral:
        edges = _ancestral_graph(_dag(names, edges), result.variables, truth.selected)
        agree = _claims_hold
    elif truth.kind == "dag" and result.kind == "cpdag":
        knowledge = Knowledge(**result.settings.get("knowledge") or {})
        edges = _equivalence_class(_dag(names, edges), knowledge)
    found, true = _marks_by_pair(result.present, names), _marks_by_pair(edges, names)
    return Comparison(
        missing=[pair for pair in true if pair not in found],
        extra=[pair for pair in found if pair not in true],
        misoriented=[pair for pair in found if pair in true and not agree(found[pair], true[pair])],
    )


def _dag(names: list[str], edges: list[Edge]) -> nx.DiGraph:
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from((arc.a, arc.b) for arc in map(Edge.pointing_right, edges))
    return graph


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


def _ancestral_graph(dag: nx.DiGraph, observed: list[str], selected: list[str]) -> list[Edge]:
    """Join the pairs that their observed ancestors do not separate; a tail marks an ancestor.

    Selecting rows on a variable conditions on it, so its ancestors count as everyone's.
    """
    if len(observed) == len(dag):
        return [Edge(a, b, _DIRECTED) for a, b in dag.edges]
    selected = [name for name in selected if name not in observed]
    seen = {*observed, *selected}
    number = {name: at for at, name in enumerate(v for v in dag if v in seen)}
    above_selection = {*selected}.union(*(nx.ancestors(dag, name) for name in selected))
    above = [
        {number[v] for v in nx.ancestors(dag, name) | above_selection if v in number}
        for name in observed
    ]
    pairs = list(combinations(range(len(observed)), 2))
    queries = Queries.of((a, b, (above[a] | above[b]) - {a, b}) for a, b in pairs)
    connected = Oracle(dag, [list(number)]).ask(queries).log_p < 0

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
