"""Budgets, depth, time and interruption leave a partial result that says so."""

import threading

import networkx as nx
import pytest

from fedpc import InputError, Oracle, pc
from fedpc.simulate import random_dag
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
