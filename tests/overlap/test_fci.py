import networkx as nx
import numpy as np
import pytest

from fedpc import InputError, Oracle, fci, pc
from tests.overlap.brute_force import contradictions, fci_differs, is_ancestral, is_valid_class
from tests.overlap.studies import Misled, confounded, dag_of, edges_of, learn, simulated

# Only {b, c, d} separates a and e, and c is adjacent to neither.
DISTANT = dag_of("ga gb he hd cb cd be da")


def test_equals_brute_force_with_hidden_confounders():
    assert not [seed for seed in range(100) if fci_differs(seed)]


def test_never_contradicts_a_larger_true_graph():
    for seed in range(25):
        dag, observed = confounded(seed, size=10)
        result = fci(Oracle(dag, [observed]))
        assert not contradictions(result, dag), seed
        assert is_valid_class(result, result), seed
        assert not result.warnings


def test_finds_a_separator_that_is_adjacent_to_neither_end():
    oracle = Oracle(DISTANT, ["abcde"])
    assert pc(oracle).edge("a", "e")
    result = fci(oracle)
    assert sorted(result.separating_set("a", "e")) == ["b", "c", "d"]
    assert result.complete
    assert not contradictions(result, DISTANT)


def test_finds_distant_separators_in_graphs_grown_from_that_one():
    observed, needed = list("abcdeuvw"), 0
    for seed in range(40):
        rng, dag = np.random.default_rng(seed), DISTANT.copy()
        for extra in "uvw":
            a, b = list(dag.edges)[rng.integers(dag.number_of_edges())]
            dag.remove_edge(a, b)
            nx.add_path(dag, [a, extra, b])
        x, y = rng.choice(observed, 2, replace=False).tolist()
        dag.add_edges_from([("hidden", x), ("hidden", y)])
        oracle = Oracle(dag, [observed])
        result = fci(oracle)
        assert not contradictions(result, dag), seed
        needed += len(result.edges) < len(pc(oracle).edges)
    assert needed >= 5


@pytest.mark.parametrize(("option", "limit"), [("max_path_length", 1), ("max_depth", 2)])
def test_a_limit_that_hides_the_separator_is_reported(option, limit):
    result = fci(Oracle(DISTANT, ["abcde"]), **{option: limit})
    assert result.edge("a", "e")
    assert not result.complete
    assert f"--{option.replace('_', '-')}" in result.warnings[0]
    assert fci(Oracle(DISTANT, ["abcde"]), **{option: limit + 1}).complete


def test_a_negative_path_length_is_refused():
    with pytest.raises(InputError, match="max_path_length"):
        fci(Oracle(DISTANT), max_path_length=-1)


def test_a_lucky_separation_makes_no_collider():
    lucky = Misled(dag_of("ab bc"), None, {"ac|": (np.log(0.9), 1)})
    assert edges_of(fci(lucky)) == {"a o-o b", "b o-o c"}


def test_a_pair_that_no_site_measured_orients_nothing():
    result = fci(Oracle(dag_of("ab cb"), ["ab", "bc"]))
    assert edges_of(result) == {"a o-o b", "b o-o c"}
    assert result.edge("a", "c").status == "untested"
    assert "--method dci" in result.warnings[0]


def test_sampling_error_closes_no_cycle():
    for seed in range(6):
        result = learn(fci, simulated(seed, degree=4, rows=100, hide=0), alpha=0.2)
        assert is_ancestral(result), seed
