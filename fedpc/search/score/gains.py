"""Gains in score, asked for in batches and remembered."""

from collections.abc import Iterable, Sequence

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.graphs.equivalence import Nodes
from fedpc.queries.batches import PAD, Queries
from fedpc.records.codes import Code
from fedpc.results.result import SiteEvidence
from fedpc.search.run import MAX_BATCH, CutShort, SearchRun
from fedpc.search.score.criteria import Criterion

# A variable and its parents; and x, y and the other parents of y.
Family = tuple[int, Nodes]
Arc = tuple[int, int, Nodes]


class Gains:
    """A score, with variables renumbered by the strength of their marginal gains.

    Ties between moves then fall by the data, with names only as the last resort. A gain that
    lacks any sample's part is NaN, which fails every comparison, so its move is never made.

    Args:
        among: The only variables to join by edges; by default all.

    Attributes:
        order: The tester's position of each variable.
        allowed: Entry [y, x] tells whether x may be a parent of y.
        marginal: For each pair, the gain from an edge that stands alone.
        unscored: Pairs that have no gain even without other parents.
        unanswered: For each ordered pair, how many of its gains were NaN.
    """

    def __init__(self, run: SearchRun, criterion: Criterion, among: Bools | None = None) -> None:
        self._run, self._criterion = run, criterion
        self.edge_cost = criterion.edge_cost
        size, marginal = len(run.variables), _rounded(criterion.marginal).astype(float)
        strength = np.nansum(marginal, axis=1).astype(np.float32)
        self.order = np.lexsort((np.array(run.variables), -strength))
        inside = np.ones((size, size), bool) if among is None else np.outer(among, among)
        in_order = np.ix_(self.order, self.order)
        self.required = (run.rules.required & inside)[in_order]
        self.forbidden = (run.rules.forbidden | ~inside)[in_order]
        self.allowed = ~self.forbidden.T & ~np.eye(size, dtype=bool)
        self.marginal = marginal = marginal[in_order]
        self.unscored = np.isnan(marginal)
        self.unanswered = np.triu(self.unscored).astype(np.int32)
        self._arcs: dict[Arc, float] = {}
        self._helpful: dict[Family, list[tuple[float, int]]] = {}
        self._keep_helpful([(y, ()) for y in range(size)], np.where(self.allowed, marginal, 0))

    def helpful_parents(
        self, families: Sequence[Family], likely: Iterable[Family]
    ) -> list[list[tuple[float, int]]]:
        """Return for each family the further parents that would raise the score, with gains.

        If that takes a round, the families that are `likely` to be wanted next share it.
        """
        if new := [family for family in families if family not in self._helpful]:
            new = list(dict.fromkeys(new + [it for it in likely if it not in self._helpful]))
        step = max(1, MAX_BATCH // len(self.order))
        for start in range(0, len(new), step):
            self._score_families(new[start : start + step])
        return [self._helpful[family] for family in families]

    def of_arcs(self, arcs: Iterable[Arc], *, limited: bool = True) -> list[float]:
        """Return the gain of each arc. Unless `limited`, heed neither budget nor time limit."""
        # All DAGs of a class score the same, so x and y can change places.
        keys = [(x, y, others) if x < y else (y, x, others) for x, y, others in arcs]
        if new := sorted(set(keys).difference(self._arcs)):
            self._arcs.update(zip(new, self._ask(Queries.of(new), limited).tolist(), strict=True))
        return [self._arcs[key] for key in keys]

    def of_candidates(self, families: Sequence[Family], wanted: Bools) -> tuple[Ints, Ints, Floats]:
        """Score the variables that a family-by-variable table flags, parents or not.

        Returns:
            The row and column of each flag, and that variable's gain given the other parents.
        """
        heads = Queries.of((y, y, parents) for y, parents in families)
        rows, x = np.nonzero(wanted)
        given = heads.given[rows]
        # A parent leaves its own conditioning set, and the last member takes its place.
        query, slot = np.nonzero(given == x[:, None])
        last = np.count_nonzero(given[query] != PAD, axis=1) - 1
        given[query, slot] = given[query, last]
        given[query, last] = PAD
        return rows, x, self._ask(Queries(x, heads.y[rows], given), limited=True)

    def by_site(self, arcs: Iterable[Arc]) -> list[list[SiteEvidence]]:
        """Return each site's part of each arc's gain."""
        return list(self._criterion.by_site(Queries.of(arcs).renumbered(self.order)))

    def _score_families(self, families: list[Family]) -> None:
        wanted = self.allowed[[y for y, _ in families]] & ~parent_flags(families, len(self.order))
        rows, x, gains = self.of_candidates(families, wanted)
        table = np.zeros(wanted.shape)
        table[rows, x] = gains
        self._keep_helpful(families, table)

    def _keep_helpful(self, families: list[Family], table: Floats) -> None:
        self._helpful.update((family, []) for family in families)
        rows, helpful = np.nonzero(table > 0)
        gains = table[rows, helpful].tolist()
        for row, gain, x in zip(rows.tolist(), gains, helpful.tolist(), strict=True):
            self._helpful[families[row]].append((gain, x))

    def _ask(self, queries: Queries, limited: bool) -> Floats:
        try:
            self._run.spend(len(queries) if limited else 0)
        except CutShort:
            raise CutShort(Code.GAIN_BUDGET(budget=self._run.settings["max_tests"])) from None
        found = _rounded(self._criterion.gains(queries.renumbered(self.order), timed=limited))
        if (missing := np.isnan(found)).any():
            np.add.at(self.unanswered, (queries.x[missing], queries.y[missing]), 1)
        return found


def parent_flags(families: Sequence[Family], size: int) -> Bools:
    """Return a family-by-variable table of who is a parent."""
    flags = np.zeros((len(families), size), bool)
    rows = np.repeat(np.arange(len(families)), [len(parents) for _, parents in families])
    flags[rows, [x for _, parents in families for x in parents]] = True
    return flags


def _rounded(gains: Floats) -> Floats:
    """The last digits depend on the order of sites and columns, and must decide no tie."""
    return gains.astype(np.float32)
