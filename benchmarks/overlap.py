"""DCI on sites that each lack a fifth of the variables: exactness, accuracy and growth."""

from argparse import Namespace
from collections import Counter
from statistics import median

import networkx as nx
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.support import open_here, print_table, run_parts, timed
from fedpc import Oracle, Result, dci
from fedpc.search.dci.constraints import Problem, findings
from fedpc.search.dci.structures import Structures
from fedpc.search.dci.views import survey
from fedpc.search.run import SearchRun
from fedpc.simulate import random_dag, simulate_sites
from tests.overlap.brute_force import contradictions, dci_differs, fci_differs, is_valid_class

Tables = dict[str, pa.Table]


def study(variables: int, seed: int, rows: int = 2500, kind: str = "continuous"):
    """Return a DAG of mean degree 2.5, and the tables of two or three sites."""
    dag = random_dag(variables, degree=2.5, seed=seed)
    return dag, simulate_sites(dag, sites=2 + seed % 2, rows=rows, kind=kind, hide=0.2, seed=seed)


def exact(options: Namespace) -> None:
    """Hold the searches to brute force, and on larger graphs to the true graph."""

    def contradicted(seed: int) -> bool:
        dag, tables = study(10 + seed % 16, seed, rows=1)
        oracle = Oracle(dag, [table.column_names for table in tables.values()])
        return bool(contradictions(dci(oracle), dag))

    table = []
    for check, differs, cases in (
        ("DCI's summary and classes equal brute force, 4 and 5 variables", dci_differs, 1050),
        ("FCI equals brute force, 4 and 5 variables", fci_differs, 1000),
        ("the true graph fits DCI's summary, 10 to 25 variables", contradicted, 100),
    ):
        seeds = range(cases // 50 if options.quick else cases)
        table.append((check, len(seeds), sum(map(differs, seeds))))
    print_table(("check, with an oracle", "cases", "failures"), table)


def accuracy(options: Namespace) -> None:
    """Score DCI on 15 variables. A mark on a false edge counts as wrong."""
    runs = 5 if options.quick else 50
    table = []
    headings = (
        *("data", "rows", "valid", "none dropped", "none dropped, unpooled", "dropped (median)"),
        *("edge precision", "edge recall", "mark precision", "mark recall"),
    )
    for kind in ("continuous", "discrete"):
        for rows in (50, 2500) if options.quick else (100, 500, 2500):
            total: Counter[str] = Counter()
            dropped, constraints = [], []
            for seed in range(runs):
                dag, tables = study(15, seed, rows, kind)
                with open_here(tables) as sites:
                    result = dci(sites, classes=1, alpha=0.05)
                total.update(scores(result, dag), unpooled=fits_without_pooling(tables))
                dropped.append(len(result.overlap.dropped))
                constraints.append(result.overlap.constraints)
            row = (
                *(kind, rows, f"{total['valid']}/{runs}", dropped.count(0), total["unpooled"]),
                f"{median(dropped):g} of {median(constraints):g}",
                *(
                    f"{total[f'right {what}'] / max(total[f'{base} {what}'], 1):.3f}"
                    for what in ("edges", "marks")
                    for base in ("found", "true")
                ),
            )
            table.append(row)
    print_table(headings, table)


def scores(result: Result, dag: nx.DiGraph) -> dict[str, int]:
    """Count the `present` edges, and the tails and arrowheads on them, against the true graph."""
    true = {(a, b, "tail") for a, b in dag.edges} | {(b, a, "arrow") for a, b in dag.edges}
    ends = (end for edge in result.present for end in (edge, edge.reversed()))
    found = {(end.a, end.b, end.marks[0]) for end in ends if end.marks[0] != "circle"}
    skeleton = dag.to_undirected()
    return {
        "valid": result.complete and is_valid_class(result.classes()[0], result),
        "true edges": dag.number_of_edges(),
        "found edges": len(result.present),
        "right edges": sum(skeleton.has_edge(edge.a, edge.b) for edge in result.present),
        "true marks": len(true),
        "found marks": len(found),
        "right marks": len(found & true),
    }


def fits_without_pooling(tables: Tables) -> bool:
    """Tell whether some structure fits all that the sites find when each tests alone."""
    names = {name for table in tables.values() for name in table.column_names}
    views, found = [], []
    for table in tables.values():
        # A constant column is a variable that nobody measured, so all sites number theirs alike.
        padded = table
        for name in names.difference(table.column_names):
            padded = padded.append_column(name, [np.zeros(len(table))])
        with open_here({"alone": padded}) as site:
            run = SearchRun(site, alpha=0.05)
            (view,) = survey(run, None)
            found += findings(run, view, len(views))
            views.append(view)
    problem = Problem.of(run, views, found)
    return all(map(Structures(run, problem).impose, problem.soft))


def growth(options: Namespace) -> None:
    """Time the whole search on continuous data of 2,500 rows, with the default budgets."""
    runs = 2 if options.quick else 10
    table = []
    with open_here(study(15, 0)[1]) as sites:
        dci(sites)  # Loads the compiled kernels.
    for variables in (15, 25, 50) if options.quick else (15, 25, 50, 75, 100):
        seconds, results = [], []
        for seed in range(runs):
            with threadpool_limits(1), open_here(study(variables, seed)[1]) as sites:
                result, took = timed(dci, sites)
            results.append(result)
            seconds.append(took)
        tests = f"{median(result.stats.tests for result in results):,.0f}"
        complete = f"{sum(result.complete for result in results)}/{runs}"
        table.append((variables, f"{median(seconds):.2f}", f"{max(seconds):.2f}", tests, complete))
    headings = "variables", "CPU seconds (median)", "slowest", "tests (median)", "complete"
    print_table(headings, table)


if __name__ == "__main__":
    run_parts(__doc__, exact, accuracy, growth)
