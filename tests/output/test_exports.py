"""Each export is read back by the tool that it is meant for."""

import csv
import io
import json
import math
import re
import shutil
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from msgspec.structs import replace
from pyarrow import parquet

from fedpc import InputError
from fedpc.formats.writers.methods import false_edges
from fedpc.formats.writers.registry import FORMATS
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Edge, SiteEvidence
from tests.output.results import (
    HOSTILE,
    by_site,
    contrast,
    edge,
    graph,
    hostile_chain,
    overlapping_study,
    scored_study,
    signed_study,
    sites,
    study,
)

CHAIN = list(pairwise(HOSTILE))
EVERY_MARK = graph("a --> b", "c <-o b", "c <-> d", "d o-o e", "a --- e", method="fci")


def rows(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def svg_texts(svg):
    return [it.text for it in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_networkx_has_an_arc_each_way_where_the_marks_are_alike():
    assert {(a + b, kind) for a, b, kind in EVERY_MARK.to_networkx().edges(data="type")} == {
        *(("ab", "-->"), ("bc", "o->"), ("cd", "<->"), ("dc", "<->")),
        *(("de", "o-o"), ("ed", "o-o"), ("ae", "---"), ("ea", "---")),
    }
    assert not graph("a --- b", method="undirected").to_networkx().is_directed()


def test_networkx_carries_gain_and_confidence():
    attributes = scored_study().to_networkx().edges["b", "a"]
    assert attributes == {"type": "---", "status": "present", "gain": 36.5, "confidence": 0.85}


def test_graphs_hold_uncertain_pairs_only_on_request():
    result = overlapping_study()
    assert result.to_networkx().degree["d"] == 0
    assert not result.to_matrix("causal-learn")[3].any()
    assert nx.parse_graphml(result.export("graphml")).degree["d"] == 0
    everything = nx.parse_graphml(result.export("graphml", uncertain=True))
    assert everything.edges["c", "d"]["status"] == "possible"
    assert everything.edges["b", "d"]["status"] == "undecided"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("graphml", nx.parse_graphml),
        ("dag", nx.parse_gml),
        ("networkx", lambda text: nx.node_link_graph(json.loads(text), edges="edges")),
    ],
)
def test_networkx_reads_hostile_names(name, read):
    read_back = read(hostile_chain().export(name))
    assert list(read_back) == HOSTILE
    assert list(read_back.edges) == CHAIN


def test_control_characters_do_not_break_xml():
    result = graph("a\x01 --> b")
    assert list(nx.parse_graphml(result.export("graphml")).edges) == [("a_", "b")]
    assert "a_" in svg_texts(result.export("svg"))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz's dot is not installed")
def test_graphviz_draws_hostile_names_and_marks():
    def run(result, format, **options):
        source = result.export("dot", **options).encode()
        done = subprocess.run(["dot", f"-T{format}"], input=source, capture_output=True, check=True)
        return done.stdout

    assert svg_texts(run(hostile_chain(), "svg")) == HOSTILE
    awkward = ["%1", "node", "a:b", "a\\", "a_"]
    assert svg_texts(run(graph(variables=awkward), "svg")) == awkward
    nodes = json.loads(run(hostile_chain(), "json0"))["objects"]
    assert {"blood pressure", "血压"} <= {node["name"] for node in nodes}
    edges = json.loads(run(overlapping_study(), "json0", uncertain=True))["edges"]
    assert {
        (e["tail"], e["head"], e["arrowtail"], e["arrowhead"], e.get("style")) for e in edges
    } == {
        (0, 1, "odot", "normal", None),
        (1, 2, "normal", "normal", None),
        (2, 3, "odot", "odot", "dashed"),
        (1, 3, "odot", "odot", "dotted"),
    }


@pytest.mark.parametrize("result", [EVERY_MARK, hostile_chain()], ids=["marks", "names"])
def test_causal_learn_reads_tetrad_text_into_our_matrix(result, tmp_path):
    from causallearn.utils.TXT2GeneralGraph import txt2generalgraph

    (tmp_path / "graph.txt").write_text(result.export("tetrad"), "utf-8")
    read_back = txt2generalgraph(tmp_path / "graph.txt")
    np.testing.assert_array_equal(read_back.graph, result.to_matrix("causal-learn"))
    assert read_back.get_node_names() == read_graph(tmp_path / "graph.txt").variables


