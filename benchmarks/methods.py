"""The figures of docs/choosing.md: methods, tests, combiners and confidence on simulated sites.

Graphs have mean degree 3, and every site draws parameters of its own. A cell such as 1.2 + 0.3
gives the mean numbers of missing and of false edges.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import count, islice, product

import networkx as nx
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.support import open_here, print_table, run_parts, timed
from fedpc import Comparison, bootstrap, compare, fci, ges, pc, undirected
from fedpc.choices import COMBINERS
from fedpc.simulate import LinearGaussian, random_dag, simulate_sites
from tests.methods.helpers import exact_table, score

KINDS = ("continuous", "discrete")


def studies(options: Namespace, variables: int, degree: float = 3, seeds: int = 20, **simulation):
    """Yield graphs with their sites' tables, except for a constant column, which GES refuses."""
    dags = ((seed, random_dag(variables, degree, seed)) for seed in count())
    drawn = ((dag, simulate_sites(dag, seed=seed, **simulation)) for seed, dag in dags)
    varied = (
        (dag, tables)
        for dag, tables in drawn
        if all(len(column.unique()) > 1 for table in tables.values() for column in table.columns)
    )
    return islice(varied, 2 if options.quick else seeds)


def errors(found: Sequence[Comparison]) -> str:
    missing, false = np.mean([(it.omissions, it.commissions) for it in found], axis=0)
    return f"{missing:.1f} + {false:.1f}"


def speed(options: Namespace) -> None:
    """Race GES against causal-learn's on one table, by CPU time, and then let it grow."""
    from causallearn.search.ScoreBased.GES import ges as their_ges
    from causallearn.utils.PDAG2DAG import pdag2dag

    def race() -> Iterator[Sequence[object]]:
        for _, tables in studies(options, 12 if options.quick else 30, seeds=5, sites=1, rows=1000):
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
        pc(open_here(next(studies(options, 10))[1]))  # Loads the kernels.
        for variables in (30, 100) if options.quick else (30, 100, 300, 1000):
            sites = open_here(next(studies(options, variables, sites=3, rows=1000))[1])
            runs = (timed(search, sites) for search in (pc, ges, undirected))
            yield variables, *(f"{seconds:.2f} s, {it.stats.rounds}" for it, seconds in runs)

    with threadpool_limits(1):
        print_table(("fedpc, s", "causal-learn, s", "ratio", "fedpc's lead in BIC"), race())
        print_table(("variables", "PC: time, rounds", "GES", "undirected"), growth())


def exact(options: Namespace) -> None:
    """Count the true CPDAGs that GES returns from tables with the population's covariance."""

    def recovered(degree: int, rows: int, penalty: float) -> str:
        dags = [random_dag(10, degree, seed) for seed in range(5 if options.quick else 50)]
        sites = (open_here({"site": exact_table(dag, rows, at)}) for at, dag in enumerate(dags))
        found = (
            compare(ges(it, penalty=penalty), dag) for it, dag in zip(sites, dags, strict=True)
        )
        return f"{sum(it.shd == 0 for it in found)} of {len(dags)}"

    cases = {"10,000 rows": (10_000, 1), "100,000 rows": (100_000, 1), "in the limit": (100, 1e-9)}
    rows = ((degree, *(recovered(degree, *it) for it in cases.values())) for degree in (2, 3, 4))
    print_table(("mean degree", *cases), rows)


def sites(options: Namespace) -> None:
    """Compare the federation with one site alone, and with the sites' rows end to end."""

    def cells(kind: str, variables: int, rows: int, number: int) -> Iterator[str]:
        found = []
        for dag, tables in studies(options, variables, kind=kind, sites=number, rows=rows):
            together = open_here(tables)
            alone = open_here({"one": tables["site1"]})
            stacked = open_here({"all": pa.concat_tables(tables.values())})
            results = ges(together), pc(together), ges(alone), ges(stacked)
            found.append([compare(result, dag) for result in results])
        columns = list(zip(*found, strict=True))
        totals = [sum(it.omissions + it.commissions for it in column) for column in columns]
        for column, total in zip(columns, totals, strict=True):
            yield f"**{errors(column)}**" if total == min(totals) else errors(column)
        yield ", ".join(f"{np.mean([it.orientation_errors for it in c]):.1f}" for c in columns[:2])

    settings = product(KINDS, (15,) if options.quick else (15, 40), (100, 1000), (2, 5, 15))
    searches = ("GES", "PC", "GES, one site", "GES, concatenated", "misoriented: GES, PC")
    print_table(
        ("data", "variables", "rows", "sites", *searches), ((*it, *cells(*it)) for it in settings)
    )


