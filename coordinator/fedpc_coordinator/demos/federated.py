"""The story that `fedpc demo` tells. Every figure in it is computed."""

from collections.abc import Callable

import pyarrow as pa

from fedpc import Result, compare, pc
from fedpc.simulate import random_dag, simulate_sites
from fedpc_coordinator.federation import Federation


def federated(runtime: str, seed: int, say: Callable[[str], None]) -> Result:
    """Set one site alone and the concatenated rows against the federation."""
    dag = random_dag(20, degree=2.5, seed=seed)
    tables = simulate_sites(dag, sites=4, rows=200, seed=seed)
    first, *_ = tables.values()
    say(
        f"{len(tables)} sites with {len(first)} rows each share one graph ({len(dag)} variables, "
        f"{dag.number_of_edges()} edges),\nbut each has effects of its own size and sign."
    )
    with Federation.open(tables, runtime=runtime) as sites:
        federation = pc(sites)
    results = {
        "one site alone": _learn_here(first),
        "all rows concatenated": _learn_here(pa.concat_tables(tables.values())),
        "federation (p-values only)": federation,
    }
    say(f"\n{'':26}  missed edges  false edges  wrongly oriented")
    for label, result in results.items():
        errors = compare(result, dag)
        counts = errors.omissions, errors.commissions, errors.orientation_errors
        say("{:26}  {:12}  {:11}  {:16}".format(label, *counts))
    stats, place = federation.stats, "on Ray actors" if runtime == "ray" else "in this process"
    say(
        f"\nThe sites ran {place} and answered {stats.tests:,} tests in {stats.rounds} rounds "
        f"({stats.seconds['search']:.2f} s)."
    )
    return federation


def _learn_here(table: pa.Table) -> Result:
    with Federation.open({"one": table}, runtime="inprocess") as site:
        return pc(site)
