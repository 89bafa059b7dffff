"""No command destroys a user's file or a finished result, or leaves half of its own."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from fedpc import Result
from fedpc.base.outputs import Outputs
from tests.support import run

SIMULATE = "simulate", "--variables", 5, "--rows", 200, "--out", "data"
LEARN = "learn", "data/site1.csv", "--runtime", "inprocess", "--out", "run"


@pytest.fixture(autouse=True)
def finished_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(*SIMULATE).status == run(*LEARN).status == 0


def contents(folder):
    return {it.name: it.read_bytes() for it in Path(folder).iterdir() if it.is_file()}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (SIMULATE, "data/site1.csv"),
        (SIMULATE, "data/truth.txt"),
        (LEARN, "run/report.html"),
        (("export", "run", "--format", "report"), "run/report.html"),
        (("export", "run", "--format", "dot", "--out", "graph.dot"), "graph.dot"),
        (("dictionary", "data/site1.csv", "--out", "variables.csv"), "variables.csv"),
    ],
)
def test_a_command_replaces_its_own_file_but_a_users_only_if_forced(command, file):
    assert run(*command).status == run(*command).status == 0
    Path(file).write_text("mine")
    before = contents(Path(file).parent)
    refused = run(*command)
    assert refused.status == 2 and file in refused.err and "--force" in refused.err
    assert contents(Path(file).parent) == before
    assert run(*command, "--force").status == 0 and Path(file).read_text() != "mine"


def test_no_other_command_replaces_a_result():
    before = contents("run")
    assert run("export", "run", "--format", "csv", "--out", "run/result.json").status == 2
    assert run("demo", "--out", "run").status == 2
    assert contents("run") == before


def test_a_result_from_an_earlier_version_is_replaced():
    shutil.rmtree("run/.fedpc")
    assert run(*LEARN).status == 0


def test_a_smaller_simulation_leaves_no_site_of_the_last():
    run(*SIMULATE, "--sites", 2)
    assert set(contents("data")) == {"site1.csv", "site2.csv", "truth.txt"}


def test_a_partial_result_goes_beside_a_finished_one():
    before = contents("run")
    outcome = run(*LEARN, "--max-tests", 0, "--force")
    assert "run/partial/report.html" in outcome.out and contents("run") == before
    assert not Result.load("run/partial").complete
    assert run(*LEARN).status == 0 and not contents("run/partial")


@pytest.mark.parametrize("room", range(3))
def test_a_full_disk_leaves_the_earlier_run_whole(monkeypatch, room):
    before, writes = contents("run"), iter(range(room))

    def fill(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fill)
    outcome = run(*LEARN, "--alpha", 0.5)
    assert outcome.status == 1 and "No space" in outcome.err and contents("run") == before


def test_files_that_were_committed_before_a_kill_are_completed_by_the_next_write(monkeypatch):
    outputs = Outputs(Path("out"), "simulate")
    outputs.write({"a": "old", "b": "old", "c": "old"})
    with monkeypatch.context() as killed:
        killed.setattr(Outputs, "_move_into_place", lambda self: None)
        outputs.write({"a": "new", "b": "new"}, outdated=["c"])
    Path("out/.fedpc/ready/files/a").replace("out/a")
    outputs.require_free("a", "b")
    Outputs(Path("out"), "export").write({"d": "new"})
    assert contents("out") == dict.fromkeys("abd", b"new")
