"""The coefficient of x in one sample's regression of y on x and Z, with its variance.

Every fit gives each row's influence on the coefficient. Their sum completes the estimate, and
their spread is its variance under uneven noise, weights, clusters and drop-out alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.reasons import Reason
from fedpc.records.effects import Scale
from fedpc_sites.design.rows import exits_of
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.design.standardising import standardised
from fedpc_sites.models.hazards import RiskSets
from fedpc_sites.models.least_squares import TOLERANCE, whitening
from fedpc_sites.models.regression import Cases, fit_levels, orthonormal
from fedpc_sites.models.rubins_rules import pooled_variance

# With fewer spare rows, a variance is too uncertain to weigh a sample by.
_FEWEST_SPARE_ROWS = 8
_MOST_COLUMNS = 200
# With less information on a standardised x, its coefficient is on the way to infinity.
_SEPARATED = 0.01


class Model(NamedTuple):
    """What to fit.

    Attributes:
        curved: Continuous covariates get curves and interactions, and not only lines.
        serial: The rows are a time series.
        level: Compare the rows in which x has the first of these values with the second.
        start: Hold the coefficient here, and take one step of Newton's method from it.
        over_time: Give how far a log hazard ratio changes from the first event to the last.
        per_spread: Give the coefficient for one standard deviation of x.
    """

    scale: Scale
    curved: bool = False
    serial: bool = False
    level: tuple[float, float] | None = None
    start: float | None = None
    over_time: bool = False
    per_spread: bool = False


class Fit(NamedTuple):
    """A coefficient and its variance, which has `dof` degrees of freedom, or the `reason`."""

    reason: Reason
    coefficient: float = 0.0
    variance: float = np.inf
    dof: float = np.inf
    penalised: bool = False
    rows: int = 0

    @property
    def error(self) -> float:
        """The standard error, widened so that a normal 95% interval is Student's."""
        return np.sqrt(self.variance) * special.stdtrit(self.dof, 0.975) / special.ndtri(0.975)


class _Solution(NamedTuple):
    """A coefficient of the standardised x, and the model's own variance for it.

    Attributes:
        influence: Each row's term in the step that is left to take.
        shares: The variance that the model expects of each term, up to a factor.
    """

    coefficient: float
    variance: float
    influence: Floats
    shares: Floats
    leverage: Floats | None = None


def fit(sample: Sample, x: int, y: int, given: Sequence[int], model: Model) -> Fit:
    """Regress on the complete rows. Of two labels, the later counts as 1."""
    if sample.imputations:
        return _by_rubins_rules(
            [fit(it, x, y, given, model) for it in sample.derived(Sample.each_imputation)]
        )
    cases = Cases(sample, y, [x, *given])
    values, rows = sample.values[[x, y]].take(cases.rows, axis=1), len(cases.rows)
    if rows < _FEWEST_SPARE_ROWS:
        return Fit(Reason.TOO_FEW_ROWS)
    other_levels = np.empty((0, rows))
    if model.level:
        if not np.isin(model.level, values[0]).all():
            return Fit(Reason.CONSTANT)
        other_levels = values[0] == np.setdiff1d(values[0], model.level)[:, None]
        values[0] = values[0] == model.level[0]
    if not varies(values).all():
        return Fit(Reason.CONSTANT)
    for at in np.flatnonzero(~sample.numeric[[x, y]]):
        values[at] = values[at] == values[at].max()
    linear, events = model.scale in ("slope", "standardised"), values[1] == values[1].max()
    support = rows if linear else min(events.sum(), rows - events.sum())
    exposure, outcome = standardised(values)
    columns = np.vstack([cases.columns(given, support * model.curved), other_levels, exposure])
    if len(columns) > _MOST_COLUMNS:
        return Fit(Reason.SPARSE)
    if rows - len(columns) - sample.regressors < _FEWEST_SPARE_ROWS:
        return Fit(Reason.TOO_FEW_ROWS)
    basis, to_basis = orthonormal(columns, cases.weights)
    if not to_basis[-1, -1]:
        return Fit(Reason.COLLINEAR)
    spread_x, spread_y = values.std(axis=1)
    # The last column of the basis is what the covariates leave of x, at a variance of 1.
    unit = to_basis[-1, -1] / (1 if model.per_spread else spread_x)
    unit *= spread_y if model.scale == "slope" else 1
    spare, penalised = rows - len(basis) - sample.regressors, False
    if linear:
        found = _least_squares(basis, outcome, cases.weights, spare)
        # A perfect fit would take all the weight from the other samples.
        if found.variance < TOLERANCE / rows:
            return Fit(Reason.COLLINEAR)
    else:
        timed = model.scale == "log hazard"
        exits = exits_of(sample.follow_up[y][cases.rows], events) if timed else None
        data = basis, exposure / to_basis[-1, -1], events, exits, cases.weights
        start = None if model.start is None else model.start / unit
        found = _likelihood(*data, start, model.over_time, prior=0.0)
        if penalised := not found.variance < 1 / _SEPARATED:
            if start is not None or model.over_time:
                return Fit(Reason.UNSTABLE)
            found = _likelihood(*data, None, False, prior=1.0)
    terms = cases.augmented(found.influence)
    variance, dof = _variance(
        found, terms, cases, spare, noisy=penalised or model.start is not None
    )
    if model.serial:
        residuals = outcome - (basis @ outcome / rows) @ basis
        variance *= cases.serial_inflation(basis[-1], residuals)
    coefficient = found.coefficient + terms.sum() * (not penalised)
    return Fit(Reason.ANSWERED, coefficient * unit, variance * unit**2, dof, penalised, rows)


