"""A study on loopback: 50 connected sites, and the cost of masks.

Run ``python -m benchmarks.study [--quick] [many | masks]`` from the repository.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support import print_table, run_parts
from fedpc import Result, pc
from fedpc.simulate import random_dag, simulate_sites
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.plan import SitePlan
from fedpc_sites.study.invitation import host_and_port
from tests.study.harness import Consortium, ServedSite, in_process
from tests.study.proxy import proxy_to

SINGLE_TESTS = 50


@contextmanager
def scratch_study(**terms) -> Iterator[Consortium]:
    with tempfile.TemporaryDirectory() as at, closing(Consortium(Path(at), **terms)) as consortium:
        yield consortium


def start_host(study: Consortium, names, tables: dict) -> multiprocessing.Process:
    """Serve these sites from one other process, for one run."""
    invitations = {name: study.invitation(name) for name in names}
    spawn = multiprocessing.get_context("spawn")
    host = spawn.Process(target=serve_once, args=(study.folder, invitations, tables), daemon=True)
    host.start()
    return host


def serve_once(folder: Path, invitations: dict, tables: dict) -> None:
    """Each site has its own thread, connection and audit log."""
    sites = [
        ServedSite(invitation, SitePlan(name, tables[name]), folder / name, once=True)
        for name, invitation in invitations.items()
    ]
    for site in sites:
        site.ended.result()
        site.stop()


def many(options: argparse.Namespace) -> None:
    count, variables = (10, 20) if options.quick else (50, 50)
    tables = simulate_sites(random_dag(variables, 3, 0), sites=count, rows=500)
    local = in_process(tables, pc)
    first, *others = tables
    with scratch_study() as study, proxy_to(host_and_port(study.study.url)) as meter:
        host = start_host(study, others, tables)
        # One site goes through a proxy that counts its bytes, TLS and HTTP included.
        os.environ["https_proxy"] = f"http://127.0.0.1:{meter.server_address[1]}"
        study.serve(first, tables[first])

        def measured(name: str, work) -> tuple[object, ...]:
            def readings() -> list[float]:
                with AuditLog.open(study.folder / first) as log:
                    rounds, tests = sum(1 for _ in log.entries()), log.spent()
                own, sites = (sum(psutil.Process(at).cpu_times()[:2]) for at in (None, host.pid))
                return [rounds, tests, meter.carried["up"], meter.carried["down"], own, sites]

            before, started = readings(), time.perf_counter()
            work()
            seconds = time.perf_counter() - started
            rounds, tests, up, down, own, sites = (
                after - earlier for earlier, after in zip(before, readings(), strict=True)
            )
            per_round = (f"{1000 * cpu / rounds:.0f}" for cpu in (own, sites))
            per_test = (f"{carried / tests:.1f}" for carried in (down, up))
            return name, rounds, f"{tests:,}", f"{rounds / seconds:.1f}", *per_round, *per_test

        results: list[Result] = []
        with study.open(wait=300) as sites:
            sites.test("X1", "X2")
            rows = [
                measured(
                    "single tests", lambda: [sites.test("X1", "X2") for _ in range(SINGLE_TESTS)]
                ),
                measured(f"PC, {variables} variables", lambda: results.append(pc(sites))),
            ]
        host.join()
        del os.environ["https_proxy"]
    headings = (
        *(f"{count} sites", "rounds", "tests", "rounds a second"),
        *("coordinator's CPU ms a round", "all sites' CPU ms a round"),
        *("bytes a test to a site", "bytes a test from a site"),
    )
    print_table(headings, rows)
    print(f"\nThe graph equals the in-process one: {results[0].edges == local.edges}")


def masks(options: argparse.Namespace) -> None:
    """Run the same search in a plain study and a masked one, in turns."""

    def search(sites, host) -> tuple[list[str], tuple[float, float]]:
        def clocks() -> np.ndarray:
            cpu = time.process_time() + sum(psutil.Process(host.pid).cpu_times()[:2])
            return np.array([time.perf_counter(), cpu])

        before, edges = clocks(), pc(sites).edges
        return list(map(str, edges)), clocks() - before

    def row(count: int, variables: int) -> tuple[object, ...]:
        tables = simulate_sites(random_dag(variables, 3, 0), sites=count, rows=500)
        with ExitStack() as stack:
            both = []
            for masked in (False, True):
                study = stack.enter_context(scratch_study(masked=masked))
                host = start_host(study, tables, tables)
                stack.callback(host.join, 60)
                both.append((stack.enter_context(study.open(wait=300)), host))
            # The first turn loads the kernels.
            turns = [[search(*it) for it in both] for _ in range(2 if options.quick else 4)][1:]
        plain, masked = np.median([[seconds for _, seconds in turn] for turn in turns], axis=0)
        same = all(first[0] == second[0] for first, second in turns)
        return count, variables, *(f"{it:.2f}" for it in (*plain, *masked / plain)), same

    sizes = ((4, 20), (10, 20)) if options.quick else ((4, 50), (4, 300), (50, 50))
    headings = (
        *("sites", "variables", "plain: wall, s", "plain: CPU, s"),
        *("masked: times the wall", "masked: times the CPU", "same graph"),
    )
    print_table(headings, (row(*size) for size in sizes))


if __name__ == "__main__":
    run_parts(__doc__, many, masks)
