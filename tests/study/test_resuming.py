"""A run that is interrupted, or reaches a limit, goes on without asking anything twice."""

import itertools
import signal
from functools import partial
from types import SimpleNamespace

import pytest

from fedpc import Result, bootstrap, boss, pc
from fedpc.search import run as search_run
from fedpc_sites.boundary.audit import AuditLog
from tests.study.harness import WAIT
from tests.support import run


def learn(consortium, *options):
    out = consortium.folder / "out"
    return run("learn", "--study", consortium.study.folder, "--wait", WAIT, "--out", out, *options)


def has_journal(consortium):
    return (consortium.study.folder / "journal.sqlite").exists()


def runs_logged(consortium):
    with AuditLog.open(consortium.folder / "site1") as log:
        return {entry.run for entry in log.entries()}


def test_ctrl_c_keeps_the_journal_and_the_sites(consortium, tables, expected):
    pending = [signal.SIGINT]

    def interrupt_round_2(answer, batch):
        if batch.number == 2 and pending:
            signal.raise_signal(pending.pop())
        return answer

    consortium.serve_all(tables)
    consortium.serve("site2", tables["site2"], tamper=interrupt_round_2, once=True)
    assert learn(consortium).status == 130 and has_journal(consortium)
    assert not Result.load(consortium.folder / "out").complete
    again = learn(consortium)
    assert again.status == 0 and "Resuming" in again.err and not has_journal(consortium)
    assert Result.load(consortium.folder / "out").edges == expected.edges
    assert len(runs_logged(consortium)) == 1


def test_a_higher_max_tests_resumes(consortium, tables, expected):
    consortium.serve_all(tables)
    assert learn(consortium, "--max-tests", 30).status == 0 and has_journal(consortium)
    again = learn(consortium, "--max-tests", 100_000)
    assert again.status == 0 and "Resuming" in again.err and not has_journal(consortium)
    assert Result.load(consortium.folder / "out").edges == expected.edges
    assert len(runs_logged(consortium)) == 1


@pytest.mark.parametrize(
    ("kind", "search"),
    [("consortium", pc), ("masked", pc), ("consortium", boss)],
    ids=["pc", "masked", "boss"],
)
def test_rounds_that_a_time_limit_split_are_not_asked_again(
    request, kind, search, tables, monkeypatch
):
    consortium = request.getfixturevalue(kind)
    consortium.serve_all(tables)
    whole = consortium.run(search)
    cost = consortium.spent("site1")
    with monkeypatch.context() as patch:
        # A round takes seconds by this clock, so the search makes its rounds small.
        clock = SimpleNamespace(perf_counter=itertools.count().__next__)
        patch.setattr(search_run, "time", clock)
        cut = consortium.run(partial(search, time_limit=22))
    assert not cut.complete and consortium.spent("site1") > cost + 100
    resumed = consortium.run(search)
    assert resumed.edges == whole.edges and resumed.stats.rounds > whole.stats.rounds
    # Only the evidence for the partial result's edges is beyond the cost of a whole run.
    assert consortium.spent("site1") <= 2 * cost + len(cut.edges)


def test_a_bootstrap_resumes_among_its_halves(consortium, tables, monkeypatch):
    averaged = partial(bootstrap, pc, runs=3, max_depth=1)
    consortium.serve_all(tables)
    whole = consortium.run(averaged)
    cost, now = consortium.spent("site1"), [0.0]

    def progress(state):
        now[0] += state.stage == "subsampling"

    with monkeypatch.context() as patch:
        patch.setattr(search_run, "time", SimpleNamespace(perf_counter=lambda: now[0]))
        cut = consortium.run(partial(averaged, time_limit=3.5, progress=progress))
    assert cut.confidence is None and has_journal(consortium)
    assert consortium.run(averaged).confidence == whole.confidence
    assert consortium.spent("site1") == 2 * cost


def test_the_run_file_of_a_study_resumes_it(consortium, tables, monkeypatch):
    consortium.serve_all(tables)
    monkeypatch.chdir(consortium.folder)
    (consortium.folder / "tiers.txt").write_text("/knowledge\naddtemporal\n1 X2\n2 X1\n")
    words = "--study", "study", "--knowledge", "tiers.txt", "--max-tests", 30, "--fresh"
    assert run("learn", *words, "--wait", WAIT, "--out", "out").status == 0
    monkeypatch.chdir("out")
    again = run("learn", "--config", "run.toml", "--max-tests", 100_000)
    assert again.status == 0 and "Resuming" in again.err and Result.load(".").complete
