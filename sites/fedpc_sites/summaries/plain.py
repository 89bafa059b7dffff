"""A summary without noise: the correlations of a few columns for each variable, under the floors.

A product of two indicators is the count of a cell, and a product with an extreme value is mostly
one person's. So rare levels are merged, extremes are pulled in, and each product is rounded to a
step as large as what a floor's worth of people add to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.base.errors import InputError
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.floors import Floors
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.support import nearly_filled
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.scales import SCORES, scales_of
from fedpc_sites.design.standardising import standardised
from fedpc_sites.models.autocorrelation import lagged_covariances
from fedpc_sites.models.em import expected_moments
from fedpc_sites.models.gaussian import straighter_scales
from fedpc_sites.models.least_squares import whitening
from fedpc_sites.summaries.format import MANY_STEPS, Block, Matrix

# So many rows settle which columns a variable gets.
_ROWS_JUDGED = 10_000
_ROWS_PER_BLOCK = 1 << 12
_MOST_CURVES = 5
# EM fits every column to all others, so with gaps a column needs this many rows that have it.
_ROWS_PER_COLUMN_WITH_GAPS = 4
# A curve that few values carry would tell of the people who have them.
_VALUES_PER_COLUMN = 3
# Counts of rows are rounded down by up to this share.
_ROWS_WITHIN = 1 / 32

Bounds = tuple[float, float]


class _Columns(NamedTuple):
    """How to make a variable's columns, of about mean 0 and variance 1, from its values.

    Attributes:
        reach: For each column, how far one person is taken to move its sum.
    """

    block: Block
    make: Callable[[Floats], Floats]
    reach: Floats


def plain_matrices(
    samples: Sequence[Sample], policy: Policy, floors: Floors, fewest_subjects: int
) -> list[Matrix]:
    """Summarise each sample, or all as one if single subjects must not show."""
    if fewest_subjects > 1:
        samples = [it for it in samples if it.rows >= policy.min_rows]
        parts = [_pooled([floors.visible(it) for it in samples], fewest_subjects)]
    else:
        parts = [(sample, _independent_rows(sample)) for sample in samples]
    matrices = [_matrix(*part, policy, floors) for part in parts]
    if not any(matrices):
        raise InputError(
            f"it has too few rows for a summary, which needs {policy.min_rows} in all and "
            f"{policy.rows_per_parameter:g} for each measurement or level. Offer fewer variables "
            "with --use, or lower `rows_per_parameter` in the policy."
        )
    return list(filter(None, matrices))


def _pooled(samples: list[Sample], fewest: int) -> tuple[Sample, Floats]:
    """Stack the subjects, each standardised, and blank what too few of them have."""
    subjects = [at if it.subject is None else it.subject for at, it in enumerate(samples)]
    if len(set(subjects)) < fewest:
        raise InputError(
            f"a summary must pool at least {fewest} subjects, and it has {len(set(subjects))}. "
            "The policy's `min_subjects` sets that floor."
        )
    tables = []
    for sample in samples:
        scaled = np.where(sample.usable[:, None], standardised(sample.values), np.nan)
        kept = sample.discrete[:, None] | np.isnan(sample.values)
        tables.append(np.where(kept, sample.values, scaled))
    values = np.hstack(tables)
    numbers = [subjects.index(it) for it in subjects]
    subject = np.repeat(numbers, [it.rows for it in samples])
    has = np.array([np.bincount(subject, ~np.isnan(it)) > 0 for it in values])
    values[(has & ~_without_rare_pairs(has, fewest))[:, subject]] = np.nan
    whole = replace(samples[0], values=values, times=np.arange(values.shape[1]), subject=None)
    worth = np.sum([_independent_rows(it) for it in samples], axis=0)
    return whole, worth


def _independent_rows(sample: Sample) -> Floats:
    """Return what each variable's rows are worth, by Bartlett's formula in a time series."""
    size = len(sample.values)
    if not sample.serial:
        return np.full(size, max(sample.rows - sample.regressors, 1.0))
    lagged = lagged_covariances(standardised(sample.values), sample.gaps(), sample.times)
    own = lagged[np.arange(size) * (np.arange(size) + 3) // 2].astype(float)
    inflation = 1 + 2 * np.maximum(own @ own.sum(axis=0), 0) / max(sample.usable.sum(), 1)
    return np.maximum(sample.rows / inflation - sample.regressors, 1)


def _without_rare_pairs(seen: Bools, fewest: int) -> Bools:
    """Unflag cells until any two variables are seen together never, or at least so often."""
    seen = seen.copy()
    while True:
        flags = seen.astype(np.float32)
        together = flags @ flags.T
        if not len(rare := np.argwhere((together > 0) & (together < fewest))):
            return seen
        for pair in rare:
            seen[min(pair, key=together.diagonal().__getitem__), seen[pair].all(axis=0)] = False


def _matrix(sample: Sample, worth: Floats, policy: Policy, floors: Floors) -> Matrix | None:
    """Return a sample's matrix, unless it has too few rows for its columns."""
    if sample.rows < max(policy.min_rows, 4):
        return None
    if gapped := bool(np.isnan(sample.values).any()):
        seen = _without_rare_pairs(~np.isnan(sample.values), policy.min_rows)
        sample = replace(sample, values=np.where(seen, sample.values, np.nan))
    sample, reasons, bounds = _under_the_floors(sample, policy, floors)
    used = sample.usable & (reasons == Reason.ANSWERED)
    straight = int(np.where(sample.discrete, sample.widths, 1)[used].sum())
    room = sample.rows / max(policy.rows_per_parameter, 1)
    if not straight or (straight > room and not sample.serial):
        return None
    pairs = None
    if gapped:
        flags = (~np.isnan(sample.values)).astype(np.float32)
        pairs = (flags @ flags.T).astype(float) * np.outer(used, used)
        room = min(room, pairs.diagonal()[used].mean() / _ROWS_PER_COLUMN_WITH_GAPS)
    curves = np.clip(
        (room - straight) // max(len(bounds), 1), 0, _MOST_CURVES * (not sample.serial)
    )
    columns = _columns(sample, used, bounds, int(curves), policy.min_level)
    blocks = [
        structs.replace(
            columns[at].block, dependence=round(float(max(sample.rows / worth[at], 1)), 2)
        )
        if at in columns
        else Block(0, reason=Reason(reason))
        for at, reason in enumerate(reasons)
    ]
    for at in columns if "moments" in policy.answered else ():
        if blocks[at].amount:
            blocks[at] = structs.replace(blocks[at], mean=_mean(sample, at, bounds.get(at), policy))
    covariance = _covariance(sample.values, columns, gapped)
    reach = np.hstack([it.reach for it in columns.values()])
    return _released(sample.rows, blocks, covariance, reach, pairs, policy)


