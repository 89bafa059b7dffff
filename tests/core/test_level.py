"""The false discovery rate, the q-values, and the cache of answers."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from fedpc import InputError, Oracle, bootstrap, compare, dci, fci, pc, undirected
from fedpc.pooling.false_discoveries import q_values
from fedpc.queries.batches import Queries
from fedpc.search import cache
from fedpc.search.level import edge_q_values
from fedpc.simulate import random_dag, simulate_sites
from tests.core.helpers import Recording
from tests.support import chain, here, pairs

SEARCHES = [pc, fci, dci, undirected]


def halves(sites, **options):
    return bootstrap(pc, sites, runs=4, **options)


def gaussian(dag, seed=0, **size):
    return here(simulate_sites(dag, seed=seed, **size), test="fisher-z")


@pytest.mark.parametrize("search", [*SEARCHES, halves])
def test_independent_variables_get_under_one_edge_on_average(search):
    found = 0
    for seed in range(5):
        with gaussian(random_dag(40, degree=0), seed) as sites:
            found += len(search(sites).present)
    assert found < 5


@pytest.mark.parametrize(
    "dag", [random_dag(150, degree=2), nx.DiGraph(("hub", f"leaf{at}") for at in range(100))]
)
@pytest.mark.parametrize("level", [{}, {"alpha": 0.05}])
def test_the_result_says_about_how_many_edges_are_false(dag, level):
    found = false = expected = 0
    for seed in range(4):
        with gaussian(dag, seed, sites=2, rows=1000) as sites:
            result = pc(sites, colliders=False, **level)
        found, expected = found + len(result.edges), expected + result.expected_false
        false += compare(result, dag).commissions
    assert (false <= 0.12 * found) == (not level)
    assert abs(false - expected) < 3 * math.sqrt(expected) + 0.2 * expected


@pytest.mark.parametrize("search", SEARCHES)
def test_every_edge_has_a_q_value_within_the_rate(search):
    hide = 0.15 * (search is dci)
    with gaussian(random_dag(14, degree=2), rows=60, hide=hide) as sites:
        result, strict = search(sites, fdr=0.2), search(sites, fdr=1e-4)
    assert result.settings["fdr"] == 0.2
    assert len(strict.present) < len(result.present)
    for edge in result.present:
        assert math.exp(edge.log_p) <= edge.q <= 0.2


def test_a_strict_rate_keeps_the_edges_with_a_small_q():
    with gaussian(random_dag(30, degree=1), rows=25) as sites:
        result, strict = pc(sites), pc(sites, fdr=0.001)
    small = {frozenset((edge.a, edge.b)) for edge in result.edges if edge.q <= 0.001}
    # The level also decides which sets are tried, so an edge or two can differ.
    assert len(pairs(strict) ^ small) <= 1 < len(pairs(result) - small)


def test_the_edges_of_a_consensus_have_q_values():
    with gaussian(random_dag(15, degree=3), rows=40) as sites:
        result = bootstrap(pc, sites, runs=20, threshold=0.05)
    assert max(edge.q for edge in result.edges) > result.settings["fdr"] == 0.1
    assert 1 <= result.expected_false < len(result.edges) / 2


def test_few_edges_among_many_pairs_have_the_q_values_of_scipy():
    p = 10 ** np.random.default_rng(0).uniform(-9, -4, 20)
    expected = stats.false_discovery_control(np.append(p, np.ones(49_980)))[:20]
    np.testing.assert_allclose(edge_q_values(np.log(p), 50_000), expected, rtol=1e-3)


def test_a_q_value_too_small_for_a_float_is_a_positive_bound():
    with here([chain(20_000)], test="fisher-z") as site:
        edges = pc(site).edges
    assert [(edge.log_p < -1000, edge.q) for edge in edges] == [(True, 1e-300)] * 2
    assert q_values(np.array([0, np.nan, 0.5])) == pytest.approx(
        [1e-300, np.nan, 0.5], abs=0, nan_ok=True
    )


@pytest.mark.parametrize("level", [{"fdr": 0}, {"fdr": 1}, {"fdr": 0.1, "alpha": 0.05}])
def test_a_bad_rate_is_refused(level):
    with pytest.raises(InputError, match="fdr"):
        pc(Oracle(nx.DiGraph(["ab"])), **level)


@pytest.mark.parametrize("search", SEARCHES)
def test_no_query_is_asked_twice(search):
    with gaussian(random_dag(12, degree=3), hide=0.15 * (search is dci)) as sites:
        search(recording := Recording(sites))
    distinct = {(frozenset((x, y)), frozenset(given)) for x, y, given in recording.asked}
    assert len(distinct) == len(recording.asked)


def test_searches_can_share_their_answers():
    with gaussian(random_dag(12, degree=3)) as sites:
        shared = cache.AnswerCache(len(sites.variables))
        first, second = (pc(sites, cache=shared) for _ in range(2))
    assert second.edges == first.edges
    assert second.stats.tests == len(first.edges)  # Those are for the evidence by site.


def test_a_cache_that_overflows_or_is_interrupted_gives_the_same_answers(monkeypatch):
    def fail(queries):
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "CAPACITY", 128)
    rng, oracle, known = np.random.default_rng(0), Oracle(random_dag(7)), cache.AnswerCache(7)
    for size in rng.integers(1, 140, 60):
        drawn = (rng.permutation(7)[: rng.integers(2, 6)] for _ in range(size))
        queries = Queries.of((x, y, given) for x, y, *given in drawn)
        if size % 3 == 0:
            with pytest.raises(KeyboardInterrupt):
                known.answer(queries, fail)
        assert (known.answer(queries, oracle.ask).log_p == oracle.ask(queries).log_p).all()
