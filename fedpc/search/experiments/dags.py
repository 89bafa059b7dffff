"""The DAG that fits the experiments best, less the edges that they refute."""

from collections.abc import Set
from itertools import compress

import networkx as nx
import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import Queries
from fedpc.search.experiments.criterion import SharedMechanisms
from fedpc.search.run import SearchRun
from fedpc.search.score.gains import Gains
from fedpc.search.score.orders import OrderSearch

Arrow = tuple[int, int]
# Each variable's parents.
Dag = list[set[int]]

_NONE = frozenset[Arrow]()


def best_dag(run: SearchRun, score: SharedMechanisms, max_parents: int) -> Dag:
    gains = Gains(run, score)
    orders, at = OrderSearch(run, gains, max_parents), gains.order.tolist()
    with run.until_cut_short():
        orders.explore()
    parents = {at[y]: {at[x] for x in others} for y, others in orders.best_dag()}
    return [parents[y] for y in range(len(at))]


def refitted(
    run: SearchRun, score: SharedMechanisms, dag: Dag, max_parents: int, barred: Set[Arrow] = _NONE
) -> Dag:
    """Add and drop single edges while this score rises, the best first. None is turned."""
    dag = [{x for x in parents if (x, y) not in barred} for y, parents in enumerate(dag)]
    precedes = nx.DiGraph(run.rules.later.T)
    precedes.add_edges_from((x, y) for y, parents in enumerate(dag) for x in parents)
    free = ~(run.rules.required | run.rules.forbidden | np.eye(len(dag), dtype=bool))
    for arrow in barred:
        free[arrow] = False
    changing = set(precedes)
    while changing:
        arcs = [
            (x, y, dag[y] - {x})
            for y in changing
            for x in {*np.flatnonzero(free[:, y]).tolist()} - nx.descendants(precedes, y)
            if x in dag[y] or len(dag[y]) < max_parents
        ]
        gains = score.gains(Queries.of(arcs), timed=False)
        gains *= [-1 if x in dag[y] else 1 for x, y, _ in arcs]
        changing = set()
        for at in np.argsort(-gains)[: np.count_nonzero(gains > 0)]:
            x, y, _ = arcs[at]
            # A variable's other gains are out of date once its parents have changed.
            if y not in changing and not nx.has_path(precedes, y, x):
                dag[y] ^= {x}
                precedes.add_edge(x, y)
                changing.add(y)
    return dag


def shifts_in(score: SharedMechanisms, dag: Dag) -> Bools:
    """Return an experiment-by-variable table."""
    heads = Queries.of((y, y, parents) for y, parents in enumerate(dag))
    return score.fit(heads.y, heads.given).shifted.T


def without_refuted(
    run: SearchRun, score: SharedMechanisms, steady: SharedMechanisms, dag: Dag, max_parents: int
) -> tuple[Dag, set[Arrow]]:
    """Drop each x -> y where an experiment moved x but not y. Also return the pairs left apart.

    A hidden cause, or a shape that no cubic fits, lets x predict y without causing it. The score
    keeps such an edge, because the many rows that it helps outweigh the one shift that it costs.
    The `steady` score chooses the parents that remain.
    """
    barred: set[Arrow] = set()
    pardoned: set[Arrow] = set()
    while True:
        dag = refitted(run, steady, dag, max_parents, barred)
        arrows = {(x, y) for y, it in enumerate(dag) for x in it if not run.rules.required[x, y]}
        if refuted := _refuted(score, dag, arrows):
            barred |= refuted
        # A true cause can mislead too, while a false parent stands in for it.
        elif cleared := barred - pardoned - _refuted(score, dag, barred):
            barred, pardoned = barred - cleared, pardoned | cleared
        else:
            # Where knowledge forbids the reverse, that is why the pair has no edge.
            apart = ((x, y) for x, y in barred if y not in dag[x] and not run.rules.forbidden[y, x])
            return dag, {(min(it), max(it)) for it in apart}


def _refuted(score: SharedMechanisms, dag: Dag, arrows: set[Arrow]) -> set[Arrow]:
    """Where x shifts, a cause predicts y all the better, and a bystander misleads."""
    arcs = Queries.of((x, y, dag[y] - {x}) for x, y in arrows)
    with_x = score.fit(arcs.y, np.column_stack([arcs.given, arcs.x]), errors=True)
    without = score.fit(arcs.y, arcs.given, errors=True)
    loss = score.sizes / 2 * np.log(with_x.errors / without.errors)
    misled = (loss > score.charges.shift.T[arcs.y]) & ~without.shifted
    refuted = misled & shifts_in(score, dag).T[arcs.x]
    return set(compress(arrows, map(any, refuted)))
