"""fedpc beside Andrey, FLOP, Tetrad and causal-learn, on the same tables in one run.

It needs `pip install andrey-core flopsearch`. Tetrad takes part if you name its jar.
"""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product, starmap
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
from pyarrow import csv
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.support import (
    FEDPC,
    best_search,
    cohort,
    measured,
    open_here,
    print_table,
    public,
    run_parts,
    timed,
)
from benchmarks.survey import simulate_survey
from fedpc import Result, boss, compare, pc
from fedpc.simulate import LinearGaussian, random_dag, read_bif, simulate_sites
from fedpc_coordinator import Federation

Tool = Callable[[pa.Table], Result]

TURNS = 5
# A tool that has had this long on a table gets no further turn.
ENOUGH_SECONDS = 10


def search(options: Namespace) -> None:
    """Race PC from a table in memory to the graph."""
    tools: dict[str, Tool] = {
        "fedpc": partial(_fedpc, partial(pc, alpha=0.05)),
        "fedpc --textbook": partial(_fedpc, partial(pc, textbook=True)),
        "Andrey": peers.andrey_pc,
    }
    slower = _tetrad("pc", options) | {"causal-learn": peers.causal_learn}
    entries = [(*_gaussian(20 if options.quick else 100, degree=4), tools | slower)]
    if not options.quick:
        entries.append((*_gaussian(1000, degree=3), tools))
    if networks := public("networks"):
        for name in ("asia",) if options.quick else ("alarm", "insurance", "hailfinder"):
            network = read_bif(networks / f"{name}.bif")
            entries.append((name.capitalize(), network.dag, network.sample(10_000), tools | slower))
    _print_race(entries)


def default(options: Namespace) -> None:
    """Race the defaults against Andrey's Fisher Z at 0.05, on Gaussian tables."""
    tools: dict[str, Tool] = {"fedpc": partial(_fedpc, pc), "Andrey": peers.andrey_pc}
    sizes = (20,) if options.quick else (100, 1000)
    _print_race([(*_gaussian(size, degree=3), tools) for size in sizes])


def mixed(options: Namespace) -> None:
    """Race the default command and Tetrad's conditional Gaussian test on tables with gaps."""
    dag, sites = simulate_survey(rows=300 if options.quick else 6000)
    tools = {"fedpc": partial(_fedpc, pc)} | _tetrad("pc", options)
    entries = [("Survey, as one table", dag, pa.concat_tables(sites.values()), tools)]
    if not options.quick and public("cohort"):
        dag, tables = cohort()
        entries.append(("Cohort", dag, tables["all"], tools))
    _print_race(entries)


def gaussian(options: Namespace) -> None:
    """Race Fisher's Z across sizes, densities and levels."""

    def row(variables: int, degree: int, alpha: float) -> list[object]:
        tools: dict[str, Tool] = {
            "fisher-z": partial(_fedpc, partial(pc, alpha=alpha), test="fisher-z"),
            "Andrey": partial(peers.andrey_pc, alpha=alpha),
        }
        best = _best_of_turns(tools, _gaussian(variables, degree)[2])
        ours, theirs = map(_seconds, best.values())
        return [variables, degree, alpha, f"{ours:.3f}", f"{theirs / ours:.1f}"]

    settings = product([20] if options.quick else [100, 1000], (2, 3, 4), (0.01, 0.05))
    headings = "variables", "degree", "alpha", "CPU s", "Andrey, times that"
    with threadpool_limits(1):
        print_table(headings, starmap(row, settings))


def orders(options: Namespace) -> None:
    """Race the searches over orders in the same way."""
    tools: dict[str, Tool] = {
        "fedpc": partial(_fedpc, boss),
        "FLOP": partial(peers.flop, restarts=0),
        "FLOP, 20 restarts": partial(peers.flop, restarts=20),
        "Andrey": peers.andrey_boss,
    }
    entry = _gaussian(20 if options.quick else 100, degree=4)
    _print_race([(*entry, tools | _tetrad("boss", options))])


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
                    results = pc(site, alpha=0.05), peers.causal_learn(tables["site1"])
                errors.append([_errors(result, dag) for result in results])
            ours, theirs = np.mean(errors, axis=0)
            pairs = (f"{a:.1f} / {b:.1f}" for a, b in zip(ours, theirs, strict=True))
            yield [file.stem if file else "Gaussian, 40 variables", *pairs]

    print_table(["fedpc / causal-learn", "missed", "false", "misoriented"], rows())


