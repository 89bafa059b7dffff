"""The time-series test and whole-brain searches: null rates, NetSim, ABIDE and many subjects."""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.support import FEDPC, measured, open_here, print_table, public, run_parts
from fedpc import Result, compare, pc
from fedpc.simulate import LinearGaussian, random_dag
from tests.fmri.series import abide_series, netsim, rejections, strangers


def nulls(options: Namespace) -> None:
    """Reject at 0.05 among ABIDE regions that come from different people."""
    if not (folder := public("abide")):
        return
    series, rng = abide_series(folder), np.random.default_rng(0)
    studies = [strangers(series, rng) for _ in range(2 if options.quick else 40)]

    def rate(test: str, given: int, subjects: int) -> str:
        groups = [
            study[at : at + subjects] for study in studies for at in range(0, 30, subjects * 3)
        ]
        return f"{np.mean([rejections(group, test, given) for group in groups]):.1%}"

    print_table(
        ["test", "variables in Z", "one subject", "30 combined"],
        (
            [test, given, rate(test, given, 1), rate(test, given, 30)]
            for test in ("timeseries", "fisher-z")
            for given in (0, 1, 3)
        ),
    )


def known_networks(options: Namespace) -> None:
    """NetSim's 50 subjects over five sites."""
    if not (folder := public("netsim")):
        return

    def errors(name: str, test: str) -> str:
        dag, sites = netsim(folder / f"{name}.mat")
        with open_here(sites, test=test) as federation:
            found = compare(pc(federation), dag)
        return f"{found.omissions} / {found.commissions}"

    tests = ("timeseries", "fisher-z")
    rows = ([name, *(errors(name, test) for test in tests)] for name in ("sim1", "sim2", "sim3"))
    print_table(["missed / false edges", *tests], rows)


def whole_brain(options: Namespace) -> None:
    """ABIDE's 30 subjects and 111 regions, at six sites on Ray."""
    if not options.quick and (folder := public("abide")):
        result, row = _learn(sorted(folder.iterdir()))
        joined = sum(result.edge(f"{at}01", f"{at}02") is not None for at in range(1, 49))
        print_table([*_HEADINGS, "left-right pairs joined, of 48"], [[*row, joined]])


def subjects(options: Namespace) -> None:
    """Simulated subjects of 200 time points and 100 regions, at 20 sites on Ray."""
    dag = random_dag(20 if options.quick else 100, degree=4)

    def row(count: int, sites: int) -> list[object]:
        with tempfile.TemporaryDirectory() as root:
            folders = [Path(root, f"site{site}") for site in range(sites)]
            for subject in range(count):
                table = LinearGaussian.random(dag, subject).sample(
                    200, subject, autocorrelation=0.6
                )
                folders[subject % sites].mkdir(exist_ok=True)
                np.save(folders[subject % sites] / f"{subject}.npy", np.array(table.columns).T)
            result, row = _learn(folders)
        errors = compare(result, dag)
        return [count, *row, errors.omissions, errors.commissions]

    sizes = [(10, 2)] if options.quick else [(100, 20), (1000, 20)]
    print_table(["subjects", *_HEADINGS, "missed", "false"], (row(*size) for size in sizes))


_HEADINGS = [
    "edges",
    "complete",
    "tests",
    "search, s",
    "whole, s",
    "largest process, MB",
    "all, MB",
]


def _learn(folders: list[Path]) -> tuple[Result, list[object]]:
    with tempfile.TemporaryDirectory() as out:
        usage = measured(FEDPC, "learn", *folders, "--test", "timeseries", "--out", out)
        result = Result.load(out)
    seconds = f"{result.stats.seconds['search']:.1f}", f"{usage.seconds:.1f}"
    memory = f"{usage.largest_mb:,.0f}", f"{usage.total_mb:,.0f}"
    tests = f"{result.stats.tests:,}"
    return result, [len(result.present), result.complete, tests, *seconds, *memory]


if __name__ == "__main__":
    run_parts(__doc__, nulls, known_networks, whole_brain, subjects)