def test_tetrad_names_stay_distinct():
    text = graph(variables=["a b", "a_b", "a;b", "(c)", "血压"]).export("tetrad")
    assert text.splitlines()[1] == "a_b_2;a_b;a_b_3;_c);血压"


@pytest.mark.parametrize(
    ("method", "text", "codes", "expected"),
    [
        ("pc", "a --> b", "causal-learn", [[0, -1], [1, 0]]),
        ("pc", "a --> b", "pcalg", [[0, 0], [1, 0]]),
        ("ges", "a --- b", "pcalg", [[0, 1], [1, 0]]),
        ("fci", "a --> b", "pcalg", [[0, 2], [3, 0]]),
        ("dci", "a <-o b", "pcalg", [[0, 1], [2, 0]]),
    ],
)
def test_matrices_use_each_tools_codes(method, text, codes, expected):
    result = graph(text, method=method)
    assert result.to_matrix(codes).tolist() == expected
    assert [[int(row[v]) for v in "ab"] for row in rows(result.export(codes))] == expected


@pytest.mark.filterwarnings("ignore::pyparsing.PyparsingDeprecationWarning")
def test_pgmpy_reads_dagitty_and_one_dag():
    from pgmpy.base import DAG
    from pgmpy.utils.parser import parse_dagitty

    respelled = [name.replace('"', "_").replace("\\", "_") for name in HOSTILE]
    assert set(DAG.from_dagitty(hostile_chain().export("dagitty")).edges) == set(
        pairwise(respelled)
    )
    assert set(DAG(hostile_chain().to_dag().edges).edges) == set(CHAIN)
    marked = parse_dagitty(EVERY_MARK.export("dagitty").splitlines())[0]
    assert {"".join(it) for it in marked} == {"ab->", "bco>", "cd>>", "deoo", "ae--"}


def test_dagitty_is_told_the_kind_of_graph():
    assert graph("a --- b").export("dagitty").startswith("pdag {")
    assert graph("a --- b", method="undirected").export("dagitty").startswith("graph {")


def test_edge_table_lists_every_pair_with_its_support():
    table = parquet.read_table(io.BytesIO(study().export("parquet"))).to_pydict()
    assert table["status"] == ["present", "present", "untested"]
    assert table["log_p"] == [-2000.0, math.log(1e-6), None]
    assert table["sole_site"] == [None, "south", None]
    assert [row["given"] for row in rows(study().export("csv"))] == ["", "a", ""]


def test_parquet_keeps_names_and_spreadsheets_get_no_formula():
    result = hostile_chain()
    assert result.to_table()["a"].to_pylist() == HOSTILE[:-1]
    for name in ("csv", "evidence", "causal-learn", "pcalg", "adjacency-matrix", "evidence-matrix"):
        lines = csv.reader(io.StringIO(result.export(name)), delimiter=",\t"["matrix" in name])
        cells = {cell for line in lines for cell in line}
        assert set(HOSTILE) - cells == {"=1+1"}
        assert "'=1+1" in cells


@pytest.mark.parametrize(
    "name", ["+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1", "a,=1", "a\t=1", "a\r=1", 'a;"=1']
)
@pytest.mark.parametrize("format", ["csv", "evidence", "pcalg", "adjacency-matrix"])
def test_no_formula_starts_whichever_delimiter_a_spreadsheet_splits_at(name, format):
    evidence = [SiteEvidence(name, -9.0, 1, reason=name)]
    link = Edge(name, "b", ("tail", "arrow"), given=["c", name], evidence=evidence)
    pieces = re.split(r"[,;\t\r\n]", graph(link).export(format))
    starts = {piece.lstrip(' "')[:1] for piece in pieces if piece != "-9.0"}
    assert "'" in starts
    assert not starts & set("=+-@")


def test_tables_of_gains_confidence_and_dropped_constraints():
    gains = {row["site"]: float(row["gain"]) for row in rows(scored_study().export("evidence"))}
    assert gains == {"north": 41.5, "south": -3, "east": -2}
    assert scored_study().export("confidence").splitlines()[1:] == [
        "a,b,0.85,tail,tail,0.6",
        "a,b,0.85,arrow,tail,0.25",
        "a,c,0.15,tail,arrow,0.15",
    ]
    [dropped] = rows(overlapping_study().export("dropped"))
    assert (dropped["description"], dropped["sites"]) == ("a and c are adjacent", "north")


