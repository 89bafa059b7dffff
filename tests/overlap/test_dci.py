import math
import random

import numpy as np
import pytest

from fedpc import InputError, Oracle, Result, dci, fci
from fedpc.search.dci.constraints import Problem, findings
from fedpc.search.dci.structures import Structures
from fedpc.search.dci.views import survey
from fedpc.search.run import SearchRun
from fedpc_coordinator.federation import Federation
from tests.overlap.brute_force import (
    NAMES,
    all_mags,
    as_summary,
    contradictions,
    dci_differs,
    is_ancestor,
    is_valid_class,
    random_case,
    separable,
)
from tests.overlap.studies import Misled, confounded, dag_of, edges_of, learn, simulated


def test_the_brute_force_counts_the_known_classes():
    classes = [np.unique(all_mags(size)[1], axis=1).shape[1] for size in (2, 3)]
    # On three nodes: the empty graph, 3 single edges, 3 chains, 3 colliders and the full graph.
    assert classes == [2, 11]


def test_summary_and_classes_equal_brute_force():
    assert not [seed for seed in range(20) if dci_differs(seed, most_classes=40)]


def test_never_contradicts_a_larger_true_graph():
    for seed in range(12):
        dag, observed = confounded(seed, size=12, hidden=0.25)
        sites = [{*observed} - {*observed[at : at + 2]} for at in (0, 2, 4)[: 2 + seed % 2]]
        result = dci(Oracle(dag, sites))
        assert not contradictions(result, dag), seed
        assert result.complete and not result.overlap.dropped


def test_equals_fci_when_all_sites_have_the_same_variables():
    for seed in range(15):
        dag, observed = confounded(seed, size=9)
        oracle = Oracle(dag, [observed, observed])
        result, expected = dci(oracle, classes=2), fci(oracle)
        assert result.edges == expected.edges, seed
        assert [edges_of(pag) for pag in result.classes()] == [edges_of(expected)]


def test_rules_out_an_edge_that_no_site_could_test():
    result = dci(Oracle(dag_of("ac bc cd de"), ["abcd", "abde"]))
    assert result.overlap.never_together == result.ruled_out == [("c", "e")]
    assert edges_of(result) == {"a o-> c", "b o-> c", "c --> d", "d --> e"}
    assert result.separating_set("c", "e") is None
    assert result.separating_set("a", "d") == ["c"]


def test_proves_an_edge_that_no_site_could_test():
    edge = dci(Oracle(dag_of("ab bc cd"), ["abd", "acd"])).edge("b", "c")
    assert (edge.status, edge.log_p, edge.evidence) == ("present", None, [])


def test_says_whether_the_list_of_classes_is_complete(tmp_path):
    oracle = Oracle(dag_of("ab bc cd"), ["abd", "acd"])
    count = len(dci(oracle, classes=100).classes())
    assert count > 1
    assert dci(oracle, classes=count).overlap.classes_complete is True
    capped = dci(oracle, classes=count - 1)
    assert (len(capped.classes()), capped.overlap.classes_complete) == (count - 1, False)
    assert Result.load(capped.save(tmp_path)).overlap == capped.overlap
    with pytest.raises(InputError, match="classes"):
        dci(oracle, classes=-1)


@pytest.mark.parametrize("kind", ["continuous", "discrete"])
def test_sampling_error_always_leaves_a_structure(kind):
    for seed, rows in enumerate([50, 100, 500, 2500]):
        result = learn(dci, simulated(seed, kind=kind, rows=rows), classes=3)
        assert result.complete and result.classes()
        assert all(is_valid_class(pag, result) for pag in result.classes()), seed


