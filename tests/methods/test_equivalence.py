"""Edits of an equivalence class, against a list of all its member DAGs."""

import random
from itertools import permutations

import networkx as nx
import numpy as np
import pytest

from fedpc.graphs.equivalence import MAX_PARENT_SETS, EquivalenceClass
from fedpc.search.score.moves import Backward, Forward, Turning, families_of
from tests.methods.helpers import members

SIZE = 6


class EverythingHelps:
    """Gains under which every move of one kind raises the score."""

    def __init__(self, required, forbidden):
        self.required, self.forbidden = required, forbidden

    def helpful_parents(self, families, likely):
        return [[(1.0, x) for x in range(SIZE) if not self.forbidden[x, y]] for y, _ in families]

    def of_arcs(self, arcs):
        return [-1.0 - at for at in range(len(arcs))]


def parents(dag, y):
    return tuple(sorted(a for a, b in dag if b == y))


def is_acyclic(arcs):
    return nx.is_directed_acyclic_graph(nx.DiGraph(list(arcs)))


def edits(phase, dags, required, forbidden):
    """Map each move that some member allows to a DAG that it leads to."""
    found = {}
    for dag in dags:
        for x, y in permutations(range(SIZE), 2):
            if (x, y) in dag:
                kind, edited, allowed = Backward, dag - {(x, y)}, not required[x, y]
            else:
                kind, edited = Turning if (y, x) in dag else Forward, dag - {(y, x)} | {(x, y)}
                allowed = not forbidden[x, y] and not required[y, x]
            if kind is Turning:
                allowed &= all(
                    (y, x) in it and {*parents(dag, x)} <= {*parents(it, x)} for it in dags
                )
            if kind is phase and allowed and is_acyclic(edited):
                found[x, y, parents(dag - {(x, y)}, y)] = edited
    return found


@pytest.mark.parametrize("seed", range(24))
def test_a_random_walk_offers_the_legal_moves_and_lands_in_the_right_class(seed):
    rng, has_knowledge = random.Random(seed), seed % 2
    required, forbidden = np.zeros((2, SIZE, SIZE), bool)
    if has_knowledge:
        first, *others = rng.sample(list(permutations(range(SIZE), 2)), 5)
        required[first], forbidden[*zip(*others, strict=True)] = True, True
    graph, gains = EquivalenceClass(required, forbidden), EverythingHelps(required, forbidden)
    dags = members(list(map(tuple, np.argwhere(required).tolist())), required, forbidden)
    for _ in range(18):
        kind = rng.choice([Forward] * 3 * (graph.size() < 9) + [Backward, Turning])
        phase, legal = kind(graph, gains, SIZE), edits(kind, dags, required, forbidden)

        def offered(nodes, phase=phase):
            return {move[1:]: move for move in phase.improving(families_of(graph, nodes))}

        before = offered(range(SIZE))
        valid = {key: move for key, move in before.items() if phase.is_valid(move)}
        # Knowledge can make a path look open that no member has.
        assert valid.keys() <= legal.keys() if has_knowledge else valid.keys() == legal.keys()
        if not valid:
            continue
        key = rng.choice(sorted(valid))
        untouched = set(range(SIZE)).difference(phase.make(valid[key]))
        assert offered(untouched).keys() == {it for it in before if it[1] in untouched}
        dags = members(list(legal[key]), required, forbidden)
        for y in range(SIZE):
            assert set(graph.parent_sets(y)[0]) == {parents(dag, y) for dag in dags}
        assert {(a, b) for b in range(SIZE) for a in graph.parents[b]} == frozenset.intersection(
            *dags
        )


def test_a_large_clique_offers_few_parent_sets_and_says_so():
    graph = EquivalenceClass(*np.zeros((2, 40, 40), bool))
    for a, b in permutations(range(40), 2):
        graph.connect(a, b)
    sets, whole = graph.parent_sets(0)
    assert not whole
    assert len(sets) <= MAX_PARENT_SETS
    assert {(), (7,), tuple(range(1, 40))} <= set(sets)
