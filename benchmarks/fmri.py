"""Group fMRI: null rates, known networks, replication, contrasts, and whole brains at scale."""

import tempfile
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import signal
from sklearn.covariance import ledoit_wolf
from sklearn.preprocessing import scale
from statsmodels.formula.api import ols

from benchmarks.support import FEDPC, measured, open_here, print_table, public, run_parts
from fedpc import Result, compare, contrast, orient_by_skew, pc
from fedpc.queries.batches import Queries
from fedpc.simulate import LinearGaussian, random_dag
from tests.fmri.series import abide_series, rejections, strangers, write_smooth_runs
from tests.groups.cohorts import arrows, dealt, known_networks, marked, write_sites, z_of

SUBJECTS = {"combine": "subjects", "min_effect": 0.05}
FISHER = {"test": "timeseries"}


def nulls(options: Namespace) -> None:
    """Reject at 0.05 among ABIDE regions that come from different people."""
    if not (folder := public("abide")):
        return
    series, rng = abide_series(folder), np.random.default_rng(0)
    ways = {
        "subjects, --min-effect 0.05": SUBJECTS,
        "subjects": {"combine": "subjects"},
        "Fisher's method, timeseries": FISHER,
        "Fisher's method, fisher-z": {"test": "fisher-z"},
    }
    batches = [
        Queries.of((x, y, range(27, 27 + depth)) for x, y in combinations(range(27), 2))
        for depth in (0, 1, 3)
    ]

    def rates(samples: list[np.ndarray]) -> list[list[float]]:
        with open_here({"all": samples}) as site:
            asked = (site.using(**way) for way in ways.values())
            return [[np.mean(it.ask(z).log_p < np.log(0.05)) for z in batches] for it in asked]

    studies = [strangers(series, rng) for _ in range(2 if options.quick else 40)]
    means = np.hstack([np.mean([rates(it[:size]) for it in studies], axis=0) for size in (30, 5)])
    print_table(
        ["rejected", *(f"{size} subjects, {z} in Z" for size in (30, 5) for z in (0, 1, 3))],
        ([name, *(f"{rate:.1%}" for rate in row)] for name, row in zip(ways, means, strict=True)),
    )


def cleaned_nulls(options: Namespace) -> None:
    """Fisher's method over 30 subjects of independent AR(1) regions, after cleaning at the site."""
    rng, count = np.random.default_rng(1), 3 if options.quick else 30
    confounds = {"confounds": ["c*"]}
    censored = confounds | {"censor": 0.5}
    filtered = censored | {"band_pass": (0.01, 0.08), "repetition_time": 2}
    ways = {"none": {}, "24 slow confounds": confounds, "and censoring": censored}
    ways["and band-pass"] = filtered

    def row(smoothness: float) -> list[object]:
        rates = []
        for _ in range(1 if options.quick else 4):
            with tempfile.TemporaryDirectory() as root:
                sizes = {"subjects": count, "frames": 200, "confounds": 24, "moved": 0.15}
                write_smooth_runs(Path(root), rng, smoothness=smoothness, **sizes)
                rates.append([rejections(root, "timeseries", 0, **it) for it in ways.values()])
        return [smoothness, *(f"{rate:.1%}" for rate in np.mean(rates, axis=0))]

    print_table(["autocorrelation", *ways], map(row, (0.4, 0.8)))


def networks(options: Namespace) -> None:
    """Simulations with known networks, each over five sites."""
    if not (folder := public("netsim")):
        return
    keys = ("missed", "false", "right", "reversed")

    def row(name: str, *counts: Counter[str]) -> list[object]:
        return [name, counts[0]["one_way"], *(it[key] for it in counts for key in keys)]

    for collection in ("netsim", "feedbacks"):
        rows, totals = [], (Counter[str](), Counter[str]())
        for name, subjects, arcs in known_networks(folder.parent, collection):
            sources = dealt(subjects, 5)
            by_skew, by_colliders = (
                marked(_learned(sources, it), arcs) for it in (SUBJECTS, FISHER)
            )
            totals = totals[0] + by_skew, totals[1] + by_colliders
            rows.append(row(name, by_skew, by_colliders))
        headings = (f"{way}: {key}" for way in ("subjects, skew", "Fisher, PC") for key in keys)
        print_table([collection, "one-way edges", *headings], [*rows, row("all", *totals)])


