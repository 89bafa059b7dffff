"""A symmetric test for any mix of continuous and discrete variables.

Discrete variables become one column for each level. Z is regressed out of the columns of x and
of y, and the canonical correlations of what is left are tested. If x or y is continuous there
is one such correlation, and Wilks' likelihood ratio has an exact F law. If both are discrete,
that law is far off for rare levels, so the sum of the squared correlations (which without Z is
Pearson's statistic over n) is referred to its exact moments (see `margins`).
"""

from collections.abc import Iterator

import numpy as np

from fedpc.arrays import Bools, Floats, Ints, kernel
from fedpc.queries import PAD, Queries
from fedpc.reasons import Reason
from fedpc.tails import log_beta_cdf, log_chi2_sf
from fedpc_sites.statistics.margins import FEWEST_ROWS, pearson_moments
from fedpc_sites.statistics.moments import (
    TOLERANCE,
    Moments,
    centre_on_complete_rows,
    gather,
    moments_of,
    regress_out,
    standardised,
)
from fedpc_sites.statistics.outcomes import AMPLE_ROWS_PER_PARAMETER, Outcomes, bic_gain
from fedpc_sites.statistics.sample import Sample

_CELLS_PER_BLOCK = 1 << 23
# Wilks' lambda of exactly 0 has no logarithm.
_ALMOST_ZERO = 1e-15


class Mixed:
    """The test on one sample."""

    def __init__(self, sample: Sample) -> None:
        widths = np.where(sample.discrete, sample.levels.counts, 1)
        self._starts = np.append(0, np.cumsum(widths))
        self._moments = moments_of(_one_hot_blocks(sample, widths))
        self._discrete, self._usable = sample.discrete, sample.usable

    def log_p(self, queries: Queries) -> Outcomes:
        found, residual_dof = self._correlate(queries, likelihood=False)
        log_p = np.empty(len(queries))
        both = self._discrete[queries.x] & self._discrete[queries.y]
        log_p[both] = log_chi2_sf(found.value[both], found.dof[both])
        log_p[~both] = log_beta_cdf(
            found.value[~both], residual_dof[~both] / 2, found.dof[~both] / 2
        )
        return found._replace(value=log_p)

    def gain(self, queries: Queries, penalty: float) -> Outcomes:
        """Return gains in the degenerate Gaussian score of Andrews, Ramsey and Cooper (2019)."""
        (found, _), rows = self._correlate(queries, likelihood=True), self._moments.rows
        ratio = -rows / 2 * np.log(found.value)
        return found._replace(value=bic_gain(ratio, found.dof, rows, penalty))

    def _correlate(self, queries: Queries, *, likelihood: bool) -> tuple[Outcomes, Floats]:
        found, residual_dof = Outcomes.blank(len(queries)), np.ones(len(queries))
        # Z, then x, then y, with the ends in a fixed order so that the digits do not depend on it.
        ends = np.sort([queries.x, queries.y], axis=0).T
        variables = np.ascontiguousarray(np.hstack([queries.given, ends]))
        widths = np.append(np.diff(self._starts), 0)
        _test_blocks(
            self._moments,
            self._starts,
            self._discrete,
            self._usable,
            variables,
            int(widths[variables].sum(axis=1).max(initial=0)),
            likelihood,
            found,
            residual_dof,
        )
        return found, residual_dof


