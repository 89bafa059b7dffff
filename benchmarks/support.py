"""What the benchmarks share: their command line, their tables and the timing of a command."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import psutil
import pyarrow as pa
from pyarrow import compute, csv

from fedpc import Result, pc
from fedpc_coordinator import Federation

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FEDPC = Path(sys.executable).with_name("fedpc")
# Nothing was tuned on the seeds from here on.
FIRST_SEED = 2000


def run_parts(doc: str | None, *parts: Callable[[argparse.Namespace], None], **flags: Any) -> None:
    """Run the parts named on the command line, or all. `flags` are further argparse options."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small sizes and few repetitions")
    for name, option in flags.items():
        parser.add_argument(f"--{name}", **option)
    options = parser.parse_args()
    if unknown := set(options.parts) - by_name.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    for name in options.parts or by_name:
        by_name[name](options)


def seeds(options: argparse.Namespace, number: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + (1 if options.quick else number))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n| {' | '.join(headings)} |\n|{' --- |' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def public(folder: str) -> Path | None:
    """Return a folder of the public data, or say that it is absent."""
    if (PUBLIC_DATA / folder).is_dir():
        return PUBLIC_DATA / folder
    print(f"\nSkipped: there is no ../shared/data/{folder}.")
    return None


def cohort(*, by_country: bool = False) -> tuple[nx.DiGraph, dict[str, pa.Table]]:
    """Return the true graph and the tables of the public, simulated cohort of children."""
    folder, gaps = PUBLIC_DATA / "cohort", csv.ConvertOptions(strings_can_be_null=True)
    table = csv.read_csv(folder / "cohort.csv", convert_options=gaps)
    dag = nx.DiGraph(zip(*csv.read_csv(folder / "truth.csv").to_pydict().values(), strict=True))
    if not by_country:
        return dag, {"all": table}
    dag.remove_node("country")
    return dag, {
        country: table.filter(compute.field("country") == country).drop_columns("country")
        for country in table["country"].unique().to_pylist()
    }


def open_here(tables: Mapping[str, Any], **options: Any) -> Federation:
    """Open sites in this process, on one thread."""
    return Federation.open(tables, runtime="inprocess", threads=1, **options)


def best_search(sites: Federation, repeats: int) -> Result:
    """Run PC several times, and return the quickest run. The first one warms the kernels."""
    return min((pc(sites) for _ in range(repeats)), key=lambda run: run.stats.seconds["search"])


def timed(function: Callable[[Any], Any], argument: Any) -> tuple[Any, float]:
    """Return a call's result and its CPU seconds.

    Idle BLAS threads spin for a while after each product, and that would count. So both prepare
    the argument and call this under `threadpool_limits(1)`.
    """
    started = time.process_time()
    return function(argument), time.process_time() - started


class Usage(NamedTuple):
    """A command's wall time, peak memory (of its largest process and of all) and CPU time."""

    seconds: float
    largest_mb: float
    total_mb: float
    cpu_seconds: float


def measured(*command: object, env: Mapping[str, str] | None = None) -> Usage:
    """Run a command that must succeed, and watch the memory of it and its children."""
    started, largest, total = time.perf_counter(), 0, 0
    silent, busy = subprocess.DEVNULL, {}
    process = psutil.Popen(list(map(str, command)), env=env, stdout=silent, stderr=silent)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = process, *process.children(True)
            busy |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            sizes = [each.memory_info().rss for each in family]
            largest, total = max(largest, *sizes), max(total, sum(sizes))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(time.perf_counter() - started, largest / 1e6, total / 1e6, sum(busy.values()))
