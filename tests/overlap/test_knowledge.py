"""Background knowledge in FCI and DCI."""

import numpy as np
import pytest

from fedpc import InputError, Knowledge, Oracle, dci, fci
from tests.overlap.brute_force import (
    NAMES,
    as_summary,
    consistent,
    is_ancestral,
    obeying,
    random_case,
    summary_of,
)
from tests.overlap.studies import dag_of, edges_of, learn, simulated

both = pytest.mark.parametrize("search", [fci, dci])


@both
@pytest.mark.parametrize(
    ("knowledge", "expected"),
    [
        (Knowledge(required=[("a", "b")]), {"a --> b", "b --> c"}),
        (Knowledge(tiers=["a", "bc"]), {"a o-> b", "b --> c"}),
        # A forbidden direction invents no collider.
        (Knowledge(forbidden=[("b", "a")]), {"a o-> b", "b --> c"}),
        # Neither causes the other, but a hidden cause may join them.
        (Knowledge(forbidden=[("a", "b"), ("b", "a")]), {"a <-> b", "b --> c"}),
        (Knowledge(tiers=["ab"], forbidden_within=[0]), {"a <-> b", "b --> c"}),
    ],
)
def test_knowledge_orients_a_chain(search, knowledge, expected):
    result = search(Oracle(dag_of("ab bc")), knowledge=knowledge)
    assert edges_of(result) == expected
    assert not result.warnings


@both
def test_knowledge_outranks_a_collider_and_says_so(search):
    result = search(Oracle(dag_of("ab cb")), knowledge=Knowledge(required=[("b", "a")]))
    assert "b --> a" in edges_of(result)
    assert "the knowledge" in result.warnings[0].lower()


@both
def test_a_required_edge_holds_where_no_site_saw_both_ends(search):
    oracle = Oracle(dag_of("ab bc"), ["ab", "bc"])
    assert "c --> a" in edges_of(search(oracle, knowledge=Knowledge(required=[("c", "a")])))


@both
@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        (Knowledge(required=[("a", "b"), ("b", "a")]), "cycle"),
        (Knowledge(tiers=["a", "b"], required=[("b", "a")]), "against the tiers"),
        (Knowledge(forbidden=[("a", "bb")]), "nearest name is 'b'"),
    ],
)
def test_unusable_knowledge_is_refused_before_any_query(search, knowledge, message):
    oracle = Oracle(dag_of("ab bc"))
    oracle.ask = None
    with pytest.raises(InputError, match=message):
        search(oracle, knowledge=knowledge)


@both
def test_false_knowledge_holds_on_sampled_data(search):
    for seed in range(6):
        order = [f"X{at + 1}" for at in np.random.default_rng(seed).permutation(12)]
        tiers = [order[:3], order[3:6], order[9:]]
        required = [(order[0], order[6]), (order[6], order[7]), (order[7], order[11])]
        forbidden = [(a, b) for a in order[6:9] for b in order[3:6]]
        knowledge = Knowledge(tiers, forbidden, required)
        results = [learn(search, simulated(seed), knowledge=knowledge)]
        if search is dci:
            results += learn(dci, simulated(seed), knowledge=knowledge, classes=3).classes()
        for result in results:
            assert edges_of(result) >= {f"{a} --> {b}" for a, b in required}
            assert is_ancestral(result)
            barred = knowledge.rules(result.variables).forbidden
            for end in (end for e in result.edges for end in (e, e.reversed())):
                at = result.variables.index(end.a), result.variables.index(end.b)
                assert end.marks[0] == "arrow" or end.status == "untested" or not barred[at]


def test_required_edges_outrank_an_independence_which_is_reported():
    oracle = Oracle(dag_of("ab cd"), ["abc", "acd", "bd"])
    result = dci(oracle, knowledge=Knowledge(required=[("a", "b"), ("b", "d")]))
    assert edges_of(result) >= {"a --> b", "b --> d"}
    lost = [each for each in result.overlap.dropped if each.kind == "non-adjacency"]
    assert [(each.variables, each.log_p) for each in lost] == [(["a", "d"], 0)]


def test_dci_with_knowledge_equals_brute_force():
    compared = 0
    for seed in range(40):
        dag, sites = random_case(seed, size=4)
        rng = np.random.default_rng(seed)
        kinds, _ = consistent(dag, sites)
        truth = summary_of(kinds[rng.integers(len(kinds), size=1)])
        first, last = rng.choice(list(NAMES[:4]), 2, replace=False).tolist()
        arcs = [ab for ab, (_, at_a, _) in truth.items() if at_a == "tail" and ab != (last, first)]
        knowledge = Knowledge([first, last], forbidden=[("d", "a")], required=arcs[:1])
        if len(left := obeying(kinds, knowledge)):
            result = dci(Oracle(dag, sites), knowledge=knowledge)
            assert as_summary(result.edges) == summary_of(left), seed
            compared += 1
    assert compared > 20
