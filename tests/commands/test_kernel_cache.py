"""Compiled kernels are reused, never stale, and compiled by one process only."""

import runpy
import subprocess
import sys

import pytest

from fedpc.base.kernel_cache import writable_kernel_folder
from tests.support import run

HELPERS = """
from typing import NamedTuple
import numpy as np
from numba import int64
from numba.extending import intrinsic
from fedpc.base.arrays import kernel_part

SCALE = 2
TABLE = np.array([100, 0])
UNUSED = 5

class Pair(NamedTuple):
    first: int
    second: int

@intrinsic
def seven(typing_context):
    return int64(), lambda context, *_: context.get_constant(int64, 7)

@kernel_part
def helper(x):
    return x + 10
"""
PROGRAM = """
import helpers
from helpers import TABLE, Pair, helper, seven
from fedpc.base.arrays import kernel

@kernel
def total(pair):
    return helper(pair.first) * helpers.SCALE + TABLE[0] + seven()

print(total(Pair(1, 2)), len(total.stats.cache_misses))
"""


@pytest.fixture
def run_with(tmp_path, monkeypatch, capsys):
    """Run the program afresh on these helpers. It prints its total, and 1 if it had to compile."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helpers.py").write_text(HELPERS)

    def run_program(helpers):
        (tmp_path / "helpers.py").write_text(helpers)
        runpy.run_path(tmp_path / "program.py")
        del sys.modules["helpers"]
        return capsys.readouterr().out.strip()

    writable_kernel_folder.cache_clear()
    yield run_program
    writable_kernel_folder.cache_clear()


def test_an_edit_in_another_module_recompiles_exactly_if_the_kernel_reaches_it(run_with):
    assert run_with(HELPERS) == "129 1"
    for old, new, printed in [
        ("UNUSED = 5", "\n\nUNUSED = 6", "129 0"),
        ("x + 10", "x + 20", "149 1"),
        ("SCALE = 2", "SCALE = 3", "140 1"),
        ("[100, 0]", "[200, 0]", "229 1"),
        ("int64, 7", "int64, 8", "130 1"),
        ("first: int\n    second", "second: int\n    first", "131 1"),
    ]:
        assert run_with(HELPERS.replace(old, new)) == printed, new


def test_a_helper_may_move_to_another_module(run_with, tmp_path):
    (tmp_path / "moved.py").write_text(HELPERS)
    assert run_with("from moved import *") == "129 1"
    (tmp_path / "moved.py").unlink()
    del sys.modules["moved"]
    assert run_with(HELPERS) == "129 1"


def test_a_damaged_file_is_compiled_again(run_with, tmp_path):
    run_with(HELPERS)
    for file in (tmp_path / "fedpc").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert run_with(HELPERS) == "129 1"


def test_of_two_processes_only_one_compiles(run_with, tmp_path):
    command = [sys.executable, tmp_path / "program.py"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert sorted(process.communicate()[0] for process in both) == ["129 0\n", "129 1\n"]


NOTHING_NEW = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from fedpc import pc
from fedpc_coordinator import Federation, compile_ahead

def kernels():
    ours = (it for it in gc.get_objects() if type(it).__base__ is Dispatcher)
    return {(it.__name__, types) for it in ours for types in it.signatures}

compile_ahead.reach_every_kernel()
ahead = kernels()
with Federation.open(sys.argv[1:], runtime="inprocess") as sites:
    pc(sites)
print(len(ahead) > 5, kernels() - ahead)
"""


def test_the_default_search_needs_only_kernels_that_are_compiled_ahead(tmp_path):
    assert run("simulate", "--kind", "consortium", "--hide", 0.1, "--out", tmp_path).status == 0
    command = [sys.executable, "-c", NOTHING_NEW, *tmp_path.glob("*.csv")]
    assert subprocess.check_output(command, text=True) == "True set()\n"