def _under_the_floors(
    sample: Sample, policy: Policy, floors: Floors
) -> tuple[Sample, Ints, dict[int, Bounds]]:
    """Return what may be seen, why each variable is withheld, and the bounds of measurements."""
    reasons = floors.of_columns(sample).copy()
    sample = floors.visible(sample)
    reasons[np.isin(reasons, (Reason.CONSTANT, Reason.RARE_LEVEL))] = Reason.ANSWERED
    if sample.discrete.any():
        reasons[sample.levels.counts > policy.max_levels] = Reason.POLICY_LEVELS
    # A category that all people share is adjusted for as it is.
    alike = sample.discrete & nearly_filled(sample.values)
    reasons[(reasons == Reason.ANSWERED) & ~sample.usable & ~alike] = Reason.CONSTANT
    bounds = {}
    for at in np.flatnonzero(~sample.discrete & (reasons == Reason.ANSWERED)).tolist():
        low, high = _extremes(_filled(sample.values[at]), max(policy.min_level, 1))
        if low < high:
            bounds[at] = low, high
        else:
            reasons[at] = Reason.CONSTANT
    return sample, reasons, bounds


def _released(
    rows: int,
    blocks: list[Block],
    covariance: Floats,
    reach: Floats,
    pairs: Floats | None,
    policy: Policy,
) -> Matrix:
    """Round all that the rows gave."""
    owner = np.repeat(np.arange(len(blocks)), [block.width for block in blocks])
    people = max(policy.min_level, policy.min_cell)
    if pairs is not None:
        # EM lets each person who was seen stand for others too.
        reach, pairs = reach * rows / pairs.diagonal()[owner], _coarse_rows(pairs, people, rows)
    rows = int(_coarse_rows(np.array(rows), people, rows))
    spread, finest = np.sqrt(covariance.diagonal()), policy.rounding / np.sqrt(rows)
    # The steps are released too, so they grow by ratios, and not with each person.
    grain = np.sqrt(people / rows) * 2 ** (np.ceil(8 * np.log2(reach)) / 8)
    grain = np.maximum(grain, np.sqrt(finest))
    # A variable's own columns make no table, and so need only the finest step.
    steps = np.where(np.equal.outer(owner, owner), finest, np.outer(grain, grain))
    correlations = _rounded(covariance / np.outer(spread, spread), steps)
    for at, block in enumerate(blocks):
        if block.amount:
            amount = np.array(block.amount) * spread[owner == at]
            amount = _rounded(amount, _power_of_ten(finest * np.linalg.norm(amount)))
            blocks[at] = structs.replace(block, amount=_short(amount))
    return Matrix.of(rows, blocks, grain / 12**0.25, correlations, pairs)


