"""The scores. All add up the samples' log likelihoods, and they differ in what an edge costs.

Each is one score: it sums a term for each variable and its parents, and equivalent DAGs tie.
"""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.queries.batches import PAD, Penalty, Queries, Scorer
from fedpc.records.codes import Code
from fedpc.results.result import SiteEvidence
from fedpc.search.run import SearchRun

# Before any data, a variable is expected to have this many neighbours.
_EXPECTED_DEGREE = 3
# What a few hundred rows typically take from the marginal likelihood of a needless edge.
_EVIDENCE_AGAINST_AN_EDGE = 3.0


class Criterion(Protocol):
    """A score that sums a term for each variable and its parents.

    Attributes:
        marginal: Entry [y, x] is the gain from x as the only parent of y.
        edge_cost: What a typical edge is charged, where the score knows it.
    """

    marginal: Floats
    edge_cost: float

    def gains(self, queries: Queries, *, timed: bool) -> Floats:
        """Return the gain from adding x to the parents Z of y, or NaN if it lacks a part."""

    def by_site(self, queries: Queries) -> Iterator[list[SiteEvidence]]:
        """Yield each site's part of each gain."""


class SummedBic:
    """Each sample pays BIC's charge for its own parameters, times `penalty`.

    Args:
        among: The variables to score; by default all.

    Raises:
        InputError: No pair can be scored.
    """

    edge_cost = math.nan

    def __init__(
        self, run: SearchRun, scorer: Scorer, penalty: Penalty, among: Bools | None = None
    ) -> None:
        self._run, self._scorer, self._penalty = run, scorer, penalty
        self._among = among = np.ones(len(run.variables), bool) if among is None else among
        self._pairs = pairs = Queries.marginal(*np.nonzero(np.triu(np.outer(among, among), 1)))
        run.announce("single edges", edges=0, tests_left=len(pairs))
        found = self._bic_gains(pairs, timed=False)
        self.marginal = self._by_pair(found)
        # Exactly nothing, not even a charge: the variable is constant in the rows that count.
        constant = among & ~self.marginal.any(axis=0)
        self.marginal[constant] = self.marginal[:, constant] = np.nan
        np.fill_diagonal(self.marginal, 0)
        if np.isnan(self.marginal[pairs.x, pairs.y]).all():
            raise InputError(self._why_unscored())
        if constant.any():
            names = (run.variables[at] for at in np.flatnonzero(constant))
            run.warn(Code.CONSTANT_IN_SCORE(variables=names))

    def gains(self, queries: Queries, *, timed: bool) -> Floats:
        return self._bic_gains(queries, timed=timed)

    def by_site(self, queries: Queries) -> Iterator[list[SiteEvidence]]:
        for batch in self._run.batches(queries, timed=False):
            yield from self._scorer.gains_by_site(batch, self._penalty)

    def _bic_gains(self, queries: Queries, *, timed: bool) -> Floats:
        batches = self._run.batches(queries, timed=timed)
        return np.hstack([[], *(self._scorer.gains(batch, self._penalty) for batch in batches)])

    def _by_pair(self, values: Floats) -> Floats:
        table = np.zeros((len(self._run.variables),) * 2)
        table[self._pairs.x, self._pairs.y] = table[self._pairs.y, self._pairs.x] = values
        return table

    def _why_unscored(self) -> str:
        by_site = self._scorer.gains_by_site(self._pairs[:1], self._penalty)[0]
        causes = listed(f"at {site.name!r}, {site.reason}" for site in by_site if site.reason)
        causes = causes or "the sites keep their reasons, or the complete rows do not vary"
        message = (
            f"A score needs every sample's part of a gain, and no pair got that: {causes}. Use "
            "--method pc, or fci for hidden causes, or leave out the sites, samples or columns at "
            "fault."
        )
        return " ".join([message, *map(str, self._scorer.take_provenance().diagnostics)])


class SummedEvidence(SummedBic):
    """The sum of the samples' log marginal likelihoods. All DAGs are equally likely beforehand."""

    def __init__(self, run: SearchRun, scorer: Scorer, penalty: float) -> None:
        if penalty != 1:
            raise InputError("The Bayesian score has a prior in place of a penalty. Drop one.")
        super().__init__(run, scorer, "bayesian")
        self.edge_cost = _EVIDENCE_AGAINST_AN_EDGE * scorer.samples


