"""How `validate` errs, and what effects and --sensitivity cost, and how well fits predict."""

import argparse
from functools import partial
from itertools import product

import networkx as nx
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.support import open_here, print_table, public, run_parts, timed
from fedpc import fit, pc, sensitivity, validate, with_effects
from fedpc.simulate import random_dag, read_bif, simulate_consortium, simulate_sites


def alarms(options: argparse.Namespace) -> None:
    """How often `validate` faults a true DAG, and names exactly the edge that was left out."""
    repeats = 5 if options.quick else 200
    faulted = named = 0
    for seed in range(options.seed, options.seed + repeats):
        dag = random_dag(12, seed=seed)
        forgotten = list(dag.edges)[seed % len(dag.edges)]
        with open_here(simulate_sites(dag, seed=seed)) as sites:
            faulted += validate(sites, dag).violations > 0
            missing = validate(sites, nx.restricted_view(dag, [], [forgotten])).missing_edges
        named += list(map(set, missing)) == [set(forgotten)]
    headings = ["true DAGs faulted", "forgotten edge named, and no other"]
    print_table(headings, [(f"{faulted / repeats:.1%}", f"{named / repeats:.1%}")])


def cost(options: argparse.Namespace) -> None:
    """CPU seconds of all sites together, on 1,000 rows each."""
    dag = random_dag(20 if options.quick else 100, seed=options.seed)

    def seconds(tables: dict[str, pa.Table]) -> tuple[float, float]:
        # Sites remember their fits, so each timing opens its own.
        with open_here(tables) as sites:
            graph, search = timed(pc, sites)
            return search, timed(partial(with_effects, graph), sites)[1]

    def rows():
        for kind, sites in product(("continuous", "discrete"), (4, 12)):
            tables = simulate_sites(dag, sites=sites, rows=1000, kind=kind, levels=2)
            least = np.min([seconds(tables) for _ in range(2)], axis=0)
            yield f"{len(dag)} {kind}", sites, *(f"{it:.2f}" for it in least)

    print_table(["variables", "sites", "search", "--effects"], rows())


def reuse(options: argparse.Namespace) -> None:
    """What --sensitivity costs with 8 sites, as multiples of the plain search."""
    cases = {
        "50 continuous, 8 x 500": simulate_sites(random_dag(50, seed=options.seed), sites=8),
        "30 discrete, 8 x 500": simulate_sites(random_dag(30), sites=8, kind="discrete"),
        "birth cohorts, 8 x 500": simulate_consortium([500] * 8, seed=options.seed).tables,
    }

    def rows():
        for name, tables in cases.items():
            with open_here(tables) as sites:
                pc(sites)
                (plain, once), (whole, all_) = (
                    timed(it, sites) for it in (pc, partial(sensitivity, pc))
                )
            asked = whole.sites[0].queries / plain.sites[0].queries
            yield name, f"{once:.2f}", f"{all_ / once:.1f}", f"{asked:.1f}"

    print_table(["data", "plain search, s", "CPU time", "questions"], rows())


def held_out(options: argparse.Namespace) -> None:
    """The held-out log likelihood of Alarm's true graph, and of the graph that PC learns."""
    if not (folder := public("networks")):
        return
    network = read_bif(folder / "alarm.bif")
    cases = {
        "the same tables": {f"s{at}": network.sample(2500, options.seed + at) for at in range(4)},
        "tables of their own": simulate_sites(network, sites=4, rows=2500, seed=options.seed),
    }

    def rows():
        for name, tables in cases.items():
            with open_here(tables) as sites:
                true, learned = fit(sites, network.dag), fit(sites, pc(sites))
            scores = true.held_out_without_edges, true.held_out, learned.held_out
            yield name, *(f"{it:.2f}" for it in scores), f"{scores[2] / scores[1] - 1:.1%}"

    print_table(["4 sites of 2,500 with", "no edges", "true", "learned", "gap"], rows())


if __name__ == "__main__":
    with threadpool_limits(1):
        parts = alarms, cost, reuse, held_out
        run_parts(__doc__, *parts, seed={"type": int, "default": 0})
