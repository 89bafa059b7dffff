"""Each search beside release 0.2 (commit 24c3775): the ratio of times, and how the graphs differ.

In this process, times are the CPU seconds of the search, on one thread. On Ray and in a study they
are wall seconds. The versions take turns, and each keeps its best run after one that warms it.
"""

import json
import socket
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

import numpy as np
from pyarrow import parquet
from threadpoolctl import threadpool_limits

import fedpc
from benchmarks.programs import ROOT, Version
from benchmarks.support import print_table, public, run_parts
from fedpc.simulate import random_dag, simulate_sites
from fedpc_coordinator import Federation

_scratch = cache(tempfile.TemporaryDirectory)


class Case(NamedTuple):
    """`settings` holds the text of a site's TOML file, by its name."""

    name: str
    method: str
    sources: dict[str, str]
    test: str = "auto"
    settings: dict[str, str] = {}  # noqa: RUF012 - never changed


def searches(options: Namespace) -> None:
    """Three simulated sites of 1,000 rows."""
    sizes = {"pc": 200, "fci": 60, "undirected": 100, "ges": 60, "bootstrap": 40}

    def case(method: str, kind: str) -> Case:
        variables = sizes[method] // (4 if options.quick else 1)
        sources = _simulated(variables, 3.0, rows=1000, kind=kind)
        return Case(f"{method}, {variables} {kind}", method, sources)

    kinds = ("continuous",) if options.quick else ("continuous", "discrete")
    _compare([case(method, kind) for kind in kinds for method in sizes], options)


def overlap(options: Namespace) -> None:
    """The DCI example of docs/overlap.md, and a larger one."""
    example = Case("dci, the example", "dci", _simulated(6, 2.0, sites=2, rows=2000, hide=0.2))
    larger = Case("dci, 10 variables", "dci", _simulated(10, 2.0, rows=2000, hide=0.2))
    _compare([example] if options.quick else [example, larger], options)


def heart(options: Namespace) -> None:
    """The four hospitals of docs/hospitals.md and docs/overlap.md."""
    # Not at the top: the release imports this module too, and lacks what the tests import.
    from tests.support import HEART_NAMES

    if not (folder := public("heart")):
        return
    sources = {path.suffixes[0][1:]: str(path) for path in sorted(folder.glob("processed.*.data"))}
    names = f"names = {json.dumps(HEART_NAMES.split(','))}\n"
    fewer = names + 'exclude = ["ca", "thal"]\nmissing = { chol = 0 }\n'
    swiss = names + 'exclude = ["ca", "thal", "chol"]\n'
    narrowed = {"cleveland": names, "hungarian": fewer, "switzerland": swiss, "va": fewer}
    by_pc = Case("heart, pc", "pc", sources, settings=dict.fromkeys(sources, names))
    _compare([by_pc, Case("heart, dci", "dci", sources, settings=narrowed)], options)


def abide(options: Namespace) -> None:
    """The six sites of docs/fmri.md."""
    if not options.quick and (folder := public("abide")):
        sources = {path.name: str(path) for path in sorted(folder.iterdir())}
        _compare([Case("ABIDE, pc", "pc", sources, "timeseries")], options, repeats=1)


def measure(request: str) -> None:
    """For each line of input, print a search's time and graph. Either version runs this."""
    fields, runtime = json.loads(request)
    case = Case(*fields)
    search = getattr(fedpc, case.method)
    if case.method == "bootstrap":
        search = partial(search, fedpc.pc, runs=10)
    clock = time.process_time if runtime == "inprocess" else time.perf_counter
    with threadpool_limits(1), _opened(case, runtime) as sites:
        for _ in sys.stdin:
            started = clock()
            result = search(sites)
            print(json.dumps([clock() - started, _lines(result)]), flush=True)


