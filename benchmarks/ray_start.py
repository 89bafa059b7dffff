"""The warm command on Alarm's 10,000 rows on Ray, beside starting Ray for one empty actor.

Run ``python -m benchmarks.ray_start [--quick]`` from the repository. Linux only.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from pyarrow import csv

from benchmarks.support import FEDPC, print_table, public, run_parts
from fedpc.simulate import read_bif
from fedpc_sites.embedded_ray import ray_environment

PR_SET_CHILD_SUBREAPER = 36
EMPTY_ACTOR = """
class Empty:
    def call(self): pass
actor = ray.remote(Empty).remote()
ray.get(actor.call.remote())
"""
STOCK = f"""
import ray
ray.init("local", include_dashboard=False, num_cpus=1, num_gpus=0, object_store_memory=512 << 20)
{EMPTY_ACTOR}
ray.shutdown()
"""
EMBEDDED = f"""
from fedpc_sites.embedded_ray import running_ray
with running_ray():
    import ray
    exec({EMPTY_ACTOR!r})
"""


def seconds(command: tuple[object, ...], environment: dict[str, str]) -> tuple[float, float]:
    """Return a command's wall time, and the CPU time of all the processes that it started."""
    started, before = time.perf_counter(), os.times()
    words = list(map(str, command))
    subprocess.run(words, env=os.environ | environment, check=True, capture_output=True)
    wall = time.perf_counter() - started
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return wall, sum(os.times()[2:4]) - sum(before[2:4])


def command(options: argparse.Namespace) -> None:
    if not (networks := public("networks")):
        return
    # Ray's orphans then come to this process, and their time counts.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "alarm.csv")
        csv.write_csv(read_bif(networks / "alarm.bif").sample(10_000), file)
        commands = {
            "Ray's own start, one empty actor": (
                (sys.executable, "-c", STOCK),
                ray_environment(Path(folder)),
            ),
            "fedpc's start of Ray, one empty actor": ((sys.executable, "-c", EMBEDDED), {}),
            "fedpc learn": ((FEDPC, "learn", file, "--out", folder), {}),
        }
        seconds(*commands["fedpc learn"])
        turns = [
            [seconds(*it) for it in commands.values()] for _ in range(1 if options.quick else 5)
        ]
    typical = np.median(turns, axis=0)
    print_table(
        ("command", "wall, s", "CPU, s", "wall, times the first", "CPU, times the first"),
        (
            (name, *(f"{it:.2f}" for it in (*times, *times / typical[0])))
            for name, times in zip(commands, typical, strict=True)
        ),
    )


if __name__ == "__main__":
    run_parts(__doc__, command)
