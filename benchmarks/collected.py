"""True nulls in rows that were not collected one by one at random.

A sample holds many pairs of columns, x and y, which share only Z and the design. The noises of a
pair have the correlation that `effects` gives it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import signal, special

from benchmarks.nulls import Rng, as_sample
from fedpc.base.arrays import Floats, Ints
from fedpc_sites.design.sample import Sample

# Takes the rows, the size of Z and the effects. The sample holds all x, all y, Z, and any others.
Collected = Callable[[int, int, Floats, Rng], Sample]


def _noises(effects: Floats, rows: int, rng: Rng) -> tuple[Floats, Floats]:
    first, own = rng.standard_normal((2, len(effects), rows))
    return first, effects[:, None] * first + np.sqrt(1 - effects[:, None] ** 2) * own


def _total(z: Floats) -> Floats:
    return z.sum(axis=0) / np.sqrt(max(len(z), 1))


def _clustered(units: Callable[[int, Rng], Ints], shared: tuple[float, float], cut: float = 0):
    """Of the variance of x and of y, so much is `shared` within a unit. A `cut` makes binaries."""

    def draw(rows: int, given: int, effects: Floats, rng: Rng) -> Sample:
        unit = np.unique(units(rows, rng), return_inverse=True)[1]
        count = unit.max() + 1
        z = rng.standard_normal((given, count))[:, unit] + rng.standard_normal((given, rows))
        noises = zip(shared, _noises(effects, count, rng), _noises(effects, rows, rng), strict=True)
        ends = [
            np.sqrt(share) * of_unit[:, unit]
            + np.sqrt(1 - share) * own
            + (share < 1) * _total(z) / 2
            for share, of_unit, own in noises
        ]
        ends = [1.0 * (it > cut) if cut else it for it in ends]
        return replace(as_sample(np.vstack([*ends, z])), units=unit)

    return draw


def _survey(rows: int, given: int, effects: Floats, rng: Rng) -> Sample:
    """A fifth of the people, in whom x and y tend to agree, make half of the sample."""
    z, (x, y) = rng.standard_normal((given, rows)), _noises(0 * effects, rows, rng)
    oversampled = rng.random(rows) < 0.5
    agree = rng.random(x.shape) < np.where(oversampled, 0.9, 0.4)
    y = np.abs(y) * np.sign(x) * np.where(agree, 1, -1) + effects[:, None] * x
    sample = as_sample(np.vstack([x + _total(z), y + _total(z), z]))
    return replace(sample, weights=np.where(oversampled, 0.4, 1.6))


def _follow_up(rows: int, given: int, effects: Floats, rng: Rng) -> Sample:
    """People with a high x were watched for longer."""
    z, (x, frailty) = rng.standard_normal((given, rows)), _noises(effects, rows, rng)
    waits = -special.log_ndtr(frailty) * np.exp(-0.5 * _total(z))
    watched = 0.5 * np.exp(0.7 * x + 0.3 * rng.standard_normal(x.shape))
    sample = as_sample(np.vstack([x + _total(z), waits < watched, z]))
    return replace(sample, follow_up=dict(enumerate(np.minimum(waits, watched), len(x))))


def _drop_out(predictor: Callable[[Floats, Floats, Floats], Floats], observed: bool = True):
    """y goes missing where a `predictor` of x, y and a noise is high."""

    def draw(rows: int, given: int, effects: Floats, rng: Rng) -> Sample:
        z = rng.standard_normal((given, rows))
        x, y = (noise + _total(z) / 2 for noise in _noises(effects, rows, rng))
        w = predictor(x, y, rng.standard_normal(x.shape))
        y = np.where(rng.random(y.shape) < special.expit(1.5 * w / w.std() - 1), np.nan, y)
        return as_sample(np.vstack([x, y, z, w[: len(w) * observed]]))

    return draw


def _series(memory: float, censored: float = 0.0):
    def draw(rows: int, given: int, effects: Floats, rng: Rng) -> Sample:
        noises = np.vstack([*_noises(effects, rows + 50, rng), rng.normal(size=(given, rows + 50))])
        table = signal.lfilter([1], [1, -memory], noises)[:, 50:]
        table[: 2 * len(effects)] += _total(table[2 * len(effects) :])
        table[:, rng.random(rows) < censored] = np.nan
        return replace(as_sample(table), serial=True)

    return draw


def _imputed(rows: int, given: int, effects: Floats, rng: Rng) -> Sample:
    """A third of y is drawn five times from its posterior given x and Z."""
    z, seen = rng.standard_normal((given, rows)), 2 * rows // 3
    x, y = (noise + _total(z) for noise in _noises(effects, rows, rng))
    tables = np.repeat(np.vstack([x, y, z])[None], 5, axis=0)
    for pair in range(len(x)):
        design = np.column_stack([np.ones(rows), x[pair], *z])
        slopes, left = np.linalg.lstsq(design[:seen], y[pair, :seen])[:2]
        spread = np.linalg.cholesky(np.linalg.inv(design[:seen].T @ design[:seen]))
        for table in tables:
            sd = np.sqrt(left[0] / rng.chisquare(seen - len(slopes)))
            drawn = slopes + sd * spread @ rng.standard_normal(len(slopes))
            table[len(x) + pair, seen:] = rng.normal(design[seen:] @ drawn, sd)
    return replace(as_sample(tables[0]), imputations=tuple(tables[1:]))


def _visits(rows: int, rng: Rng) -> Ints:
    return np.arange(rows) // 4


def _schools(rows: int, rng: Rng) -> Ints:
    return rng.choice(30, rows, p=rng.dirichlet(np.full(30, 4)))


COLLECTED: dict[str, Collected] = {
    "four visits of each person": _clustered(_visits, (0.6, 0.6)),
    "four visits, binaries": _clustered(_visits, (0.6, 0.6), cut=1),
    "30 randomised schools": _clustered(_schools, (1, 0.2)),
    "30 schools, binaries": _clustered(_schools, (1, 0.2), cut=0.3),
    "survey weights": _survey,
    "unequal follow-up": _follow_up,
    "drop-out by a common effect": _drop_out(lambda x, y, noise: x + y + noise),
    "drop-out by x": _drop_out(lambda x, y, noise: x, observed=False),
    "drop-out by y itself": _drop_out(lambda x, y, noise: y, observed=False),
    "series": _series(0.6),
    "smooth, censored series": _series(0.9, 0.2),
    "five imputations": _imputed,
}
