"""The default level beside alpha 0.05: how many edges each search misses, and how many are false.

Tables are Gaussian. The undirected search is held to the moral graph.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx
import numpy as np

from benchmarks.support import open_here, print_table, public, run_parts
from fedpc import Result, bootstrap, dci, fci, pc, undirected
from fedpc.simulate import random_dag, read_bif, simulate_sites

SEARCHES: dict[str, Callable[..., Result]] = {
    "pc": partial(pc, colliders=False),
    "fci": fci,
    "dci": dci,
    "undirected": undirected,
    "bootstrap": partial(bootstrap, pc, runs=10, colliders=False),
}
FIRST_SEED = 1000


def large(options: Namespace) -> None:
    """The share of false edges, which should be 12% at most."""
    hub = nx.DiGraph(("hub", f"child{at}") for at in range(200))
    every, scalable = list(SEARCHES), ["pc", "fci", "undirected"]
    cases = [
        ("50 independent variables", partial(random_dag, 50, 0), {}, every, 10),
        ("20 variables, degree 1", partial(random_dag, 20, 1), {}, every, 10),
        ("100 variables, degree 3", partial(random_dag, 100, 3), {}, [*scalable, "bootstrap"], 2),
        ("1,000 variables, degree 2", partial(random_dag, 1000, 2), {}, scalable, 1),
        ("a hub of 200", lambda _: hub, {}, [*scalable, "bootstrap"], 2),
    ]
    print_table(
        ["graph", "search", "missed + false", "share false", "expected false"],
        (
            [name, search, _sum(counts), f"{counts[1] / max(counts[2], 1):.1%}", f"{counts[3]:.1f}"]
            for name, search, (counts,) in _means(
                cases[:1] if options.quick else cases, options, {}
            )
        ),
    )


def small(options: Namespace) -> None:
    """The price on small graphs: at most 1.15 times the errors at 0.05, plus 1."""
    every, dense = list(SEARCHES), partial(random_dag, 20, 3)
    cases = [
        ("20 variables, degree 1", partial(random_dag, 20, 1), {}, every, 10),
        ("20 variables, degree 3, 2 x 60 rows", dense, {"rows": 60}, every, 10),
        ("12 sites of 15 rows, degree 3", dense, {"sites": 12, "rows": 15}, every, 10),
    ]
    if folder := public("networks"):
        alarm = read_bif(folder / "alarm.bif")
        cases.append(("Alarm, 2 x 2,500 rows", lambda _: alarm, {"rows": 2500}, every, 5))
    found = _means(cases[:1] if options.quick else cases, options, {}, {"alpha": 0.05})
    print_table(
        ["graph", "search", "default", "alpha 0.05", "within the bound"],
        (
            [name, search, _sum(ours), _sum(fixed), ours[:2].sum() <= 1.15 * fixed[:2].sum() + 1]
            for name, search, (ours, fixed) in found
        ),
    )


def _means(cases: list, options: Namespace, *levels: dict) -> Iterator[tuple[str, str, np.ndarray]]:
    for name, model_of, size, searches, repeats in cases:
        counts: dict[str, list] = {search: [] for search in searches}
        for seed in range(FIRST_SEED, FIRST_SEED + (1 if options.quick else repeats)):
            model = model_of(seed)
            tables = simulate_sites(model, seed=seed, **{"sites": 2, "rows": 500} | size)
            test = options.test if isinstance(model, nx.DiGraph) else "auto"
            with open_here(tables, test=test) as sites:
                for search in searches:
                    results = (SEARCHES[search](sites, **level) for level in levels)
                    counts[search].append(
                        [_count(it, getattr(model, "dag", model)) for it in results]
                    )
        yield from ((name, search, np.mean(runs, axis=0)) for search, runs in counts.items())


def _count(result: Result, dag: nx.DiGraph) -> list[float]:
    true = set(map(frozenset, (nx.moral_graph(dag) if result.kind == "undirected" else dag).edges))
    found = {frozenset((edge.a, edge.b)) for edge in result.present}
    return [len(true - found), len(found - true), len(found), result.expected_false]


def _sum(counts: np.ndarray) -> str:
    return f"{counts[0]:.1f} + {counts[1]:.1f}"


if __name__ == "__main__":
    run_parts(__doc__, large, small, test={"default": "auto", "help": "the test on Gaussian data"})
