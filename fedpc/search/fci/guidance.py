"""A DAG from the order search as a guide to FCI's tests (Ogarrio, Spirtes and Ramsey, 2016).

A DAG that fits the measured variables has only true independencies, even if causes are hidden, and
its extra edges lie in triangles. So it names a separating set for each pair that it leaves apart,
and a few likely ones for each pair that it joins. Those sets hold the parents of both ends, and
hide a true edge by luck far less often than the small sets that FCI starts with.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fedpc.base.arrays import Ints
from fedpc.queries.batches import Answers, Queries, Scorer
from fedpc.search.candidates import conditions_on_later
from fedpc.search.pc.refinements.adjacencies import RefinedAdjacencySearch
from fedpc.search.pc.refinements.weak_separations import record_unless_weak
from fedpc.search.run import SearchRun
from fedpc.search.score.criteria import ChiSquareCharge
from fedpc.search.score.gains import Gains
from fedpc.search.score.orders import OrderSearch
from fedpc.search.skeleton import Skeleton

# So many of a pair's strongest common neighbours are put in and taken out, so many at a time.
COMMON_NEIGHBOURS, TOGGLED = 8, 3
# A set that the DAG does not suggest removes an edge only above this p-value.
UNGUIDED_LEVEL = 0.5

# A pair's entry in the ledger, and a set to try.
_Trial = tuple[int, set[int]]
# Each variable's parents, causes first.
_Dag = dict[int, set[int]]


def try_guided_sets(
    run: SearchRun,
    skeleton: Skeleton,
    scorer: Scorer,
    penalty: float = 1.0,
    max_parents: int | None = None,
) -> None:
    """Fit a DAG to the skeleton's variables, and test the sets that it suggests.

    Raises:
        CutShort: A limit was reached.
        InputError: No pair can be scored.
    """
    gains = Gains(run, ChiSquareCharge(run, scorer, penalty, skeleton.among), skeleton.among)
    orders = OrderSearch(run, gains, len(run.variables) if max_parents is None else max_parents)
    orders.explore()
    at = gains.order.tolist()
    parents = {at[child]: {at[it] for it in others} for child, others in orders.best_dag()}
    skeleton.guided = True
    _try_sets(run, skeleton, _of_pairs_apart(skeleton, parents))
    _try_sets(run, skeleton, _of_pairs_joined(skeleton, parents))


class SearchAfterGuide(RefinedAdjacencySearch):
    """FCI's own search, for the rare separators that the DAG does not suggest."""

    def record(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        unclear = (answers.log_p > self.run.level.log) & (answers.log_p < math.log(UNGUIDED_LEVEL))
        counted = np.flatnonzero(~unclear)
        super().record(entries[counted], queries[counted], answers.of(counted))


def _of_pairs_apart(skeleton: Skeleton, parents: _Dag) -> Iterator[_Trial]:
    """The parents of the later variable separate a pair that the DAG does not join."""
    place = {variable: at for at, variable in enumerate(parents)}
    for entry, *pair in _open_pairs(skeleton):
        earlier, later = sorted(pair, key=place.__getitem__)
        if earlier not in parents[later]:
            yield entry, parents[later]


def _of_pairs_joined(skeleton: Skeleton, parents: _Dag) -> Iterator[_Trial]:
    """Keep the parents of both ends, and doubt only the roles of their common neighbours."""
    adjacent = skeleton.adjacency()
    for entry, x, y in _open_pairs(skeleton):
        common = np.flatnonzero(adjacent[x] & adjacent[y])
        strength = skeleton.strength[x, common] + skeleton.strength[y, common]
        common = common[np.lexsort((skeleton.rank[common], -strength))][:COMMON_NEIGHBOURS]
        for size in range(TOGGLED + 1):
            for toggled in combinations(common.tolist(), size):
                yield entry, ((parents[x] | parents[y]) - {x, y}) ^ {*toggled}


def _open_pairs(skeleton: Skeleton) -> list[list[int]]:
    entries, ledger = skeleton.open_pairs(), skeleton.ledger
    return np.column_stack([entries, ledger.x[entries], ledger.y[entries]]).tolist()


def _try_sets(run: SearchRun, skeleton: Skeleton, trials: Iterator[_Trial]) -> None:
    """Ask in one round, and give each pair the set with the largest p-value."""
    run.announce("the guided tests", edges=len(skeleton.edges()), tests_left=0)
    allowed = [(entry, given) for entry, given in trials if len(given) <= run.max_depth]
    entries, ledger = np.array([entry for entry, _ in allowed], np.int64), skeleton.ledger
    queries = Queries.of((ledger.x[at], ledger.y[at], sorted(given)) for at, given in allowed)
    in_time = ~conditions_on_later(queries, run.rules.later)
    entries, queries = entries[in_time], queries[in_time]
    answers = run.ask(queries)
    best = np.argsort(-answers.log_p.astype(np.float32), kind="stable")
    record_unless_weak(run, skeleton, entries[best], queries[best], answers.of(best))
    skeleton.settle()
