"""Samples in which many columns are independent given Z, and the same with a dependence added.

A design draws Z, and then any number of columns from it. So one sample yields many tests.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats
from fedpc_sites.design.sample import Sample
from fedpc_sites.reading.kinds import variable_of

Rng = np.random.Generator
# Makes a column of a variable-by-row Z, a standard normal noise and a source of further chance.
Column = Callable[[Floats, Floats, Rng], Floats]


def as_sample(values: Floats) -> Sample:
    """Give the columns the kinds that reading would give them."""
    kinds = np.array([variable_of("", [column], True, None).kind for column in values])
    return Sample.of(values, kinds == "discrete", np.ones(len(values), bool))


def _total(terms: Floats, rng: Rng) -> Floats:
    """Add up with positive weights, so that the misfits of two columns never cancel."""
    return rng.uniform(0.6, 1.2, len(terms)) @ terms / np.sqrt(max(len(terms), 1))


def additive(curve: Callable[[Floats], Floats]) -> Column:
    return lambda z, noise, rng: _total(curve(z), rng) + noise


linear = additive(lambda z: z)


def noisy(reshape: Callable[[Floats], Floats]) -> Column:
    return lambda z, noise, rng: _total(z, rng) + reshape(noise)


def levels(*shares: float, mean: Column = linear) -> Column:
    """Cut a logistic variable into levels. The first takes the rows that `shares` leave."""

    def column(z: Floats, noise: Floats, rng: Rng) -> Floats:
        push = mean(z, np.zeros_like(noise), rng)
        push -= push.mean()
        cuts = special.logit(1 - np.cumsum(shares[::-1])[::-1])
        return np.searchsorted(cuts, push + special.logit(special.ndtr(noise))).astype(float)

    return column


def _count(z: Floats, noise: Floats, rng: Rng) -> Floats:
    return rng.poisson(np.exp(1 + 0.5 * (_total(z, rng) + noise))).astype(float)


def _normal(shape: tuple[int, int], rng: Rng) -> Floats:
    return rng.standard_normal(shape)


def _binary(shape: tuple[int, int], rng: Rng) -> Floats:
    return rng.integers(2, size=shape).astype(float)


def _unchanged(z: Floats) -> Floats:
    return z


class Design(NamedTuple):
    """How x and y come from Z, and what is recorded of Z.

    An effect is the `strength` over the root of the rows.
    """

    x: Column
    y: Column
    z: Callable[[tuple[int, int], Rng], Floats] = _normal
    recorded: Callable[[Floats], Floats] = _unchanged
    gaps: float = 0.0
    strength: float = 1.5

    def draw(self, rows: int, given: int, pairs: int, effect: float, rng: Rng) -> Floats:
        """Return `pairs` columns like x, as many like y, and Z, with variables along axis 0.

        The noises of the i-th x and the i-th y have the correlation `effect`.
        """
        z, (of_x, own) = self.z((given, rows), rng), rng.standard_normal((2, pairs, rows))
        of_y = effect * of_x + np.sqrt(1 - effect**2) * own
        x, y = [self.x(z, e, rng) for e in of_x], [self.y(z, e, rng) for e in of_y]
        table = np.vstack([*x, *y, self.recorded(z)])
        return np.where(rng.random(table.shape) < self.gaps, np.nan, table) if self.gaps else table


def _both(column: Column, **options: object) -> Design:
    return Design(column, column, **options)


def _product(size: float) -> Column:
    return lambda z, noise, rng: size * z[:2].prod(axis=0) + linear(z, noise, rng)


_square = additive(np.square)

DESIGNS = {
    "linear": _both(linear),
    "linear, 10% gaps": _both(linear, gaps=0.1),
    "binaries of 0.5%, strata": _both(levels(0.005), z=_binary, strength=15),
    "binaries of 2%, strata": _both(levels(0.02), z=_binary, strength=8),
    "binaries of 5%, strata": _both(levels(0.05), z=_binary, strength=5),
    "1% and 30%, strata": Design(levels(0.01), levels(0.3), z=_binary, strength=6),
    "two rare levels, strata": _both(levels(0.02, 0.005), z=_binary, strength=10),
    "one rare level of 3, strata": _both(levels(0.5, 0.01), z=_binary, strength=3),
    "logistic, 0.5%": _both(levels(0.005), strength=15),
    "logistic, 3%": _both(levels(0.03), strength=7),
    "logistic, 1% and 30%": Design(levels(0.01), levels(0.3), strength=6),
    "logistic, 30%": _both(levels(0.3), strength=3),
    "logistic, 4 levels": _both(levels(0.3, 0.2, 0.02), strength=3),
    "linear and 1%": Design(linear, levels(0.01), strength=5),
    "linear and 4 levels": Design(linear, levels(0.3, 0.2, 0.1), strength=2),
    "squares": _both(_square),
    "saturating": _both(additive(lambda z: 2 * np.tanh(2 * z))),
    "log-normal": _both(lambda z, noise, rng: np.exp(linear(z, noise, rng)), recorded=np.exp),
    "noise that fans out": _both(
        lambda z, noise, rng: _total(z, rng) + noise * np.exp(0.5 * _total(z, rng))
    ),
    "skewed noise": _both(noisy(np.exp)),
    "heavy tails": _both(noisy(lambda noise: special.stdtrit(2, special.ndtr(noise)))),
    "outliers": _both(noisy(lambda noise: np.where(abs(noise) > 2.3, 20, 1) * noise)),
    "counts": _both(_count, strength=2.5),
    "a floor that holds 30%": _both(lambda z, noise, rng: np.maximum(linear(z, noise, rng), -0.7)),
    "costs, half of them 0": _both(lambda z, noise, rng: np.expm1(linear(z, noise, rng)).clip(0)),
    "binaries, logistic in squares": _both(levels(0.3, mean=_square), strength=3),
    "log-normal and 5%": Design(noisy(np.exp), levels(0.05), strength=4),
    "squares with little noise": _both(additive(lambda z: 5 * z**2)),
    "slight squares": _both(additive(lambda z: z + 0.12 * z**2)),
    "slight saturation": _both(additive(lambda z: z + 0.5 * np.tanh(2 * z))),
    "a product of two in Z": _both(_product(1.0)),
    "a slight product": _both(_product(0.2)),
    "a curve that differs by sex": _both(
        lambda z, noise, rng: (z[:1] * np.square(z[1:2]).sum(axis=0)).sum(axis=0) + noise,
        z=lambda shape, rng: np.vstack([_binary(shape, rng)[:1], _normal(shape, rng)[1:]]),
    ),
    "a square and 4 levels": Design(_square, levels(0.3, 0.2, 0.1, mean=_square), strength=3),
    "a square and 2%": Design(_square, levels(0.02, mean=_square), strength=4),
}

# Beyond the assumptions of every test.
BREAKING = {
    "steps": _both(additive(lambda z: 2.0 * (z > 0))),
    "fast waves": _both(additive(lambda z: np.sin(5 * z))),
    "Z measured with error": _both(linear, recorded=np.rint),
}