def test_labelled_matrices_are_symmetric_and_mark_the_unknown():
    assert study().export("adjacency-matrix").splitlines() == [
        "region\ta\tb\tc\td",
        "a\t0\t1\t0\tn/a",
        "b\t1\t0\t1\t0",
        "c\t0\t1\t0\t0",
        "d\tn/a\t0\t0\t0",
    ]
    assert rows(study().export("evidence-matrix"), "\t")[2]["b"] == "6.0"


@pytest.mark.parametrize(
    "name", sorted(set(FORMATS) - {"confidence", "dropped", "effects", "effect-matrix"})
)
def test_a_graph_without_edges_exports(name):
    assert graph(variables=["lonely", "alone"]).export(name)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("confidence", "--bootstrap"),
        ("dropped", "dci"),
        ("gif", "graphml"),
        ("effects", "--effects"),
    ],
)
def test_an_export_that_cannot_be_says_why(name, remedy):
    with pytest.raises(InputError, match=remedy):
        study().export(name)


@pytest.mark.parametrize(
    ("p_values", "sole"),
    [
        ((0.001, 0.5, 0.6), "north"),
        ((None, 0.01, None), "south"),
        ((0.001, 0.01, 0.6), None),
        ((0.001, 0.06, 0.07), None),  # Together, the others show the edge too.
        ((0.06, 0.06, 0.06), None),
    ],
)
def test_an_edge_rests_on_a_site_if_the_others_do_not_show_it(p_values, sole):
    result = graph(edge("a --> b", log_p=-5.0, evidence=by_site(*p_values)), sites=sites("ab"))
    assert result.to_table()["sole_site"].to_pylist() == [sole]


def test_no_site_is_singled_out_if_the_others_cannot_be_combined_again():
    link = edge("a --> b", log_p=-9.0, evidence=by_site(0.001, 0.2, 0.2))
    result = graph(link, sites=sites("ab"), settings={"combine": "signed"})
    assert result.to_table()["sole_site"].to_pylist() == [None]


def test_exports_show_sign_and_size():
    result = signed_study()
    first = rows(result.export("csv"))[0]
    assert [first[it] for it in ("x", "estimate", "low", "scale")] == [
        "smoking",
        "-210.0",
        "-259.0",
        "slope",
    ]
    assert "estimate" not in study().export("csv")
    assert nx.parse_graphml(result.export("graphml")).edges["age", "weight"]["estimate"] == 12.5
    assert 'label="-210"' in result.export("dot")
    assert result.export("effect-matrix").splitlines()[1] == "Birth weight\t0\t-210.0\t0\t12.5"
    by_row = [
        (row["site"], row["estimate"], row["reason"]) for row in rows(result.export("effects"))
    ]
    assert by_row[:4] == [
        ("", "-210.0", ""),
        ("north", "-235.0", ""),
        ("south", "-185.0", ""),
        ("east", "", "no events"),
    ]
    assert "north" not in result.without_site_evidence().export("effects")


@pytest.mark.parametrize(
    ("make", "said", "unsaid"),
    [
        (study, ["3 sites (at least 1,500 rows", "Fisher's method", "level of 0.05"], "Hartung"),
        (signed_study, ["common effect", "level of 0.01", "3 tiers", "Hartung-Knapp"], "masked"),
        (scored_study, ["greedy equivalence search", "gains in likelihood"], "p-values"),
        (overlapping_study, ["DCI", "incomplete"], "no hidden"),
        (
            contrast,
            ["(patient minus control), adjusting for age and site", "controlled at 0.05"],
            "learned",
        ),
    ],
)
def test_the_methods_paragraph_follows_the_settings(make, said, unsaid):
    paragraph = make().export("methods")
    assert [words for words in said if words not in paragraph] == []
    assert unsaid not in paragraph


def test_the_methods_paragraph_counts_subjects_and_names_each_sites_cleaning():
    cleaning = {"north": ["detrended"], "south": ["detrended"], "east": []}
    result = replace(contrast(), sites=sites("a"))
    result.settings |= {"combine": "subjects", "cleaning": cleaning}
    paragraph = result.export("methods")
    assert "3 sites (2 subjects)" in paragraph
    assert "cleaned at north, south (detrended)." in paragraph


def test_an_incomplete_search_promises_no_bound_on_its_false_edges():
    whole = graph("a --> b", expected_false=2.0)
    assert false_edges(whole) == "Up to 2 edges are expected to be false"
    assert "can leave more" in false_edges(replace(whole, complete=False))
