"""Compiling all that the default command needs, on several cores.

Kernels are compiled when they are first called. So worker processes run the default search on a
small table of each kind, and nothing here needs to know which kernels there are.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from fedpc.base.errors import RunError
from fedpc.base.kernel_cache import before_compiling

# A table is given by its columns' numbers of levels, with 0 for a measurement.
_MIXED, _DISCRETE, _CONTINUOUS = (0, 2, 4, 0, 2, 0), (2, 3) * 3, (0,) * 6
# More would mostly wait for each other.
_MOST_WORKERS = 3


def compile_ahead() -> None:
    """Compile now whatever a default search may need and is not yet kept."""
    with ExitStack() as stack:
        for worker in _start_workers(stack):
            complaint = worker.communicate()[1]
            if worker.returncode:
                raise RunError(f"The kernels could not be compiled:\n{complaint}")


@contextmanager
def compiling_the_rest() -> Iterator[None]:
    """If the block has to compile a kernel, compile the others beside it, and wait for them."""
    with ExitStack() as stack:
        workers: list[subprocess.Popen[str]] = []
        before_compiling.append(lambda: workers.extend(_start_workers(stack)))
        stack.callback(before_compiling.clear)
        yield
        if any(worker.poll() is None for worker in workers):
            sys.stderr.write("Compiling the rest, so that other tables need not wait.\n")
        for worker in workers:
            worker.communicate()


def _start_workers(stack: ExitStack) -> list["subprocess.Popen[str]"]:
    from fedpc_sites.plan import usable_cores

    count, workers = min(usable_cores(), _MOST_WORKERS), []
    for number in range(count):
        command = [sys.executable, "-P", "-m", __name__, str(number / count)]
        workers.append(
            stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        )
        stack.callback(workers[-1].kill)
    return workers


def _search(levels: tuple[int, ...]) -> None:
    import fedpc
    from fedpc.queries.batches import Queries
    from fedpc_coordinator import Federation

    tables = {f"site{seed}": _table(levels, seed) for seed in range(2)}
    with Federation.open(tables, runtime="inprocess", threads=1) as sites:
        fedpc.pc(sites)
        # The search asks this only where a separation rests on few rows.
        sites.ask(replace(Queries.of([(0, 1, (2,))]), selecting=True))


def _search_without_data() -> None:
    """Reach the search's own kernels while another process compiles those of the sites."""
    import networkx as nx

    import fedpc

    fedpc.pc(fedpc.Oracle(nx.DiGraph(["ac", "bc", "cd"])))


def _table(levels: tuple[int, ...], seed: int) -> dict[str, Any]:
    """Return columns with colliders, a curve and a triangle, so that every stage has work."""
    import numpy as np

    rng = np.random.default_rng(seed)
    values = rng.standard_normal((len(levels), 400))
    for child, parents in {2: [0, 1], 3: [0, 2], 4: [2, 3], 5: [1, 3, 4]}.items():
        values[child] += values[parents].sum(axis=0) / 2
    values[5] = np.exp(values[5] / 2)
    columns = {}
    for at, (column, count) in enumerate(zip(values, levels, strict=True)):
        ranks = column.argsort().argsort()
        cells = [f"level {it}" for it in ranks * count // len(ranks)] if count else column.tolist()
        lost = rng.random(len(cells)) < 0.05 * at * seed
        columns[f"v{at}"] = [None if gone else it for it, gone in zip(cells, lost, strict=True)]
    return columns


def reach_every_kernel(share: float = 0) -> None:
    """Start at this share of the way round. What another worker has compiled is only loaded."""
    searches: list[Callable[[], None]] = [
        *(partial(_search, it) for it in (_MIXED, _CONTINUOUS)),
        _search_without_data,
        partial(_search, _DISCRETE),
    ]
    first = int(share * len(searches))
    for search in searches[first:] + searches[:first]:
        search()


if __name__ == "__main__":
    reach_every_kernel(float(sys.argv[1]))
