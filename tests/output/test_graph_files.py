"""Graphs that other tools and people wrote."""

import networkx as nx
import pytest

from fedpc import InputError
from fedpc.results.graph_files import read_graph
from tests.output.results import graph, hostile_chain, overlapping_study

TETRAD = "Graph Nodes:\na;b;c;d\n\nGraph Edges:\n1. a --> c\n2. b --> c\n3. c --> d\n"
DAGITTY = """dag {
bb="-0.5,-0.5,0.5,0.5"
a [exposure,pos="-2.2,1.5"]
"b" [pos="1,1"]
a -> c [pos="0,1"]
b -> c
c -> d
}
"""


@pytest.fixture
def read(tmp_path):
    def read_content(content, variables=()):
        path = tmp_path / "graph.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(path, variables)

    return read_content


def edges(result):
    return {str(edge.pointing_right()) for edge in result.edges}


@pytest.mark.parametrize(
    "content",
    [
        TETRAD.replace("\n", "\r\n").encode("utf-8-sig"),
        TETRAD.encode("utf-16"),
        TETRAD.replace(";", ", ").replace("1. a --> c", "c <-- A  dd nl"),
        f"My graph\n\n{TETRAD}4. d --> d\n\nGraph Attributes:\nBIC: 3\n",
        DAGITTY,
        DAGITTY.replace("\n", "\r\n").encode("utf-16"),
        f"library(dagitty)\ng <- dagitty('{DAGITTY}')\nplot(g)\n",
        'g <- dagitty("dag { {a \\"b\\"} -> c -> d }")',
        "My graph (2024)\n\nDAG mine{graph [bb=1];d<-c<-{a b}}",
        "a -> c <- b; c -> d",
    ],
)
def test_a_dag_is_read_however_it_was_saved(content, read):
    result = read(content)
    assert (result.kind, sorted(result.variables)) == ("dag", list("abcd"))
    assert edges(result) == {"a --> c", "b --> c", "c --> d"}


@pytest.mark.parametrize("name", ["tetrad", "dagitty", "json"])
@pytest.mark.parametrize(
    "result",
    [
        graph("a --> b", "b --- c"),
        graph("a o-> b", "b <-> c", "c o-o d", "a --o d", kind="pag"),
        graph("a --> b", "b <-> c", "c --- d", kind="cyclic"),
        graph("L --> a", "L --> b", "b --> S", kind="dag", latent=["L"], selected=["S"]),
        graph("node --> graph", "[x] --> node", "node_ --- node"),
        hostile_chain("pc", "---"),
    ],
    ids=["cpdag", "pag", "cyclic", "roles", "reserved", "hostile"],
)
def test_an_export_is_read_back(result, name, read):
    back = read(result.export(name), result.variables)
    assert (back.kind, back.variables, edges(back)) == (
        result.kind,
        result.variables,
        edges(result),
    )
    assert (back.latent, back.selected) == (result.latent, result.selected)


def test_a_pair_joined_both_ways_is_two_arrows_in_other_tools():
    result = graph("a <-> b", kind="cyclic")
    assert result.export("tetrad").endswith("1. a --> b\n2. b --> a\n")
    assert list(result.to_networkx().edges(data="type")) == [("a", "b", "-->"), ("b", "a", "-->")]
    assert read_graph(result.to_networkx()).edges == result.edges
    with pytest.raises(InputError, match="allows cycles"):
        result.to_dag()


def test_dagitty_is_not_given_its_reserved_names():
    assert '"node_" -> "graph_"' in graph("node --> graph").export("dagitty")


def test_a_bidirected_edge_in_a_dag_is_a_latent_cause(read):
    result = read("dag { a -> b; a <-> b }")
    [cause] = result.latent
    assert edges(result) == {"a --> b", f"{cause} --> a", f"{cause} --> b"}
    assert read("mag { a <-> b }").kind == read(TETRAD + "a <-> b").kind == "pag"


def test_nodes_take_the_spelling_of_the_data():
    drawn = nx.DiGraph([("BIRTH_WEIGHT", "Age"), ("age", "other")])
    result = read_graph(drawn, ["birth weight", "age", "absent"])
    assert edges(result) == {"birth weight --> Age", "age --> other"}
    respelled = read_graph(overlapping_study(), "ABCD")
    assert (respelled.kind, respelled.edge("C", "D").status) == ("pag summary", "possible")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "Graph Nodes:"),
        (TETRAD + "4. a => d", "line 8: expected an edge"),
        (TETRAD + "4. a --> e", "line 8: there is no variable 'e'"),
        (TETRAD + "4. c --- a", "line 8: c --- a contradicts a --> c"),
        ("dag {\n a --> b }", "line 2: expected a variable, and got '>'"),
        ("dag { a -> b", "expected '}'"),
        ('dag { "a -> b }', "double quotes"),
        (graph("a --- b").export("dot"), "line 3: 'dir' is Graphviz"),
        ("dag { a }\ndag { b }", "line 2: expected the end"),
        ("dag { }", "no variables"),
        ("{" * 5000, "expected a variable"),
    ],
    ids=lambda text: text[-20:],
)
def test_bad_text_is_refused_with_its_place(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("tetrad/sachs.2005.ground.truth.graph.txt", (11, 20, 0)),
        ("tetrad/tetrad_graph_discrete_1.txt", (20, 26, 0)),
        ("feedbacks/Network5_cont.truth.txt", (5, 4, 1)),
    ],
)
def test_tetrads_own_files_are_read(public_data, name, facts):
    result = read_graph(public_data / name)
    both_ways = sum(edge.symbol == "<->" for edge in result.edges)
    assert (len(result.variables), len(result.edges), both_ways) == facts