def _lines(result: fedpc.Result) -> list[str]:
    """Return a graph's edges, whatever their order and whichever way round they are stored."""
    edges = (edge if edge.a < edge.b else edge.reversed() for edge in result.edges)
    return sorted(f"{edge} {edge.status}" for edge in edges)


def _opened(case: Case, runtime: str) -> Federation:
    if runtime == "study":
        return Federation.of_study("study", test=case.test, wait=300)
    settings = {site: f"{site}.toml" for site in case.settings}
    return Federation.open(
        case.sources, test=case.test, runtime=runtime, threads=1, settings=settings
    )


def _simulated(variables: int, degree: float, **options: Any) -> dict[str, str]:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    tables = simulate_sites(random_dag(variables, degree, 1), seed=1, **options)
    for site, table in tables.items():
        parquet.write_table(table, folder / f"{site}.parquet")
    return {site: str(folder / f"{site}.parquet") for site in tables}


@cache
def _release(folder: Path | None) -> Version:
    """Unpack the release, unless an earlier run left it in the folder, with its kernels."""
    folder = (folder or Path(_scratch().name, "release")).absolute()
    return Version(folder) if (folder / "fedpc").is_dir() else Version.released(folder)


def _compare(cases: list[Case], options: Namespace, repeats: int = 7) -> None:
    def row(case: Case) -> list[str]:
        with (
            _searcher(_release(options.release), case, options.runtime) as released,
            _searcher(Version(), case, options.runtime) as current,
        ):
            (_, old), (_, new) = released(), current()
            before, after = np.min([(released()[0], current()[0]) for _ in range(repeats)], axis=0)
        gone, come = len({*old} - {*new}), len({*new} - {*old})
        graph = "same" if old == new else f"{gone} of {len(old)} edges gone, {come} new"
        return [case.name, f"{before:.3f}", f"{after:.3f}", f"{after / before:.2f}", graph]

    print_table([options.runtime, "release, s", "this tree, s", "ratio", "graph"], map(row, cases))


@contextmanager
def _searcher(version: Version, case: Case, runtime: str) -> Iterator[Callable[[], Any]]:
    """Give a function that has a process of this version search once more."""
    # The version's fedpc is imported first. This tree lends only the benchmark.
    code = (
        "import sys, fedpc; sys.path.insert(0, sys.argv[1]); "
        "from benchmarks.release import measure; del sys.path[0]; measure(sys.argv[2])"
    )
    words = "-c", code, ROOT, json.dumps([case, runtime])
    with (
        _prepared(version, case, runtime) as folder,
        version.start(folder, *words, stdin=PIPE, stdout=PIPE) as process,
    ):

        def search() -> Any:
            print(file=process.stdin, flush=True)
            return json.loads(process.stdout.readline() or sys.exit(f"{case.name} failed."))

        yield search


@contextmanager
def _prepared(version: Version, case: Case, runtime: str) -> Iterator[Path]:
    """Give a folder with the sites' settings and, for a study, keep its sites running."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for site in case.sources:
            (folder / f"{site}.toml").write_text(case.settings.get(site, ""))
        if runtime == "study":
            with socket.create_server(("127.0.0.1", 0)) as probe:
                url = f"https://127.0.0.1:{probe.getsockname()[1]}"
            version.run(folder, "fedpc", "study", "init", "study", "--url", url)
            for site, source in case.sources.items():
                version.run(folder, "fedpc", "study", "invite", "study", site)
                words = (
                    *("serve", source, "--invitation", f"{site}.invitation", "--state", site),
                    *("--settings", f"{site}.toml", "--runtime", "inprocess", "--threads", 1),
                )
                stack.enter_context(version.running(folder, "fedpc-site", *words, stderr=DEVNULL))
        yield folder


if __name__ == "__main__":
    run_parts(
        __doc__,
        searches,
        overlap,
        heart,
        abide,
        runtime={"choices": ("inprocess", "ray", "study"), "default": "inprocess"},
        release={"type": Path, "help": "a folder in which to keep the release between runs"},
    )
