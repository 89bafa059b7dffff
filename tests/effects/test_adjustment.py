"""Adjustment sets against every DAG of a class, and against exact regressions in each."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from fedpc import Edge, InputError, Knowledge, Oracle, Result, pc
from fedpc.effects.adjustment import adjustments
from fedpc.effects.separators import Coverage
from fedpc.simulate import random_dag


def held(names, *sites):
    return Coverage(
        names, np.array([[name in site for name in names] for site in sites or [names]])
    )


def drawn(*edges):
    """Build a graph from strings such as "a>b" and "a-b"."""
    marks = {">": ("tail", "arrow"), "-": ("tail", "tail")}
    names = sorted({name for edge in edges for name in edge[::2]})
    return Result(method="pc", variables=names, edges=[Edge(a, b, marks[m]) for a, m, b in edges])


def members(graph, truth):
    """Try every way of directing the open edges, and keep the DAGs with the truth's colliders."""

    def colliders(dag):
        return {(frozenset((a, c)), b) for a, b, c in nx.dag.v_structures(dag)}

    ways = [[(e.a, e.b), (e.b, e.a)][: 1 + (e.symbol == "---")] for e in graph.edges]
    for arcs in product(*ways):
        dag = nx.DiGraph(arcs)
        dag.add_nodes_from(truth)
        if nx.is_directed_acyclic_graph(dag) and colliders(dag) == colliders(truth):
            yield dag


class Model:
    """A linear model with generic weights, in which only a valid set gives the total effect."""

    def __init__(self, dag, rng):
        self.at = {name: at for at, name in enumerate(dag)}
        weights = nx.to_numpy_array(dag) * rng.uniform(0.5, 1.5, (len(dag),) * 2)
        self.total = np.linalg.inv(np.eye(len(dag)) - weights)
        self.covariance = self.total.T @ self.total

    def valid_sets(self, x, y, among):
        """Return the variance of the estimate for each set that gives the total effect."""
        others, found = sorted(set(among) - {x, y}), {}
        for given in (s for size in range(len(others) + 1) for s in combinations(others, size)):
            at = [self.at[name] for name in (x, *given)]
            inverse = np.linalg.inv(self.covariance[np.ix_(at, at)])
            with_y = self.covariance[self.at[y]]
            slopes = inverse @ with_y[at]
            if abs(slopes[0] - self.total[at[0], self.at[y]]) < 1e-9:
                found[given] = (with_y[self.at[y]] - slopes @ with_y[at]) * inverse[0, 0]
        return found


@pytest.mark.parametrize("seed", range(40))
def test_the_sets_are_the_most_precise_valid_ones_of_all_dags_in_the_class(seed):
    rng = np.random.default_rng(seed)
    truth = random_dag(6, degree=rng.uniform(1.6, 3.4), seed=seed)
    known = Knowledge(required=list(truth.edges)[: seed % 3])
    graph = pc(Oracle(truth), knowledge=known)
    models = [(dag, Model(dag, rng)) for dag in members(graph, truth)]
    for x, y in rng.permutation(list(truth)).reshape(3, 2).tolist():
        listed = adjustments(graph, x, y, held(graph.variables))
        needed = set()
        for dag, model in models:
            (case,) = [
                case
                for case in listed
                if any(all(dag.has_edge(e.a, e.b) for e in way) for way in case.assuming or [[]])
            ]
            needed.add(case[:2])
            assert case.has_path == nx.has_path(dag, x, y)
            if case.has_path:
                valid = model.valid_sets(x, y, dag)
                assert valid[case.given] == pytest.approx(min(valid.values()))
        assert len(needed) == len(listed)


def test_a_set_is_found_among_the_measured_whenever_one_exists():
    rng, outcomes = np.random.default_rng(0), set()
    for seed in range(150):
        dag = random_dag(6, degree=3, seed=seed)
        x, y = rng.choice(list(nx.transitive_closure(dag).edges)).tolist()
        sites = [{x, y, *rng.choice(list(dag), 3).tolist()} for _ in range(2)]
        edges = [Edge(a, b, ("tail", "arrow")) for a, b in dag.edges]
        graph = Result(method="pc", variables=list(dag), edges=edges)
        (case,) = adjustments(graph, x, y, held(list(dag), *sites))
        valid = Model(dag, rng).valid_sets(x, y, sites[0] | sites[1])
        holders = {given: sum(site >= set(given) for site in sites) for given in valid}
        assert holders.get(case.given, case.given) == max(holders.values(), default=None)
        outcomes.add(holders.get(case.given))
    assert outcomes >= {None, 1, 2}


def test_an_edge_that_a_search_left_in_doubt_is_tried_both_ways():
    graph = drawn("a>x", "x-y")
    found = adjustments(graph, "x", "y", held(graph.variables))
    assert [(case.has_path, str(*case.assuming[0])) for case in found] == [
        (True, "x --> y"),
        (False, "y --> x"),
    ]


def test_too_many_possibilities_are_refused():
    graph = drawn(*(f"{a}-{b}" for a, b in combinations("abcdefghijkl", 2)))
    with pytest.raises(InputError, match="possibilities"):
        adjustments(graph, "a", "b", held(graph.variables))