def _least_squares(basis: Floats, outcome: Floats, weights: Floats, spare: int) -> _Solution:
    shares = weights / weights.sum()
    coordinates = basis @ (shares * outcome)
    residuals, pull = outcome - coordinates @ basis, shares * basis[-1]
    variance, leverage = shares @ residuals**2 / spare, shares * (basis**2).sum(axis=0)
    return _Solution(coordinates[-1], variance, pull * residuals, pull**2, leverage)


def _likelihood(
    basis: Floats,
    exposure: Floats,
    events: np.ndarray,
    exits: Ints | None,
    weights: Floats,
    start: float | None,
    over_time: bool,
    prior: float,
) -> _Solution:
    """Fit a logistic model, or Cox's if there are `exits`."""
    free, held = (basis, 0.0) if start is None else (basis[:-1], start)
    (slopes,), (expected, _) = fit_levels(free, ~events, weights, prior, exits, held * basis[-1])
    coefficient = slopes[-1] if start is None else start
    if exits is None:
        curvature = expected * (1 - expected)
        information, scores = basis * weights * curvature @ basis.T, basis * (events - expected)
    else:
        risks = np.exp(np.clip(slopes[1:] @ free[1:] + held * basis[-1], -40, 40))
        at_risk, curvature = RiskSets(exits, events, risks, weights), expected
        information, scores = at_risk.derivatives(basis[1:], exposure if over_time else None)
        coefficient *= not over_time
    to_basis = whitening((information + prior * np.eye(len(information))) / weights.sum())
    if not to_basis[-1:, -1].any():
        return _Solution(0.0, np.inf, weights, weights)
    direction = to_basis[-1] * to_basis[-1, -1] / weights.sum()
    shares = (weights * basis[-1]) ** 2 * curvature
    return _Solution(coefficient, direction[-1], weights * (direction @ scores), shares)


def _variance(
    found: _Solution, terms: Floats, cases: Cases, spare: int, *, noisy: bool
) -> tuple[float, float]:
    """Return the variance and its degrees of freedom.

    It is the sandwich: HC2 for least squares on independent rows, and otherwise with the usual
    correction for clusters. The degrees of freedom are Satterthwaite's. Where the terms are too
    `noisy` to show their own variance, the model's is multiplied by the design effect.
    """
    if cases.are_plain and found.leverage is None:
        return found.variance, np.inf
    totals, shares = cases.by_unit(terms), cases.by_unit(found.shares)
    if noisy:
        of_clusters = max(float(totals @ totals / (terms @ terms)), 1.0)
        return found.variance * of_clusters * (cases.weights**2).sum() / cases.weights.sum(), np.inf
    units, rows = int(np.count_nonzero(shares)), len(found.shares)
    if units < 2:
        return np.inf, np.inf
    dof = min(shares.sum() ** 2 / (shares @ shares), units - 1, spare)
    if found.leverage is None or len(totals) != rows or cases.are_clustered:
        return float(totals @ totals) * units / (units - 1) * (rows - 1) / spare, dof
    robust = (terms**2 / np.maximum(1 - found.leverage, TOLERANCE)).sum()
    robust *= (rows - found.leverage.sum()) / spare
    # A few exposed rows that happen to agree must not make an interval narrow.
    return max(robust, found.variance * cases.are_plain), dof


def _by_rubins_rules(fits: list[Fit]) -> Fit:
    reasons, coefficients, variances, dofs, penalised, rows = map(np.array, zip(*fits, strict=True))
    if reasons.any():
        return Fit(Reason(reasons.max()))
    variance, dof = map(float, pooled_variance(coefficients, variances.mean(), dofs.min()))
    return Fit(Reason.ANSWERED, coefficients.mean(), variance, dof, any(penalised), rows.min())
