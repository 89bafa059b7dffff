"""The test by residuals: x and y are each fitted to Z, and their residuals are multiplied.

It is a generalised covariance measure (Shah and Peters 2020): it holds if either fit is right, and
nearly so if both are nearly right. Its variance comes from the products themselves, which is what
lets it allow for uneven noise, weights, clusters, series and drop-out.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel, kernel_part, kernel_step, kernel_with_arrays
from fedpc.base.tails import log_either
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.columns import Rows, add_outcome, fill_design, multiply, room_for
from fedpc_sites.design.dropout import predictors_for
from fedpc_sites.design.rows import Sampling, is_plain, keep_complete, sampling_of
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.scales import Scales, scales_of
from fedpc_sites.design.splines import LINE, MOST_CURVES
from fedpc_sites.design.subsampling import systematic_part
from fedpc_sites.independence.normal_scores import correlate_scores
from fedpc_sites.independence.outcomes import AMPLE_ROWS_PER_PARAMETER, Outcomes
from fedpc_sites.independence.products import (
    BENT,
    SCORE,
    STRAIGHT,
    SUMS,
    TREND,
    Setting,
    add_product,
    log_p_of_products,
)
from fedpc_sites.independence.screening import (
    LEFT_BY_SIMPLE_CURVES,
    LEFT_BY_SPLINES,
    NEGLIGIBLE_BIAS,
    decide,
    possible_bias,
)
from fedpc_sites.independence.signs import Signs
from fedpc_sites.models.least_squares import TOLERANCE, Basis, cross_products, eliminate, fill
from fedpc_sites.models.residuals import Parts, continuous_parts, discrete_parts
from fedpc_sites.models.weighting import Augmentation, weigh_complete_rows

# The share of the level that is spent on dependence which is not monotone.
BENT_SHARE = 0.1
_SPARE_ROWS = 4
# A variable's own scale is used only where it fits clearly better than its normal scores.
_CLEARLY_LESS = 0.9
# A pilot has every eighth row and at least so many. The log p-value that settles a query follows.
_PILOT_STEP, _PILOT_ROWS, _BEYOND_DOUBT = 8, 1500, -20


class ResidualTest:
    """The test on one sample.

    Args:
        curves: The most columns for a continuous member of Z. With `SIMPLE_CURVES`, a query gets
            more wherever those show that more could change its answer.
    """

    def __init__(self, sample: Sample, *, curves: int) -> None:
        self._sample, self._curves = sample, curves
        self._pilot: ResidualTest | None = None
        if curves > LINE and sample.is_simple_random and sample.rows >= _PILOT_STEP * _PILOT_ROWS:
            self._pilot = ResidualTest(systematic_part(sample, _PILOT_STEP), curves=curves)

    def log_p(self, queries: Queries) -> Outcomes:
        """A large sample asks a part of itself first, and scales up what is beyond doubt there."""
        if self._pilot is None:
            return self._test(queries, signed=False)[0]
        found = self._pilot.log_p(queries)
        found.value[:], found.rows[:] = found.value * _PILOT_STEP, found.rows * _PILOT_STEP
        unsure = np.flatnonzero(~(found.value < _PILOT_STEP * _BEYOND_DOUBT))
        for array, values in zip(found, self._test(queries[unsure], signed=False)[0], strict=True):
            array[unsure] = values
        return found

    def signed(self, queries: Queries) -> Signs:
        found, sums = self._test(queries, signed=True)
        return Signs.of_score(sums[:, TREND, SCORE], found, np.zeros(len(queries), bool))

    def _test(self, queries: Queries, *, signed: bool) -> tuple[Outcomes, Floats]:
        """Where drop-out could mislead, the weaker evidence counts.

        Weighting is itself wrong if being missing depends on the missing value. A sign is always
        weighted, since choosing between two would bias the sum over sites.
        """
        found, sums = self._multiply(queries, queries.given[:, :0], signed)
        if self._curves > LINE and self._sample.derived(scales_of).has_gaps.any():
            places, predictors = predictors_for(self._sample, queries)
            weighted, others = self._multiply(queries[places], predictors, signed)
            weaker = signed | (weighted.value > found.value[places])
            weaker &= (weighted.reason == Reason.ANSWERED) & (found.rows[places] > 0)
            found.value[places[weaker]] = weighted.value[weaker]
            sums[places[weaker]] = others[weaker]
        return found, sums

    def _multiply(
        self, queries: Queries, predictors: Ints, signed: bool
    ) -> tuple[Outcomes, Floats]:
        sample, scales = self._sample, self._sample.derived(scales_of)
        found, sums = Outcomes.blank(len(queries)), np.zeros((len(queries), 3, SUMS))
        # Fixed orders give the same digits however a query is written.
        ends = np.ascontiguousarray(np.sort([queries.x, queries.y], axis=0).T)
        given = np.ascontiguousarray(np.sort(queries.given, axis=1)[:, ::-1])
        room = max(room_for(scales, covariates, ends) for covariates in (given, predictors))
        options = _Options(self._curves, signed, room, int(scales.levels[ends].max(initial=1)) + 2)
        sampling, predictors = sample.derived(sampling_of), np.ascontiguousarray(predictors)
        _test_all(scales, sampling, ends, given, predictors, options, found, sums)
        empty = (found.reason == Reason.ANSWERED) & (sums[:, STRAIGHT, 1] == 0)
        found.reason[empty] = Reason.SPARSE
        if not sample.usable.all():
            found.reason[~queries.within(sample.usable)] = Reason.CONSTANT
        found.rows[found.reason > 0], sums[found.reason > 0] = 0, 0
        widths = np.where(scales.discrete, scales.levels - 1, 1)[ends]
        sums[(widths == 1).all(axis=1) & (sums[:, TREND, 1] > 0), STRAIGHT] = 0
        counted = scales.discrete[ends[:, 0]] & scales.discrete[ends[:, 1]]
        straight, bent = (log_p_of_products(sums[:, it], counted) for it in (STRAIGHT, BENT))
        return found._replace(value=log_either(straight, bent, BENT_SHARE)), sums


class _Options(NamedTuple):
    curves: int
    signed: bool
    most_columns: int
    most_parts: int


class _Room(NamedTuple):
    """The arrays in which one query after another is worked out."""

    columns: Floats
    scatters: Floats
    scratch: Floats
    spreads: Floats
    starts: Ints
    parts: Floats
    spare: Floats
    roots: Floats
    codes: Ints
    exits: Ints


@kernel
def _test_all(
    scales: Scales,
    sampling: Sampling,
    ends: Ints,
    given: Ints,
    predictors: Ints,
    options: _Options,
    found: Outcomes,
    sums: Floats,
) -> None:
    total, most = scales.codes.shape[1], options.most_columns
    # Rows of a table that begin a power of two apart would compete for the cache.
    length = total - total % 16 + 24
    span = max(length, most, sampling.times[-1] + 1 if len(sampling.times) else 0)
    room = _Room(
        np.empty((most, length)),
        np.empty((3, most + 2, most + 2)),
        np.empty(most),
        np.empty(most),
        np.empty((2, given.shape[1] + 1), np.int64),
        np.empty((2, 3, options.most_parts, length)),
        np.empty((3, span)),
        np.empty(length),
        np.empty(length, np.uint8),
        np.empty(length, np.int64),
    )
    chosen = np.empty((2, total), np.uint32)
    nothing = Basis(room.columns, room.spare, 0, 0)
    by_ranks = options.curves > LINE and is_plain(sampling) and not predictors.shape[1]
    for query in range(len(ends)):
        if by_ranks and (not given.shape[1] or given[query, 0] == PAD):
            found.rows[query] = correlate_scores(scales, ends[query], options.signed, sums[query])
            if found.rows[query]:
                continue
        for row in range(total):
            chosen[0, row] = row
        count = everyone = keep_complete(scales, predictors[query], chosen[0], total)
        for row in range(everyone if predictors.shape[1] else 0):
            chosen[1, row] = chosen[0, row]
        count = keep_complete(scales, ends[query], chosen[0], count)
        count = keep_complete(scales, given[query], chosen[0], count)
        dependence = 1.0
        for variable in given[query]:
            dependence = max(dependence, sampling.dependence[variable] * (variable != PAD))
        complete = Rows(chosen[0], count, count / dependence / sampling.unevenness)
        counted = Rows(chosen[1], everyone, 0.0) if predictors.shape[1] else complete
        if count < 2 + _SPARE_ROWS:
            found.reason[query] = Reason.TOO_FEW_ROWS.value
            continue
        augmentation = Augmentation(nothing, nothing, room.exits[:0], room.spare)
        if len(sampling.roots):
            for at in range(counted.size):
                room.roots[at] = sampling.roots[counted.chosen[at]]
        elif predictors.shape[1]:
            fill(1.0, room.roots, everyone)
        if predictors.shape[1]:
            augmentation = weigh_complete_rows(
                scales, predictors[query], counted, complete, room.roots, most
            )
        setting = Setting(sampling, complete, counted, augmentation, 0.0, 0.0, room.spare)
        reason = _test_one(scales, ends[query], given[query], options, setting, room, sums[query])
        found.reason[query], found.rows[query] = reason.value, count


@kernel_with_arrays
def _test_one(
    scales: Scales,
    ends: Ints,
    given: Ints,
    options: _Options,
    setting: Setting,
    room: _Room,
    sums: Floats,
) -> Reason:
    sampling, rows, scatter = setting.sampling, setting.complete, room.scatters[0]
    weighted = len(sampling.roots) + len(setting.augmentation.places) > 0
    plain = is_plain(sampling) and not (weighted or scales.timed[ends[0]] or scales.timed[ends[1]])
    depth, shared, curves = 0, 0.0, options.curves
    for variable in given:
        if variable != PAD:
            depth, shared = depth + 1, shared + sampling.dependence[variable] - 1
    while True:
        x_start = fill_design(scales, given, rows, curves, room.columns, room.starts)
        y_start = add_outcome(scales, ends[0], rows, room.columns, x_start)
        size = add_outcome(scales, ends[1], rows, room.columns, y_start)
        for column in range(size if weighted else 0):
            multiply(room.columns[column], room.roots, room.columns[column], rows.size)
        basis = Basis(room.columns, scatter, x_start, rows.size)
        reason, rank, curved = _fit(scales, ends, depth, basis, y_start, size, room)
        if reason != Reason.ANSWERED or curves == LINE:
            break
        bias = possible_bias(basis, room.starts[0, depth], curved, y_start, size)
        left = bias * (LEFT_BY_SPLINES if curves == MOST_CURVES else LEFT_BY_SIMPLE_CURVES)
        spare = room.scatters[1:], room.spare, room.scratch
        if plain and not options.signed and decide(basis, y_start, size, left, spare, sums[0]):
            return reason
        if bias < NEGLIGIBLE_BIAS or curves == MOST_CURVES or not depth:
            break
        curves = MOST_CURVES
    if reason != Reason.ANSWERED:
        return reason
    linked = depth > 1 and curves == MOST_CURVES
    of_x = _basis_for(scales, ends[0], ends[1], basis, room.starts[0, depth])
    of_y = _basis_for(scales, ends[1], ends[0], basis, room.starts[0, depth])
    x = _parts(scales, ends, 0, of_x, x_start, linked, options, setting, room)
    y = _parts(scales, ends, 1, of_y, y_start, linked, options, setting, room)
    if len(sampling.times):
        shared = 1.5 * rank + 1 + sampling.regressors
    else:
        shared = 1 + (rank - 1) * shared / max(depth, 1) / max(sampling.most_dependence - 1, 1e-9)
    spent = float(rank + sampling.regressors + setting.augmentation.plain.size)
    setting = Setting(
        sampling, rows, setting.everyone, setting.augmentation, spent, shared, room.spare
    )
    _add_products(x, y, room.parts, options.signed, setting, sums)
    return reason


@kernel_part
def _fit(
    scales: Scales, ends: Ints, depth: int, basis: Basis, y_start: int, size: int, room: _Room
) -> tuple[Reason, int, int]:
    """Regress the basis out of both ends, and keep the better scale of a continuous one.

    Returns also the rank of the basis, and that of its curves and interactions.
    """
    scatter, starts, spreads, rows = basis.scatter, room.starts[0], room.spreads, basis.rows
    cross_products(basis.columns, size, rows, scatter)
    floor = TOLERANCE * scatter[0, 0]
    rank, regular, varied, freedom = eliminate(scatter, 0, 1, size, floor), True, True, 1
    for column in range(size):
        spreads[column] = scatter[column, column]
    for at in range(depth):
        own = eliminate(scatter, starts[at], starts[at + 1], size, floor)
        # A covariate that is constant in these rows is adjusted for as it is.
        regular &= own > 0 or _largest(spreads, starts[at], starts[at + 1]) <= floor
        rank += own
    straight, curved = rank, eliminate(scatter, starts[depth], basis.size, size, floor)
    for end, (start, stop) in enumerate(((basis.size, y_start), (y_start, size))):
        varied &= _largest(spreads, start, stop) > floor
        if stop - start == 2 and not scales.discrete[ends[end]]:
            of_scores = scatter[start, start] / spreads[start]
            of_values = scatter[start + 1, start + 1] / spreads[start + 1]
            worse = start if of_values < _CLEARLY_LESS * of_scores else start + 1
            scatter[worse, worse] = np.inf
        left = 0
        for column in range(start, stop):
            left += floor < scatter[column, column] < np.inf
        regular, freedom = regular and left > 0, freedom * left
        straight = max(straight, rank * left)
    rank += curved
    if rows < 2 * rank + _SPARE_ROWS:
        return Reason.TOO_FEW_ROWS, rank, curved
    if not varied:
        return Reason.CONSTANT, rank, curved
    if max(freedom, straight) > rows or (not regular and rows < AMPLE_ROWS_PER_PARAMETER * rank):
        return Reason.SPARSE, rank, curved
    return Reason.ANSWERED if regular else Reason.COLLINEAR, rank, curved


@kernel_part
def _largest(values: Floats, start: int, stop: int) -> float:
    largest = 0.0
    for at in range(start, stop):
        largest = max(largest, values[at])
    return largest


@kernel_step
def _basis_for(scales: Scales, variable: int, other: int, basis: Basis, straight: int) -> Basis:
    """Spare a costly fit of many levels the curves that a continuous other end is free of."""
    costly = scales.discrete[variable] and scales.levels[variable] > 2
    size = straight if costly and not scales.discrete[other] else basis.size
    return Basis(basis.columns, basis.scatter, size, basis.rows)


@kernel_with_arrays
def _parts(
    scales: Scales,
    ends: Ints,
    end: int,
    basis: Basis,
    start: int,
    linked: bool,
    options: _Options,
    setting: Setting,
    room: _Room,
) -> Parts:
    variable, table = ends[end], room.parts[end]
    if not scales.discrete[variable]:
        column = start + (basis.scatter[start, start] == np.inf)
        return continuous_parts(basis, column, linked, table, room.scratch)
    chosen, exits = setting.complete.chosen, room.exits[: basis.rows * scales.timed[variable]]
    for at in range(basis.rows):
        room.codes[at] = scales.codes[variable, chosen[at]]
    for at in range(len(exits)):
        exits[at] = setting.sampling.exits[variable, chosen[at]]
    trend = options.signed and scales.ordered[variable]
    return discrete_parts(
        basis, room.codes, exits, trend, not scales.discrete[ends[1 - end]], table
    )


@kernel_part
def _add_products(
    x: Parts, y: Parts, tables: Floats, signed: bool, setting: Setting, sums: Floats
) -> None:
    for i in range(x.straight + (x.bent >= 0)):
        for j in range(y.straight + (y.bent >= 0)):
            if i != x.bent or j != y.bent:
                kind = BENT if i == x.bent or j == y.bent else STRAIGHT
                add_product(tables[0], i, tables[1], j, setting, sums[kind])
    if signed and min(x.trend, y.trend) >= 0:
        add_product(tables[0], x.trend, tables[1], y.trend, setting, sums[TREND])
