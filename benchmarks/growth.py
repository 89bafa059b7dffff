"""How the whole command grows with variables, rows and sites. Linear Gaussian, mean degree 3."""

import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from threadpoolctl import threadpool_limits

from benchmarks.support import FEDPC, measured, open_here, print_table, run_parts, timed
from fedpc import Result, pc
from fedpc.simulate import random_dag, simulate_sites


def variables(options: Namespace) -> None:
    """Four sites of 1,000 rows, on Ray."""
    _report((count, 1000, 4, "ray") for count in ((50,) if options.quick else (100, 1000, 5000)))


def rows(options: Namespace) -> None:
    """One CSV file of 20 variables, continuous and discrete."""
    counts = (1000,) if options.quick else (10_000, 100_000, 1_000_000)
    kinds = ("continuous", "discrete")
    _report((20, count, 1, "inprocess", kind) for kind in kinds for count in counts)


def gaps(options: Namespace) -> None:
    """CPU time, loading included, with and without 5% of the cells missing at random."""
    table = simulate_sites(random_dag(20, 3), sites=1, rows=1000 if options.quick else 100_000)
    whole, rng = table["site1"], np.random.default_rng(0)
    gappy = pa.table(
        [pa.array(it.to_numpy(), mask=rng.random(len(it)) < 0.05) for it in whole.columns],
        whole.column_names,
    )

    def row(test: str) -> list[str]:
        def search(table: pa.Table) -> None:
            with open_here({"one": table}, test=test) as site:
                pc(site)

        without, within = (min(timed(search, it)[1] for _ in range(3)) for it in (whole, gappy))
        return [test, f"{without:.2f}", f"{within:.2f}", f"{within / without:.1f}"]

    with threadpool_limits(1):
        print_table(["test", "no gaps, s", "gaps, s", "ratio"], map(row, ("auto", "fisher-z")))


def sites(options: Namespace) -> None:
    """100 variables and 1,000 rows at each site, on Ray."""
    _report((100, 1000, count, "ray") for count in ((2,) if options.quick else (2, 8, 32)))


def _report(cases: Iterable[tuple]) -> None:
    size = ["variables", "rows", "sites", "runtime"]
    seconds = ["start, s", "load, s", "search, s", "whole, s"]
    cost = ["tests", "rounds", "MB answered", "largest process, MB", "all processes, MB"]
    print_table([*size, *seconds, *cost], (_run(*case) for case in cases))


def _run(variables: int, rows: int, sites: int, runtime: str, kind: str = "continuous") -> list:
    tables = simulate_sites(random_dag(variables, degree=3), sites=sites, rows=rows, kind=kind)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.csv") for name in tables]
        for table, file in zip(tables.values(), files, strict=True):
            csv.write_csv(table, file)
        usage = measured(FEDPC, "learn", *files, "--runtime", runtime, "--out", folder)
        result = Result.load(folder)
    seconds = [result.stats.seconds[phase] for phase in ("start", "load", "search")]
    return [
        f"{variables:,} {kind}",
        f"{rows:,}",
        sites,
        runtime,
        *(f"{each:.2f}" for each in (*seconds, usage.seconds)),
        f"{result.stats.tests:,}" + ("" if result.complete else " (cut short)"),
        result.stats.rounds,
        f"{sum(site.bytes_sent for site in result.sites) / 1e6:,.2f}",
        f"{usage.largest_mb:,.0f}",
        f"{usage.total_mb:,.0f}",
    ]


if __name__ == "__main__":
    run_parts(__doc__, variables, rows, gaps, sites)
