"""fedpc beside causal-learn, pgmpy and bnlearn, on the same tables in one run.

bnlearn takes part if Rscript and the package are installed.
"""

import os
import signal
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks import peers
from benchmarks.support import (
    FEDPC,
    best_search,
    measured,
    open_here,
    print_table,
    public,
    run_parts,
)
from fedpc import Result, compare, pc
from fedpc.simulate import LinearGaussian, random_dag, read_bif, simulate_sites
from fedpc_coordinator import Federation

PATIENCE_SECONDS = 400


def search(options: Namespace) -> None:
    """Time each tool on one table, and count its errors."""
    rivals = [peers.causal_learn, *[peers.bnlearn] * peers.has_bnlearn(), peers.pgmpy]

    def rows() -> Iterator[list[object]]:
        for label, dag, table in _problems(options.quick):
            open_here({"warm-up": table.slice(0, 100)}).close()
            with open_here({"one": table}) as site:
                ours = best_search(site, repeats=10)
            load = f"{ours.stats.seconds['load']:.3f}"
            yield [label, "fedpc", f"{_seconds(ours):.3f} (+ {load})", "", "", *_errors(ours, dag)]
            for rival in rivals:
                if (theirs := _within_patience(rival, table)) is None:
                    yield ["", rival.__name__, f"over {PATIENCE_SECONDS}", *[""] * 5]
                    continue
                ratio, apart = _seconds(theirs) / _seconds(ours), compare(ours, theirs)
                differences = apart.omissions + apart.commissions
                timing = f"{_seconds(theirs):.2f}", f"{ratio:,.0f}"
                yield ["", rival.__name__, *timing, differences, *_errors(theirs, dag)]

    headings = ["table", "tool", "search (+ load), s", "times fedpc's", "skeletons differ in"]
    print_table([*headings, "missed", "false", "misoriented"], rows())


def accuracy(options: Namespace) -> None:
    """Average the errors of fedpc and causal-learn over many single tables of 2,500 rows."""

    def rows() -> Iterator[list[object]]:
        networks = sorted(folder.glob("*.bif")) if (folder := public("networks")) else []
        for file in [None, *networks[: 1 if options.quick else None]]:
            errors = []
            for seed in range(2 if options.quick else 20):
                dag = read_bif(file).dag if file else random_dag(40, degree=3, seed=seed)
                tables = simulate_sites(
                    read_bif(file) if file else dag, sites=1, rows=2500, seed=seed
                )
                with open_here(tables) as site:
                    results = pc(site), peers.causal_learn(tables["site1"])
                errors.append([_errors(result, dag) for result in results])
            ours, theirs = np.mean(errors, axis=0)
            pairs = (f"{a:.1f} / {b:.1f}" for a, b in zip(ours, theirs, strict=True))
            yield [file.stem if file else "Gaussian, 40 variables", *pairs]

    print_table(["fedpc / causal-learn", "missed", "false", "misoriented"], rows())


def command(options: Namespace) -> None:
    """Time whole commands on Alarm. A cold one has to compile its kernels."""
    if not (networks := public("networks")):
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "alarm.csv")
        csv.write_csv(read_bif(networks / "alarm.bif").sample(10_000), file)
        learn = FEDPC, "learn", file, "--out", folder, "--runtime"
        commands = {
            "causal-learn script": (sys.executable, "-c", peers.CAUSAL_LEARN_SCRIPT, file),
            "fedpc, in-process": (*learn, "inprocess"),
            **({} if options.quick else {"fedpc, on Ray": (*learn, "ray")}),
        }

        def timings(words: tuple[object, ...]) -> list[str]:
            env = {**os.environ, "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            cold, *warm = (measured(*words, env=env).seconds for _ in range(4))
            return [f"{cold:.2f}", f"{min(warm):.2f}"]

        rows = ([label, *timings(words)] for label, words in commands.items())
        print_table(["whole command", "cold, s", "warm, s"], rows)


def runtimes(options: Namespace) -> None:
    """Search 1,000 variables at four sites, in this process and on Ray."""
    dag = random_dag(100 if options.quick else 1000, degree=3)
    tables = simulate_sites(dag, sites=4, rows=1000)
    results = {}
    for runtime in ("inprocess", "ray"):
        with Federation.open(tables, runtime=runtime) as sites:
            results[runtime] = best_search(sites, repeats=5)
    base = _seconds(results["inprocess"])
    print_table(
        ["runtime", "search, s", "ratio", "tests", "rounds", "differences"],
        (
            [
                runtime,
                f"{_seconds(result):.2f}",
                f"{_seconds(result) / base:.2f}",
                f"{result.stats.tests:,}",
                result.stats.rounds,
                compare(result, results["inprocess"]).shd,
            ]
            for runtime, result in results.items()
        ),
    )


def _problems(quick: bool) -> Iterator[tuple[str, nx.DiGraph, pa.Table]]:
    dag = random_dag(20 if quick else 100, degree=4)
    yield f"Gaussian, {len(dag)} variables", dag, LinearGaussian.random(dag).sample(1000)
    if networks := public("networks"):
        for name in ("asia",) if quick else ("alarm", "insurance", "hailfinder"):
            network = read_bif(networks / f"{name}.bif")
            yield name.capitalize(), network.dag, network.sample(10_000)


def _within_patience(rival: Callable[[pa.Table], Result], table: pa.Table) -> Result | None:
    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE_SECONDS)
    try:
        return rival(table)
    except TimeoutError:
        return None
    finally:
        signal.alarm(0)


def _seconds(result: Result) -> float:
    return result.stats.seconds["search"]


def _errors(result: Result, dag: nx.DiGraph) -> list[int]:
    errors = compare(result, dag)
    return [errors.omissions, errors.commissions, errors.orientation_errors]


if __name__ == "__main__":
    run_parts(__doc__, search, accuracy, command, runtimes)
