"""Each search beside release 0.2 (commit 24c3775): the ratio of times, and how the graphs differ.

Times are the CPU seconds of the search, with the sites in its process, on one thread. Each version
searches several times and keeps its best, so that compiling does not count.
"""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import cache
from pathlib import Path
from typing import Any

from pyarrow import parquet

from benchmarks.support import print_table, public, run_parts
from fedpc.simulate import random_dag, simulate_sites
from tests.support import HEART_NAMES

COMMIT = "24c3775"
ROOT = Path(__file__).resolve().parents[1]
# Either version runs this, so it uses only the public names that both have.
_SEARCH = """
import json, sys, time
import fedpc, fedpc_coordinator, threadpoolctl

method, sources, options, repeats = json.loads(sys.argv[1])
sites = fedpc_coordinator.Federation.open(sources, runtime="inprocess", threads=1, **options)
with sites, threadpoolctl.threadpool_limits(1):
    for _ in range(repeats):
        started = time.process_time()
        result = getattr(fedpc, method)(sites)
        seconds = time.process_time() - started
        edges = [str(edge if edge.a < edge.b else edge.reversed()) for edge in result.edges]
        print(json.dumps([seconds, edges]))
"""
_scratch = cache(tempfile.TemporaryDirectory)

# A name, a method, the sources, and further arguments of `Federation.open`.
Case = tuple[str, str, list[Path], dict[str, Any]]


def searches(options: Namespace) -> None:
    """Three simulated sites of 1,000 rows."""
    sizes = {"pc": 200, "fci": 60, "undirected": 100, "ges": 60, "boss": 60}
    cases = [
        (f"{method}, {size} {kind}", method, _simulated(size, 3.0, rows=1000, kind=kind), {})
        for kind in (["continuous"] if options.quick else ["continuous", "discrete", "mixed"])
        for method, full_size in sizes.items()
        for size in [full_size // 4 if options.quick else full_size]
    ]
    _compare(cases, options)


def overlap(options: Namespace) -> None:
    """Three simulated sites, each of which lacks a fifth of the variables."""
    size = 6 if options.quick else 10
    _compare([(f"dci, {size}", "dci", _simulated(size, 2.0, rows=2000, hide=0.2), {})], options)


def heart(options: Namespace) -> None:
    """The four hospitals of docs/hospitals.md."""
    if folder := public("heart"):
        reading = {"names": HEART_NAMES.split(",")}
        _compare([("heart, pc", "pc", sorted(folder.glob("processed.*.data")), reading)], options)


def abide(options: Namespace) -> None:
    """The six sites of docs/fmri.md."""
    if not options.quick and (folder := public("abide")):
        _compare([("ABIDE, pc", "pc", sorted(folder.iterdir()), {"test": "timeseries"})], options)


def _simulated(variables: int, degree: float, **options: Any) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    for site, table in simulate_sites(random_dag(variables, degree, 1), seed=1, **options).items():
        parquet.write_table(table, folder / f"{site}.parquet")
    return sorted(folder.iterdir())


def _compare(cases: list[Case], options: Namespace) -> None:
    trees = _release(options.release or Path(_scratch().name, "release")), ROOT

    def row(case: Case) -> list[str]:
        (before, old), (after, new) = (_best(tree, case, options.repeats) for tree in trees)
        changes = f"{len(old - new)} of {len(old)} edges gone, {len(new - old)} new"
        times = f"{before:.3f}", f"{after:.3f}", f"{after / before:.2f}"
        return [case[0], *times, "same" if old == new else changes]

    print_table(["", "release, s", "this tree, s", "ratio", "graph"], map(row, cases))


def _release(folder: Path) -> Path:
    """Unpack the release, unless an earlier run left it in the folder, with its kernels."""
    if not (folder / "fedpc").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder.absolute()


def _best(tree: Path, case: Case, repeats: int) -> tuple[float, set[str]]:
    paths = os.pathsep.join(str(tree / part) for part in ("", "sites", "coordinator"))
    command = [sys.executable, "-c", _SEARCH, json.dumps([*case[1:], repeats], default=str)]
    printed = subprocess.check_output(command, cwd=tree, env=os.environ | {"PYTHONPATH": paths})
    seconds, edges = min(map(json.loads, printed.splitlines()))
    return seconds, set(edges)


if __name__ == "__main__":
    run_parts(
        __doc__,
        searches,
        overlap,
        heart,
        abide,
        repeats={"type": int, "default": 5, "help": "how often each version searches"},
        release={"type": Path, "help": "a folder in which to keep the release between runs"},
    )