def command(options: Namespace) -> None:
    """Time whole commands on Alarm, in turns. A cold one has to compile its kernels."""
    if not (networks := public("networks")):
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "alarm.csv")
        csv.write_csv(read_bif(networks / "alarm.bif").sample(10_000), file)
        commands = {
            "fedpc, in-process": (FEDPC, "learn", file, "--out", folder, "--runtime", "inprocess"),
            **{name: (sys.executable, "-c", it, file) for name, it in peers.SCRIPTS.items()},
        }
        env = {**os.environ, "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        cold, *warm = (
            [measured(*words, env=env).seconds for words in commands.values()]
            for _ in range(1 + TURNS)
        )
    best = np.min(warm, axis=0)
    cells = ([f"{it:.2f}" for it in column] for column in (cold, best, best / best[0]))
    print_table(
        ["whole command", "cold, s", "warm, s", "times fedpc's"], zip(commands, *cells, strict=True)
    )


def runtimes(options: Namespace) -> None:
    """Search 1,000 variables at four sites, in this process and on Ray."""
    dag = random_dag(100 if options.quick else 1000, degree=3)
    tables = simulate_sites(dag, sites=4, rows=1000)
    results = {}
    for runtime in ("inprocess", "ray"):
        with Federation.open(tables, runtime=runtime) as sites:
            results[runtime] = best_search(sites, repeats=5)
    base = results["inprocess"].stats.seconds["search"]
    print_table(
        ["runtime", "search, s", "ratio", "tests", "rounds", "differences"],
        (
            [
                runtime,
                f"{result.stats.seconds['search']:.2f}",
                f"{result.stats.seconds['search'] / base:.2f}",
                f"{result.stats.tests:,}",
                result.stats.rounds,
                compare(result, results["inprocess"]).shd,
            ]
            for runtime, result in results.items()
        ),
    )


def _gaussian(variables: int, degree: int) -> tuple[str, nx.DiGraph, pa.Table]:
    dag = random_dag(variables, degree)
    return f"Gaussian, {variables:,} variables", dag, LinearGaussian.random(dag).sample(1000)


def _tetrad(search: str, options: Namespace) -> dict[str, Tool]:
    if not options.tetrad:
        return {}
    return {"Tetrad": partial(peers.tetrad, search=search, jar=options.tetrad.resolve())}


def _fedpc(search: Callable[[Federation], Result], table: pa.Table, test: str = "auto") -> Result:
    def whole(table: pa.Table) -> Result:
        with open_here({"one": table}, test=test) as site:
            return search(site)

    result, seconds = timed(whole, table)
    result.stats.seconds["all"] = seconds
    return result


def _print_race(entries: list[tuple[str, nx.DiGraph, pa.Table, dict[str, Tool]]]) -> None:
    def rows() -> Iterator[list[object]]:
        for label, dag, table, tools in entries:
            best = _best_of_turns(tools, table)
            for name, result in best.items():
                ratio = _seconds(result) / _seconds(best["fedpc"])
                yield [
                    label,
                    name,
                    f"{_seconds(result):.3f}",
                    f"{ratio:.2f}",
                    *_errors(result, dag),
                ]

    headings = "table", "tool", "CPU s", "times fedpc's", "missed", "false", "misoriented"
    with threadpool_limits(1):
        print_table(headings, rows())


def _best_of_turns(tools: dict[str, Tool], table: pa.Table) -> dict[str, Result]:
    """Let the tools take turns, so that a slow spell of the machine falls on all."""
    runs: dict[str, list[Result]] = {name: [] for name in tools}
    for turn in range(TURNS):
        for name, tool in tools.items():
            # Tetrad repeats itself, inside one Java process.
            if sum(map(_seconds, runs[name])) < ENOUGH_SECONDS and not (turn and name == "Tetrad"):
                runs[name].append(tool(table))
    return {name: min(results, key=_seconds) for name, results in runs.items()}


def _seconds(result: Result) -> float:
    return result.stats.seconds["all"]


def _errors(result: Result, dag: nx.DiGraph) -> list[int]:
    errors = compare(result, dag)
    return [errors.omissions, errors.commissions, errors.orientation_errors]


if __name__ == "__main__":
    jar = {"type": Path, "metavar": "JAR", "help": "Tetrad 7.6's jar, which needs Java 21"}
    run_parts(
        __doc__, search, default, mixed, gaussian, orders, accuracy, command, runtimes, tetrad=jar
    )
