"""Each refinement of PC, on data where the textbook goes wrong."""

from functools import partial

import networkx as nx
import numpy as np
import pytest

from fedpc import Knowledge, Oracle, bootstrap, compare, fci, pc, undirected
from fedpc.queries.batches import Answers
from fedpc.search.pc.adjacencies import AdjacencySearch
from fedpc.search.pc.refinements import adjacencies, collider_votes
from fedpc.simulate import DiscreteNetwork, random_dag, read_bif, simulate_sites
from fedpc_sites.boundary.policy import Policy
from tests.core.helpers import noisy
from tests.support import HEART_NAMES, here, learn, pairs

TEXTBOOK = {"textbook": True}


# Bystanders


def test_a_hub_with_17_neighbours_needs_few_tests():
    dag = nx.DiGraph(("hub", f"leaf{at}") for at in range(17))
    result = learn(
        [DiscreteNetwork.random(dag, seed, states=3).sample(2500, seed) for seed in (0, 1)]
    )
    assert result.complete
    assert result.stats.tests < 10_000
    assert compare(result, dag).omissions == 0


def test_a_gaussian_hub_keeps_all_its_children():
    dag = nx.DiGraph(("hub", f"leaf{at}") for at in range(80))
    result = learn(simulate_sites(dag, sites=2, rows=1000))
    assert result.complete
    assert result.stats.tests < 500_000
    assert compare(result, dag).omissions == 0


@pytest.mark.parametrize("kind", ["discrete", "continuous"])
def test_a_close_copy_does_not_cut_a_variable_off_from_both(kind):
    kept = {True: 0, False: 0}
    for seed in range(10):
        rng = np.random.default_rng(seed)
        if kind == "discrete":
            x = rng.integers(3, size=1000)
            table = {"x": x, "copy": noisy(x, 3, rng, flip=0.03), "y": noisy(x, 3, rng, flip=0.75)}
        else:
            x, error, noise = rng.standard_normal((3, 1000))
            table = {"x": x, "copy": x + 0.25 * error, "y": 0.2 * x + noise}
        for textbook in kept:
            kept[textbook] += any(
                "y" in pair for pair in pairs(learn([table], {"textbook": textbook}))
            )
    assert kept[True] < kept[False] == 10


# Near copies


@pytest.mark.parametrize("search", [pc, fci])
@pytest.mark.parametrize("seed", range(5))
def test_one_of_two_near_copies_keeps_all_the_edges(search, seed):
    height, *noise = np.random.default_rng(seed).standard_normal((4, 1000))
    kg = 75 + 8 * height + 10 * noise[0]
    table = {"kg": kg.round(1), "lb": (2.20462 * kg).round(1), "height": height}
    table |= {"pressure": kg / 25 + noise[1], "sugar": kg / 25 + noise[2]}
    with here([table]) as site:
        result = search(site)
    assert any(
        all(result.edge(weight, other) for other in ("height", "pressure", "sugar"))
        for weight in ("kg", "lb")
    )
    assert {"kg", "lb"} == {
        *next(it for it in result.diagnostics if it.code == "near-copies").variables
    }


def test_a_near_copy_with_an_effect_of_its_own_is_left_alone():
    x, error, *noise = np.random.default_rng(0).standard_normal((4, 20_000))
    z = x + 0.05 * error
    result = learn([{"x": x, "z": z, "a": 3 * x + noise[0], "b": 3 * z + noise[1]}])
    assert pairs(result) >= set(map(frozenset, ["xz", "xa", "zb"]))
    assert "copies" not in str(result.warnings)


@pytest.mark.parametrize("discrete", [True, False])
def test_exact_copies_hold_each_edge_once(discrete):
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=2000) if discrete else rng.normal(size=2000)
    table = {"x1": x, "x2": 2 - x, "x3": 2 * x}
    table |= {y: noisy(x, 3, rng) if discrete else rng.normal(x) for y in "ab"}
    found = pairs(learn([table]))
    (holder,) = {name for pair in found if "a" in pair for name in pair} - {"a"}
    assert found == {frozenset((holder, other)) for other in table.keys() - {holder}}


