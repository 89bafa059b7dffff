"""The two programs as people run them. One site is a process with its own Ray."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from fedpc import InputError, Result
from fedpc_coordinator import cli as analyst
from fedpc_sites import cli as holder
from tests.study.harness import WAIT

STUDY = ["--study", "study"]


def output_of(side, *arguments):
    outcome = CliRunner().invoke(side.program, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


@contextmanager
def running(side, *arguments):
    command = [sys.executable, "-c", f"from {side.__name__} import main; main()", *arguments]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, tables):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", os.fspath(tmp_path / "state"))
    parquet.write_table(tables["site1"], "rows.parquet")


def test_a_study_survives_a_killed_actor_and_a_killed_coordinator(consortium, tables, expected):
    reached, resume = threading.Event(), threading.Event()

    def stall_in_round_3(answer, batch):
        if batch.number == 3:
            reached.set()
            resume.wait(WAIT)
        return answer

    output_of(analyst, "study", "invite", "study", "site1", "--out", "invitation")
    consortium.serve("site2", tables["site2"], tamper=stall_in_round_3)
    consortium.serve("site3", tables["site3"])
    with ExitStack() as stack:
        serve = "serve", "rows.parquet", "--invitation", "invitation"
        site = stack.enter_context(running(holder, *serve))
        first = stack.enter_context(running(analyst, "learn", *STUDY, "--out", "out"))
        assert reached.wait(3 * WAIT)
        first.kill()
        first.wait()
        family = psutil.Process(site.pid).children(recursive=True)
        (actor,) = (each for each in family if "ray::SiteActor" in " ".join(each.cmdline()))
        actor.kill()
        resume.set()

        with pytest.raises(InputError, match="--alpha was not given"):
            output_of(analyst, "learn", *STUDY, "--alpha", "0.01", "--out", "out")
        output_of(analyst, "learn", *STUDY, "--out", "out")
        assert Result.load("out").edges == expected.edges
        verdict = json.loads(output_of(analyst, "test", *STUDY, "--x", "X1", "--y", "X2", "--json"))
        assert [each["samples"] for each in verdict["sites"]] == [1, 1, 1]

        asked = expected.sites[0].queries + 1
        assert f"Spent: {asked} of" in output_of(holder, "audit", "--invitation", "invitation")
        lines = output_of(holder, "audit", "--invitation", "invitation", "--questions").splitlines()
        last = json.loads(lines[-1])
        assert (len(lines), last["x"], last["y"], last["given"]) == (asked, "X1", "X2", [])
        assert last["statistic"] == verdict["sites"][0]["log_p"]

        output_of(analyst, "study", "revoke", "study", "site1")
        with consortium.open():
            assert site.wait(WAIT) == 2


@pytest.mark.parametrize(
    "option",
    [
        ["--names", "a,b"],
        ["--discrete", "X1"],
        ["--no-header"],
        ["--sample-length", "10"],
        ["--policy", "loose.toml"],
        ["--settings", "site1=other.toml"],
    ],
)
def test_a_coordinator_cannot_set_how_a_site_reads_or_answers(option):
    with pytest.raises(InputError, match="cannot be used with --study: each site alone decides"):
        output_of(analyst, "learn", *STUDY, *option, "--out", "out")


@pytest.mark.parametrize(
    ("side", "line", "cause"),
    [
        (analyst, "learn rows.parquet --study study --out out", "not both"),
        (analyst, "learn rows.parquet --wait 0 --out out", "--wait is for --study"),
        (analyst, "learn rows.parquet --policy north=p.toml --out out", "policy for 'north'"),
        (analyst, "learn --study nowhere --out out", "fedpc study init"),
        (analyst, "learn --study study --out out", "fedpc study invite"),
        (holder, "serve rows.parquet --invitation nowhere", "Cannot read 'nowhere'"),
        (holder, "serve rows.parquet --invitation study/study.json", "not an invitation"),
        (holder, "audit --state nowhere", "no audit log"),
    ],
)
def test_a_mistake_is_named(consortium, side, line, cause):
    with pytest.raises(InputError, match=cause):
        output_of(side, *line.split())


def test_init_invite_and_revoke():
    output_of(analyst, "study", "init", "made", "--url", "https://localhost:8443")
    for name in ("south", "north", "west"):
        output_of(analyst, "study", "invite", "made", name)
    output_of(analyst, "study", "revoke", "made", "west")
    assert output_of(analyst, "study", "sites", "made").split() == ["north", "south"]


def test_check_and_learn_show_a_policy_at_work(tmp_path):
    (tmp_path / "policy.toml").write_text("variables = ['X1', 'X2', 'X3', 'X4']\nmax_depth = 1")
    shown = " ".join(output_of(holder, "check", "rows.parquet", "--policy", "policy.toml").split())
    assert shown.count("withheld by the settings or policy") == 6
    assert "given 1 variable, it leaves none unanswered" in shown
    assert "given 2 variables, it leaves 200 unanswered" in shown
    test = "test rows.parquet --runtime inprocess --x X1 --y X2 --given X3,X4 --json --policy"
    for policy in ("policy.toml", "rows=policy.toml"):
        verdict = json.loads(output_of(analyst, *test.split(), policy))
        assert verdict["p"] is None and "conditioning set" in verdict["sites"][0]["reason"]
