"""Arrows from experiments: `boss(experiments=True)` beside plain BOSS, with no targets given.

Precision and recall are those of the arrows, against the true DAG. An open edge is no arrow.
Constants were chosen on simulations with seeds below 2,000, and not on the public data.
"""

import csv
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.support import open_here, print_table, public, run_parts, seeds, timed
from fedpc import Result, boss, read_graph
from fedpc.simulate import random_dag

Shifts = set[tuple[str, str]]
Study = tuple[nx.DiGraph, dict, Shifts]
BENDS = (np.tanh, lambda x: x + 0.3 * x**2, lambda x: np.sin(0.7 * x), lambda x: np.logaddexp(0, x))
NOISES = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "skewed": lambda rng, rows: rng.exponential(size=rows) - 1,
    "long tails": lambda rng, rows: rng.standard_t(5, rows) / 1.3,
}


def simulate(
    seed: int,
    variables: int = 20,
    experiments: int = 10,
    rows: int = 1000,
    *,
    acting: bool = True,
    curved: float = 0,
    noise: str = "normal",
    uneven: bool = False,
) -> Study:
    """Draw a reference and experiments, which change one variable's mean, noise or slopes in turn.

    With `uneven`, noise grows with the signal, and two parents also act through their product.
    """
    dag, rng = random_dag(variables, 3, seed), np.random.default_rng(seed)
    weights = {edge: rng.choice([-1, 1]) * rng.uniform(0.3, 0.8) for edge in dag.edges}
    bends = {e: BENDS[rng.integers(len(BENDS))] for e in dag.edges if rng.random() < curved}
    targets = [None, *rng.permutation(list(dag))[:experiments].tolist()]

    def table(at: int) -> dict[str, np.ndarray]:
        columns: dict[str, np.ndarray] = {}
        for node in nx.topological_sort(dag):
            effects = [
                weights[it, node] * bends.get((it, node), np.positive)(columns[it])
                for it in dag.pred[node]
            ]
            signal, error = sum(effects, np.zeros(rows)), NOISES[noise](rng, rows)
            if uneven:
                error *= 1 + 0.3 * np.tanh(signal)
                signal += 0.2 * np.tanh(effects[0]) * effects[1] if len(effects) > 1 else 0
            slope, spread, mean = 1, 1, 0
            if acting and node == targets[at]:
                slope, spread, mean = [(1, 1, 2), (1, 2, 0), (0.3, 1, 1)][at % 3]
            columns[node] = slope * signal + spread * error + mean
        return columns

    shifts = {(f"site{at}", it) for at, it in enumerate(targets) if it and acting}
    return dag, {f"site{at}": table(at) for at in range(len(targets))}, shifts


def with_hidden_causes(seed: int, *sizes: int, **options: object) -> Study:
    """Hide 3 variables without parents, and with as many children as can be."""
    dag, tables, shifts = simulate(seed, *sizes, **options)
    roots = (it for it in dag if not dag.in_degree(it) and it not in {v for _, v in shifts})
    dag.remove_nodes_from(sorted(roots, key=dag.out_degree)[-3:])
    return dag, {site: {it: table[it] for it in dag} for site, table in tables.items()}, shifts


