"""Ctrl-C on the default runtime writes a partial result and leaves no process behind."""

import os
import signal
import sys
from pathlib import Path
from subprocess import PIPE

import numpy as np
import psutil

from fedpc import Result


def test_ctrl_c(tmp_path):
    # Many subjects with a few strong hidden factors: no set separates any pair.
    rng = np.random.default_rng(0)
    subjects = rng.standard_normal((100, 150, 3)) @ rng.random((3, 80))
    np.save(tmp_path / "dense.npy", subjects + rng.standard_normal(subjects.shape))
    fedpc = Path(sys.executable).with_name("fedpc")
    command = [fedpc, "learn", tmp_path / "dense.npy", "--alpha", "0.9", "--out", tmp_path]
    with psutil.Popen(command, stderr=PIPE, text=True, start_new_session=True) as program:
        assert any(line.startswith("depth 1") for line in program.stderr)
        started = program.children(recursive=True)
        # A terminal sends it to the whole group.
        os.killpg(program.pid, signal.SIGINT)
        messages = program.stderr.read()
    result = Result.load(tmp_path)
    assert (program.returncode, result.complete) == (0, False)
    assert any("Interrupted" in warning for warning in result.warnings)
    assert "Traceback" not in messages
    assert started
    assert [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
