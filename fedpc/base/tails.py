"""Logarithms of tail probabilities that stay finite where the probabilities underflow.

SciPy gives the body of each distribution. Beyond it, the textbook continued fractions
(DLMF 8.9.2 and 8.17.22) converge within a few terms.
"""

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats

# A correlation of exactly 1 has no finite transform.
ALMOST_ONE = 1 - 1e-15
# p = 1 has no finite probit or logit, nor a finite log(1 - p).
LOG_ALMOST_ONE = -1e-15
_UNDERFLOW = 1e-280
_TERMS = 8


def log_normal_two_sided(z: Floats) -> Floats:
    """Return log P(|N(0, 1)| > |z|)."""
    scaled = np.abs(z) * np.sqrt(0.5)
    return np.log(special.erfcx(scaled)) - scaled * scaled


def log_chi2_sf(statistic: Floats, dof: Floats) -> Floats:
    """Return log P(chi-square with `dof` degrees of freedom > statistic)."""
    p = special.chdtrc(dof, statistic)
    log_p = np.log(np.maximum(p, _UNDERFLOW))
    if (far := p < _UNDERFLOW).any():
        a, x = dof[far] / 2, statistic[far] / 2
        rest = np.zeros_like(x)
        for k in range(_TERMS, 0, -1):
            rest = k * (a - k) / (x - a + 2 * k + 1 + rest)
        log_p[far] = a * np.log(x) - x - special.gammaln(a) - np.log(x - a + 1 + rest)
    return log_p


def log_beta_cdf(value: Floats, first: Floats, second: Floats) -> Floats:
    """Return log P(Beta(first, second) < value), which gives the tails of F and t."""
    p = special.betainc(first, second, value)
    log_p = np.log(np.maximum(p, _UNDERFLOW))
    if (far := p < _UNDERFLOW).any():
        a, b, x = first[far], second[far], value[far]
        rest = np.ones_like(x)
        for k in range(_TERMS, -1, -1):
            rest = 1 + (k + 1) * (b - k - 1) * x / ((a + 2 * k + 1) * (a + 2 * k + 2)) / rest
            rest = 1 - (a + k) * (a + b + k) * x / ((a + 2 * k) * (a + 2 * k + 1)) / rest
        log_p[far] = a * np.log(x) + b * np.log1p(-x) - special.betaln(a, b) - np.log(a * rest)
    return log_p


def log_t_sf(t: Floats, dof: Floats) -> Floats:
    """Return log P(Student's t with `dof` degrees of freedom > t)."""
    beyond = log_beta_cdf(dof / (dof + t * t), dof / 2, np.full_like(t, 0.5)) - np.log(2)
    return np.where(t > 0, beyond, np.log1p(-np.exp(beyond)))


def log_either(main: Floats, side: Floats, share: Floats | float) -> Floats:
    """Return the log p-value of two tests together, of which `side` gets a `share` of the level.

    This is Šidák's rule with weights. Where one of the two is NaN, the other stands alone.
    """
    both = np.minimum(log_any_of(main, 1 / (1 - share)), log_any_of(side, 1 / share))
    return np.where(np.isnan(both), np.fmin(main, side), both)


def log_any_of(log_p: Floats, tries: Floats | float) -> Floats:
    """Return log(1 - (1 - p)^k), which is log(k p) to the last digit where p would underflow."""
    floored = np.clip(log_p, -100, LOG_ALMOST_ONE)
    return np.log(-np.expm1(tries * np.log1p(-np.exp(floored)))) + np.minimum(log_p + 100, 0)
