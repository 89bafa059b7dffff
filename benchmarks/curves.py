"""PC on graphs whose edges are curves."""

import time
from argparse import Namespace
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.nulls import Rng
from benchmarks.peers import causal_learn
from benchmarks.support import open_here, print_table, run_parts
from fedpc import Result, compare, pc
from fedpc.simulate import random_dag

_CURVES = (lambda v: v, lambda v: (v * v - 1) / 1.4, lambda v: np.tanh(2 * v), np.abs, np.sin)


def nonlinear_sites(dag: nx.DiGraph, sites: int, rows: int, rng: Rng) -> dict[str, pa.Table]:
    """Each edge has one curve at all sites, and a weight of its own at each."""
    curves = {edge: _CURVES[rng.integers(len(_CURVES))] for edge in dag.edges}

    def table() -> pa.Table:
        columns = {}
        for node in nx.topological_sort(dag):
            terms = (rng.uniform(0.6, 1.2) * curves[p, node](columns[p]) for p in dag.pred[node])
            values = sum(terms) + rng.standard_normal(rows)
            columns[node] = (values - values.mean()) / values.std()
        return pa.table({node: columns[node] for node in dag})

    return {f"site{at}": table() for at in range(sites)}


def _by_fedpc(tables: dict[str, pa.Table], test: str) -> Result:
    """Time it from tables in memory to the graph, in CPU seconds."""
    started = time.process_time()
    with open_here(tables, test=test) as sites:
        result = pc(sites)
    result.stats.seconds["all"] = time.process_time() - started
    return result


def _race(variables: int, sites: int, rows: int, graphs: int, *tests: str) -> Iterator[list[str]]:
    dags = [random_dag(variables, 2, 2026 + at) for at in range(graphs)]
    studies = [
        nonlinear_sites(dag, sites, rows, np.random.default_rng(at)) for at, dag in enumerate(dags)
    ]
    for test in tests:
        runs = []
        if test != "kci":
            _by_fedpc(nonlinear_sites(random_dag(6, 3, 0), 1, 500, np.random.default_rng(0)), test)
        for dag, tables in zip(dags, studies, strict=True):
            result = (
                causal_learn(*tables.values(), test) if test == "kci" else _by_fedpc(tables, test)
            )
            wrong = compare(result, dag)
            errors = wrong.omissions, wrong.commissions, wrong.orientation_errors, wrong.shd
            runs.append([*errors, result.stats.seconds["all"]])
        *errors, seconds = np.mean(runs, axis=0)
        size = f"{variables} variables, {sites} x {rows:,} rows, {graphs} graphs"
        yield [size, test, *(f"{it:.1f}" for it in errors), f"{seconds:.3f}"]


_HEADINGS = ["data", "test", "missed", "false", "misoriented", "all", "CPU s"]


def graphs(options: Namespace) -> None:
    """Mean degree 2."""
    sizes = [(20, 1, 500, 10), (20, 8, 500, 5), (30, 8, 2000, 1)][: 1 if options.quick else None]
    print_table(_HEADINGS, (row for size in sizes for row in _race(*size, "fisher-z", "auto")))


def kci(options: Namespace) -> None:
    """Beside causal-learn's kernel test, whose time grows with the cube of the rows."""
    size = (8, 1, 100, 1) if options.quick else (20, 1, 300, 12)
    print_table(_HEADINGS, _race(*size, "fisher-z", "auto", "kci"))


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(__doc__, graphs, kci)
