"""The Markov equivalence classes among the consistent structures, one PAG for each."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fedpc.graphs.ancestral import AncestralGraph
from fedpc.graphs.pag import PAG, collider
from fedpc.graphs.zhang import Triple, apply_rules, zhang_rules
from fedpc.knowledge.background import EdgeRules
from fedpc.search.dci.structures import Structures
from fedpc.search.fci.marks import follow_knowledge


def equivalence_classes(structures: Structures, rules: EdgeRules) -> Iterator[PAG]:
    """Yield each class once. This uses `structures` up: a class is removed once it is listed."""
    encoding = structures.encoding
    while graph := structures.find([]):
        pag, colliders = class_of(graph, rules)
        yield pag
        same_edges = np.where(graph.head | graph.head.T, encoding.edge, -encoding.edge)
        same_triples = [
            encoding.between(*triple) * (-1 if is_collider else 1)
            for triple, is_collider in sorted(colliders.items())
        ]
        structures.formula.add(-same for same in [*np.unique(same_edges), *same_triples])


def class_of(graph: AncestralGraph, rules: EdgeRules) -> tuple[PAG, dict[Triple, bool]]:
    """Return a graph's PAG, and the triples that with its adjacencies define the class."""
    adjacent = graph.head | graph.head.T
    pag = PAG(len(adjacent), np.argwhere(np.triu(adjacent)).tolist())
    follow_knowledge(pag, rules)
    colliders: dict[Triple, bool] = {}

    def is_collider(a: int, b: int, c: int) -> bool:
        colliders[a, b, c] = not graph.ancestor[b, [a, c]].any()
        return colliders[a, b, c]

    for b, neighbours in enumerate(pag.marks):
        for a, c in combinations(neighbours, 2):
            if adjacent[a, c]:
                continue
            if is_collider(a, b, c):
                pag.orient(collider(a, b, c))
            else:
                pag.add_non_collider(a, b, c)
    apply_rules(pag, zhang_rules(lambda triples: {each: is_collider(*each) for each in triples}))
    return pag, colliders