def test_a_dropped_constraint_has_its_sites_and_p_values():
    with Federation.open(simulated(1, size=15, rows=2500), runtime="inprocess") as sites:
        result = dci(sites, guide=False)
        dropped = result.overlap.dropped
        assert {each.kind for each in dropped} > {"adjacency"}
        for each in dropped:
            given = each.description.split(" given ")[1].removesuffix(" came closest.")
            names = [] if "nothing" in given else given.rstrip(".").split(" + ")
            verdict = sites.test(each.variables[0], each.variables[-1], names)
            assert each.log_p == pytest.approx(verdict.log_p)
            assert each.kind != "adjacency" or each.log_p <= math.log(0.05)
            assert each.sites == [site.name for site in verdict.sites if site.samples] != []
            assert [site.log_p for site in each.evidence] == [
                site.log_p and pytest.approx(site.log_p) for site in verdict.sites
            ]
    assert f"Dropped {len(dropped)} of {result.overlap.constraints} " in " ".join(result.warnings)


def test_a_weak_separation_is_no_constraint():
    def given_rows(share):
        return dci(Misled(dag_of("ab bc ac ad"), ["abc", "abd"], {"ac|b": (-0.1, share)}))

    assert given_rows(1.0).edge("a", "c") is None
    weak = given_rows(0.05)
    assert weak.edge("a", "c").given == ["b"]
    assert "a - c given b" in weak.warnings[0]
    assert as_summary(weak.edges) == as_summary(
        dci(Oracle(dag_of("ab bc ac ad"), ["abc", "abd"])).edges
    )


def test_sites_that_share_nothing_get_a_clear_message():
    with pytest.raises(InputError, match=r"2 groups that share no variable: \[a, b, c\], \[d, e\]"):
        dci(Oracle(dag_of("ab bc cd de"), ["ab", "bc", "de"]))


def test_a_constant_column_is_untested_and_explains_no_edge_away():
    tables = simulated(0, size=6)
    padded = {name: t.append_column("flat", [np.ones(len(t))]) for name, t in tables.items()}
    result, plain = learn(dci, padded), learn(dci, tables)
    flat = [edge for edge in result.edges if "flat" in (edge.a, edge.b)]
    assert [edge.status for edge in flat] == ["untested"] * 6
    assert [edge for edge in result.edges if edge not in flat] == plain.edges


class Erratic(Oracle):
    """Gives a random p-value to a fifth of the queries, always the same one to the same query."""

    def __init__(self, dag, sites, seed):
        super().__init__(dag, sites)
        self._seed = seed

    def ask(self, queries):
        answers = super().ask(queries)
        for at, (x, y, given) in enumerate(queries.triples()):
            rng = random.Random(str((self._seed, sorted((x, y)), sorted(given))))
            if answers.rows[at] and rng.random() < 0.2:
                answers.log_p[at] = -rng.uniform(0, 6)
        return answers


def test_drops_only_what_no_graph_could_add_to_the_surer_constraints():
    every_graph, conflicts = all_mags(5)[0], 0
    for seed in range(15):
        tester = Erratic(*random_case(seed, size=5), seed)
        run = SearchRun(tester)
        views = survey(run, None, guide=False)
        found = [each for at, view in enumerate(views) for each in findings(run, view, at)]
        problem = Problem.of(run, views, found)
        structures = Structures(run, problem)
        node = [NAMES.index(tester.variables[at]) for at in problem.variables]
        held = [{node[at] for at in np.flatnonzero(row)} for row in problem.observed]
        left = np.arange(len(every_graph))
        for x, y in np.argwhere(np.triu(problem.separated.any(axis=0))):
            left = left[separable(5, node[x], node[y], set(range(5)))[left]]
        for each in problem.soft:
            a, *middle, c = (node[at] for at in each.nodes)
            if middle:
                meets = is_ancestor(every_graph[left], *middle, (a, c)) == (
                    each.kind == "non-collider"
                )
            else:
                meets = separable(5, a, c, held[each.view])[left] == (each.kind != "adjacency")
            assert structures.impose(each) == meets.any(), (seed, each)
            if meets.any():
                left = left[meets]
            else:
                conflicts += 1
    assert conflicts >= 3
