"""The run's test as a check on a score that fits straight lines.

Where relations are curved, such a score sees a dependence that a common cause explains, and misses
one that is not monotone. The test overrules it only where the two clearly disagree about the same
query. So the score keeps its power where it is right, and its edges face no search for a set that
hides them by luck.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.tails import log_chi2_sf
from fedpc.graphs.equivalence import EquivalenceClass, Nodes
from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG
from fedpc.queries.batches import PAD, Queries, Scorer
from fedpc.search.run import SearchRun
from fedpc.search.score.gains import Arc, Gains

Pair = tuple[int, int]

# A log p-value below this is clear evidence of dependence.
_CLEAR = math.log(0.001)
# The two disagree if one has so many times the other's log p-value. On few rows, or among gaps, the
# test often has a fraction of the score's evidence for a true edge, and so it takes more.
_TIMES, _TIMES_ON_FEW_ROWS = 3.0, 8.0
_AMPLE_ROWS = 500
# The chance that the test adds any edge by luck, and its level for a collider.
_LEVEL = 0.01
_MOST_COMMON_NEIGHBOURS, _TESTED_SETS = 6, 3


class Tested(NamedTuple):
    """An edge that only the test sees, by the query with its largest p-value."""

    log_p: float
    arc: Arc


class Review:
    """Variables are numbered as in `gains`.

    Attributes:
        missed: The edges that the last graph lacks.
        untested: The pairs that it leaves apart, about which nobody could answer.
    """

    def __init__(self, run: SearchRun, scorer: Scorer, gains: Gains, max_parents: int) -> None:
        self._run, self._scorer, self._gains, self._max_parents = run, scorer, gains, max_parents
        self.missed: dict[Pair, Tested] = {}
        self.untested = gains.unscored
        self._rows = 1.0

    def refuted(self, graph: EquivalenceClass) -> set[Pair]:
        """Return the edges that the test refutes, and note those that it misses."""
        self._run.announce("checking by tests", edges=graph.size(), tests_left=0)
        parents = graph.member()
        suspects = self._suspects(parents)
        joined = PDAG(len(graph), [*(edge[:2] for edge in graph.edges()), *suspects])
        required = self._gains.required
        edges = [(x, y) for x, y, _ in joined.edges() if not required[x, y] | required[y, x]]
        trials = [[(x, y, given) for given in _sets(x, y, parents, joined)] for x, y in edges]
        arcs = self._most_promising(trials, suspects)
        queries = Queries.of(arcs)
        log_p, rows = self._test(queries)
        for arc, value in zip(arcs, log_p.tolist(), strict=True):
            if arc[:2] in suspects and value > suspects[arc[:2]].log_p:
                suspects[arc[:2]] = Tested(value, arc)
        self.missed = {
            pair: it for pair, it in suspects.items() if it.log_p < math.log(_LEVEL / len(graph))
        }

        doubted = np.flatnonzero(log_p > _CLEAR)
        of_score = self._log_p_of_score(queries[doubted], rows[doubted])
        ample = rows[doubted] >= max(self._rows, _AMPLE_ROWS * self._scorer.samples)
        times = np.where(ample, _TIMES, _TIMES_ON_FEW_ROWS)
        denied = of_score < np.minimum(_CLEAR, times * log_p[doubted])
        disputed = (arcs[at] for at in doubted[denied])
        return {(x, y) for x, y, _ in disputed if graph.adjacent(x, y)}

    def completed(self, graph: EquivalenceClass) -> PDAG:
        """Add the missed edges. The score cannot orient those, so tests find their colliders."""
        whole = PDAG(len(graph), [*(edge[:2] for edge in graph.edges()), *self.missed])
        one_way = self._gains.required | self._gains.forbidden.T
        for a, b in np.argwhere(one_way).tolist():
            whole.orient(a, b)
        for b, parents in enumerate(graph.parents):
            for a, c in combinations(sorted(parents), 2):
                if not whole.adjacent(a, c):
                    whole.orient(a, b)
                    whole.orient(c, b)
        triples = list(_unshielded(whole, self.missed))
        sets = [(a, c, (graph.parents[a] | graph.parents[c]) - {b}, b) for a, b, c in triples]
        queries = Queries.of((a, c, {*z, *more}) for a, c, z, b in sets for more in ((), (b,)))
        apart, given_middle = self._test(queries, limited=False)[0].reshape(-1, 2).T
        level, unclear = math.log(_LEVEL), set()
        for at in np.argsort(given_middle, stable=True).tolist():
            a, b, c = triples[at]
            if not apart[at] < level < given_middle[at]:
                unclear |= {(a, b, c), (c, b, a)}
            is_collider = given_middle[at] < level < apart[at]
            if is_collider and whole.can_orient(a, b) and whole.can_orient(c, b):
                whole.orient(a, b)
                whole.orient(c, b)
        apply_meek_rules(whole, lambda *triple: whole.unshielded(*triple) and triple not in unclear)
        return whole

    def _most_promising(self, trials: list[list[Arc]], unseen: Collection[Pair]) -> list[Arc]:
        """Tests are dear, so keep for each edge the few sets that leave it the least gain.

        A set that leaves it none is no dispute. Near an `unseen` edge, gains are no guide.
        """
        gain = dict(zip(chain(*trials), self._gains.of_arcs(chain(*trials)), strict=True))
        chosen, near = [], {*chain(*unseen)}
        for arcs in trials:
            standing = [arc for arc in arcs if not gain[arc] < 0 or arc[:2] in unseen]
            standing.sort(key=lambda arc: gain[arc] if gain[arc] < math.inf else -math.inf)
            chosen += standing[: _TESTED_SETS if near.isdisjoint(arcs[0][:2]) else None]
        return chosen

    def _suspects(self, parents: dict[int, Nodes]) -> dict[Pair, Tested]:
        """Test each pair that is apart, given the parents of its later variable."""
        order, gains = np.array(list(parents)), self._gains
        heads = Queries.of((y, y, given) for y, given in parents.items())
        later, earlier = np.tril_indices(len(order), -1)
        queries = Queries(order[earlier], order[later], heads.given[later])
        possible = (gains.allowed | gains.allowed.T)[queries.x, queries.y]
        has_room = np.count_nonzero(queries.given != PAD, axis=1) < self._max_parents
        queries = queries[possible & has_room & (queries.given != queries.x[:, None]).all(axis=1)]
        log_p, rows = self._test(queries)
        pairs = Queries.marginal(queries.x, queries.y)[np.isnan(log_p)]
        pairs = pairs[np.isnan(self._test(pairs)[0])]
        self.untested = np.zeros_like(gains.unscored)
        self.untested[pairs.x, pairs.y] = self.untested[pairs.y, pairs.x] = True
        dependent = np.flatnonzero(log_p < math.log(_LEVEL / max(len(queries), 1)))
        of_score = np.nan_to_num(self._log_p_of_score(queries[dependent], rows[dependent]))
        unseen = dependent[log_p[dependent] < _TIMES * of_score]
        return {
            (min(x, y), max(x, y)): Tested(value, (x, y, given))
            for (x, y, given), value in zip(
                queries[unseen].triples(), log_p[unseen].tolist(), strict=True
            )
        }

    def _test(self, queries: Queries, *, limited: bool = True) -> tuple[Floats, Floats]:
        ask = self._run.ask if limited else self._run.ask_regardless
        log_p, rows = ask(queries.renumbered(self._gains.order))
        self._rows = float(rows.max(initial=self._rows))
        return log_p, rows

    def _log_p_of_score(self, queries: Queries, rows: Floats) -> Floats:
        """Return what the score's likelihood ratios would tell from as few rows as the test had."""
        self._test(Queries.marginal(queries.x, queries.y))  # These show how many rows there are.
        batches = self._run.batches(queries.renumbered(self._gains.order))
        ratio, dof = np.hstack([np.empty((2, 0)), *map(self._scorer.likelihood_gains, batches)])
        return log_chi2_sf(np.maximum(2 * ratio * rows / self._rows, 0), np.maximum(dof, 1))


def _sets(x: int, y: int, parents: dict[int, Nodes], joined: PDAG) -> list[Nodes]:
    """List the likely separators. A false edge lies in a triangle, which may be turned wrongly."""
    common = sorted(joined.undirected[x] & joined.undirected[y])[:_MOST_COMMON_NEIGHBOURS]
    own = [{*parents[x]}, {*parents[y]}]
    if not common:
        own = own[x in parents[y] : 2 - (y in parents[x])]
    else:
        own += [own[0] | own[1], set()]
    sets: Iterable[Collection[int]] = (
        given for base in own for given in (base, base.union(common), *(base ^ {z} for z in common))
    )
    return sorted({tuple(sorted({*given} - {x, y})) for given in sets})


def _unshielded(graph: PDAG, edges: Iterable[Pair]) -> Iterator[tuple[int, int, int]]:
    """Yield the unshielded triples that hold one of these edges."""
    for pair in edges:
        for a, b in (pair, pair[::-1]):
            for c in sorted(graph.adjacent_to(b)):
                if graph.unshielded(a, b, c):
                    yield a, b, c
