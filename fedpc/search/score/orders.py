"""The search over orders: one climb from a first guess, then several from near the best.

Between institutions a round costs far more than its queries. So no variable waits for another:
each tries every place that the answers so far can judge, and all that any of them lacks, in any
climb, is asked at once.
"""

import math

import networkx as nx
import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.search.run import SearchRun
from fedpc.search.score.families import Families
from fedpc.search.score.gains import Family, Gains
from fedpc.search.score.sweeps import Ordering, sweep

# The search ends after this many climbs in a row that found nothing better. They share rounds.
FRUITLESS_CLIMBS = 8
# A climb ends after this many turns without a gain. A turn is a few sweeps and a round at most.
# The map grows by a step a round, so where families are large, a gain takes longer to find.
PATIENCE, PATIENCE_PER_PARENT = 6, 3
SWEEPS_PER_TURN = 2
# In units of an edge's cost: the largest bonus for a place, the loss at which a variable travels no
# further, and the least that counts as a gain.
LUCK, GIVE_UP, TOLERANCE = 0.5, 5.0, 1e-3


class _Climb:
    """An order on its way up."""

    def __init__(self, variables: Ints, family: Ints) -> None:
        self.ordering = Ordering(variables.copy(), np.argsort(variables), family.copy())
        self.score, self.idle_turns = -math.inf, 0


class OrderSearch:
    """Keeps the best DAG that any order has led to.

    Chance has a fixed seed, and variables are numbered by the data, so the outcome is repeatable.
    """

    def __init__(self, run: SearchRun, gains: Gains, max_parents: int) -> None:
        self._run, self._gains = run, gains
        self._families = Families(gains, max_parents)
        self._rng = np.random.default_rng(0)
        self._size = size = len(gains.order)
        self._precedes = nx.DiGraph(
            gains.required | run.rules.later[np.ix_(gains.order, gains.order)].T
        )
        self._best = _Climb(self._in_order(_spanning_places(gains.marginal)), np.arange(size))
        self._fruitless = 0

    def best_dag(self) -> list[Family]:
        """Return each variable with its parents, causes first."""
        variables, _, family = self._best.ordering
        return [self._families.members[at] for at in family[variables]]

    def explore(self) -> None:
        """Search until restarts stop paying.

        Raises:
            CutShort: A limit was reached.
        """
        climbs = [_Climb(self._best.ordering.variables, self._best.ordering.family)]
        while climbs:
            edges = sum(len(parents) for _, parents in self.best_dag())
            self._run.announce("order search", edges=edges, tests_left=0)
            self._run.check_time()
            in_use = np.unique([climb.ordering.family for climb in climbs])
            self._families.ask(in_use, on_all=self._best.ordering.family)
            for _ in range(SWEEPS_PER_TURN):
                for climb in climbs:
                    self._advance(climb)
                self._families.link()
            for climb in climbs:
                climb.idle_turns += 1
            patience = max(PATIENCE, PATIENCE_PER_PARENT * edges / self._size)
            going = [climb for climb in climbs if climb.idle_turns < patience]
            if ended := len(climbs) - len(going):
                self._fruitless += ended
                wanted = FRUITLESS_CLIMBS - self._fruitless
                going += [self._restart() for _ in range(wanted - len(going))]
            climbs = going

    def _advance(self, climb: _Climb) -> None:
        size, cost = self._size, self._gains.edge_cost
        turns, luck = self._rng.permutation(size), self._rng.random(2 * size) * (LUCK * cost)
        if not sweep(self._families.map, climb.ordering, turns, luck, GIVE_UP * cost):
            return
        score = self._families.score(climb.ordering.family)
        if score > climb.score + TOLERANCE * cost:
            climb.score, climb.idle_turns = score, 0
        if score > self._best.score + TOLERANCE * cost:
            self._best = _Climb(climb.ordering.variables, climb.ordering.family)
            self._best.score, self._fruitless = score, 0

    def _restart(self) -> _Climb:
        """Shuffle a variable with its neighbours. A wrong order shows as a surplus of parents."""
        _, place, family = self._best.ordering
        parents = self._families.parents(family)
        weights = parents.sum(axis=1) ** 2 + 1e-3
        centre = self._rng.choice(self._size, p=weights / weights.sum())
        near = np.append(np.flatnonzero(parents[centre] | parents[:, centre]), centre)
        shuffled = place.copy()
        shuffled[near] = self._rng.permutation(place[near])
        return _Climb(self._in_order(shuffled), family)

    def _in_order(self, place: Ints) -> Ints:
        """Sort the variables by these places, as far as required edges and tiers allow."""
        return np.array(list(nx.lexicographical_topological_sort(self._precedes, place.item)))


def _spanning_places(marginal: Floats) -> Ints:
    """Place next the variable that is tied most closely to any before it, as Prim does."""
    ties = np.nan_to_num(marginal, nan=float(np.nanmin(marginal)))
    place, closest = np.full(len(ties), -1), ties[0]
    place[0] = 0
    for at in range(1, len(ties)):
        chosen = np.argmax(np.where(place < 0, closest, -np.inf))
        place[chosen], closest = at, np.maximum(closest, ties[chosen])
    return place
