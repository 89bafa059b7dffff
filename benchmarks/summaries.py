"""Summaries beside the live sites that they stand in for, under the default policy.

Errors are the mean numbers of missed + false edges.
"""

import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, product
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.methods import DATA, Study, plain
from benchmarks.scores import additive, cohort_by_country
from benchmarks.support import open_here, print_table, public, run_parts
from fedpc import boss, compare, pc
from fedpc.queries.batches import Queries
from fedpc.simulate import read_bif, simulate_consortium, simulate_sites
from fedpc_coordinator import Federation
from fedpc_sites import Policy, summarise
from fedpc_sites.plan import SitePlan
from tests.summaries.helpers import dictionary_for

EPSILONS = (0.25, 1, 4, 8)
# The first seed. Nothing was tuned on these.
FIRST = 500


def seeds(options: Namespace, count: int) -> range:
    return range(options.first, options.first + (2 if options.quick else count))


def summarised(tables: dict, **options) -> Federation:
    if options.get("epsilon"):
        options["dictionary"] = dictionary_for(list(tables.values()))
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{name}.summary") for name in tables}
        for name, file in files.items():
            summarise(tables[name], file, state=Path(folder, name), **options)
        return open_here(files)


def errors(search: Callable, cases: list[tuple[nx.DiGraph, Federation]]) -> str:
    found = [compare(search(sites), dag) for dag, sites in cases]
    return "{:.1f} + {:.1f}".format(*np.mean([(it.omissions, it.commissions) for it in found], 0))


def rejected(cases: list[tuple[nx.DiGraph, Federation]]) -> str:
    """Test each pair that has no edge given the later one's parents, at 0.05."""
    log_p = []
    for dag, sites in cases:
        at = sites.variables.index
        apart = (it for it in combinations(nx.topological_sort(dag), 2) if not dag.has_edge(*it))
        nulls = [(at(x), at(y), list(map(at, dag.pred[y]))) for x, y in apart]
        log_p += sites.ask(Queries.of(nulls)).log_p.tolist()
    return f"{np.mean(np.array(log_p)[~np.isnan(log_p)] < np.log(0.05)):.1%}"


def consortium(seed: int, rows: tuple[int, ...] = (250,) * 12) -> Study:
    tables, dag, _ = simulate_consortium(rows, seed=seed)
    return dag, tables


def log_normal(seed: int, rows: int) -> Study:
    dag, tables = plain(seed, degree=2.5, sites=4, rows=rows)

    def skewed(table: pa.Table) -> pa.Table:
        return pa.table({v: np.exp(table[v] / np.std(table[v])) for v in table.column_names})

    return dag, {name: skewed(table) for name, table in tables.items()}


def network(name: str, seed: int, rows: int) -> Study:
    """Four sites that all have the network's own probabilities."""
    model, rng = _network(name), np.random.default_rng(seed)
    return model.dag, {f"site{at}": model.sample(rows, rng) for at in range(4)}


@cache
def _network(name: str):
    return read_bif(public("networks") / f"{name}.bif")


PLAIN: dict[str, Callable[[int], Study]] = {
    "Gaussian, 5 x 300": partial(plain, sites=5, rows=300),
    "log-normal, 5 x 300": DATA["log-normal, 5 x 300"],
    "consortium, 12 x 250": consortium,
    "half of the edges curved, 3 x 1,000": partial(additive, curved=0.5),
    "half of the variables binary, 3 x 1,000": partial(additive, binary=0.5),
    "5% gaps, 5 x 300": DATA["5% gaps, 5 x 300"],
    "discrete, 5 x 1,000": DATA["discrete, 5 x 1,000"],
}
PRIVATE: dict[str, Callable[..., Study]] = {
    "Gaussian": partial(plain, degree=2.5, sites=4),
    "log-normal": log_normal,
    "discrete": partial(plain, degree=2.5, sites=4, kind="discrete"),
    "consortium": lambda seed, rows: consortium(seed, (rows,) * 4),
    **{name: partial(network, name.lower()) for name in ("Asia", "Child", "Alarm")},
}


