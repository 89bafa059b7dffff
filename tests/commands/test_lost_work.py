"""No command destroys a user's file or a finished result, or leaves half of its own."""

import errno
import os
import shutil
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

from fedpc import Result, bootstrap, pc
from fedpc.base.outputs import Outputs
from fedpc.queries import draws
from fedpc_coordinator import Federation
from fedpc_sites import site
from fedpc_sites.design.subsampling import half_of
from fedpc_sites.reading.tables.lines import Text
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


def test_a_bootstrap_of_a_large_table_makes_each_half_once_and_lets_it_go(monkeypatch):
    made, alive = [], []

    def noted(*args, **options):
        alive.append(sum(half() is not None for half in made))
        halves = half_of(*args, **options)
        made.append(weakref.ref(halves[0].values))
        return halves

    monkeypatch.setattr(site, "half_of", noted)
    monkeypatch.setattr(draws, "CELLS_AT_ONCE", 1000)
    table = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 500)).cumsum(0), strict=True))
    with Federation.open({"large": table}, runtime="inprocess") as sites:
        bootstrap(pc, sites, runs=8)
    assert len(alive) == 8 and max(alive) <= 2


def test_arrow_gets_no_python_object_whose_late_release_could_abort_the_process():
    content = bytes(bytearray(b"a,b\n1,2\n"))
    text = Text(content)
    references = sys.getrefcount(content)
    with text.stream() as stream:
        assert sys.getrefcount(content) == references and stream.read() == content
