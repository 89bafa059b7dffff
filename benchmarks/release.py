"""Each search beside release 0.2 (commit 24c3775): the ratio of times, and the graphs' errors.

Times are the CPU seconds of the search, with the sites in its process, on one thread. Each version
searches several times and keeps its best, so that compiling does not count. A search of over 20
seconds is not repeated, so let --quick compile the release first.
"""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import pyarrow as pa
from pyarrow import parquet

from benchmarks.support import cohort, print_table, public, run_parts
from benchmarks.survey import simulate_survey
from fedpc.simulate import random_dag, simulate_sites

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
        print(json.dumps([seconds, result.stats.tests, [(it.a, it.b) for it in result.present]]))
        if seconds > 20:
            break
"""
_scratch = cache(tempfile.TemporaryDirectory)


class Case(NamedTuple):
    """A search, the truth, the sites' tables, and further arguments of `Federation.open`."""

    name: str
    method: str
    dag: nx.DiGraph
    tables: Mapping[str, pa.Table]
    options: Mapping[str, Any] = {}


def searches(options: Namespace) -> None:
    """Three simulated sites of 1,000 rows."""
    sizes = {"pc": 200, "fci": 60, "undirected": 100, "ges": 60, "boss": 60}
    cases = [
        Case(f"{method}, {size} {kind}", method, dag, simulate_sites(dag, rows=1000, kind=kind))
        for kind in (["continuous"] if options.quick else ["continuous", "discrete", "mixed"])
        for method, full_size in sizes.items()
        for size in [full_size // 4 if options.quick else full_size]
        for dag in [random_dag(size, 3.0, 1)]
    ]
    _compare(cases, options)


def cohorts(options: Namespace) -> None:
    """Mixed tables with gaps."""
    cases = [Case("survey", "pc", *simulate_survey(rows=300 if options.quick else 6000))]
    if not options.quick and public("cohort"):
        cases += [
            Case("cohort, one table", "pc", *cohort()),
            Case(
                "cohort by country, flexible", "pc", *cohort(by_country=True), {"test": "flexible"}
            ),
        ]
    _compare(cases, options)


def _compare(cases: list[Case], options: Namespace) -> None:
    trees = _release(options.release or Path(_scratch().name, "release")), ROOT

    def row(case: Case) -> list[str]:
        truth, runs = set(map(frozenset, case.dag.edges)), []
        for seconds, tests, edges in (_best(tree, case, options.repeats) for tree in trees):
            found = set(map(frozenset, edges))
            runs.append((seconds, f"{tests:,}", f"{len(truth - found)} + {len(found - truth)}"))
        times, *others = zip(*runs, strict=True)
        speed = f"{times[0]:.2f} / {times[1]:.2f}", f"{times[0] / times[1]:.1f}"
        return [case.name, *speed, *map(" / ".join, others)]

    headings = "release / this tree", "CPU s", "times as fast", "tests", "missed + false"
    print_table(headings, map(row, cases))


def _release(folder: Path) -> Path:
    """Unpack the release, unless an earlier run left it in the folder, with its kernels."""
    if not (folder / "fedpc").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder.absolute()


def _best(tree: Path, case: Case, repeats: int) -> tuple[float, int, list[list[str]]]:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    for site, table in case.tables.items():
        parquet.write_table(table, folder / f"{site}.parquet")
    task = json.dumps([case.method, sorted(folder.iterdir()), case.options, repeats], default=str)
    paths = os.pathsep.join(str(tree / part) for part in ("", "sites", "coordinator"))
    printed = subprocess.check_output(
        [sys.executable, "-c", _SEARCH, task], cwd=tree, env=os.environ | {"PYTHONPATH": paths}
    )
    return min(map(json.loads, printed.splitlines()))


if __name__ == "__main__":
    run_parts(
        __doc__,
        searches,
        cohorts,
        repeats={"type": int, "default": 5, "help": "how often each version searches"},
        release={"type": Path, "help": "a folder in which to keep the release between runs"},
    )