def test_hailfinders_copies_form_groups(public_data):
    network = read_bif(public_data / "networks" / "hailfinder.bif")
    result = learn([network.sample(5000)])
    group = {"ScnRelPlFcst": "Scenario", "AreaMeso_ALS": "CombVerMo", "CapChange": "CompPlFcst"}
    found, true = (
        [frozenset(group.get(name, name) for name in pair) for pair in edges]
        for edges in (pairs(result), network.dag.edges)
    )
    assert len(set(found)) == len(found)
    assert len({*found} - {*true}) <= 4


# Deterministic relations


def test_a_function_of_a_variable_keeps_only_its_own_edges():
    rng = np.random.default_rng(0)
    age = rng.integers(6, size=3000)
    table = {"age": age, "group": age // 3, "height": noisy(age, 6, rng)}
    table["fare"] = noisy(table["group"], 2, rng)
    expected = [("age", "group"), ("age", "height"), ("group", "fare")]
    found = pairs(learn([table]))
    assert found - {frozenset(("age", "fare"))} == set(map(frozenset, expected))


# Weak separations


def test_a_rarely_recorded_variable_does_not_delete_a_strong_edge():
    rng = np.random.default_rng(3)
    x, noise, error = rng.standard_normal((3, 3000))
    rare = np.where(np.arange(3000) < 12, x + 0.2 * error, np.nan)
    result = learn([{"x": x, "y": 0.3 * x + noise, "rare": rare}], test="fisher-z")
    assert result.edge("x", "y").status == "present"
    assert "too few" in result.edge("x", "y").kept
    assert any("far fewer rows" in warning and "rare" in warning for warning in result.warnings)


def registry_and_cohorts(seed):
    """z causes x and y, and the registry lacks it."""
    rng, sites = np.random.default_rng(seed), {}
    for name, rows in (("registry", 50_000), ("north", 1000), ("south", 1000)):
        z, x, y = rng.standard_normal((3, rows))
        sites[name] = {"x": x + 0.6 * z, "y": y + 0.6 * z} | ({"z": z} if rows == 1000 else {})
    return sites


@pytest.mark.parametrize("search", [pc, fci, undirected])
def test_cohorts_can_separate_a_pair_although_a_registry_lacks_the_cause(search):
    with here(registry_and_cohorts(0)) as sites:
        assert pairs(search(sites)) == set(map(frozenset, ["xz", "yz"]))


def test_so_can_their_halves():
    with here(registry_and_cohorts(0)) as sites:
        assert pairs(bootstrap(pc, sites, runs=6)) == set(map(frozenset, ["xz", "yz"]))


def test_sites_that_never_showed_a_dependence_cannot_remove_it():
    sites = registry_and_cohorts(0)
    for name in ("north", "south"):
        sites[name]["y"] = np.random.default_rng(1).standard_normal(1000)
    assert learn(sites).edge("x", "y")


@pytest.mark.parametrize("seed", range(3))
def test_losing_the_largest_site_leaves_about_the_graph_of_the_rest(seed):
    tables = simulate_sites(random_dag(20, degree=3, seed=seed), rows=20_000, seed=seed)
    rest = {name: tables[name].slice(0, 500) for name in ("site2", "site3")}
    result = learn(tables | rest, policy={"site1": Policy(budget=200)}, allow_lost=1)
    assert not result.complete
    assert len(pairs(result) ^ pairs(learn(rest))) <= 3


def test_a_refusal_removes_no_edge_silently(public_data):
    sources = sorted((public_data / "heart").glob("*.data"))
    names = HEART_NAMES.split(",")
    free = learn(sources, names=names)
    result = learn(sources, names=names, policy=Policy(min_cell=3))
    (in_doubt,) = (warning for warning in result.warnings if "is in doubt" in warning)
    assert not result.complete
    assert result.edge("sex", "num")
    for a, b in pairs(free) - pairs(result):
        assert result.edge(a, b) or f"{a} - {b}" in in_doubt or f"{b} - {a}" in in_doubt


@pytest.mark.parametrize("search", [pc, undirected, partial(bootstrap, pc, runs=3)])
def test_a_variable_with_too_many_levels_leaves_edges_undecided(search):
    rng = np.random.default_rng(0)
    ward = rng.integers(60, size=3000)
    table = {name: rng.normal(rng.normal(size=60)[ward] + ward % 2 * 2) for name in "xy"}
    with here([table | {"ward": np.char.add("w", ward.astype(str))}], policy=Policy()) as site:
        result = search(site)
        later = search(site, knowledge=Knowledge(tiers=[["x", "y"], ["ward"]]))
    assert (result.edge("x", "y").status, result.complete) == ("undecided", False)
    assert later.edge("x", "y").status == "present"


# Prospects


class GradedOracle(Oracle):
    """Gives the p-values of a Gaussian model's exact partial correlations, on a million rows."""

    rows = 1e6

    def __init__(self, dag, seed):
        super().__init__(dag)
        rng, size = np.random.default_rng(seed), (len(dag), len(dag))
        weights = nx.to_numpy_array(dag) * rng.choice([-1, 1], size) * rng.uniform(0.3, 1, size)
        effects = np.linalg.inv(np.eye(len(dag)) - weights)
        self.covariance = effects.T @ effects

    def ask(self, queries):
        at = np.column_stack([queries.x, queries.y, queries.given])
        blocks = self.covariance[at[:, :, None], at[:, None]] * (at[:, :, None] >= 0)
        inverse = np.linalg.inv(blocks + np.eye(at.shape[1]) * (at[:, None] < 0))
        squared = inverse[:, 0, 1] ** 2 / inverse[:, 0, 0] / inverse[:, 1, 1]
        return Answers(self.rows / 2 * np.log1p(-squared), np.full(len(queries), self.rows))


def test_the_promising_sets_remove_nearly_as_many_false_edges_as_all_sets(monkeypatch):
    def totals():
        dags = {seed: random_dag(18, degree=4, seed=seed) for seed in range(6)}
        results = {seed: pc(GradedOracle(dag, seed), colliders=False) for seed, dag in dags.items()}
        false = sum(compare(results[seed], dag).commissions for seed, dag in dags.items())
        return false, sum(result.stats.tests for result in results.values())

    false, tests = totals()
    monkeypatch.setattr(adjacencies.RefinedAdjacencySearch, "try_depth", AdjacencySearch.try_depth)
    fewest_false, all_tests = totals()
    assert false <= fewest_false + 3
    assert tests < 0.9 * all_tests


# Collider votes


def test_votes_orient_better_than_one_separating_set():
    errors = np.zeros(2)
    for seed in range(6):
        dag = random_dag(30, degree=3, seed=seed)
        with here(simulate_sites(dag, sites=1, rows=2000, seed=seed), test="fisher-z") as site:
            errors += [compare(pc(site, **way), dag).orientation_errors for way in ({}, TEXTBOOK)]
    assert errors[0] < 0.7 * errors[1]


def test_the_number_of_triples_does_not_change_the_rule(monkeypatch):
    tables = simulate_sites(random_dag(20, degree=4), rows=200)
    usual = learn(tables)
    monkeypatch.setattr("fedpc.search.votes.AT_ONCE", 7)
    assert learn(tables).edges == usual.edges


def test_colliders_that_tests_barely_show_are_found_on_alarm(public_data, monkeypatch):
    alarm = read_bif(public_data / "networks" / "alarm.bif")

    def errors():
        results = (learn([alarm.sample(2500, seed)]) for seed in range(6))
        return sum(compare(result, alarm.dag).orientation_errors for result in results)

    usual = errors()
    monkeypatch.setattr(collider_votes, "CHAIN_EVIDENCE", np.inf)
    assert usual < 0.7 * errors()
