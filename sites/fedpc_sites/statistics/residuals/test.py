"""The test by residuals, on straight lines or on splines.

It is a generalised covariance measure (Shah and Peters 2020): it holds if either fit is right,
and nearly so if both are nearly right.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.base.tails import log_either
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.outcomes import AMPLE_ROWS_PER_PARAMETER, Outcomes
from fedpc_sites.independence.signs import Signs
from fedpc_sites.models.covariances import standardised
from fedpc_sites.statistics.residuals.parts import Parts, continuous_parts, discrete_parts
from fedpc_sites.statistics.residuals.products import SCORE, SUMS, add_products, log_p_of_products
from fedpc_sites.statistics.residuals.projection import orthonormalise, rows_spent
from fedpc_sites.statistics.residuals.splines import affordable, curves

_STRAIGHT, _BENT, _TREND = range(3)
# Fits are kept for the queries that share a conditioning set, up to this many rows in all.
_ROWS_KEPT = 1 << 19
_SPARE_ROWS = 4
# The share of the level that is spent on dependence which is not monotone.
BENT_SHARE = 0.1


class ResidualTest:
    """The test on one sample. Unless `flexible`, it is for pairs of discrete variables."""

    def __init__(self, sample: Sample, *, flexible: bool) -> None:
        self.sample, self.flexible = sample, flexible
        self.columns_of = cache(self._columns_of)

    def log_p(self, queries: Queries) -> Outcomes:
        found, sums = self._multiply(queries, signed=False)
        return found._replace(value=self._log_p(sums, queries))

    def signed(self, queries: Queries) -> Signs:
        found, sums = self._multiply(queries, signed=True)
        sums[self.sample.simple(queries.x, queries.y) & (sums[:, _TREND, 1] > 0), _STRAIGHT] = 0
        found = found._replace(value=self._log_p(sums, queries))
        return Signs.of_score(sums[:, _TREND, SCORE], found, np.zeros(len(queries), bool))

    def _log_p(self, sums: Floats, queries: Queries) -> Floats:
        counted = self.sample.discrete[queries.x] & self.sample.discrete[queries.y]
        straight, bent = (
            log_p_of_products(sums[:, kind].copy(), counted) for kind in (_STRAIGHT, _BENT)
        )
        return log_either(straight, bent, BENT_SHARE)

    def _multiply(self, queries: Queries, *, signed: bool) -> tuple[Outcomes, Floats]:
        found = Outcomes.blank(len(queries))
        sums = np.zeros((len(queries), 3, SUMS))
        usable = queries.within(self.sample.usable)
        found.reason[~usable] = Reason.CONSTANT
        for given, with_gaps, members in _groups(queries, usable, self.sample.has_gaps):
            fits = _Fits(self, given, with_gaps, signed)
            for at, x, y in members:
                found.reason[at] = fits.multiply(x, y, sums[at])
                found.rows[at] = fits.rows
        found.reason[(found.reason == Reason.ANSWERED) & (sums[:, _STRAIGHT, 1] == 0)] = (
            Reason.SPARSE
        )
        found.rows[found.reason > 0], sums[found.reason > 0] = 0, 0
        return found, sums

    def _columns_of(self, variable: int) -> Floats:
        """Return the columns that stand for a continuous variable."""
        values = self.sample.values[variable]
        return curves(values) if self.flexible else standardised(values[None])


class _Fits:
    """One conditioning set on one choice of rows, and the variables fitted to it."""

    def __init__(self, test: ResidualTest, given: list[int], with_gaps: list[int], signed: bool):
        self._test, self._signed = test, signed
        self._sample = sample = test.sample
        self._complete: slice | Ints = slice(None)
        self.rows = sample.rows
        if with_gaps:
            self._complete = np.flatnonzero(~np.isnan(sample.values[with_gaps]).any(axis=0))
            self.rows = len(self._complete)
        self._linked, self._curves = len(given) > 1, affordable(self.rows, len(given))
        self._basis = self._span(given)
        self._spent = 0.0 if isinstance(self._basis, Reason) else rows_spent(self._basis)
        self._kept: dict[int, Parts | Reason] = {}

    def multiply(self, x: int, y: int, sums: Floats) -> Reason:
        if isinstance(self._basis, Reason):
            return self._basis
        first, second = self._parts(x, self._basis), self._parts(y, self._basis)
        if isinstance(first, Reason) or isinstance(second, Reason):
            return min(each for each in (first, second) if isinstance(each, Reason))
        if len(first.straight) * len(second.straight) > self.rows:
            return Reason.SPARSE
        for a, b, kind in (
            (first.straight, second.straight, _STRAIGHT),
            (first.straight, second.bent, _BENT),
            (first.bent, second.straight, _BENT),
            (first.trend, second.trend, _TREND),
        )[: 3 + self._signed]:
            if len(a) and len(b):
                add_products(a, b, self._spent, sums[kind])
        return Reason.ANSWERED

    def _span(self, given: list[int]) -> Floats | Reason:
        blocks = [np.ones((1, self.rows)), *map(self._columns, given)]
        ends = np.cumsum([len(block) for block in blocks])
        if self.rows < 2 * ends[-1] + _SPARE_ROWS:
            return Reason.TOO_FEW_ROWS
        if any(map(self._is_constant, given)):
            return Reason.CONSTANT
        columns = np.concatenate(blocks, dtype=float)
        rank = orthonormalise(columns, ends)
        return columns[:rank] if rank else self._singular(ends[-1])

    def _columns(self, variable: int) -> Floats | Bools:
        if not self._sample.discrete[variable]:
            return self._test.columns_of(variable)[: self._curves, self._complete]
        codes, counts = self._sample.levels
        return codes[variable, self._complete] == np.arange(1, counts[variable])[:, None]

    def _parts(self, variable: int, basis: Floats) -> Parts | Reason:
        if variable not in self._kept:
            if len(self._kept) * self.rows > _ROWS_KEPT:
                self._kept.popitem()
            self._kept[variable] = self._fit(variable, basis)
        return self._kept[variable]

    def _fit(self, variable: int, basis: Floats) -> Parts | Reason:
        sample = self._sample
        if self._is_constant(variable):
            return Reason.CONSTANT
        if sample.discrete[variable]:
            if sample.widths[variable] * len(basis) > self.rows:
                return Reason.SPARSE
            scores = sample.scores[variable] if self._signed else None
            parts = discrete_parts(basis, sample.levels.codes[variable, self._complete], scores)
        else:
            scales = np.ascontiguousarray(self._test.columns_of(variable)[:2, self._complete])
            parts = continuous_parts(basis, scales, linked=self._linked)
        return parts or self._singular(len(basis) + sample.widths[variable])

    def _is_constant(self, variable: int) -> bool:
        if self.rows == self._sample.rows:
            return False
        values = self._sample.values[variable, self._complete]
        return bool((values == values[0]).all())

    def _singular(self, columns: int) -> Reason:
        ample = self.rows >= AMPLE_ROWS_PER_PARAMETER * columns
        return Reason.COLLINEAR if ample else Reason.SPARSE


def _groups(
    queries: Queries, chosen: Bools, has_gaps: Bools
) -> Iterator[tuple[list[int], list[int], list[tuple[int, int, int]]]]:
    """Group queries by Z and by the variables that cost them rows. A member is (place, x, y)."""
    groups: dict[tuple[tuple[int, ...], tuple[int, ...]], list[tuple[int, int, int]]] = {}
    gappy = set(np.flatnonzero(has_gaps).tolist())
    for at, (x, y, given) in zip(
        np.flatnonzero(chosen).tolist(), queries[chosen].triples(), strict=True
    ):
        key = tuple(sorted(given)), tuple(sorted(gappy.intersection((x, y, *given))))
        groups.setdefault(key, []).append((at, min(x, y), max(x, y)))
    for (given, with_gaps), members in groups.items():
        yield list(given), list(with_gaps), members
