"""What to adjust for, so that a regression gives the total effect of x on y.

In a DAG the most precise valid set is the parents of the nodes on causal paths, less x and those
nodes (Henckel, Perkovic and Maathuis 2022). Where edges have no direction, each way of directing
those that matter has a set of its own (Maathuis, Kalisch and Buehlmann 2009; Witte et al. 2020).
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import islice
from typing import NamedTuple

import networkx as nx

from fedpc.base.errors import InputError
from fedpc.base.names import natural_key
from fedpc.effects.separators import Coverage
from fedpc.graphs.meek import RULES, apply_meek_rules
from fedpc.graphs.pdag import PDAG
from fedpc.results.result import Edge, Result

MOST_POSSIBILITIES = 256

Arc = tuple[int, int]


class Adjustment(NamedTuple):
    """One possibility that a graph allows.

    Attributes:
        has_path: Whether x causes y at all. If not, the effect is 0.
        given: A valid set, or None if every valid set needs a variable that is not measured.
            With no path, it is the measured causes of x.
        assuming: The ways of directing open edges that lead here. Empty if all of them do.
    """

    has_path: bool
    given: tuple[str, ...] | None
    assuming: list[list[Edge]]


def adjustments(graph: Result, x: str, y: str, coverage: Coverage) -> list[Adjustment]:
    """List each distinct possibility, for a graph with directed and undirected edges.

    Raises:
        InputError: There are too many.
    """
    names, pdag = _possible_ancestors(graph, x, y)
    settled = _settled(pdag, _left_open(pdag), names.index(x), names.index(y), [])
    cases = list(islice(settled, MOST_POSSIBILITIES + 1))
    if len(cases) > MOST_POSSIBILITIES:
        raise InputError(
            f"The graph leaves more than {MOST_POSSIBILITIES} possibilities for the effect of "
            f"{x!r} on {y!r}. Direct more of its edges, for instance with --knowledge."
        )
    found: dict[object, Adjustment] = {}
    for case, arcs in cases:
        edges = [Edge(names[a], names[b], marks) for a, b, marks in case.edges()]
        dag = Result(method=graph.method, kind="cpdag", variables=names, edges=edges).to_dag()
        has_path = nx.has_path(dag, x, y)
        causes = tuple(sorted(coverage.measured.intersection(dag.pred[x]), key=natural_key))
        given = _adjustment_set(dag, x, y, coverage) if has_path else causes
        assumed = [Edge(names[a], names[b], ("tail", "arrow")) for a, b in arcs]
        case_of = Adjustment(has_path, given, [])
        found.setdefault(given if has_path else False, case_of).assuming.append(assumed)
    return [it if len(found) > 1 else it._replace(assuming=[]) for it in found.values()]


def _adjustment_set(dag: nx.DiGraph, x: str, y: str, coverage: Coverage) -> tuple[str, ...] | None:
    """Prefer the most precise set, unless more sites hold another."""
    on_paths = nx.descendants(dag, x) & {y, *nx.ancestors(dag, y)}
    forbidden = {x, *on_paths}.union(*(nx.descendants(dag, node) for node in on_paths))
    best = {parent for node in on_paths for parent in dag.pred[node]} - forbidden
    back_doors = dag.copy()
    back_doors.remove_edges_from((x, node) for node in on_paths)
    return coverage.most_held(back_doors, x, y, best, forbidden)


def _possible_ancestors(graph: Result, x: str, y: str) -> tuple[list[str], PDAG]:
    """Return the part of the graph that can lie upstream of x or y. The rest does not matter."""
    arcs = graph.to_networkx()
    upstream = {x, y} | nx.ancestors(arcs, x) | nx.ancestors(arcs, y)
    number = {name: at for at, name in enumerate(v for v in graph.variables if v in upstream)}
    pdag = PDAG(len(number))
    for edge in map(Edge.pointing_right, graph.present):
        if edge.a in number and edge.b in number:
            pdag.connect(number[edge.a], number[edge.b])
            if edge.symbol == "-->":
                pdag.orient(number[edge.a], number[edge.b])
    return list(number), pdag


def _left_open(graph: PDAG) -> list[Arc]:
    """Find the edges that Meek's rules would direct. A search leaves them so when in doubt."""

    return [
        (a, b)
        for a, ends in enumerate(graph.undirected)
        for b in sorted(ends)
        if any(rule(graph, a, b, graph.unshielded) for rule in RULES)
    ]


def _settled(
    graph: PDAG, doubtful: Sequence[Arc], x: int, y: int, assumed: list[Arc]
) -> Iterator[tuple[PDAG, list[Arc]]]:
    """Direct open edges both ways, until every possible path from x to y starts with an arrow."""
    deciding = [(a, b) for a, b in doubtful if b in graph.undirected[a]]
    if not deciding:
        apply_meek_rules(graph)
        deciding = [(x, other) for other in _upstream(graph, y, x) if other in graph.undirected[x]]
    if not deciding:
        yield graph, assumed
        return
    for arc in (deciding[0], deciding[0][::-1]):
        branch = deepcopy(graph)
        if branch.orient(*arc):
            yield from _settled(branch, doubtful, x, y, [*assumed, arc])


def _upstream(graph: PDAG, end: int, avoided: int) -> list[int]:
    """List the nodes from which a path can lead to `end`, nearest first."""
    found = [end]
    for node in found:
        found += sorted((graph.parents[node] | graph.undirected[node]) - {avoided, *found})
    return found
