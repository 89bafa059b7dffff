"""Gains in score, asked for in batches and remembered."""

from collections.abc import Iterable, Sequence

import numpy as np

from fedpc.arrays import Floats
from fedpc.errors import InputError
from fedpc.graphs.equivalence import Nodes
from fedpc.names import listed
from fedpc.queries import PAD, Queries, Scorer
from fedpc.result import SiteEvidence
from fedpc.search.run import MAX_BATCH, CutShort, SearchRun

# A variable and its parents; and x, y and the other parents of y.
Family = tuple[int, Nodes]
Arc = tuple[int, int, Nodes]


class Gains:
    """The scorer, with variables renumbered by the strength of their marginal gains.

    Ties between moves then fall by the data, with names only as the last resort. A gain that
    lacks any sample's part is NaN, which fails every comparison, so its move is never made.

    Attributes:
        order: The tester's position of each variable.
        unscored: Pairs that have no gain even without other parents.
        unanswered: For each ordered pair, how many of its gains were NaN.

    Raises:
        InputError: No pair can be scored.
    """

    def __init__(self, run: SearchRun, scorer: Scorer, penalty: float) -> None:
        self._run, self._scorer, self._penalty = run, scorer, penalty
        size = len(run.variables)
        pairs = Queries.marginal(*np.triu_indices(size, 1))
        run.announce("single edges", edges=0, tests_left=len(pairs))
        marginal = np.zeros((size, size))
        found = self._gather(pairs, timed=False)
        if len(pairs) and np.isnan(found).all():
            raise InputError(_why_unscored(scorer, pairs[:1], penalty))
        marginal[pairs.x, pairs.y] = marginal[pairs.y, pairs.x] = found
        strength = np.nansum(marginal, axis=1).astype(np.float32)
        self.order = np.lexsort((np.array(run.variables), -strength))
        among = np.ix_(self.order, self.order)
        self.required = run.rules.required[among]
        self.forbidden = run.rules.forbidden[among]
        marginal = marginal[among]
        self.unscored = np.isnan(marginal)
        self.unanswered = np.triu(self.unscored).astype(np.int32)
        self._arcs: dict[Arc, float] = {}
        self._helpful: dict[Family, list[tuple[float, int]]] = {}
        self._keep_helpful([(y, ()) for y in range(size)], np.where(self.forbidden.T, 0, marginal))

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

    def by_site(self, arcs: Iterable[Arc]) -> list[list[SiteEvidence]]:
        """Return each site's part of each arc's gain."""
        batches = self._run.batches(Queries.of(arcs).renumbered(self.order), timed=False)
        return [
            row for batch in batches for row in self._scorer.gains_by_site(batch, self._penalty)
        ]

    def _score_families(self, families: list[Family]) -> None:
        heads = Queries.of((y, y, parents) for y, parents in families)
        wanted, each = ~self.forbidden.T[heads.y], np.arange(len(families))[:, None]
        wanted[each, np.where(heads.given == PAD, heads.y[:, None], heads.given)] = False
        wanted[each, heads.y[:, None]] = False
        rows, x = np.nonzero(wanted)
        table = np.zeros(wanted.shape)
        table[rows, x] = self._ask(Queries(x, heads.y[rows], heads.given[rows]), limited=True)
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
            raise CutShort(
                f"The budget of {self._run.settings['max_tests']:,} gains ran out: this is a "
                "partial result. Raise --max-tests to go further, or raise --penalty."
            ) from None
        found = self._gather(queries.renumbered(self.order), timed=limited)
        if (missing := np.isnan(found)).any():
            np.add.at(self.unanswered, (queries.x[missing], queries.y[missing]), 1)
        return found

    def _gather(self, queries: Queries, *, timed: bool) -> Floats:
        batches = self._run.batches(queries, timed=timed)
        parts = [self._scorer.gains(batch, self._penalty) for batch in batches]
        # The last digits depend on the order of sites and columns, and must decide no tie.
        return np.concatenate([np.empty(0), *parts], dtype=np.float32)


def _why_unscored(scorer: Scorer, pair: Queries, penalty: float) -> str:
    by_site = scorer.gains_by_site(pair, penalty)[0]
    causes = listed(f"at {site.name!r}, {site.reason}" for site in by_site if site.reason)
    message = (
        f"GES needs every sample's part of a gain, and no pair got that: {causes}. Use --method "
        "pc, or leave out the sites, samples or columns at fault."
    )
    return " ".join([message, *scorer.take_provenance().warnings])
