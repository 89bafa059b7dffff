"""Each method's graphs on simulated sites. After a change that is meant to alter some, record anew:

    python tests/release/graphs.py [pc-discrete 'fci-*' ...]

and read the difference in git. With no pattern, all are recorded.
"""

import sys
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np

import fedpc
from fedpc.simulate import LinearGaussian, random_dag, simulate_sites
from fedpc_coordinator import Federation

FOLDER = Path(__file__).with_name("graphs")
SEEDS = range(6)
METHODS = ("pc", "fci", "dci", "undirected", "ges", "bootstrap")
KINDS = ("continuous", "discrete", "mixed")
CASES = [f"{method}-{kind}" for method in METHODS for kind in KINDS] + ["pc-timeseries"]


def sources(kind, seed, variables, hide):
    dag = random_dag(variables, 2.5, seed)
    if kind == "timeseries":
        models = {f"site{at}": LinearGaussian.random(dag, 10 * seed + at) for at in range(3)}
        rng = np.random.default_rng(seed)
        return {name: model.sample(300, rng, autocorrelation=0.5) for name, model in models.items()}
    if kind != "mixed":
        return simulate_sites(dag, kind=kind, hide=hide, seed=seed)
    binary = sorted(dag)[::3]
    return {
        site: {
            name: np.where(values.to_numpy() > 0, "yes", "no") if name in binary else values
            for name, values in zip(table.column_names, table.columns, strict=True)
        }
        for site, table in simulate_sites(dag, hide=hide, seed=seed).items()
    }


def lines(result):
    """Return a graph's edges, whatever their order and whichever way round they are stored."""
    edges = (edge if edge.a < edge.b else edge.reversed() for edge in result.edges)
    return sorted(f"{edge} {edge.status}".removesuffix(" present") for edge in edges)


def learned(case):
    """Return what a case's file holds: a line for each seed's each edge."""
    method, kind = case.split("-")
    search = getattr(fedpc, method)
    if method == "bootstrap":
        search = partial(search, fedpc.pc, runs=5)
    variables, hide = (6, 0.2) if method == "dci" else (10, 0.0)
    test, found = "timeseries" if kind == "timeseries" else "auto", []
    for seed in SEEDS:
        tables = sources(kind, seed, variables, hide)
        with Federation.open(tables, test=test, runtime="inprocess", threads=1) as sites:
            found += [f"seed {seed}: {line}" for line in lines(search(sites))]
    return found


if __name__ == "__main__":
    for pattern in sys.argv[1:] or ["*"]:
        if not (chosen := [case for case in CASES if fnmatch(case, pattern)]):
            sys.exit(f"No case fits {pattern!r}. They are: {', '.join(CASES)}.")
        for case in chosen:
            (FOLDER / f"{case}.txt").write_text("\n".join(learned(case)) + "\n")