def device(
    seed: int, variables: int = 16, experiments: int = 16, rows: int = 1000, *, acting: bool = True
) -> Study:
    """Draw precise sensors of uniform controls, with weights that span three orders of magnitude.

    Pairs of sensors share their controls and some noise, which grows with the signal. In a third of
    them, one control dims the others. All drift a little. An experiment moves a control far, or
    doubles a gain and saturates the sensor. The reference has five times the rows.
    """
    rng, half = np.random.default_rng(seed), variables // 2
    inputs = rng.random((half, half)) < 3.5 / half
    inputs[1::2] = inputs[: half - 1 : 2] ^ (rng.random((half // 2, half)) < 0.1)
    weights = inputs * 10 ** rng.uniform(-3, 0, inputs.shape)
    dimmer = np.repeat(rng.integers(3 * half, size=half), 2)[:half]
    dims = dimmer[:, None] == np.arange(half)
    names = [f"{kind}{at}" for kind in ("control", "sensor") for at in range(half)]
    dag = nx.empty_graph(names, nx.DiGraph)
    dag.add_edges_from((names[x], names[half + y]) for y, x in np.argwhere(inputs | dims))
    targets = [-1, *rng.permutation(2 * half)[:experiments].tolist()]

    def table(target: int, rows: int) -> dict[str, np.ndarray]:
        hit = (np.arange(2 * half) == target)[:, None] * acting
        controls = rng.random((half, rows)) + hit[:half] * rng.uniform(1, 2)
        signal = (0.2 + weights @ controls) * np.cos(0.7 * dims @ controls) ** 2
        shared = np.repeat(rng.normal(size=(half, rows)), 2, axis=0)[:half]
        drift = rng.normal(0, 0.1, (half, 1))
        noise = 0.02 * (0.5 + signal) * (rng.normal(size=signal.shape) + shared + drift)
        ceiling = 0.4 + 1.5 * weights.sum(axis=1, keepdims=True)
        sensors = np.where(hit[half:], np.minimum(2 * (signal + noise), ceiling), signal + noise)
        return dict(zip(names, [*controls, *sensors], strict=True))

    tables = {f"site{at}": table(it, rows if at else 5 * rows) for at, it in enumerate(targets)}
    return dag, tables, {(f"site{at}", names[it]) for at, it in enumerate(targets) if at and acting}


def counts(result: Result, dag: nx.DiGraph, targets: Shifts) -> list[int]:
    arrows = {(edge.a, edge.b) for edge in result.present if edge.symbol == "-->"}
    shifts = {(it.site, it.variable) for it in result.shifts or ()}
    right = len(arrows & set(dag.edges))
    return [
        right,
        len(arrows),
        dag.size(),
        len(shifts & targets),
        len(targets),
        len(shifts - targets),
    ]


def judged(studies: list[Study]) -> Iterator[str]:
    cases = [(open_here(tables), dag, targets) for dag, tables, targets in studies]
    for experiments in (False, True):
        runs = [counts(boss(it, experiments=experiments), *truth) for it, *truth in cases]
        right, arrows, edges, found, targets, others = np.mean(runs, axis=0)
        yield f"{right / max(arrows, 1):.2f}, {right / edges:.2f}"
    yield from (f"{found:.3g} of {targets:.3g}", f"{others:.3g}")


HEADINGS = "plain BOSS: precision, recall", "with `--experiments`", "targets found", "other shifts"
KINDS: dict[str, Callable[..., Study]] = {
    "linear and normal": simulate,
    "100 rows each": partial(simulate, rows=100),
    "skewed noise": partial(simulate, noise="skewed"),
    "long tails, 200 rows": partial(simulate, rows=200, noise="long tails"),
    "half of the edges curved": partial(simulate, curved=0.5),
    "curves, products and uneven noise": partial(simulate, curved=0.5, uneven=True),
    "hidden causes": with_hidden_causes,
    "a device": device,
}


def simulated(options: Namespace) -> None:
    """20 variables of mean degree 3, and 11 sites of 1,000 rows: means of 20 graphs."""
    rows = ((name, *judged([*map(draw, seeds(options, 20))])) for name, draw in KINDS.items())
    print_table(("data", *HEADINGS), rows)


def nothing(options: Namespace) -> None:
    """Count the runs of 100 that report a shift where there is none: 10 variables at 6 sites."""

    def share(draw: Callable[..., Study]) -> str:
        studies = (draw(seed, 10, 5, acting=False)[1] for seed in seeds(options, 100))
        return (
            f"{np.mean([bool(boss(open_here(it), experiments=True).shifts) for it in studies]):.0%}"
        )

    print_table(("data", "runs with a shift"), ((name, share(it)) for name, it in KINDS.items()))


def speed(options: Namespace) -> None:
    """100 variables and 20 experiments, loading included."""
    _, tables, _ = simulate(seeds(options, 1)[0], 30 if options.quick else 100, 20)

    def seconds(experiments: bool) -> float:
        boss(open_here(simulate(0, 5, 2)[1]), experiments=experiments)
        return timed(lambda it: boss(open_here(it), experiments=experiments), tables)[1]

    with threadpool_limits(1):
        plain, ours = seconds(False), seconds(True)
    row = f"{plain:.1f}", f"{ours:.1f}", f"{ours / plain:.1f}"
    print_table(("plain BOSS, seconds", "with `--experiments`", "ratio"), [row])


def light_tunnel(options: Namespace) -> None:
    if folder := public("light-tunnel"):
        edges, targets = (
            list(csv.reader((folder / f"{name}.csv").read_text().splitlines()))[1:]
            for name in ("truth", "targets")
        )
        files = {it.stem: it for it in sorted(folder.glob("conditions/*.csv"))}
        study = nx.DiGraph(map(tuple, edges)), files, {(a, b) for a, b in targets if b}
        print_table(("data", *HEADINGS), [("light tunnel", *judged([study]))])


def sachs(options: Namespace) -> None:
    """The nine conditions, against the consensus graph. No targets are counted."""
    if folder := public("sachs"):
        graph = read_graph(folder / "sachs.2005.ground.truth.graph.txt")
        stacked = np.genfromtxt(folder / "sachs.2005.continuous.txt", names=True)
        ends = np.cumsum([853, 902, 911, 723, 810, 799, 848, 913])
        dag = nx.DiGraph((edge.a, edge.b) for edge in graph.edges)

        def study(scale: Callable[[np.ndarray], np.ndarray]) -> Study:
            parts = enumerate(np.split(stacked, ends), start=1)
            return dag, {f"site{at}": {v: scale(it[v]) for v in dag} for at, it in parts}, set()

        scales = {"Sachs": np.positive, "Sachs, logarithms": np.log}
        print_table(("data", *HEADINGS), ((k, *judged([study(it)])) for k, it in scales.items()))


if __name__ == "__main__":
    run_parts(__doc__, simulated, nothing, speed, light_tunnel, sachs)
