"""A run on the default runtime that is cut short says so plainly, and leaves no process behind."""

import os
import signal
import sys
from pathlib import Path
from subprocess import PIPE

import numpy as np
import psutil
import pytest

from fedpc import Result


def cut_short(folder, strike):
    """Return the status, and what was printed after `strike(program)`."""
    # Many subjects with a few strong hidden factors: no set separates any pair.
    rng = np.random.default_rng(0)
    subjects = rng.standard_normal((100, 150, 3)) @ rng.random((3, 80))
    np.save(folder / "dense.npy", subjects + rng.standard_normal(subjects.shape))
    fedpc = Path(sys.executable).with_name("fedpc")
    command = [fedpc, "learn", folder / "dense.npy", "--alpha", "0.9", "--out", folder]
    command += ["--test", "fisher-z"]
    with psutil.Popen(command, stderr=PIPE, text=True, start_new_session=True) as program:
        assert any(line.startswith("depth 1") for line in program.stderr)
        started = program.children(recursive=True)
        strike(program)
        messages = program.stderr.read()
    assert started
    assert [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
    return program.returncode, messages


@pytest.mark.parametrize(
    ("send", "number", "expected"),
    # A terminal sends Ctrl-C to the whole group.
    [(os.killpg, signal.SIGINT, 0), (os.kill, signal.SIGTERM, 143)],
)
def test_a_signal_leaves_a_partial_result(tmp_path, send, number, expected):
    status, messages = cut_short(tmp_path, lambda program: send(program.pid, number))
    result = Result.load(tmp_path)
    assert (status, result.complete) == (expected, False)
    assert any("Interrupted" in warning for warning in result.warnings)
    assert "Traceback" not in messages and "SIGTERM received" not in messages


def test_the_death_of_the_raylet_is_one_line(tmp_path):
    def kill_raylet(program):
        (raylet,) = (child for child in program.children() if child.name() == "raylet")
        raylet.kill()

    status, messages = cut_short(tmp_path, kill_raylet)
    (line,) = (line for line in messages.splitlines() if not line.startswith("depth"))
    assert status == 1 and line.startswith("Error: Ray's raylet has died")