def density(options: Namespace) -> None:
    """Follow each search from sparse graphs to dense: 20 variables, 5 sites of 1,000 rows."""

    def cells(kind: str, degree: int) -> Iterator[str]:
        cases = studies(options, 20, degree, kind=kind, sites=5, rows=1000)
        opened = [(dag, open_here(tables)) for dag, tables in cases]
        for search in (pc, ges, undirected):
            yield errors([compare(search(it), dag) for dag, it in opened])

    rows = ((*it, *cells(*it)) for it in product(KINDS, (2, 4, 6)))
    print_table(("data", "mean degree", "PC", "GES", "undirected"), rows)


def penalty(options: Namespace) -> None:
    """Run GES with several penalties on 15 variables."""
    penalties = 0.5, 1, 2

    def cells(kind: str, number: int, rows: int) -> Iterator[str]:
        cases = studies(options, 15, kind=kind, sites=number, rows=rows)
        opened = [(dag, open_here(tables)) for dag, tables in cases]
        for weight in penalties:
            yield errors([compare(ges(it, penalty=weight), dag) for dag, it in opened])

    cases = ("continuous", 2, 100), ("discrete", 15, 100), ("discrete", 15, 1000)
    headings = "data", "sites", "rows", *(f"penalty {weight}" for weight in penalties)
    print_table(headings, ((*it, *cells(*it)) for it in cases))


def tests(options: Namespace) -> None:
    """Run PC with each test that could take the data: 15 variables and 15 samples."""

    def series() -> Iterator[tuple[nx.DiGraph, dict[str, list[pa.Table]]]]:
        for dag, _ in studies(options, 15, sites=1):
            models = [LinearGaussian.random(dag, seed) for seed in range(15)]
            subjects = [
                it.sample(200, at + 15, autocorrelation=0.8) for at, it in enumerate(models)
            ]
            yield dag, {"site": subjects}

    def rows() -> Iterator[Sequence[object]]:
        tables = studies(options, 15, kind="discrete", sites=15, rows=100)
        for data, cases, names in (
            ("discrete, 100 rows", tables, ("chi2-adjusted", "chi2", "g2", "mixed")),
            ("series, 200 points", series(), ("timeseries", "fisher-z")),
        ):
            opened = [(dag, open_here(tables)) for dag, tables in cases]
            for test in names:
                yield (
                    data,
                    test,
                    errors([compare(pc(it.using(test=test)), dag) for dag, it in opened]),
                )

    print_table(("data", "test", "errors"), rows())


def combiners(options: Namespace) -> None:
    """Run PC with each combiner: 15 variables, 10 sites of 100 rows."""

    def opened(kind: str, blank: int):
        """Give the last `blank` sites no edge at all."""
        for seed, (dag, tables) in enumerate(studies(options, 15, kind=kind, sites=10, rows=100)):
            noise = simulate_sites(nx.create_empty_copy(dag), sites=10, rows=100, seed=1000 + seed)
            yield dag, open_here(tables | dict(list(noise.items())[10 - blank :]))

    columns = {
        "continuous": list(opened("continuous", 0)),
        "discrete": list(opened("discrete", 0)),
        "continuous, edges at 2 sites only": list(opened("continuous", 8)),
    }

    def cells(combine: str) -> Iterator[str]:
        for cases in columns.values():
            yield errors([compare(pc(it.using(combine=combine)), dag) for dag, it in cases])

    print_table(("combiner", *columns), ((name, *cells(name)) for name in COMBINERS))


def confidence(options: Namespace) -> None:
    """Count the true edges by confidence: 20 variables, 3 sites of 100 or 1,000 rows, 50 runs."""
    bands = {"under 0.1": 0, "0.1 to 0.5": 0.1, "0.5 to 0.7": 0.5, "0.7 to 0.9": 0.7, "0.9 up": 0.9}

    def cells(search, kind: str) -> Iterator[str]:
        pairs, arrows = [], []
        for rows in (100, 1000):
            for dag, tables in studies(options, 20, seeds=10, kind=kind, rows=rows):
                truth = nx.moral_graph(dag) if search is undirected else dag.to_undirected()
                runs = 10 if options.quick else 50
                for it in bootstrap(search, open_here(tables), runs=runs).confidence:
                    pairs.append((it.adjacent, truth.has_edge(it.a, it.b)))
                    for symbol, arc in (("-->", (it.a, it.b)), ("<--", (it.b, it.a))):
                        arrows += [dag.has_edge(*arc)] * (it.orientations.get(symbol, 0) >= 0.9)
        shares, true = np.array(pairs).T
        band = np.digitize(shares, list(bands.values())) - 1
        for found in (*(true[band == at] for at in range(len(bands))), arrows):
            yield f"{np.mean(found):.1%} of {len(found):,}" if len(found) else ""

    cases = product((pc, fci, ges, undirected), KINDS)
    rows = ((search.__name__, kind, *cells(search, kind)) for search, kind in cases)
    print_table(("method", "data", *bands, "arrows, 0.9 up"), rows)


if __name__ == "__main__":
    run_parts(__doc__, sites, density, penalty, exact, speed, tests, combiners, confidence)
