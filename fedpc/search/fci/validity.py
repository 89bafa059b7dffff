"""Marks that noisy triples gave need not fit any ancestral graph. These are the nearest that do."""

from itertools import combinations

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.graphs.ancestral import AncestralGraph, ancestral_graph, inducing_tree, inseparable
from fedpc.graphs.pag import PAG
from fedpc.graphs.zhang import Triple
from fedpc.search.fci.marks import Marking, Odds, follow_knowledge
from fedpc.search.run import SearchRun

# The log odds of a triple that the chosen graph has, and that no test speaks for.
EVEN = 1e-9


def made_valid(run: SearchRun, draft: Marking, odds: Odds, rank: Ints, least: float) -> Marking:
    """Return the PAG of a maximal ancestral graph near a draft, without its doubtful marks."""
    ancestor = _nearest_graph(draft.graph, rank).ancestor

    def agreeing(triples: list[Triple], tested: Odds) -> Odds:
        signs = {(a, b, c): -1 if ancestor[b, [a, c]].any() else 1 for a, b, c in triples}
        return {it: sign * max(sign * tested.get(it, 0), EVEN) for it, sign in signs.items()}

    graph = PAG(len(rank), ((a, b) for a, b, _ in draft.graph.edges()))
    follow_knowledge(graph, run.rules)
    unshielded = [
        (a, b, c) if (a, b, c) in odds else (c, b, a)
        for b, neighbours in enumerate(graph.marks)
        for a, c in combinations(neighbours, 2)
        if c not in graph.marks[a]
    ]
    marking = Marking(run, graph, lambda triples: agreeing(triples, draft.judge(triples)))
    marking.orient(agreeing(unshielded, odds), least)
    marking.overruled |= draft.overruled
    return marking


def _nearest_graph(draft: PAG, rank: Ints) -> AncestralGraph:
    """Direct the edges along one order, and keep each a <-> b that leaves the graph valid."""
    place = _places(draft, rank)
    adjacent, head = np.zeros((2, len(draft), len(draft)), bool)
    for a, b, marks in draft.edges():
        adjacent[[a, b], [b, a]] = True
        head[[a, b], [b, a]] = marks == ("arrow", "arrow")
    forward = adjacent & (place[:, None] < place)
    while (faulty := _faulty_edges(graph := ancestral_graph(head | forward), rank)).any():
        head &= ~(faulty | faulty.T)
    return graph


def _places(draft: PAG, rank: Ints) -> Ints:
    """Take last the node that has no children left, and gains no collider (Dor and Tarsi, 1992)."""
    place, marks = np.full(len(draft), -1), draft.marks

    def cost(b: int) -> tuple[int, int, int]:
        left = {a for a in marks[b] if place[a] < 0}
        children = [a for a in left if marks[a][b] == "arrow" != marks[b][a]]
        heads = left | draft.marked_at(b, "arrow")
        return len(children), sum(len(draft.onward(a, b) & heads) for a in heads), -rank[b]

    costs = {node: cost(node) for node in range(len(draft))}
    while costs:
        last = min(costs, key=costs.__getitem__)
        del costs[last]
        place[last] = len(costs)
        costs |= {node: cost(node) for node in marks[last] if node in costs}
    return place


def _faulty_edges(graph: AncestralGraph, rank: Ints) -> Bools:
    """Flag each a <-> b where a causes b, or else one on an inducing path that has no edge."""
    faulty = graph.head & graph.head.T & graph.ancestor
    if not faulty.any():
        everything = np.ones(len(rank), bool)
        x, y = np.argwhere(~(graph.head | graph.head.T) & (rank[:, None] < rank)).T.copy()
        for at in np.flatnonzero(inseparable(graph, everything, x, y)):
            previous = inducing_tree(graph, everything, x[at], y[at])
            faulty[previous[y[at]], previous[previous[y[at]]]] = True
    return faulty