def without_noise(options: Namespace) -> None:
    def cells(studies: list[Study]) -> Iterator[str]:
        live = [(dag, open_here(tables)) for dag, tables in studies]
        sent = [(dag, summarised(tables)) for dag, tables in studies]
        for search in (pc, boss):
            yield from (errors(search, live), errors(search, sent))
        yield from (rejected(live), rejected(sent))

    studies = {
        name: list(map(draw, seeds(options, 5)))
        for name, draw in PLAIN.items()
        if options.only in name
    }
    if options.only in "cohort" and (cohort := cohort_by_country()):
        studies["cohort, by country"] = [cohort]
    headings = (f"{what}, {how}" for what in ("PC", "BOSS", "nulls") for how in ("live", "summary"))
    rows = ((name, *cells(own)) for name, own in studies.items())
    print_table(("data, sites x rows", *headings), rows)


def with_noise(options: Namespace) -> None:
    """PC's errors, and in brackets the share of nulls that are rejected."""

    def cells(draw: Callable[..., Study], rows: int) -> Iterator[str]:
        studies = [draw(seed, rows=rows) for seed in seeds(options, options.runs)]
        for epsilon in (None, *EPSILONS):
            opened = partial(summarised, epsilon=epsilon) if epsilon else open_here
            cases = [(dag, opened(tables)) for dag, tables in studies]
            yield f"{errors(pc, cases)} ({rejected(cases)})"

    names = list(PRIVATE)[: None if public("networks") else -3]
    settings = product([it for it in names if options.only in it], (2000, 10_000))
    rows = ((name, f"{size:,}", *cells(PRIVATE[name], size)) for name, size in settings)
    print_table(("4 sites", "rows each", "live", *(f"epsilon {it}" for it in EPSILONS)), rows)


def abide(options: Namespace) -> None:
    if not (folder := public("abide")):
        return
    sites = {it.name: it for it in sorted(folder.iterdir())}

    def edges(opened: Federation) -> set[frozenset[str]]:
        return {frozenset((edge.a, edge.b)) for edge in pc(opened).present}

    live = edges(open_here(sites, test="timeseries"))
    policies = {"subjects pooled": Policy(), "`min_subjects = 1`": Policy(min_subjects=1)}
    found = ((name, edges(summarised(sites, policy=it))) for name, it in policies.items())
    rows = (
        (name, len(it), f"{2 * len(it & live) / (len(it) + len(live)):.2f}") for name, it in found
    )
    print_table(("ABIDE", f"edges (live: {len(live)})", "Dice"), rows)


def speed(options: Namespace) -> None:
    """CPU seconds for 50 columns."""
    rows = 50_000 if options.quick else 1_000_000
    (table,) = simulate_sites(plain(0, 50)[0], sites=1, rows=rows).values()
    dictionary = dictionary_for([table])

    def seconds(work: Callable[[], object]) -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    def cells(source: Path) -> Iterator[str]:
        write = partial(summarise, source, source.with_suffix(".summary"), state=source.parent)
        load = seconds(SitePlan.own(source, None, {}).load)
        yield f"{load:.1f}"
        for work in (write, partial(write, epsilon=1, dictionary=dictionary, new_release=True)):
            yield f"{(spent := seconds(work)):.1f} ({spent / load:.1f} times)"

    summarised({"warm": table[:20_000]})
    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(table, Path(folder, "rows.csv"))
        parquet.write_table(table, Path(folder, "rows.parquet"))
        lines = ((it, *cells(Path(folder, f"rows.{it}"))) for it in ("csv", "parquet"))
        print_table((f"{rows:,} rows", "loading", "loading and summarising", "with noise"), lines)


if __name__ == "__main__":
    flags = {
        "only": {"default": "", "help": "only the data whose name has this in it"},
        "first": {"type": int, "default": FIRST, "help": "the first seed"},
        "runs": {"type": int, "default": 3, "help": "the runs for each cell with noise"},
    }
    run_parts(__doc__, without_noise, with_noise, abide, speed, **flags)
