import threading
from collections import Counter
from dataclasses import replace
from itertools import count

import networkx as nx
import numpy as np
import pytest

from fedpc import (
    Edge,
    InputError,
    Knowledge,
    Oracle,
    Result,
    RunError,
    bootstrap,
    compare,
    fci,
    ges,
    pc,
    undirected,
)
from fedpc.queries.draws import MOST_DRAWS_AT_ONCE
from fedpc.results.result import MARKS_OF_SYMBOL
from fedpc.search.bootstrap.runs import SharedTester
from fedpc_sites.boundary.policy import Policy
from tests.methods.helpers import arrows, federation, study
from tests.support import drawn, here


@pytest.fixture(scope="module")
def sites():
    return federation(study(8, 3, rows=60)[1], "fisher-z")


class Drawing(SharedTester):
    """Answers everything from one half."""

    def __init__(self, tester, draw):
        super().__init__(tester)
        for name in ("ask", "gains", "evidence"):
            method = getattr(tester, name)
            setattr(
                self,
                name,
                lambda q, *more, m=method: m(replace(q, draw=np.full(len(q), draw)), *more),
            )


class Listening(SharedTester):
    """Notes every batch, and calls `on_half` before each one that names subsamples."""

    def __init__(self, tester, on_half=lambda: None):
        super().__init__(tester)
        self.batches, self._on_half = [], on_half

    def ask(self, queries):
        return self._tester.ask(self._noted(queries))

    def gains(self, queries, penalty):
        return self._tester.gains(self._noted(queries), penalty)

    def _noted(self, queries):
        assert threading.current_thread() is threading.main_thread()
        self.batches.append(
            (queries.triples(), [] if queries.draw is None else queries.draw.tolist())
        )
        if queries.draw is not None:
            self._on_half()
        return queries


@pytest.mark.parametrize("search", [pc, fci, undirected, ges])
def test_the_shares_are_those_of_separate_searches_on_each_half(sites, search):
    first, second = Listening(sites), Listening(sites)
    result = bootstrap(search, first, runs=20, threshold=0.6)
    bootstrap(search, second, runs=20, threshold=0.6)
    assert first.batches == second.batches
    assert max(len(set(draws)) for _, draws in first.batches) == MOST_DRAWS_AT_ONCE

    runs = [search(Drawing(sites, it)) for it in {d for _, draws in first.batches for d in draws}]
    assert len(runs) == 20
    assert result.stats.rounds < sum(run.stats.rounds for run in runs) / 3
    order = result.variables.index
    edges = [e if order(e.a) < order(e.b) else e.reversed() for run in runs for e in run.present]
    votes = Counter((e.a, e.b, e.symbol) for e in edges)
    shares = {(c.a, c.b, s): v for c in result.confidence for s, v in c.orientations.items()}
    assert shares == {key: number / 20 for key, number in votes.items()}
    adjacent = {pair: number / 20 for pair, number in Counter((e.a, e.b) for e in edges).items()}
    assert {(c.a, c.b): c.adjacent for c in result.confidence} == adjacent
    assert {frozenset((e.a, e.b)) for e in result.edges} == {
        frozenset(pair) for pair, share in adjacent.items() if share >= 0.6
    }


def test_another_seed_or_secret_gives_other_halves(sites):
    usual = bootstrap(pc, sites, runs=5).confidence
    assert usual != bootstrap(pc, sites, runs=5, seed=1).confidence
    assert (
        usual != bootstrap(pc, federation(study(8, 3, rows=60)[1], secret=b"k"), runs=5).confidence
    )


def test_confident_edges_are_true():
    confident = false = 0
    for seed in range(4):
        dag, tables = study(15, 3, seed, rows=100)
        result = bootstrap(pc, federation(tables, "fisher-z"), runs=20, threshold=0.9)
        confident, false = confident + len(result.edges), false + compare(result, dag).commissions
    assert confident > 30
    assert false <= 0.1 * confident


def test_evidence_comes_from_all_the_data_even_against_an_edge(sites):
    whole, result = pc(sites), bootstrap(pc, sites, runs=10, threshold=0.1)
    assert len(result.edges) > len(whole.edges)
    for edge in result.edges:
        assert edge.log_p == pytest.approx(sites.test(edge.a, edge.b, edge.given).log_p)
        assert len(edge.evidence) == 3
        assert result.separating_set(edge.a, edge.b) is None
    strict = bootstrap(pc, sites, runs=10, threshold=1)
    lost = [edge for edge in whole.edges if not strict.edge(edge.a, edge.b)]
    assert lost
    assert all(strict.separating_set(edge.a, edge.b) is None for edge in lost)