def _one_hot_blocks(sample: Sample, widths: Ints) -> Iterator[tuple[Floats, Bools]]:
    scaled, gaps = standardised(sample.values), sample.gaps()
    owner = np.repeat(np.arange(len(widths)), widths)
    level = np.concatenate([np.arange(width) for width in widths])[:, None]
    step = max(1, _CELLS_PER_BLOCK // max(len(owner), 1))
    for start in range(0, max(sample.rows, 1), step):
        rows = slice(start, start + step)
        indicators = sample.levels.codes[owner, rows] == level
        design = np.where(sample.discrete[owner, None], indicators, scaled[owner, rows])
        yield design, gaps[:, rows]


@kernel
def _test_blocks(
    moments: Moments,
    starts: Ints,
    discrete: Bools,
    usable: Bools,
    queries: Ints,
    room: int,
    likelihood: bool,
    found: Outcomes,
    residual_dof: Floats,
) -> None:
    """Find Wilks' lambda, or for two discrete variables a chi-square unless `likelihood`."""
    variables, bounds = (
        np.empty(queries.shape[1], np.int32),
        np.zeros(queries.shape[1] + 1, np.int64),
    )
    columns, scatter, sums = np.empty(room, np.int32), np.empty((room, room)), np.empty(room)
    for query in range(len(queries)):
        count = size = 0
        varied = True
        for variable in queries[query]:
            if variable != PAD:
                varied &= usable[variable]
                for column in range(starts[variable], starts[variable + 1]):
                    columns[size] = column
                    size += 1
                variables[count], bounds[count + 1] = variable, size
                count += 1
        if not varied:
            found.reason[query] = Reason.CONSTANT.value
            continue
        gather(moments.products, columns, size, scatter)
        rows = centre_on_complete_rows(moments, variables[:count], columns[:size], scatter, sums)
        for k in range(count):
            spread = 0.0
            for column in range(bounds[k], bounds[k + 1]):
                spread += scatter[column, column]
            varied &= spread > TOLERANCE * moments.rows

        floor, x_start, y_start = TOLERANCE * rows, bounds[count - 2], bounds[count - 1]
        rank_z, regular = 0, True
        for k in range(count - 2):
            rank = _orthogonalise(scatter, bounds[k], bounds[k + 1], size, size, floor)
            rank_z, regular = rank_z + rank, regular and rank > 0
        rank_x = _orthogonalise(scatter, x_start, y_start, y_start, size, floor)
        rank_y = _orthogonalise(scatter, y_start, size, size, size, floor)
        trace, wilks = _canonical_correlations(scatter, x_start, y_start, size, floor)

        value, dof = wilks, float(rank_x * rank_y)
        if discrete[variables[count - 2]] and discrete[variables[count - 1]] and not likelihood:
            scale = rows - rank_z
            mean, variance = pearson_moments(
                float(scale),
                rank_x + 1,
                rank_y + 1,
                _inverse_counts(sums[x_start:y_start], rank_x, scale),
                _inverse_counts(sums[y_start:size], rank_y, scale),
            )
            value, dof = scale * trace * 2 * mean / variance, 2 * mean * mean / variance
            regular = regular and variance > 1e-9

        if rows - rank_z < max(FEWEST_ROWS, rank_x + rank_y + 2):
            found.reason[query] = Reason.TOO_FEW_ROWS.value
        elif not varied:
            found.reason[query] = Reason.CONSTANT.value
        elif not regular or rank_x == 0 or rank_y == 0:
            ample = rows >= AMPLE_ROWS_PER_PARAMETER * size
            found.reason[query] = (Reason.COLLINEAR if ample else Reason.SPARSE).value
        else:
            found.value[query], found.dof[query], found.rows[query] = value, dof, rows
            residual_dof[query] = rows - 1 - rank_z - rank_x * rank_y


@kernel
def _orthogonalise(
    scatter: Floats, start: int, stop: int, reach: int, size: int, floor: float
) -> int:
    """Regress each column of a block out of all columns before `reach`; return the block's rank."""
    rank = 0
    for pivot in range(start, stop):
        if scatter[pivot, pivot] > floor:
            regress_out(scatter, pivot, reach, size)
            rank += 1
    return rank


@kernel
def _canonical_correlations(
    scatter: Floats, x_start: int, y_start: int, size: int, floor: float
) -> tuple[float, float]:
    """Return the sum of their squares and Wilks' lambda, for two orthogonalised blocks."""
    for pivot in range(y_start, size):
        if scatter[pivot, pivot] > floor:
            for j in range(pivot + 1, size):
                slope, scatter[pivot, j] = scatter[pivot, j] / scatter[pivot, pivot], 0.0
                for i in range(x_start, y_start):
                    scatter[i, j] -= slope * scatter[i, pivot]
    trace, log_wilks = 0.0, 0.0
    for j in range(y_start, size):
        if scatter[j, j] > floor:
            log_wilks -= np.log(scatter[j, j])
            for i in range(x_start, y_start):
                if scatter[i, i] > floor:
                    trace += scatter[i, j] ** 2 / (scatter[i, i] * scatter[j, j])
        else:
            scatter[j, j] = np.nan
    for i in range(x_start, y_start):
        for j in range(y_start, size if scatter[i, i] > floor else 0):
            for k in range(j, size):
                scatter[j, k] -= scatter[i, j] * scatter[i, k] / scatter[i, i]
    for j in range(y_start, size):
        if not np.isnan(scatter[j, j]):
            log_wilks += np.log(max(scatter[j, j], _ALMOST_ZERO))
            _orthogonalise(scatter, j, j + 1, size, size, floor)
    return trace, min(max(np.exp(log_wilks), _ALMOST_ZERO), 1.0)


@kernel
def _inverse_counts(counts: Floats, rank: int, scale: int) -> float:
    """Sum 1/count over the levels, as if only `scale` rows and `rank` + 1 levels were left."""
    total, levels = 0.0, 0
    for count in counts:
        if count > 0.5:
            total, levels = total + 1 / count, levels + 1
    return max(total * (rank + 1) / max(levels, 1), (rank + 1) ** 2 / max(scale, 1))
