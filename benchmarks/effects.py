"""How often the intervals of effects cover, how `validate` errs, and what effects cost."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import product

import networkx as nx
import numpy as np
import pyarrow as pa
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from benchmarks.support import open_here, print_table, run_parts, timed
from fedpc import pc, validate, with_effects
from fedpc.effects.meta_analysis import Wanted, meta_analyse
from fedpc.simulate import random_dag, simulate_sites

EFFECT, BATCH = 0.4, 100

Draw = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def linear(effect: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(effect + z / 2)


def fanning(effect: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(effect + z / 2, np.where(effect == 0, 1, 2))


def events(share: float, effect: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.binomial(1, expit(logit(share) + effect + z / 2))


def covered(
    draw: Draw, sites: int, tau: float, repeats: int, seed: int, exposed: float = 1 / 3
) -> tuple[float, float, float]:
    """Return the share of intervals that cover, the mean estimate, and the share with none.

    Sites have 100 to 600 rows. One table holds a batch of repeats.
    """
    rng, effects = np.random.default_rng([seed, sites]), []
    for _ in range(repeats // BATCH):
        tables = {}
        for site, rows in enumerate(rng.integers(100, 600, sites)):
            z = rng.normal(size=(BATCH, rows))
            x = rng.binomial(1, expit(logit(exposed) + z / 2))
            y = draw(x * rng.normal(EFFECT, tau, (BATCH, 1)), z, rng)
            named = {"x": x, "y": y, "z": z}.items()
            tables[f"s{site}"] = {f"{n}{at}": it[at] for n, it in named for at in range(BATCH)}
        wanted = [Wanted(f"x{at}", f"y{at}", [f"z{at}"], "total") for at in range(BATCH)]
        with open_here(tables) as opened:
            effects += [it.effect for it in meta_analyse(opened, wanted, "natural") if it.effect]
    inside = [effect.low <= EFFECT <= effect.high for effect in effects]
    mean = np.mean([effect.estimate for effect in effects])
    return np.mean(inside), mean, 1 - len(effects) / repeats


def coverage(options: argparse.Namespace) -> None:
    repeats, counts = 100 if options.quick else 1000, (3, 5, 10, 20)
    outcomes = [("continuous", linear, 0.15), ("binary, 30%", partial(events, 0.3), 0.3)]

    def rows():
        for (name, draw, spread), varies in product(outcomes, (0, 1)):
            shares = (covered(draw, k, spread * varies, repeats, options.seed)[0] for k in counts)
            yield name, f"{spread * varies:g}", *(f"{share:.1%}" for share in shares)

    print_table(["outcome", "tau", *(f"{count} sites" for count in counts)], rows())


def strained(options: argparse.Namespace) -> None:
    """The same where the regression's assumptions fail."""
    repeats, counts = 100 if options.quick else 300, (1, 5, 20)
    outcomes = {
        "twice the noise if exposed": (fanning, 1 / 3, 0),
        "8% events, 20% exposed": (partial(events, 0.08), 0.2, 0),
        "2% events": (partial(events, 0.02), 1 / 3, 0),
        "2% events, tau 0.3": (partial(events, 0.02), 1 / 3, 0.3),
        "2% events, 5% exposed": (partial(events, 0.02), 0.05, 0),
    }

    def cells(draw: Draw, exposed: float, tau: float):
        for count in counts:
            found = covered(draw, count, tau, repeats, options.seed, exposed)
            yield "{:.0%}, {:.2f}, {:.0%}".format(*found)

    headings = [
        f"coverage, mean estimate of {EFFECT}, no number",
        *(f"{count} sites" for count in counts),
    ]
    print_table(headings, ((name, *cells(*case)) for name, case in outcomes.items()))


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


if __name__ == "__main__":
    with threadpool_limits(1):
        parts = coverage, strained, alarms, cost
        run_parts(__doc__, *parts, seed={"type": int, "default": 0})
