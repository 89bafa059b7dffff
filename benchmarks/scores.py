"""BOSS and GES with their defaults on data that are not linear and Gaussian, beside PC.

Each cell has the mean numbers of missed + false edges, and then of misoriented ones.
"""

import csv
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc_
from pyarrow.csv import ConvertOptions, read_csv

from benchmarks.methods import DATA, Study
from benchmarks.support import open_here, print_table, public, run_parts, seeds
from benchmarks.survey import simulate_survey
from fedpc import boss, compare, ges, pc
from fedpc.simulate import random_dag

BENDS = (np.square, np.abs, np.tanh, lambda x: np.sin(1.5 * x), lambda x: np.maximum(x, 0))


def additive(seed: int, *, curved: float = 0, binary: float = 0, skewed: bool = False) -> Study:
    """Three sites of 1,000 rows, with these shares of curved edges and of logistic variables."""
    dag, rng = random_dag(20, 3, seed), np.random.default_rng(seed)
    bends = {e: BENDS[rng.integers(len(BENDS))] for e in dag.edges if rng.random() < curved}
    weights = {edge: rng.choice([-1, 1]) * rng.uniform(0.3, 0.9) for edge in dag.edges}
    logistic = {node for node in dag if rng.random() < binary}

    def table() -> pa.Table:
        columns: dict[str, np.ndarray] = {}
        for node in nx.topological_sort(dag):
            total = rng.exponential(size=1000) if skewed else rng.normal(size=1000)
            for parent in dag.pred[node]:
                cause = (columns[parent] - columns[parent].mean()) / columns[parent].std()
                acting = bends.get((parent, node), np.positive)(cause)
                total += weights[parent, node] * (acting - acting.mean()) / acting.std()
            columns[node] = 1 * (total > 0.5) if node in logistic else total
        return pa.table(columns)

    return dag, {f"site{at}": table() for at in range(3)}


def logistic_children(seed: int) -> Study:
    dag, rng = nx.DiGraph(("cause", f"sign{at}") for at in range(6)), np.random.default_rng(seed)

    def table() -> pa.Table:
        cause = rng.normal(size=10_000)
        signs = {it: 1 * (2 * cause > rng.logistic(size=10_000)) for it in dag.succ["cause"]}
        return pa.table({"cause": cause} | signs)

    return dag, {f"site{at}": table() for at in range(3)}


def with_gaps(draw: Callable[[int], Study], share: float, seed: int) -> Study:
    (dag, tables), rng = draw(seed), np.random.default_rng(seed)
    return dag, {
        name: pa.table({v: pc_.if_else(rng.random(len(it)) < share, None, it[v]) for v in dag})
        for name, it in tables.items()
    }


HARD: dict[str, Callable[[int], Study]] = {
    "one cause of six logistic signs, 3 x 10,000": logistic_children,
    "half of the variables binary, 3 x 1,000": partial(additive, binary=0.5),
    "half of the edges curved, 3 x 1,000": partial(additive, curved=0.5),
    "linear with skewed noise, 3 x 1,000": partial(additive, skewed=True),
    "log-normal, 5 x 300": DATA["log-normal, 5 x 300"],
    "5% gaps, 5 x 300": DATA["5% gaps, 5 x 300"],
    "30% gaps, 3 x 1,000": partial(with_gaps, additive, 0.3),
    "discrete with 5% gaps, 5 x 1,000": partial(with_gaps, DATA["discrete, 5 x 1,000"], 0.05),
    "survey of 16 mixed columns, 2 x 6,000": simulate_survey,
}
SEARCHES = {"`pc`": pc, "`boss`": boss, "`ges`": ges}


def simulated(options: Namespace) -> None:
    def cells(draw: Callable[[int], Study]) -> Iterator[str]:
        cases = [(dag, open_here(tables)) for dag, tables in map(draw, seeds(options, 3))]
        for search in SEARCHES.values():
            found = [compare(search(sites), dag) for dag, sites in cases]
            counts = [(it.omissions, it.commissions, it.orientation_errors) for it in found]
            yield "{:.1f} + {:.1f}, {:.1f}".format(*np.mean(counts, axis=0))

    rows = ((name, *cells(draw)) for name, draw in HARD.items())
    print_table(("data, sites x rows", *SEARCHES), rows)


def cohort_by_country() -> Study | None:
    if not (folder := public("cohort")):
        return None
    with (folder / "truth.csv").open() as file:
        dag = nx.DiGraph((row["from"], row["to"]) for row in csv.DictReader(file))
    dag.remove_node("country")
    table = read_csv(
        folder / "cohort.csv", convert_options=ConvertOptions(strings_can_be_null=True)
    )
    return dag, {
        name: table.filter(pc_.field("country") == name).drop_columns("country")
        for name in sorted(table["country"].drop_null().unique().to_pylist())
    }


def cohort(options: Namespace) -> None:
    """A site for each country, against the 99 edges that do not involve the country."""
    if study := cohort_by_country():
        dag, sites = study[0], open_here(study[1])
        found = ((name, compare(search(sites), dag)) for name, search in SEARCHES.items())
        rows = ((name, it.omissions, it.commissions) for name, it in found)
        print_table(("cohort by country", "missed", "false"), rows)


if __name__ == "__main__":
    run_parts(__doc__, simulated, cohort)
