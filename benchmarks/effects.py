"""Signs and sizes: how often intervals cover, what signs gain PC, and what both cost."""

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
from fedpc import compare, pc, validate, with_effects
from fedpc.effects.meta_analysis import Wanted, meta_analyse
from fedpc.simulate import random_dag, simulate_consortium, simulate_sites

EFFECT, BATCH = 0.4, 100
CONSORTIA = {"12 of 250": [250] * 12, "5 of 2,000 to 60": [2000, 600, 240, 100, 60]}

Draw = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def linear(effect: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(effect + z / 2)


def fanning(effect: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(effect + z / 2, np.where(effect == 0, 1, 2))


def events(share: float, effect: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.binomial(1, expit(logit(share) + effect + z / 2))


def covered(
    draw: Draw, sites: int, tau: float, repeats: int, seed: int, exposed: float = 1 / 3
) -> tuple[float, float]:
    """Return the share of intervals that cover, and the mean estimate.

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
    return np.mean(inside), np.mean([effect.estimate for effect in effects])


def coverage(options: argparse.Namespace) -> None:
    repeats, counts = 100 if options.quick else 2000, (3, 5, 10, 20)
    outcomes = [("continuous", linear, 0.15), ("binary, 30%", partial(events, 0.3), 0.3)]

    def rows():
        for (name, draw, spread), varies in product(outcomes, (0, 1)):
            shares = (covered(draw, k, spread * varies, repeats, options.seed)[0] for k in counts)
            yield name, f"{spread * varies:g}", *(f"{share:.1%}" for share in shares)

    print_table(["outcome", "tau", *(f"{count} sites" for count in counts)], rows())


def strained(options: argparse.Namespace) -> None:
    """The same where the regression's assumptions fail."""
    repeats, counts = 100 if options.quick else 500, (1, 5, 20)
    outcomes = {
        "twice the noise if exposed": (fanning, 1 / 3),
        "2% events": (partial(events, 0.02), 1 / 3),
        "2% events, 5% exposed": (partial(events, 0.02), 0.05),
    }

    def cells(draw: Draw, exposed: float):
        for count in counts:
            yield "{:.0%}, {:.2f}".format(*covered(draw, count, 0, repeats, options.seed, exposed))

    headings = [f"coverage, mean estimate of {EFFECT}", *(f"{count} sites" for count in counts)]
    print_table(headings, ((name, *cells(*case)) for name, case in outcomes.items()))


def consortium(options: argparse.Namespace) -> None:
    """PC's structural Hamming distance on the simulated birth cohorts, with their tiers."""

    def errors(sizes: list[int], seed: int) -> list[int]:
        tables, dag, knowledge = simulate_consortium(sizes, seed=seed)
        pooled = {"all": pa.concat_tables(tables.values())}
        with open_here(tables) as sites, open_here(pooled) as whole:
            testers = sites, sites.using(combine="signed"), whole
            return [compare(pc(tester, knowledge=knowledge), dag).shd for tester in testers]

    def rows():
        seeds = range(options.seed, options.seed + (2 if options.quick else 30))
        for name, sizes in CONSORTIA.items():
            means = np.mean([errors(sizes, seed) for seed in seeds], axis=0)
            yield name, *(f"{mean:.1f}" for mean in means), f"{means[1] / means[2]:.2f}"

    print_table(["cohorts", "fisher", "signed", "pooled rows", "signed / pooled"], rows())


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
    """CPU seconds, the least of several runs."""
    dag = random_dag(20 if options.quick else 100, seed=options.seed)
    binary = simulate_sites(dag, sites=4, rows=1000, kind="discrete", levels=2, seed=options.seed)
    cases = {
        f"{len(dag)} continuous, 4 sites of 1,000": simulate_sites(dag, sites=4, rows=1000),
        f"{len(dag)} binary, 4 sites of 1,000": binary,
        "consortium, 12 of 250": simulate_consortium().tables,
    }

    def least(function: Callable[[object], object], argument: object) -> float:
        return min(timed(function, argument)[1] for _ in range(2 if options.quick else 5))

    def rows():
        for name, tables in cases.items():
            with open_here(tables) as sites:
                fisher, signed = least(pc, sites), least(pc, sites.using(combine="signed"))
                effects = least(partial(with_effects, pc(sites)), sites)
            yield name, *(f"{it:.2f}" for it in (fisher, signed, signed / fisher, effects))

    print_table(["variables", "fisher", "signed", "ratio", "--effects"], rows())


if __name__ == "__main__":
    with threadpool_limits(1):
        parts = coverage, strained, consortium, alarms, cost
        run_parts(__doc__, *parts, seed={"type": int, "default": 0})