def replication(options: Namespace) -> None:
    """The overlap of two ABIDE cohorts' edges, and of as many of their top partial correlations."""
    if options.quick or not (folder := public("abide")):
        return
    everywhere = [
        *sorted(folder.iterdir()),
        *sorted(folder.with_name("abide-replication").iterdir()),
    ]
    rng = np.random.default_rng(0)

    def row(name: str, way: dict[str, Any], order: Any = range(12)) -> list[object]:
        cohorts = np.split(np.array(everywhere)[order], 2)
        results = [_learned(list(cohort), way) for cohort in cohorts]
        edges = [{frozenset((it.a, it.b)) for it in result.present} for result in results]
        rankings = zip(*map(_ranked_pairs, cohorts), strict=True)
        baselines = (
            _dice(*(set(it[: len(own)]) for it, own in zip(both, edges, strict=True)))
            for both in rankings
        )
        first, second = map(arrows, results)
        counts = [f"{len(edges[0])}, {len(edges[1])}", f"{len(first)}, {len(second)}"]
        opposed = sum(arrow[::-1] in second for arrow in first)
        return [name, counts[0], _dice(*edges), *baselines, counts[1], len(first & second), opposed]

    rows = [("--min-effect 0.05", SUBJECTS)]
    rows += [("the same, sites dealt anew", SUBJECTS, rng.permutation(12)) for _ in range(3)]
    rows += [(f"--min-effect {it}", SUBJECTS | {"min_effect": it}) for it in (0, 0.1)]
    rows += [("Fisher's method", FISHER)]
    print_table(
        ["", "edges", "Dice", "pooled rows", "mean of subjects", "arrows", "agree", "opposed"],
        (row(*it) for it in rows),
    )


def _learned(sources: Any, way: dict[str, Any]) -> Result:
    """Orient by colliders with Fisher's method, and by skew with subjects as the unit."""
    with open_here(sources, **way) as sites:
        graph = pc(sites, colliders=way is FISHER)
        return graph if way is FISHER else orient_by_skew(graph, sites)


def _dice(first: set[Any], second: set[Any]) -> str:
    return f"{2 * len(first & second) / (len(first) + len(second)):.3f}"


def _ranked_pairs(folders: np.ndarray) -> list[np.ndarray]:
    """Rank by partial correlation given all other regions, with Ledoit and Wolf's shrinkage.

    The first ranking is from the pooled rows, and the second from the mean over subjects.
    """

    def partial_correlations(rows: np.ndarray) -> np.ndarray:
        precision = np.linalg.inv(ledoit_wolf(rows)[0])
        root = np.sqrt(precision.diagonal())
        return (precision / np.outer(root, root))[np.triu_indices(len(root), 1)]

    series = [scale(np.loadtxt(file)) for folder in folders for file in folder.iterdir()]
    mean = np.mean(list(map(partial_correlations, series)), axis=0)
    return [np.argsort(-np.abs(it)) for it in (partial_correlations(np.vstack(series)), mean)]


