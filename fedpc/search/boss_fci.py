"""A PAG from an order search and few tests, after GFCI (Ogarrio, Spirtes and Ramsey, 2016).

A DAG that fits the measured variables has only true independencies, even if causes are hidden, and
its extra edges lie in triangles. So it names a separating set for each pair that it leaves apart,
and a few likely ones for each pair that it joins. Those sets hold the parents of both ends, and
hide a true edge by luck far less often than the small sets that FCI starts with.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Unpack

import numpy as np

from fedpc.base.arrays import Ints
from fedpc.base.errors import InputError
from fedpc.queries.batches import Answers, Queries, Scorer
from fedpc.results.result import Result
from fedpc.search.candidates import conditions_on_later
from fedpc.search.fci.marks import MIN_CONFIDENCE, follow_knowledge, require_confidence
from fedpc.search.fci.possible_d_sep import limit_paths, seek_distant_separations
from fedpc.search.fci.search import pag_result
from fedpc.search.fci.triples import marking_of, weigh
from fedpc.search.fci.validity import made_valid
from fedpc.search.options import Options, require_valid_options
from fedpc.search.pc.colliders import unshielded_triples
from fedpc.search.pc.refinements.adjacencies import RefinedAdjacencySearch
from fedpc.search.pc.refinements.weak_separations import record_unless_weak
from fedpc.search.run import SearchRun
from fedpc.search.score.criteria import ChiSquareCharge
from fedpc.search.score.gains import Gains
from fedpc.search.score.orders import OrderSearch
from fedpc.search.skeleton import Skeleton

__all__ = ["boss_fci"]

# So many of a pair's strongest common neighbours are put in and taken out, so many at a time.
COMMON_NEIGHBOURS, TOGGLED = 8, 3
# A set that the DAG does not suggest removes an edge only above this p-value.
UNGUIDED_LEVEL = 0.5


def boss_fci(
    tester: Scorer,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    penalty: float = 1.0,
    max_parents: int | None = None,
    max_path_length: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a PAG that some ancestral graph has. Hidden causes are allowed, selection bias is not.

    Args:
        tester: A federation of sites that all have every variable, or an oracle.
        min_confidence: A mark with less confidence stays a circle. At 0.5 none does.
        penalty: Multiplies the evidence that an edge of the guiding DAG needs.
        max_parents: The most parents that a variable may have in that DAG (no limit).
        max_path_length: How many edges away from a pair to look for its separators (no limit).
        **options: fdr or alpha, the limits, the knowledge and the rest of `Options`.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites cannot
            give one score.
    """
    require_valid_options(max_parents=max_parents)
    if not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0; got {penalty}.")
    run = SearchRun(tester, **options)
    require_confidence(run, min_confidence)
    limit_paths(run, max_path_length)
    run.settings |= {"penalty": penalty, "max_parents": max_parents}
    skeleton = Skeleton(run)
    with run.until_cut_short():
        # An oracle has no scores, and needs no guide.
        if hasattr(tester, "gains"):
            parents = _best_dag(run, tester, penalty, max_parents)
            _try_sets(run, skeleton, _of_pairs_apart(skeleton, parents))
            _try_sets(run, skeleton, _of_pairs_joined(skeleton, parents))
        _UnguidedSearch(run, skeleton).remove_edges()
        seek_distant_separations(run, skeleton, max_path_length, _UnguidedSearch)

    draft, triples = marking_of(run, skeleton), unshielded_triples(run, skeleton)
    follow_knowledge(draft.graph, run.rules)
    draft.orient(odds := weigh(run, skeleton, triples), 0.5)
    marking = made_valid(run, draft, odds, skeleton.rank, min_confidence)
    return pag_result("boss-fci", run, skeleton, marking)


# A pair's entry in the ledger, and a set to try.
_Trial = tuple[int, set[int]]
# Each variable's parents, causes first.
_Dag = dict[int, set[int]]


class _UnguidedSearch(RefinedAdjacencySearch):
    """FCI's own search, for the rare separators that the DAG does not suggest."""

    def record(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        unclear = (answers.log_p > self.run.level.log) & (answers.log_p < math.log(UNGUIDED_LEVEL))
        counted = np.flatnonzero(~unclear)
        super().record(entries[counted], queries[counted], answers.of(counted))


def _best_dag(run: SearchRun, scorer: Scorer, penalty: float, max_parents: int | None) -> _Dag:
    gains = Gains(run, ChiSquareCharge(run, scorer, penalty))
    orders = OrderSearch(run, gains, len(run.variables) if max_parents is None else max_parents)
    orders.explore()
    at = gains.order.tolist()
    return {at[child]: {at[it] for it in parents} for child, parents in orders.best_dag()}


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