def scripted(method, *graphs):
    """Return a search whose runs give these graphs in turn."""
    turn = count()

    def search(tester, **options):
        words = (edge.split() for edge in graphs[next(turn) % len(graphs)])
        edges = [Edge(a, b, MARKS_OF_SYMBOL[symbol]) for a, symbol, b in words]
        return Result(method=method, variables=list("abc"), edges=edges)

    return search


TRIANGLE = Oracle(nx.DiGraph(["ab", "bc", "ac"]))
ROUND = (
    ["a --> b", "b --> c"],
    ["b --> c", "c --> a"],
    ["c --> a", "a --> b"],
    ["a --> b", "b --> c"],
)


@pytest.mark.parametrize(("method", "weakest"), [("pc", "a --- c"), ("fci", "a o-o c")])
def test_majorities_that_form_a_cycle_leave_the_weakest_unoriented(method, weakest):
    result = bootstrap(scripted(method, *ROUND), TRIANGLE, runs=4)
    assert set(map(str, result.edges)) == {"a --> b", "b --> c", weakest}


def test_a_cycle_that_knowledge_would_force_loses_its_weakest_edge():
    knowledge = Knowledge(forbidden=[("b", "a"), ("c", "b"), ("a", "c")])
    result = bootstrap(scripted("pc", *ROUND), TRIANGLE, runs=4, knowledge=knowledge)
    assert set(map(str, result.edges)) == {"a --> b", "b --> c"}
    assert "Removed 1 edge (a - c)" in result.warnings[0]


def test_a_tie_between_directions_orients_nothing():
    result = bootstrap(scripted("pc", ["a --> b"], ["b --> a"]), TRIANGLE, runs=4)
    assert list(map(str, result.edges)) == ["a --- b"]
    assert result.confidence[0].orientations == {"-->": 0.5, "<--": 0.5}


@pytest.mark.parametrize("search", [pc, fci, ges])
def test_a_generous_consensus_of_noisy_runs_has_no_cycle(search):
    result = bootstrap(search, federation(study(9, 5, rows=30)[1]), runs=10, threshold=0.1)
    assert nx.is_directed_acyclic_graph(arrows(result))


def test_an_interrupt_keeps_the_runs_that_ended(sites):
    stop, rounds, threads = threading.Event(), count(), threading.active_count()
    tester = Listening(sites, lambda: next(rounds) == 20 and stop.set())
    result = bootstrap(pc, tester, runs=1000, stop=stop)
    assert not result.complete
    assert result.confidence
    assert any("of 1,000 runs" in warning for warning in result.warnings)
    assert threading.active_count() <= threads


def test_a_failure_at_a_site_ends_every_run(sites):
    def fail():
        raise RunError("A site failed.")

    threads = threading.active_count()
    with pytest.raises(RunError, match="A site failed"):
        bootstrap(pc, Listening(sites, fail))
    assert threading.active_count() <= threads


@pytest.mark.parametrize("search", [pc, ges])
@pytest.mark.parametrize("policy", [Policy(subsamples=False), Policy(min_rows=400)])
def test_sites_that_refuse_halves_leave_the_graph_from_all_the_data(search, policy):
    sites = federation(study()[1], policy=policy)
    result = bootstrap(search, sites, runs=3)
    assert drawn(result) == drawn(search(sites))
    assert result.confidence is None
    assert not result.complete
    assert "policy" in result.warnings[0]


def test_the_sites_traffic_and_untested_pairs_are_carried():
    result = bootstrap(pc, federation(study(hide=0.4, sites=2)[1]), runs=4)
    assert sum(edge.status == "untested" for edge in result.edges) == 16
    result = bootstrap(pc, federation(study()[1]), runs=4)
    assert [site.queries for site in result.sites] == [result.stats.tests] * 3


@pytest.mark.parametrize(
    ("search", "options", "cause"),
    [
        (pc, {"runs": 0}, "runs"),
        (pc, {"runs": 10**9}, "runs"),
        (pc, {"threshold": float("nan")}, "threshold"),
        (pc, {"seed": -1}, "seed"),
        (pc, {"alpha": 2}, "alpha"),
    ],
)
def test_bad_options_are_named(search, options, cause):
    with pytest.raises(InputError, match=cause):
        bootstrap(search, TRIANGLE, **options)


@pytest.mark.parametrize("differing", [0, 1])
def test_columns_that_are_copies_only_in_some_halves_are_not_called_copies(differing):
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=400)
    table = {"a": a, "b": a ^ (np.arange(400) < differing), "c": a ^ (rng.random(400) < 0.2)}
    with here({"one": table}) as site:
        warnings = bootstrap(pc, site, runs=10).warnings
    assert any("are copies" in it or "determine" in it for it in warnings) == (not differing)
