"""The coefficient of x in one sample's regression of y on x and Z, with its variance.

The fit is least squares, or logistic for log odds. A discrete member of Z enters as an indicator
for each level, and a continuous one as a line or a spline. Where a logistic fit has no maximum,
because some combination of the columns separates the outcomes, Firth's (1993) penalty gives it one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.design.standardising import standardised
from fedpc_sites.models.autocorrelation import lagged_covariances
from fedpc_sites.models.least_squares import TOLERANCE

# With fewer spare rows, a variance is too uncertain to weigh a sample by.
_FEWEST_SPARE_ROWS = 8
_MOST_COLUMNS = 200
_PLAIN_STEPS, _PENALISED_STEPS = 30, 200
_LONGEST_STEP, _SETTLED = 3.0, 1e-8


class Fit(NamedTuple):
    """A coefficient and its variance, or the `reason` for having none."""

    reason: Reason
    coefficient: float = 0.0
    variance: float = np.inf
    penalised: bool = False
    rows: int = 0


def fit(
    sample: Sample,
    x: int,
    y: int,
    given: Sequence[int],
    scale: str,
    *,
    serial: bool = False,
    curved: bool = False,
    start: float | None = None,
) -> Fit:
    """Regress on the complete rows, which are a time series if `serial`.

    `scale` is "slope", "standardised" or "log odds". Of two labels, the later counts as 1. If
    `curved`, covariates are splines. From a `start`, log odds take one step of Newton's method.
    """
    values = sample.values[[x, y, *given]]
    complete: Bools = np.isnan(values).sum(axis=0) == 0
    if scale == "log odds":
        _drop_decided(complete, values[1], values[2:][sample.discrete[list(given)]])
    values = values.compress(complete, axis=1)
    rows = values.shape[1]
    if rows and not varies(values[:2]).all():
        return Fit(Reason.CONSTANT)
    for at, variable in enumerate((x, y)):
        if not sample.numeric[variable]:
            values[at] = values[at] == values[at].max(initial=0)
    events = values[1] == values[1].max(initial=-np.inf)
    support = min(events.sum(), rows - events.sum()) if scale == "log odds" else rows
    knots = _knots(support / max(len(given), 1)) if curved else 0
    blocks = [
        _columns(z, sample.discrete[at], knots) for at, z in zip(given, values[2:], strict=True)
    ]
    columns = 2 + sum(map(len, blocks))
    if rows - columns - sample.regressors < _FEWEST_SPARE_ROWS:
        return Fit(Reason.TOO_FEW_ROWS)
    if columns > _MOST_COLUMNS:
        return Fit(Reason.SPARSE)

    scaled = standardised(np.vstack([values[:2], *blocks]))
    basis = _basis(scaled[2:])
    exposure, outcome = residuals = scaled[:2] - scaled[:2] @ basis.T @ basis / rows
    if exposure @ exposure < TOLERANCE * rows:
        return Fit(Reason.COLLINEAR)
    spread_x, spread_y = values[:2].std(axis=1)
    if scale == "log odds":
        design = np.vstack([exposure, np.ones(rows), basis])
        found = (
            _logistic(design, events) if start is None else _step(design, events, start * spread_x)
        )
    else:
        found = _linear(exposure, outcome, rows - 2 - len(basis) - sample.regressors)
    if found.reason:
        return found
    unit = {"slope": spread_y / spread_x, "log odds": 1 / spread_x, "standardised": 1.0}[scale]
    variance = found.variance * unit**2
    if serial:
        residuals[1] -= exposure * (exposure @ outcome) / (exposure @ exposure)
        variance *= _inflation(residuals, sample.times[complete])
    return found._replace(coefficient=found.coefficient * unit, variance=variance, rows=rows)


def _drop_decided(used: Bools, outcome: Floats, categories: Floats) -> None:
    """Leave out each covariate's levels in which all rows have the same outcome.

    The likelihood fits those rows exactly whatever x does, so its maximum in x stays, and one
    rare level does not force a penalty on the whole fit.
    """
    event, before = outcome == outcome[used].max(initial=-np.inf), np.inf
    while used.sum() < before:
        before = used.sum()
        for levels in categories:
            used &= np.isin(levels, np.intersect1d(levels[used & event], levels[used & ~event]))


def _knots(rows_each: float) -> int:
    """Return how many knots a covariate can afford. Of a binary outcome, rarer rows count."""
    return 7 if rows_each >= 40 else 4 if rows_each >= 15 else 3 if rows_each >= 5 else 0


def _columns(values: Floats, discrete: bool, knots: int) -> Floats:
    if discrete:
        return values == np.unique(values)[1:, None]
    return natural_spline(values, knots) if knots else values[None]


def _basis(columns: Floats) -> Floats:
    """Return uncorrelated columns of variance 1 that span the same. Redundant ones drop out."""
    variances, directions = np.linalg.eigh(columns @ columns.T / columns.shape[1])
    kept = variances > TOLERANCE
    return (directions[:, kept] / np.sqrt(variances[kept])).T @ columns


def _linear(exposure: Floats, outcome: Floats, dof: int) -> Fit:
    squares = exposure @ exposure
    slope = float(exposure @ outcome / squares)
    noise = np.square(outcome - slope * exposure).sum() / dof
    # A perfect fit would take all the weight from the other samples.
    return (
        Fit(Reason.ANSWERED, slope, noise / squares) if noise > TOLERANCE else Fit(Reason.COLLINEAR)
    )


def _logistic(design: Floats, events: Bools) -> Fit:
    """Fit a design that starts with the exposure and a constant."""
    for penalised, steps in ((False, _PLAIN_STEPS), (True, _PENALISED_STEPS)):
        if found := _newton(design, events, 0.0, steps, penalised=penalised):
            coefficients, covariance = found
            return Fit(Reason.ANSWERED, coefficients[0], covariance[0, 0], penalised)
    return Fit(Reason.UNSTABLE)


def _step(design: Floats, events: Bools, start: float) -> Fit:
    """Fit all but the exposure, and step from its `start` by its score over its information."""
    exposure, others = design[0], design[1:]
    if not (found := _newton(others, events, start * exposure, _PLAIN_STEPS, penalised=False)):
        return Fit(Reason.UNSTABLE)
    coefficients, covariance = found
    risks = special.expit(coefficients @ others + start * exposure)
    weighted = exposure * risks * (1 - risks)
    shared = others @ weighted
    information = exposure @ weighted - shared @ covariance @ shared
    if not information > _SETTLED:
        return Fit(Reason.UNSTABLE)
    return Fit(Reason.ANSWERED, start + exposure @ (events - risks) / information, 1 / information)


def _newton(
    design: Floats, events: Bools, offset: Floats | float, steps: int, *, penalised: bool
) -> tuple[Floats, Floats] | None:
    """Return the coefficients and their covariance, or None if they do not settle."""
    # The columns are orthogonal, so this picks out the constant.
    coefficients = special.logit(events.mean()) * design.mean(axis=1)
    step, best = np.zeros(len(design)), -np.inf
    for _ in range(steps):
        risks = special.expit(coefficients @ design + offset)
        weighted = design * (risks * (1 - risks))
        information = weighted @ design.T
        likelihood = np.log(np.where(events, risks, 1 - risks) + 1e-300).sum()
        if penalised:
            likelihood += np.linalg.slogdet(information)[1] / 2
        # Whole steps can leap to and fro for ever, as they do for a rare and strong exposure.
        if likelihood < best - _SETTLED * len(events):
            step /= 2
            coefficients -= step
            continue
        best = likelihood
        try:
            covariance = np.linalg.inv(information)
            errors, inverse = events - risks, covariance
            if penalised:
                leverages = (covariance @ weighted * design).sum(axis=0)
                errors += leverages * (0.5 - risks)
                # The penalty adds to each row's weight. Steps that ignore this overshoot.
                inverse = np.linalg.inv(weighted * (1 + leverages) @ design.T)
        except np.linalg.LinAlgError:
            return None
        step = inverse @ (design @ errors)
        longest = np.abs(step).max()
        step /= max(1, longest / _LONGEST_STEP)
        coefficients += step
        # Under separation, steps also end once risks round to 0 or 1 and leave no information.
        if longest < _SETTLED and np.abs(covariance).max() < 1 / _SETTLED:
            return coefficients, covariance
    return None


def _inflation(residuals: Floats, times: Ints) -> float:
    """Return Bartlett's factor for the variance, from the residuals of x and of the fit."""
    no_gaps = np.zeros(residuals.shape, bool)
    of_x, _, of_fit = lagged_covariances(standardised(residuals), no_gaps, times)
    return 1 + 2 * max(0.0, float(of_x @ of_fit))


def natural_spline(values: Floats, knots: int) -> Floats:
    """Return a basis of the cubic splines that are straight beyond their outer knots.

    Knots are evenly spaced quantiles, from the least value to the greatest. Equal ones count once.
    """
    scaled = standardised(values[None])
    at = np.unique(np.quantile(scaled, np.linspace(0, 1, knots)))[:, None]
    cubes = np.maximum(scaled - at, 0) ** 3
    slopes = (cubes[:-1] - cubes[-1]) / (at[-1] - at[:-1])
    return np.vstack([scaled, slopes[:-1] - slopes[-1:]])
