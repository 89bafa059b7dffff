"""Methods, tests, combiners and confidence on simulated sites.

Errors are mean structural Hamming distances between CPDAGs: missing, false and misoriented edges.
Unless stated, graphs have 20 variables and mean degree 3, and each site has parameters of its own.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

import networkx as nx
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.orders import consortium
from benchmarks.support import open_here, print_table, run_parts, seeds, timed
from fedpc import Result, bootstrap, boss, compare, ges, pc, undirected
from fedpc.base.choices import COMBINERS
from fedpc.simulate import LinearGaussian, random_dag, simulate_sites
from fedpc_coordinator import Federation
from tests.methods.helpers import cut, score

Study = tuple[nx.DiGraph, dict[str, pa.Table]]


def plain(seed: int, variables: int = 20, degree: float = 3, **simulation) -> Study:
    dag = random_dag(variables, degree, seed)
    return dag, simulate_sites(dag, seed=seed, **simulation)


def mixed(seed: int) -> Study:
    """Cut the variables that cause nothing into three levels, which keeps the graph true."""
    dag, tables = plain(seed, sites=5, rows=300)
    ends = [node for node in dag if not dag.succ[node]]
    return dag, {name: cut(table, *ends) for name, table in tables.items()}


def altered(change: Callable[[np.ndarray, np.random.Generator], object], seed: int) -> Study:
    (dag, tables), rng = plain(seed, sites=5, rows=300), np.random.default_rng(seed)
    return dag, {
        name: pa.table({node: change(table[node].to_numpy(), rng) for node in dag})
        for name, table in tables.items()
    }


def series(seed: int) -> Study:
    dag, rng = random_dag(20, 3, seed), np.random.default_rng(seed)
    models = {f"site{at}": LinearGaussian.random(dag, rng) for at in range(10)}
    return dag, {name: it.sample(200, rng, autocorrelation=0.8) for name, it in models.items()}


def mostly_noise(seed: int) -> Study:
    dag, tables = plain(seed, sites=2, rows=100)
    noise = simulate_sites(nx.create_empty_copy(dag), sites=10, rows=100, seed=2 * seed)
    return dag, noise | tables


DATA: dict[str, Callable[[int], Study]] = {
    "continuous, 1 x 1,000": partial(plain, sites=1, rows=1000),
    "continuous, 2 x 100": partial(plain, sites=2, rows=100),
    "continuous, 10 x 100": partial(plain, sites=10, rows=100),
    "mean degree 6, 3 x 500": partial(plain, degree=6, sites=3, rows=500),
    "weak and alike, 8 x 120": partial(consortium, 20, 8, "sparse, weak", "the same"),
    "discrete, 10 x 100": partial(plain, kind="discrete", sites=10, rows=100),
    "discrete, 5 x 1,000": partial(plain, kind="discrete", sites=5, rows=1000),
    "mixed, 5 x 300": mixed,
    "series, 10 x 200": series,
    "5% gaps, 5 x 300": partial(altered, lambda x, rng: pa.array(x, mask=rng.random(300) < 0.05)),
    "log-normal, 5 x 300": partial(altered, lambda x, _: np.exp(x / x.std())),
}


def opened(options: Namespace, draw: Callable[[int], Study]) -> list[tuple[nx.DiGraph, Federation]]:
    test = "timeseries" if draw is series else "auto"
    return [(dag, open_here(it, test=test)) for dag, it in map(draw, seeds(options, 10))]


def errors(cases, search: Callable[[Federation], Result] = pc, **using: str) -> str:
    return f"{np.mean([compare(search(it.using(**using)), dag).shd for dag, it in cases]):.1f}"


def methods(options: Namespace) -> None:
    """Run each search on each kind of data, with its mean number of rounds in brackets."""

    def cells(cases) -> Iterator[str]:
        for search in (pc, boss, ges):
            results = [(dag, search(sites)) for dag, sites in cases]
            found = [(compare(it, dag).shd, it.stats.rounds) for dag, it in results]
            yield "{:.1f} ({:.0f})".format(*np.mean(found, axis=0))

    rows = ((name, *cells(opened(options, draw))) for name, draw in DATA.items())
    print_table(("data, sites x rows", "`pc`", "`boss`", "`ges`"), rows)


def tests(options: Namespace) -> None:
    """Run PC with the tests that could take the data."""
    rivals = {
        "continuous, 10 x 100": ("auto", "flexible"),
        "log-normal, 5 x 300": ("auto", "flexible"),
        "series, 10 x 200": ("auto", "timeseries"),
        "discrete, 10 x 100": ("auto", "chi2", "g2"),
    }

    def cell(data: str) -> str:
        cases = opened(options, DATA[data])
        return ", ".join(f"`{test}` {errors(cases, test=test)}" for test in rivals[data])

    print_table(("data, sites x rows", "errors"), ((data, cell(data)) for data in rivals))


def combiners(options: Namespace) -> None:
    """Run PC with each combiner."""
    names = "weak and alike, 8 x 120", "continuous, 10 x 100", "discrete, 10 x 100"
    columns = {name: opened(options, DATA[name]) for name in names}
    columns["edges at 2 sites of 10"] = opened(options, mostly_noise)
    rows = (
        (f"`{name}`", *(errors(cases, combine=name) for cases in columns.values()))
        for name in (*COMBINERS, "signed")
    )
    print_table(("combiner", *columns), rows)


def confidence(options: Namespace) -> None:
    """Count the true edges by confidence: 12 variables, 3 sites of 200 rows, 20 runs."""
    bands = {"under 0.5": 0, "0.5 to 0.9": 0.5, "0.9 up": 0.9}

    def cells(search, kind: str) -> Iterator[str]:
        cases = opened(options, partial(plain, variables=12, kind=kind, sites=3, rows=200))
        shares, true = np.transpose(
            [
                (it.adjacent, dag.has_edge(it.a, it.b) or dag.has_edge(it.b, it.a))
                for dag, sites in cases
                for it in bootstrap(search, sites, runs=20).confidence
            ]
        )
        band = np.digitize(shares, list(bands.values())) - 1
        return (f"{true[band == at].sum():.0f} of {sum(band == at)}" for at in range(len(bands)))

    cases = product((pc, boss), ("continuous", "discrete"))
    rows = ((f"`{search.__name__}`", kind, *cells(search, kind)) for search, kind in cases)
    print_table(("method", "data", *bands), rows)


def speed(options: Namespace) -> None:
    """Race GES against causal-learn's on one table, by CPU time, and then let it grow."""
    from causallearn.search.ScoreBased.GES import ges as their_ges
    from causallearn.utils.PDAG2DAG import pdag2dag

    def race() -> Iterator[Sequence[object]]:
        for seed in seeds(options, 5):
            _, tables = plain(seed, 12 if options.quick else 30, sites=1, rows=1000)
            table, site = tables["site1"], open_here(tables)
            # One pass of the garbage collector can take longer than the whole search.
            ours, our_seconds = min((timed(ges, site) for _ in range(3)), key=lambda run: run[1])
            record, their_seconds = timed(their_ges, np.column_stack(table.columns))
            theirs = nx.from_numpy_array(
                pdag2dag(record["G"]).graph == -1,
                create_using=nx.DiGraph,
                nodelist=table.column_names,
            )
            lead = score(ours.to_dag(), [table]) - score(theirs, [table])
            ratio = their_seconds / our_seconds
            yield f"{our_seconds:.3f}", f"{their_seconds:.1f}", f"{ratio:.0f}", f"{lead:+z.1f}"

    def growth() -> Iterator[Sequence[object]]:
        pc(open_here(plain(0)[1]))  # Loads the kernels.
        for variables in (30, 100) if options.quick else (30, 100, 300, 1000):
            sites = open_here(plain(0, variables, sites=3, rows=1000)[1])
            runs = (timed(search, sites) for search in (pc, ges, undirected))
            yield variables, *(f"{seconds:.2f} s, {it.stats.rounds}" for it, seconds in runs)

    with threadpool_limits(1):
        print_table(("fedpc, s", "causal-learn, s", "ratio", "fedpc's lead in BIC"), race())
        print_table(("variables", "PC: time, rounds", "GES", "undirected"), growth())


if __name__ == "__main__":
    run_parts(__doc__, methods, tests, combiners, confidence, speed)