def _columns(
    sample: Sample, used: Bools, bounds: dict[int, Bounds], curves: int, people: int
) -> dict[int, _Columns]:
    part = sample
    if sample.rows > _ROWS_JUDGED:
        part = sample.subset(
            np.sort(np.random.default_rng(0).permutation(sample.rows)[:_ROWS_JUDGED])
        )
    scales, made = part.derived(scales_of), {}
    ranked = (straighter_scales(scales) == SCORES) & (not sample.serial)
    for at in np.flatnonzero(used).tolist():
        if sample.discrete[at]:
            made[at] = _indicators(_filled(sample.values[at]), bool(sample.numeric[at]))
            continue
        known, first = np.unique(part.values[at], return_index=True)
        scores = scales.numbers[at, SCORES, first[~np.isnan(known)]]
        known, judged = _filled(known), _filled(part.values[at])
        if len(known) < _VALUES_PER_COLUMN or not np.ptp(np.clip(known, *bounds[at])):
            judged, ranked[at] = _filled(sample.values[at]), False
        most = min(curves, max(len(known) // _VALUES_PER_COLUMN - 1, 0))
        to_scores: Any = partial(np.interp, xp=known, fp=scores) if ranked[at] else None
        # Each of k people who carry a column alone has 1/k of its sum of squares.
        limit = np.count_nonzero(~np.isnan(sample.values[at])) / max(people - 0.5, 0.5)
        for count in range(most, -1, -1):
            made[at] = _curves(judged, bounds[at], to_scores, count)
            if not count or np.square(made[at].make(judged)).sum(axis=0).max() < limit:
                break
    return made


def _mean(sample: Sample, at: int, bounds: Bounds | None, policy: Policy) -> float:
    """Round a mean to what a floor's worth of people add to it. Two labels count as 0 and 1."""
    values = _filled(sample.values[at]).clip(*bounds or (None, np.inf))
    if not sample.numeric[at]:
        values = 1.0 * (values > values.min())
    people = max(policy.min_level, policy.min_cell)
    step = max(policy.rounding / np.sqrt(len(values)), 2 * people / len(values)) * values.std()
    return float(_rounded(values.mean(), step and 2 ** np.ceil(np.log2(step))))


def _filled(values: Floats) -> Floats:
    return values[~gaps] if (gaps := np.isnan(values)).any() else values


def _extremes(values: Floats, people: int) -> Bounds:
    """Return the least and the greatest value that so many people reach."""
    some = np.sort(values[:_ROWS_JUDGED])
    tails = np.sort(values[(values <= some[people - 1]) | (values >= some[-people])])
    return tails[people - 1], tails[-people]


def _indicators(values: Floats, numeric: bool) -> _Columns:
    levels, counts = np.unique(values, return_counts=True)
    reference = 0 if len(levels) == 2 else counts.argmax()
    others, share = np.delete(levels, reference), np.delete(counts, reference) / len(values)
    spread = np.sqrt(share * (1 - share))
    steps = others - levels[reference] if numeric else np.ones(int(len(levels) == 2))
    amount, reach, centre = steps * spread[: len(steps)], 1 / spread, values.mean()
    # Of many steps, the line takes the place of the farthest level, and needs less rounding.
    if lined := len(steps) >= MANY_STEPS:
        far, unit = np.abs(steps).argmax(), values.std()
        amount = unit * (np.arange(len(steps)) == far)
        reach[far] = max(np.diff(levels).min() / unit, 1)

    def make(own: Floats) -> Floats:
        columns = ((own == others[:, None]) - share[:, None]) / spread[:, None]
        if lined:
            columns[far] = (own - centre) / unit
        return np.where(np.isnan(own), np.nan, columns)

    return _Columns(Block(len(others), amount=tuple(amount)), make, reach)


def _curves(
    judged: Floats,
    bounds: Bounds,
    to_scores: Callable[[Floats], Floats] | None,
    curves: int,
) -> _Columns:
    """Return a line and curves in it, made orthonormal on the values that are `judged`."""
    low, high = bounds
    unit = (np.clip(judged, low, high) - low) / (high - low)
    centre, spread = low + unit.mean() * (high - low), unit.std() * (high - low)

    def raw(values: Floats) -> Floats:
        values = np.clip(values, low, high)
        scaled = ((values - centre) / spread).astype(np.float32)
        line = to_scores(values).astype(np.float32) if to_scores else scaled
        square = line * line
        bump = 1 / (1 + square)
        family = [line, square, *[scaled] * bool(to_scores), line * bump, bump, line * square]
        return np.array(family[: 1 + curves])

    table = raw(judged).astype(float)
    means = table.mean(axis=1, keepdims=True)
    table -= means
    to_columns = whitening(table @ table.T / len(judged))
    amount = to_columns @ table @ (unit - unit.mean()) * (high - low) / len(judged)
    spanned = not to_scores or curves > 1
    block = Block(1, len(to_columns) - 1, tuple(amount) * spanned)
    weights, offsets = to_columns.astype(np.float32), means.astype(np.float32)
    return _Columns(block, lambda own: weights @ (raw(own) - offsets), np.ones(block.width))


def _covariance(values: Floats, columns: dict[int, _Columns], gapped: bool) -> Floats:
    def table(rows: slice) -> Floats:
        made = [it.make(values[at, rows]) for at, it in columns.items()]
        return np.concatenate(made, dtype=np.float32)

    if gapped:
        return expected_moments(table(slice(None)))[1]
    rows, width = values.shape[1], sum(it.block.width for it in columns.values())
    sums, products = np.zeros(width), np.zeros((width, width))
    for start in range(0, rows, _ROWS_PER_BLOCK):
        block = table(slice(start, start + _ROWS_PER_BLOCK))
        sums += block.sum(axis=1)
        products += block @ block.T
    return products / rows - np.outer(sums, sums) / rows**2


def _coarse_rows(counts: Floats, people: int, of: int) -> Floats:
    """Round counts down, to a step in which a floor's worth of people come or go unseen."""
    step = 2.0 ** np.ceil(np.log2(max(of * _ROWS_WITHIN / 2, people, 1)))
    return counts // step * step if people else counts


def _rounded(values: Floats, step: Floats | float) -> Floats:
    return np.where(step, np.rint(values / np.where(step, step, 1)) * step, values)


def _power_of_ten(value: float) -> float:
    return float(10 ** np.ceil(np.log10(value))) if value else 0.0


def _short(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.12g}") + 0.0 for value in values)
