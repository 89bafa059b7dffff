"""`--combine signed` beside Fisher's method and the pooled rows: power, errors and cost."""

import math
from argparse import Namespace
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.support import open_here, print_table, run_parts, timed
from fedpc import compare, pc
from fedpc.queries.batches import Queries
from fedpc.simulate import random_dag, simulate_consortium, simulate_sites

_WAYS = ("fisher", "signed", "pooled rows")
_SIZES = {"12 x 250": (250,) * 12, "2,000, 600, 250, 100 and 50": (2000, 600, 250, 100, 50)}


def power(options: Namespace) -> None:
    """12 sites of 100 rows, at level 0.05."""
    pairs, rng = 100 if options.quick else 300, np.random.default_rng(options.seed)
    queries = Queries.of((at, pairs + at, ()) for at in range(pairs))

    def found(slopes: np.ndarray, cut: float | None, test: str) -> np.ndarray:
        x = rng.standard_normal((12, 100, pairs))
        values = np.dstack([x, slopes[:, None, None] * x + rng.standard_normal(x.shape)])
        values = values if cut is None else 1.0 * (values > cut)
        with open_here({"each": list(values)}, test=test) as sites:
            log_p = [sites.using(combine=way).ask(queries).log_p for way in _WAYS[:2]]
        with open_here({"all": np.vstack(values)}, test=test) as site:
            return np.mean(np.array([*log_p, site.ask(queries).log_p]) < math.log(0.05), axis=1)

    same, opposite = np.ones(12), np.tile([1, -1], 6)
    cases = {
        "continuous, a common effect": (0.09 * same, None, "auto"),
        "the same with `flexible`": (0.09 * same, None, "flexible"),
        "binaries of 16%, a common effect": (0.2 * same, 1.0, "auto"),
        "continuous, an effect at half the sites": (0.075 * (same + opposite), None, "auto"),
        "continuous, opposite signs": (0.135 * opposite, None, "auto"),
        "binaries of 16%, opposite signs": (0.3 * opposite, 1.0, "auto"),
    }
    rows = (
        [name, *(f"{it:.0%}" for it in np.mean([found(*case) for _ in range(4)], axis=0))]
        for name, case in cases.items()
    )
    print_table(["power", *_WAYS], rows)


def consortium(options: Namespace) -> None:
    """Mean errors of PC, with the waves as tiers, on `simulate_consortium`."""

    def errors(rows: tuple[int, ...], seed: int) -> list[list[int]]:
        tables, dag, knowledge = simulate_consortium(rows, seed=seed)
        search = partial(pc, knowledge=knowledge)
        with open_here(tables) as sites:
            results = [search(sites.using(combine=way)) for way in _WAYS[:2]]
        with open_here({"all": pa.concat_tables(tables.values())}) as site:
            results.append(search(site))
        wrong = (compare(result, dag) for result in results)
        return [[it.omissions, it.commissions, it.orientation_errors] for it in wrong]

    def rows() -> Iterator[list[str]]:
        for name, sizes in _SIZES.items():
            runs = [errors(sizes, options.seed + at) for at in range(2 if options.quick else 12)]
            means = np.mean(runs, axis=0)
            for way, mean in zip(_WAYS, means, strict=True):
                ratio = mean.sum() / means[-1].sum()
                yield [name, way, *(f"{it:.1f}" for it in (*mean, mean.sum())), f"{ratio:.2f}"]

    print_table(["rows", "way", "missed", "false", "misoriented", "all", "to pooled"], rows())


def cost(options: Namespace) -> None:
    """CPU seconds of PC, the best of three. A test with more power also leaves more to test."""

    def row(name: str, tables: Mapping[str, pa.Table]) -> list[str]:
        with open_here(tables) as sites:
            runs = [[timed(pc, sites.using(combine=way)) for way in _WAYS[:2]] for _ in range(3)]
        seconds = np.min([[spent for _, spent in run] for run in runs], axis=0)
        plain, signed = (result.stats.tests for result, _ in runs[0])
        ratios = seconds[1] / seconds[0], signed / plain
        return [name, *(f"{it:.3f}" for it in seconds), *(f"{it:.2f}" for it in ratios)]

    dag = random_dag(20 if options.quick else 60, 3, options.seed)
    studies = {
        f"{len(dag)} {kind}, 8 x 500": simulate_sites(dag, sites=8, rows=500, kind=kind, seed=1)
        for kind in ("continuous", "discrete")
    }
    studies["consortium, 12 x 250"] = simulate_consortium(seed=options.seed).tables
    headings = ["data", "fisher, s", "signed, s", "ratio", "ratio of tests"]
    print_table(headings, (row(*study) for study in studies.items()))


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(__doc__, power, consortium, cost, seed={"type": int, "default": 2026})
