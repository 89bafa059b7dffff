"""One DAG from a class has the class's skeleton and colliders, and obeys the knowledge."""

from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedpc import InputError, Knowledge, Oracle, pc
from tests.output.results import graph

NODES = "abcdef"


def colliders(dag):
    return {
        (frozenset((a, c)), b)
        for b in dag
        for a, c in combinations(dag.pred[b], 2)
        if not dag.has_edge(a, c) and not dag.has_edge(c, a)
    }


@given(
    arcs=st.sets(st.sampled_from(list(combinations(NODES, 2)))),
    order=st.permutations(NODES),
    tiered=st.sets(st.sampled_from(NODES), max_size=3),
)
def test_the_dag_is_equivalent_to_the_truth_and_obeys_tiers(arcs, order, tiered):
    truth = nx.DiGraph()
    truth.add_nodes_from(order)
    truth.add_edges_from(sorted(arcs))
    tiers = sorted(tiered)
    dag = pc(Oracle(truth), knowledge=Knowledge(tiers=[[name] for name in tiers])).to_dag()
    assert nx.is_directed_acyclic_graph(dag)
    assert set(map(frozenset, dag.edges)) == set(map(frozenset, arcs))
    assert colliders(dag) == colliders(truth)
    assert not any(nx.has_path(dag, late, early) for early, late in combinations(tiers, 2))


@pytest.mark.parametrize(
    "knowledge",
    [Knowledge(tiers=["c", "a"]), Knowledge(required=[("c", "b")]), Knowledge(forbidden=["bc"])],
)
def test_stored_knowledge_decides_open_edges(knowledge):
    assert nx.has_path(graph("a --- b", "b --- c").to_dag(), "a", "c")
    dag = graph("a --- b", "b --- c", settings={"knowledge": knowledge.as_settings()}).to_dag()
    assert not nx.has_path(dag, "a", "c")
    assert not colliders(dag)


def test_the_dag_says_how_it_stands_to_the_class():
    assert "One of several" in nx.parse_gml(graph("a --- b").export("dag")).graph["note"]
    assert "only DAG" in graph("a --> c", "b --> c").to_dag().graph["note"]
    square = graph("a --- b", "b --- c", "c --- d", "d --- a").to_dag()
    assert "conflict" in square.graph["note"]
    assert nx.is_directed_acyclic_graph(square)
    assert (len(square.edges), len(colliders(square))) == (4, 1)


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (graph("a o-> b", method="fci"), "hidden common causes"),
        (graph("a --- b", method="undirected"), "no directions"),
        (graph("a --> b", "b --> c", "c --> a"), "cycle"),
    ],
)
def test_a_graph_that_no_dag_stands_for_is_refused(result, reason):
    with pytest.raises(InputError, match=reason):
        result.to_dag()