class ChiSquareCharge(SummedBic):
    """An edge must be as unlikely by chance over all samples as BIC demands of one table.

    Summed BIC charges K samples K times over, and so misses an edge that is weak in each. Here
    twice the gain in log likelihood must pass a quantile of chi-square, with the edge's degrees
    of freedom in all samples. The tail is that of `edge_threshold` at one degree of freedom.

    In a table of counts, those degrees of freedom grow with the other parents, and a quantile is
    not additive in them. So that this stays one score, the charge has three additive parts:

    - one for each parameter, at about the quantile's slope, which sites subtract themselves;
    - one for each pair, which makes up the quantile for an edge that stands alone;
    - one by the number of other parents, for the likelihood ratio's excess on few rows.
    """

    def __init__(
        self, run: SearchRun, scorer: Scorer, penalty: float, among: Bools | None = None
    ) -> None:
        super().__init__(run, scorer, 1.0, among)
        batches = run.batches(self._pairs, timed=False)
        ratio, dof = map(self._by_pair, np.hstack([scorer.likelihood_gains(it) for it in batches]))
        bic_charge = ratio - self.marginal
        known = (dof > 0) & (bic_charge > 0)
        # BIC's own charge tells how many rows count in a sample. It is higher for a pair whose
        # likelihood ratio is inflated, by gaps or clusters, and so must the whole charge be.
        per_parameter = np.divide(2 * bic_charge, dof, out=np.zeros_like(dof), where=known)
        shared = np.asarray(scorer.coverage.all(axis=0))
        everywhere = known & np.outer(shared, shared)
        usual = per_parameter[everywhere if everywhere.any() else known]
        log_rows = float(usual.min()) if len(usual) else 1.0
        inflation = np.maximum(per_parameter / log_rows, 1)
        self._rows = math.exp(log_rows)
        threshold = penalty * edge_threshold(self._rows * scorer.samples, int(self._among.sum()))
        typical = np.median(dof[known]) if known.any() else 1.0
        cost, with_a_parent = _quantile(np.array([typical, 3 * typical]), threshold) / 2
        self.edge_cost = cost
        self._penalty = slope = min((with_a_parent - cost) / typical, threshold) / log_rows
        charge = inflation * _quantile(np.maximum(dof, 1), threshold) / 2
        self._per_pair = charge - slope * bic_charge
        self.marginal = np.where(np.isnan(bic_charge), np.nan, ratio - charge - self._excess(0))

    def gains(self, queries: Queries, *, timed: bool) -> Floats:
        return super().gains(queries, timed=timed) - self._charged_here(queries)

    def by_site(self, queries: Queries) -> Iterator[list[SiteEvidence]]:
        """Share the charge among the sites by their samples, so that the parts add up."""
        shares = self._charged_here(queries) / self._scorer.samples
        for sites, share in zip(super().by_site(queries), shares.tolist(), strict=True):
            yield [
                it if it.gain is None else replace(it, gain=it.gain - share * it.samples)
                for it in sites
            ]

    def _charged_here(self, queries: Queries) -> Floats:
        others = np.count_nonzero(queries.given != PAD, axis=1)
        return self._per_pair[queries.x, queries.y] + self._excess(others)

    def _excess(self, others: Ints | int) -> Floats:
        """Bartlett's correction. Over many small samples, the excess alone would buy edges."""
        return self.edge_cost * np.maximum(
            self._rows / np.maximum(self._rows - others - 2.5, 1) - 1, 0
        )


def edge_threshold(rows: float, variables: int) -> float:
    """Return BIC's charge for one parameter, plus twice the log odds against any one edge."""
    return math.log(rows) + 2 * math.log(max((variables - 1) / _EXPECTED_DEGREE - 1, 1))


def _quantile(dof: Floats, threshold: float) -> Floats:
    """Return the chi-squares that are as far out as `threshold` is at one degree of freedom.

    This is Wilson and Hilferty's cube root, which unlike the exact tail never underflows.

    >>> _quantile(np.array([1, 8, 100]), 10.83).round().tolist()  # Exactly 10.8, 26.1, 149.4.
    [11.0, 26.0, 149.0]
    """
    z = (threshold ** (1 / 3) - 7 / 9) / math.sqrt(2 / 9)
    variance = 2 / (9 * dof)
    return dof * (1 - variance + z * np.sqrt(variance)) ** 3
