from functools import partial

import networkx as nx
import numpy as np
import pytest

from fedpc import InputError, Knowledge, Oracle, compare, fci, pc
from fedpc.simulate import random_dag, simulate_sites
from tests.core.helpers import Recording
from tests.support import learn


def edges(dag, **knowledge):
    return {str(e) for e in pc(Oracle(nx.DiGraph(dag)), knowledge=Knowledge(**knowledge)).edges}


def test_tiers_orient_and_the_rules_carry_on():
    assert edges(["ab", "bc"], tiers=[["a"], ["b", "c"]]) == {"a --> b", "b --> c"}


@pytest.mark.parametrize("search", [pc, partial(pc, textbook=True), fci])
@pytest.mark.parametrize("seed", range(6))
def test_no_pair_is_tested_given_a_later_tier_and_nothing_is_lost_by_it(search, seed):
    dag = random_dag(12, degree=4, seed=seed)
    order = list(nx.topological_sort(dag))
    tester, tiers = Recording(Oracle(dag)), [order[:4], order[4:7], order[8:]]
    result = search(tester, knowledge=Knowledge(tiers))
    tier = {tester.variables.index(name): at for at, names in enumerate(tiers) for name in names}
    for x, y, given in tester.asked:
        assert all(tier.get(z, 0) <= max(tier.get(x, 2), tier.get(y, 2)) for z in given)
    assert result.complete
    assert compare(result, dag).shd == 0


def test_a_forbidden_direction_invents_no_collider():
    assert edges(["ab", "bc"], forbidden=[("b", "a")]) == {"a --> b", "b --> c"}
    assert edges(["ba", "bc"], forbidden=[("a", "b")]) == {"b --> a", "b --- c"}


def test_a_required_edge_stays_although_a_test_would_remove_it():
    assert "a --> c" in edges(["ab", "bc"], required=[("a", "c")])


def test_an_edge_forbidden_both_ways_is_gone_and_is_no_collider():
    found = edges(["ab", "bc", "ac"], forbidden=[("a", "c"), ("c", "a")])
    assert found == {"a --- b", "b --- c"}


@pytest.mark.parametrize("seed", range(8))
def test_knowledge_holds_on_noisy_data_even_when_it_is_wrong(seed):
    tables = simulate_sites(random_dag(10, degree=4, seed=seed), rows=100, seed=seed)
    early, late = ["X1", "X2", "X3"], ["X4", "X5", "X6"]
    known = Knowledge(
        [early, late], forbidden=[("X7", "X8")], required=[("X9", "X1"), ("X4", "X7")]
    )
    result = learn(tables, {"knowledge": known})
    for graph in (result.to_networkx(), result.to_dag()):
        assert set(known.required) <= set(graph.edges)
        banned = [("X7", "X8"), ("X1", "X9"), *((b, a) for a in early for b in late)]
        assert not set(banned) & set(graph.edges)
    assert nx.is_directed_acyclic_graph(result.to_dag())


@pytest.mark.parametrize(
    ("knowledge", "complaint"),
    [
        ({"required": [("age", "bmi"), ("bmi", "age")]}, "cycle"),
        ({"required": [("age", "bmi")], "forbidden": [("age", "bmi")]}, "also forbidden"),
        ({"required": [("bmi", "age")], "tiers": [["age"], ["bmi"]]}, "against the tiers"),
        ({"tiers": [["age"], ["age", "bmi"]]}, "two tiers"),
        ({"forbidden": [("agee", "bmi")]}, "nearest name is 'age'"),
    ],
)
def test_unusable_knowledge_is_refused_before_any_query(knowledge, complaint):
    oracle = Oracle(nx.DiGraph([("age", "bmi")]))
    oracle.ask = None
    with pytest.raises(InputError, match=complaint):
        pc(oracle, knowledge=Knowledge(**knowledge))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    text = '/knowledge\r\naddtemporal\r\n\r\n2 größe  "body mass"\r\n1* a b\r\n'
    text += "forbiddirect\r\na\tgröße\r\n"
    (file := tmp_path / "knowledge.txt").write_bytes(text.encode(encoding))
    expected = Knowledge([["a", "b"], ["größe", "body mass"]], [("a", "größe")], [], [0])
    assert Knowledge.read(file) == expected


@pytest.mark.parametrize(
    ("text", "forbidden", "required"),
    [
        ("addtemporal\n\n0-  a\n1  b c\n\nforbiddirect\n\nrequiredirect", "ba ca", ""),
        ("addtemporal\n0- a\n1 b\n2 c", "ba ca cb ac", ""),
        ("addtemporal\n0*-  a b\n1 \n2  c", "ab ba ca cb ac bc", ""),
        ("addtemporal\ntierstructure Two words\n0 a\n1* b c", "ba ca bc cb", ""),
        ("tierstructure\n0 a\n1 b\ntierstructure\n0 c\n1 b", "ba bc", ""),
        ("forbiddengroup\nb c\na\nc\nb\nrequiredgroup\na\nb c", "ba ca cb", "ab ac"),
    ],
)
def test_every_section_and_flag_of_tetrad(tmp_path, text, forbidden, required):
    (file := tmp_path / "knowledge.txt").write_text(f"/knowledge\n{text}")
    rules = Knowledge.read(file).rules("abc")
    for table, expected in ((rules.forbidden, forbidden), (rules.required, required)):
        assert {"abc"[a] + "abc"[b] for a, b in np.argwhere(table)} == set(expected.split())


def test_names_separated_by_commas(tmp_path):
    text = '/knowledge comma\naddtemporal\n0* body mass, "a, b"\nforbiddirect\nbody mass , c'
    (file := tmp_path / "knowledge.txt").write_text(text)
    assert Knowledge.read(file) == Knowledge([["body mass", "a, b"]], [("body mass", "c")], [], [0])


@pytest.mark.parametrize(
    "text",
    [
        "a b",
        "requiredgroup\na b",
        "forbiddirect\na b c",
        "addtemporal\nfirst a",
        'requiredirect\n"a b',
    ],
)
def test_a_malformed_line_is_named(tmp_path, text):
    (file := tmp_path / "knowledge.txt").write_text(text)
    with pytest.raises(InputError, match=f"line {len(text.splitlines())}"):
        Knowledge.read(file)


def test_tetrads_own_examples(public_data):
    def read(name):
        return Knowledge.read(public_data / "tetrad" / f"{name}.knowledge.txt")

    assert (len(read("abalone").tiers), len(read("abalone").forbidden)) == (3, 6)
    assert len(read("sachs.2005").required) == 20
    files = sorted((public_data / "wine").glob("*.csv"))
    wine = learn(files, {"knowledge": read("wine.quality")}, test="fisher-z")
    assert wine.to_networkx().out_degree("quality") == 0
