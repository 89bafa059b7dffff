import math

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from fedpc import Oracle, compare, undirected
from fedpc.simulate import random_dag, simulate_sites
from tests.methods.helpers import federation, one_factor, study
from tests.support import pairs


@pytest.mark.parametrize("seed", range(20))
def test_an_oracle_gives_the_moral_graph_and_true_separations(seed):
    dag = random_dag(5 + seed, 1 + seed % 4, seed)
    result = undirected(Oracle(dag))
    assert pairs(result) == set(map(frozenset, nx.moral_graph(dag).edges))
    assert {edge.symbol for edge in result.edges} == {"---"}
    assert result.complete
    for a, b in nx.non_edges(nx.moral_graph(dag)):
        assert nx.is_d_separator(dag, a, b, set(result.separating_set(a, b)))


def test_a_ring_that_no_dag_can_represent_is_recovered():
    ring = nx.cycle_graph([f"X{at}" for at in range(1, 7)])
    covariance = np.linalg.inv(np.eye(6) - 0.4 * nx.to_numpy_array(ring))
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(6), covariance, (3, 500))
    assert pairs(undirected(federation(list(rows)))) == set(map(frozenset, ring.edges))


def test_false_edges_do_not_grow_with_the_number_of_pairs():
    dag, tables = study(60, 2, rows=1000)
    found = compare(undirected(federation(tables)), dag)
    assert max(found.commissions, found.omissions) <= 0.05 * len(nx.moral_graph(dag).edges)


def test_a_hub_of_categories_keeps_more_neighbours_than_its_own_tests_could_find():
    star = nx.DiGraph(("hub", f"leaf{at}") for at in range(12))
    sites = federation(simulate_sites(star, kind="discrete", rows=500))
    assert compare(undirected(sites), star).omissions == 0


def test_an_edge_carries_the_test_that_it_names():
    sites = federation(study()[1])
    for edge in undirected(sites).edges:
        verdict = sites.test(edge.a, edge.b, edge.given)
        assert edge.log_p == pytest.approx(verdict.log_p)
        assert edge.log_p < math.log(0.05)
        assert [site.name for site in edge.evidence] == ["site1", "site2", "site3"]


def test_a_pair_that_no_site_has_is_untested():
    result = undirected(Oracle(nx.DiGraph(["ab", "bc"]), sites=["ab", "bc"]))
    assert pairs(result) == {frozenset("ab"), frozenset("bc")}
    assert result.edge("a", "c").status == "untested"


def test_a_rarely_recorded_variable_removes_no_edge():
    rng = np.random.default_rng(1)
    x, noise, blur = rng.normal(size=(3, 2000))
    y = 0.15 * x + noise
    rare = np.where(np.arange(2000) < 30, x + 1e-3 * blur, np.nan)
    result = undirected(federation([pa.table({"x": x, "y": y, "rare": rare})]))
    assert frozenset("xy") in pairs(result)


def test_a_limit_on_depth_bounds_the_sets_and_is_reported():
    result = undirected(Oracle(random_dag(10, 3)), max_depth=1)
    assert max(len(it.given) for it in (*result.edges, *result.separating_sets)) == 1
    assert not result.complete


def test_a_complete_graph_takes_a_round_for_each_variable():
    result = undirected(federation([one_factor(20, 20_000)], test="fisher-z"))
    assert len(result.edges) == 20 * 19 // 2
    assert result.stats.rounds <= 20 + 3
