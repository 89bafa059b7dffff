"""Budgets, time limits and interruptions leave a labelled result, and never a wrong one."""

import threading
from itertools import combinations, count
from types import SimpleNamespace

import pytest

from fedpc import Oracle, dci, fci
from fedpc.search import run as run_module
from fedpc.search.dci import formula as formula_module
from fedpc.search.dci.formula import Formula
from fedpc.search.run import CutShort, SearchRun
from tests.overlap.brute_force import contradictions, is_ancestral
from tests.overlap.studies import confounded, learn, simulated

DAG, OBSERVED = confounded(3, size=10, hidden=0.2)
OVERLAPPING = Oracle(DAG, [OBSERVED[2:], OBSERVED[:-2]])


@pytest.fixture
def ticking_clock(monkeypatch):
    """Make each look at the clock take a second."""
    clock = SimpleNamespace(perf_counter=count().__next__)
    monkeypatch.setattr(run_module, "time", clock)


def stopping_at(stage):
    stop = threading.Event()
    return {"stop": stop, "progress": lambda now: now.stage.startswith(stage) and stop.set()}


@pytest.mark.parametrize("search", [fci, dci])
def test_the_default_budget_ends_a_dense_search(search, monkeypatch):
    monkeypatch.setattr(run_module, "default_budget", lambda *_: 30_000)
    result = learn(search, simulated(0, size=20, degree=9, rows=2000, hide=0), min_confidence=0.5)
    assert not result.complete
    assert "--max-tests" in result.warnings[0]
    assert is_ancestral(result)
    assert any("arrow" in edge.marks for edge in result.present)


@pytest.mark.parametrize("stage", ["depth 2", "orientation", "possible-d-sep"])
def test_an_interrupted_fci_loses_no_true_edge(stage):
    oracle = Oracle(DAG, [OBSERVED])
    result = fci(oracle, **stopping_at(stage))
    assert not result.complete
    assert result.warnings[0].startswith(f"Interrupted at {stage}")
    assert all(result.edge(edge.a, edge.b) for edge in fci(oracle).edges)


@pytest.mark.parametrize("stage", ["depth 1", "the constraints", "the summary"])
def test_an_interrupted_dci_leaves_pairs_undecided(stage):
    result = dci(OVERLAPPING, classes=5, **stopping_at(stage))
    assert result.warnings[0].startswith(f"Interrupted at {stage}")
    assert "undecided" in {edge.status for edge in result.edges}
    assert (result.complete, result.overlap.classes_complete) == (False, False)


def test_whenever_time_runs_out_dci_says_nothing_false(ticking_clock):
    whole = dci(OVERLAPPING)
    ticks, mixed = whole.stats.seconds["search"], 0
    for limit in range(0, ticks, ticks // 15):
        result = dci(OVERLAPPING, time_limit=limit)
        assert result.complete or "--time-limit" in result.warnings[0]
        assert not contradictions(result, DAG), limit
        decided = [edge for edge in result.edges if edge.status != "undecided"]
        assert all(whole.edge(edge.a, edge.b).status == edge.status for edge in decided)
        mixed += 0 < len(decided) < len(result.edges)
    assert mixed


def test_the_time_limit_holds_inside_one_hard_solve(ticking_clock, monkeypatch):
    monkeypatch.setattr(formula_module, "SLICE", 20_000)
    run = SearchRun(OVERLAPPING, time_limit=2)
    formula = Formula(run)
    in_hole = formula.variables(21 * 20).reshape(21, 20)
    for pigeon in in_hole:
        formula.add(pigeon)
    for hole in in_hole.T:
        for one, other in combinations(hole, 2):
            formula.add([-one, -other])
    # No solver of this kind could prove in a lifetime that 21 pigeons overfill 20 holes.
    assert formula.solve([]) is None
    with pytest.raises(CutShort, match="time limit"):
        while formula.solve([]) is None:
            pass


def test_the_solver_has_a_default_budget_which_a_time_limit_replaces(monkeypatch):
    monkeypatch.setattr(formula_module, "DEFAULT_WORK", 1_000)
    result = dci(OVERLAPPING)
    assert {edge.status for edge in result.edges} == {"undecided"}
    assert "Give a --time-limit" in result.warnings[0]
    assert dci(OVERLAPPING, time_limit=600).complete
