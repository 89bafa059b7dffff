import json
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from fedpc import InputError, Oracle, fci, pc, validate
from fedpc.simulate import random_dag, simulate_sites
from tests.support import here, run


@pytest.mark.parametrize("seed", range(8))
def test_every_pair_that_the_measured_can_separate_is_tested_once_and_holds(seed):
    dag = random_dag(7, degree=2.5, seed=seed)
    seen = list(dag)[seed % 3 :]
    found = validate(Oracle(dag, [seen]), dag)
    separable = {
        (x, y)
        for x, y in combinations(seen, 2)
        for size in range(6)
        for given in combinations(set(seen) - {x, y}, size)
        if nx.is_d_separator(dag, x, y, set(given))
    }
    assert sorted((test.x, test.y) for test in found.tests) == sorted(separable)
    assert {test.p for test in found.tests} == {1}


@pytest.mark.parametrize("seed", range(24))
def test_a_forgotten_edge_is_named_and_not_the_violations_that_follow_from_it(seed):
    truth = random_dag(10, degree=2.5, seed=seed)
    drawn, forgotten = truth.copy(), list(truth.edges)[seed % 12]
    drawn.remove_edge(*forgotten)
    assert list(map(set, validate(Oracle(truth), drawn).missing_edges)) == [set(forgotten)]


def test_a_wrong_arrow_is_a_violation_but_no_missing_edge():
    found = validate(Oracle(nx.DiGraph(["ab", "cb"])), nx.DiGraph(["ab", "bc"]))
    assert (found.violations, found.missing_edges) == (1, [])


@pytest.mark.parametrize("drawn", [["ax", "xc"], ["ax", "by", "yz"]])
def test_a_graph_whose_names_match_too_few_columns_is_refused(drawn):
    with pytest.raises(InputError, match=r"no site measures x.* also have"):
        validate(Oracle(nx.DiGraph(["ab", "bc"])), nx.DiGraph(drawn))


def test_the_correction_is_holms_over_the_tests_that_were_answered():
    dag = random_dag(8, seed=1)
    drawn = nx.restricted_view(dag, [], list(dag.edges)[:2])
    with here(simulate_sites(dag, sites=2, rows=60, hide=0.25, seed=1), test="fisher-z") as sites:
        found = validate(sites, drawn)
    answered = [test for test in found.tests if test.p is not None]
    rejected, adjusted, *_ = multipletests([test.p for test in answered], method="holm")
    assert [test.adjusted_p for test in answered] == pytest.approx(adjusted)
    assert 0 < found.violations == np.sum(rejected) < len(answered) < len(found.tests)
    assert "unchecked" in found.warnings[0]


def test_a_class_is_tested_through_one_member_and_other_graphs_are_refused():
    oracle = Oracle(nx.DiGraph(["ab", "bc"]))
    assert [test.given for test in validate(oracle, pc(oracle)).tests] == [["b"]]
    for graph in (fci(oracle), nx.DiGraph(["ab", "bc", "ca"]), nx.DiGraph(["pq"])):
        with pytest.raises(InputError, match="graph"):
            validate(oracle, graph)


def test_the_command_takes_tetrads_text_and_dagittys(tmp_path):
    run("simulate", "--out", tmp_path, "--variables", 6)
    words = ["validate", *tmp_path.glob("*.csv"), "--runtime", "inprocess", "--graph"]
    found = json.loads(run(*words, tmp_path / "truth.txt", "--json").out)
    assert (len(found["tests"]), found["violations"]) == (9, 0)
    (a, b), *rest = random_dag(6).edges
    edges = " ".join(f"{cause} -> {effect}" for cause, effect in rest)
    (tmp_path / "drawn.txt").write_text(f"dag {{ {a} {b} {edges} }}")
    assert f"missing: {min(a, b)} - {max(a, b)}." in run(*words, tmp_path / "drawn.txt").out
