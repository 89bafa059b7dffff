"""BOSS across sites, beside FLOP on the pooled rows: errors, time, rounds and memory.

Errors are structural Hamming distances between CPDAGs. FLOP (`flopsearch`) gets its recommended
penalty of 2, and all rows, standardised by site. No setting of BOSS was chosen on these seeds.
"""

import resource
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import flopsearch
import networkx as nx
import numpy as np
import pyarrow as pa
from scipy.stats import zscore
from threadpoolctl import threadpool_limits

from benchmarks.support import FIRST_SEED, open_here, print_table, run_parts, seeds, timed
from fedpc import Result, boss, compare, ges, pc
from fedpc.simulate import LinearGaussian, random_dag, simulate_sites

RESTARTS = 20
# Mean degree, the largest weight, and rows at each site.
GRAPHS = {"sparse, weak": (3, 0.4, 120), "dense": (6, 0.6, 800)}
WEIGHTS = ("the same", "other sizes", "drawn apart")


def consortium(
    variables: int, sites: int, graph: str, weights: str, seed: int
) -> tuple[nx.DiGraph, dict[str, pa.Table]]:
    """Draw weights of either sign from 0.1 up. "other sizes" multiplies them by exp N(0, 0.4)."""
    degree, largest, rows = GRAPHS[graph]
    dag, rng = random_dag(variables, degree, seed), np.random.default_rng(seed)

    def drawn() -> np.ndarray:
        return rng.choice([-1, 1], dag.size()) * rng.uniform(0.1, largest, dag.size())

    shared, tables = drawn(), {}
    for site in range(sites):
        own = drawn() if weights == "drawn apart" else shared
        if weights == "other sizes":
            own = own * rng.lognormal(0, 0.4, dag.size())
        model = LinearGaussian(dag, dict(zip(dag.edges, own, strict=True)), dict.fromkeys(dag, 1))
        tables[f"site{site}"] = model.sample(rows, rng)
    return dag, tables


def flop(tables: dict[str, pa.Table], restarts: int) -> np.ndarray:
    pooled = np.vstack([zscore(np.column_stack(table.columns)) for table in tables.values()])
    return flopsearch.flop(pooled, 2.0, restarts=restarts)


def flop_errors(marks: np.ndarray, dag: nx.DiGraph) -> int:
    """FLOP writes 1 for an arrow, and 2 both ways for an undirected edge."""
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.DAG2CPDAG import dag2cpdag

    nodes = {name: GraphNode(name) for name in dag}
    truth = Dag(list(nodes.values()))
    for a, b in dag.edges:
        truth.add_directed_edge(nodes[a], nodes[b])
    differs = (marks > 0) != (dag2cpdag(truth).graph == -1)
    return int(np.triu(differs | differs.T).sum())


def pooled(options: Namespace) -> None:
    """Compare mean errors. The aim is 1.3 times FLOP's plus 1, or a third if drawn apart."""

    def cells(variables: int, sites: int, graph: str, weights: str) -> Sequence[object]:
        found, rounds = [], []
        for seed in seeds(options, 5 if graph == "dense" and variables * sites >= 400 else 10):
            dag, tables = consortium(variables, sites, graph, weights, seed)
            ours = boss(open_here(tables))
            theirs = flop_errors(flop(tables, RESTARTS), dag)
            found.append([compare(ours, dag).shd, theirs])
            rounds.append(ours.stats.rounds)
        means = np.mean(found, axis=0)
        aim = means[1] / 3 if weights == "drawn apart" else 1.3 * means[1] + 1
        return *(f"{it:.1f}" for it in means), "met" if means[0] <= aim else "missed", max(rounds)

    sizes = [(22, 8)] if options.quick else [(22, 8), (50, 8), (22, 3), (22, 20)]
    cases = [(*size, *it) for size in sizes for it in product(GRAPHS, WEIGHTS)]
    headings = "variables", "sites", "graph", "weights", "BOSS", "FLOP", "aim", "most rounds"
    with threadpool_limits(1):
        print_table(headings, ((*it, *cells(*it)) for it in cases))


def one_table(variables: int, seed: int) -> tuple[nx.DiGraph, dict[str, pa.Table]]:
    dag = random_dag(variables, 4, seed)
    return dag, simulate_sites(dag, sites=1, rows=1000, seed=seed)


def table(options: Namespace) -> None:
    """Race on one table of 100 variables and 1,000 rows, loading included: means of 10 graphs."""
    cases = [one_table(30 if options.quick else 100, seed) for seed in seeds(options, 10)]
    searches = {
        "BOSS": lambda tables: boss(open_here(tables)),
        "GES": lambda tables: ges(open_here(tables)),
        "PC": lambda tables: pc(open_here(tables)),
        "FLOP, no restart": partial(flop, restarts=0),
        f"FLOP, {RESTARTS} restarts": partial(flop, restarts=RESTARTS),
    }

    def cells(search) -> Iterator[str]:
        search(one_table(10, 0)[1])  # Loads the kernels.
        runs = [(dag, *timed(search, tables)) for dag, tables in cases]
        errors = [
            compare(it, dag).shd if isinstance(it, Result) else flop_errors(it, dag)
            for dag, it, _ in runs
        ]
        yield f"{np.mean(errors):.1f}"
        yield f"{np.mean([seconds for _, _, seconds in runs]):.2f}"

    with threadpool_limits(1):
        rows = ((name, *cells(search)) for name, search in searches.items())
        print_table(("search", "errors", "seconds"), rows)


def growth(options: Namespace) -> None:
    """Follow the costs on one table of 1,000 rows. Memory is the peak of the whole process."""

    def cells(variables: int) -> Sequence[object]:
        dag, tables = one_table(variables, FIRST_SEED)
        sites = open_here(tables)
        result, seconds = timed(boss, sites)
        peak_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        costs = result.stats.rounds, f"{result.stats.tests:,}", f"{seconds:.1f}", peak_kb // 1000
        return compare(result, dag).shd, *costs

    with threadpool_limits(1):
        boss(open_here(one_table(10, 0)[1]))
        sizes = (22,) if options.quick else (22, 50, 100, 200, 500)
        headings = "variables", "errors", "rounds", "queries", "seconds", "MB"
        print_table(headings, ((size, *cells(size)) for size in sizes))


if __name__ == "__main__":
    run_parts(__doc__, growth, table, pooled)
