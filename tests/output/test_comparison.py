import networkx as nx
import pytest

from fedpc import InputError, Knowledge, Oracle, compare, fci, pc
from fedpc.formats.writers.tetrad import dag_text
from fedpc.simulate import random_dag
from tests.output.results import edge, graph, hostile_chain

TRUTH = nx.DiGraph(["ac", "bc", "cd"])
TEXT = "Graph Nodes:\na;b;c;d\n\nGraph Edges:\n1. a --> c\n2. b --> c\n3. c --> d\n"


def test_each_kind_of_error_is_counted_and_listed():
    found = graph("a --> c", "d --> c", "a --- b", edge("b o-o c", status="untested"))
    comparison = compare(found, TRUTH)
    assert comparison.missing == [("b", "c")]
    assert comparison.extra == [("a", "b")]
    assert comparison.misoriented == [("c", "d")]
    assert (comparison.omissions, comparison.commissions, comparison.shd) == (1, 1, 3)


def test_a_dag_is_compared_as_its_class():
    chain = nx.DiGraph(["ab", "bc"])
    assert compare(graph("a --- b", "b --- c"), chain).shd == 0
    assert compare(graph("a --> b", "b --> c"), chain).orientation_errors == 2


def test_orientations_that_knowledge_implies_are_no_errors():
    chain = nx.DiGraph(["ab", "bc"])
    assert compare(pc(Oracle(chain), knowledge=Knowledge(tiers=["a", "b"])), chain).shd == 0


def test_an_undirected_result_is_compared_with_the_moral_graph():
    comparison = compare(graph("a --- c", "b --- c", "c --- d", method="undirected"), TRUTH)
    assert (comparison.missing, comparison.shd) == ([("a", "b")], 1)


def test_a_pag_errs_only_by_a_false_tail_or_arrowhead():
    hidden_cause = nx.DiGraph(["ab", "Lb", "Lc", "dc"])
    assert compare(graph("a o-> b", "b <-> c", "c o-o d", method="dci"), hidden_cause).shd == 0
    wrong = graph("a <-> b", "b --> c", "c <-o d", method="fci")
    assert compare(wrong, hidden_cause).misoriented == [("a", "b"), ("b", "c")]


@pytest.mark.parametrize("seed", range(8))
def test_searches_with_an_oracle_make_no_error(seed):
    dag = random_dag(9, degree=3, seed=seed)
    assert compare(pc(Oracle(dag)), dag).shd == 0
    assert compare(fci(Oracle(dag, [list(dag)[2:]])), dag).shd == 0


@pytest.mark.parametrize("result", [hostile_chain("pc", "---"), hostile_chain("fci", "<-o")])
def test_a_result_equals_its_own_exports(result, tmp_path):
    (tmp_path / "graph.txt").write_text(result.export("tetrad"), "utf-8")
    forms = result, result.save(tmp_path), tmp_path, tmp_path / "graph.txt", result.to_networkx()
    assert [compare(result, form).shd for form in forms] == [0] * 5


def test_a_variable_that_the_reference_lacks_is_named():
    with pytest.raises(InputError, match=r"no variable 'praf'.*nearest name is 'raf'"):
        compare(graph("praf --> MEK"), nx.DiGraph([("raf", "mek")]))


def test_a_dag_is_written_as_tetrad_writes_it():
    dag = nx.DiGraph()
    dag.add_nodes_from("abcd")
    dag.add_edges_from(TRUTH.edges)
    assert dag_text(dag) == TEXT


def test_selection_joins_the_causes_of_what_was_selected_on(tmp_path):
    (tmp_path / "graph.txt").write_text("dag { S [selected]; c <- a -> S <- b }")
    assert compare(graph("a --- b", "a --> c", method="fci"), tmp_path / "graph.txt").shd == 0
    assert compare(graph("a --> c", method="fci", variables="abc"), tmp_path / "graph.txt").shd == 1


def test_a_graph_with_cycles_is_compared_arrow_by_arrow():
    chain = nx.DiGraph(["ab", "bc"])
    assert compare(graph("a --> b", "b <-> c", kind="cyclic"), chain).misoriented == [("b", "c")]