def contrasts(options: Namespace) -> None:
    """The weakened edge of sim21, and shuffled groups there and in ABIDE."""
    if not (folder := public("abide")):
        return
    rng, shuffles = np.random.default_rng(0), 5 if options.quick else 1000
    sim21 = next(it for name, it, _ in known_networks(folder.parent, "netsim") if name == "sim21")
    abide = [pd.DataFrame(it).add_prefix("X") for it in abide_series(folder)]

    def shuffled(name: str, runs: list[pd.DataFrame], people: pd.DataFrame) -> list[object]:
        by_site = people.groupby("site").group
        labels = {f"g{at}": by_site.transform(rng.permutation) for at in range(shuffles)}
        with tempfile.TemporaryDirectory() as root:
            folders = write_sites(
                Path(root), runs, pd.concat([people, pd.DataFrame(labels)], axis=1)
            )
            with open_here(folders, **SUBJECTS) as sites:
                graph = pc(sites, colliders=False)
                alarms = [bool(_found(contrast(sites, graph, by=column))) for column in labels]
                real = contrast(sites, graph, by="group", covariates=["age"])
        gaps = (_gap_to_pooled(edge, runs, people) for edge in real.present[:20])
        return [
            name,
            len(graph.present),
            f"{np.mean(alarms):.1%}",
            _found(real),
            f"{max(gaps):.0e}",
        ]

    def people(sites: Any, groups: Any) -> pd.DataFrame:
        ages = rng.uniform(20, 60, len(sites))
        return pd.DataFrame({"site": [f"site{at}" for at in sites], "group": groups, "age": ages})

    cohorts = [("sim21", sim21, people(np.arange(50) % 5, np.repeat(["usual", "weak"], 25)))]
    if not options.quick:
        cohorts += [("abide", abide, people(np.arange(30) // 5, np.resize(["a", "b"], 30)))]
    print_table(
        [
            "",
            "edges",
            f"alarms in {shuffles} shuffles",
            "found",
            "largest gap to the pooled interval",
        ],
        (shuffled(*cohort) for cohort in cohorts),
    )


def _found(result: Result) -> list[str]:
    return [f"{edge} (q {edge.effect.q:.1g})" for edge in result.present if edge.effect.q <= 0.05]


def _gap_to_pooled(edge: Any, runs: list[pd.DataFrame], people: pd.DataFrame) -> float:
    z = [z_of(run, edge.a, edge.b, edge.given) for run in runs]
    fit = ols("z ~ group + age + site", people.assign(z=z)).fit()
    ours = edge.effect.low, edge.effect.high
    return np.abs(fit.conf_int().filter(like="group", axis=0).to_numpy() - ours).max()


def broken_assumptions(options: Namespace) -> None:
    """Skew on harmed series, and contrasts whose smaller group is noisier."""
    if not (folder := public("netsim")):
        return
    rng, keys = np.random.default_rng(0), ["one_way", "right", "reversed", "missed", "false"]

    def noisier(run: pd.DataFrame, first: int) -> pd.DataFrame:
        sizes = run.std().to_numpy() * (np.arange(run.shape[1]) % 2 == first)
        return run + 0.5 * sizes * rng.standard_normal(run.shape)

    def spiked(run: pd.DataFrame) -> pd.DataFrame:
        jolts = (rng.random((len(run), 1)) < 0.01) * rng.standard_normal(run.shape)
        return run + 4 * run.std().to_numpy() * jolts

    # NetSim's frames are 3 s apart.
    band = signal.butter(2, [0.01, 0.1], "bandpass", fs=1 / 3, output="sos")
    harms = {
        "none": lambda run: run,
        "inverted": lambda run: -run,
        "band-passed": lambda run: run.apply(lambda it: signal.sosfiltfilt(band, it)),
        "odd regions noisier": lambda run: noisier(run, 0),
        "even regions noisier": lambda run: noisier(run, 1),
        "spikes in 1% of frames": spiked,
    }

    def harmed(name: str) -> list[object]:
        total = Counter[str]()
        for _, subjects, arcs in known_networks(folder.parent, "netsim"):
            total += marked(_learned(dealt(list(map(harms[name], subjects)), 5), SUBJECTS), arcs)
        return [name, *(total[key] for key in keys)]

    print_table(["harm to NetSim", *keys], map(harmed, list(harms)[: 2 if options.quick else None]))

    def rejected(patients: int) -> tuple[str, bool]:
        rng, groups = np.random.default_rng(0), (np.arange(60) < patients) * 1
        width = 40 if options.quick else 1000
        noise = (rng.standard_normal((50 if it else 100, width)) for it in groups)
        runs = [pd.DataFrame(it).add_prefix("X") for it in noise]
        graph = nx.Graph(zip(runs[0].columns[::2], runs[0].columns[1::2], strict=True))
        people = pd.DataFrame({"site": np.resize([*"abc"], 60), "group": groups})
        with (
            tempfile.TemporaryDirectory() as root,
            open_here(write_sites(Path(root), runs, people)) as sites,
        ):
            result = contrast(sites, graph, by="group")
        rate = np.mean([edge.log_p < np.log(0.05) for edge in result.edges])
        return f"{rate:.1%}", any("times as wide" in it for it in result.warnings)

    print_table(
        ["patients of 60, with half the frames", "null edges with p < 0.05", "warned"],
        ([patients, *rejected(patients)] for patients in (30, 12)),
    )


def whole_brain(options: Namespace) -> None:
    """ABIDE's 30 subjects in 111 and in 200 regions, at six sites on Ray."""
    if not options.quick and (folder := public("abide")):
        sets = (folder, folder.with_name("abide-cc200"))
        print_table(["", *_HEADINGS], ([it.name, *_learn(sorted(it.iterdir()))[1]] for it in sets))


def many_subjects(options: Namespace) -> None:
    """Simulated subjects of 200 time points, at 20 sites on Ray. Each has weights of their own."""

    def row(count: int, regions: int, sites: int) -> list[object]:
        rng, dag = np.random.default_rng(0), random_dag(regions, degree=4)
        typical = LinearGaussian.random(dag)
        with tempfile.TemporaryDirectory() as root:
            folders = [Path(root, f"site{site}") for site in range(sites)]
            for subject in range(count):
                own = {edge: it * rng.uniform(0.3, 0.9) for edge, it in typical.weights.items()}
                table = replace(typical, weights=own).sample(200, subject, autocorrelation=0.6)
                folders[subject % sites].mkdir(exist_ok=True)
                np.save(folders[subject % sites] / f"{subject}.npy", np.array(table.columns).T)
            result, row = _learn(folders)
        errors = compare(result, dag)
        return [count, regions, *row, errors.omissions, errors.commissions]

    sizes = [(10, 20, 2)] if options.quick else [(1000, 400, 20)]
    print_table(["subjects", "regions", *_HEADINGS, "missed", "false"], (row(*it) for it in sizes))


_HEADINGS = [
    "edges",
    "complete",
    "tests",
    "search, s",
    "whole, s",
    "CPU, s",
    "largest process, MB",
    "all, MB",
]


def _learn(folders: list[Path]) -> tuple[Result, list[object]]:
    options = ["--test", "timeseries", "--combine", "subjects", "--min-effect", "0.05"]
    options += ["--orient", "skew"]
    with tempfile.TemporaryDirectory() as out:
        usage = measured(FEDPC, "learn", *folders, *options, "--out", out)
        result = Result.load(out)
    times = result.stats.seconds["search"], usage.seconds, usage.cpu_seconds
    seconds = (f"{it:.1f}" for it in times)
    memory = f"{usage.largest_mb:,.0f}", f"{usage.total_mb:,.0f}"
    tests = f"{result.stats.tests:,}"
    return result, [len(result.present), result.complete, tests, *seconds, *memory]


if __name__ == "__main__":
    accuracy = nulls, cleaned_nulls, networks, replication, contrasts, broken_assumptions
    run_parts(__doc__, *accuracy, whole_brain, many_subjects)
