"""Budgets, depth, time and interruption leave a partial result that says so."""

import threading
from types import SimpleNamespace

import networkx as nx
import pytest

from fedpc import InputError, Oracle, compare, dci, fci, pc, undirected
from fedpc.simulate import random_dag
from tests.core.helpers import Recording
from tests.support import pairs

DAG = random_dag(12, degree=4)
TRUE_PAIRS = set(map(frozenset, DAG.edges))


@pytest.mark.parametrize(
    ("limit", "remedy"),
    [
        ({"max_depth": 1}, "--max-depth"),
        ({"max_tests": 50}, "--max-tests"),
        ({"time_limit": 0}, "--time-limit"),
    ],
)
def test_a_limit_leaves_extra_edges_and_names_the_remedy(limit, remedy):
    result = pc(Oracle(DAG), **limit)
    assert not result.complete
    assert sum(remedy in warning for warning in result.warnings) == 1
    assert pairs(result) > TRUE_PAIRS


@pytest.mark.parametrize("search", [pc, fci, dci, undirected])
@pytest.mark.parametrize("budget", [0, 300, 1000])
def test_the_budget_binds_orientation_too(search, budget):
    tester = Recording(Oracle(DAG))
    search(tester, max_tests=budget)
    conditional = {test for test in tester.asked if test[2]}
    assert len(conditional) <= budget


@pytest.mark.parametrize("search", [pc, fci])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_the_depth_binds_orientation_too(search, depth):
    tester = Recording(Oracle(DAG))
    search(tester, max_depth=depth)
    assert max(len(given) for _, _, given in tester.asked) == depth
    assert depth or len(tester.asked) == 66


def test_with_no_tests_left_colliders_come_from_the_separating_sets():
    skeleton_only = pc(Oracle(DAG), colliders=False).stats.tests - 66 - len(TRUE_PAIRS)
    result = pc(Oracle(DAG), max_tests=skeleton_only)
    assert compare(result, DAG).shd == 0
    assert not result.complete
    assert "one separating set each" in result.warnings[1]


def test_slow_tests_end_near_the_time_limit(monkeypatch):
    tester = Recording(Oracle(random_dag(30, degree=6)))
    a_second_a_test = SimpleNamespace(perf_counter=lambda: len(tester.asked))
    monkeypatch.setattr("fedpc.search.run.time", a_second_a_test)
    assert "--time-limit" in pc(tester, time_limit=500).warnings[0]
    assert 500 <= len(tester.asked) <= 520


def test_a_depth_that_was_not_needed_is_no_shortfall():
    assert pc(Oracle(nx.DiGraph(["ab", "bc"])), max_depth=1).complete


def test_a_stop_during_the_search_keeps_what_was_found():
    stop, seen = threading.Event(), []

    def stop_at_depth_two(progress):
        seen.append(progress)
        if progress.stage == "depth 2":
            stop.set()

    result = pc(Oracle(DAG), stop=stop, progress=stop_at_depth_two)
    assert pairs(result) == pairs(pc(Oracle(DAG), max_depth=1))
    assert "Interrupted at depth 2" in result.warnings[0]
    assert seen[0].edges == 66
    assert seen[-1].edges == len(result.edges)


@pytest.mark.parametrize(
    "option",
    [{"alpha": 0}, {"alpha": float("nan")}, {"max_depth": -1}, {"time_limit": float("nan")}],
)
def test_an_impossible_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        pc(Oracle(DAG), **option)
