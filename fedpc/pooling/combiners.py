"""Six ways to turn the p-values of independent samples into one, all in log space.

Each is a transform of one log p-value, a reduction and a final step. A site transforms and
reduces over its own samples, so its answer does not grow with their number; the coordinator
reduces over sites and finishes. See section 2.1 of Tillman (2009), "Structure learning with
independent non-identically distributed data". Unlike there, Stouffer's and Mudholkar and
George's methods are one-sided: two-sided, they would let p-values near 1 reject independence.

>>> round(combine([0.5, 0.5], "tippett"), 2)
0.75
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats, Ints
from fedpc.base.choices import require_choice
from fedpc.base.errors import InputError
from fedpc.base.tails import LOG_ALMOST_ONE, log_any_of, log_chi2_sf, log_t_sf


def _unchanged(log_p: Floats) -> Floats:
    return log_p


@dataclass(frozen=True)
class Combiner:
    """A method in three steps."""

    final_step: Callable[[Floats, Floats], Floats]
    reduction: np.ufunc
    transform: Callable[[Floats], Floats] = _unchanged

    def finish(self, statistic: Floats, samples: Ints) -> Floats:
        """Return the combined log p-values, given how many samples answered each query."""
        return np.minimum(self.final_step(statistic, np.maximum(samples, 1.0)), 0.0)


def _fisher(total: Floats, k: Floats) -> Floats:
    return total if (k == 1).all() else log_chi2_sf(-2 * total, 2 * k)


def _probit(log_p: Floats) -> Floats:
    return special.ndtri_exp(np.minimum(log_p, LOG_ALMOST_ONE))


def _logit(log_p: Floats) -> Floats:
    return log_p - np.log(-np.expm1(np.minimum(log_p, LOG_ALMOST_ONE)))


def _mudholkar_george(total: Floats, k: Floats) -> Floats:
    scale = np.sqrt(3 * (5 * k + 4) / (k * np.pi**2 * (5 * k + 2)))
    return log_t_sf(-scale * total, 5 * k + 4)


COMBINERS = {
    "fisher": Combiner(_fisher, np.add),
    "tippett": Combiner(log_any_of, np.minimum),
    "worsley-friston": Combiner(lambda largest, k: k * largest, np.maximum),
    "stouffer": Combiner(lambda total, k: special.log_ndtr(total / np.sqrt(k)), np.add, _probit),
    "mudholkar-george": Combiner(_mudholkar_george, np.add, _logit),
    "average": Combiner(lambda log_total, k: log_total - np.log(k), np.logaddexp),
}


def combine(p_values: Sequence[float], method: str = "fisher") -> float:
    """Combine p-values from independent samples.

    Raises:
        InputError: The method is unknown, or a p-value is outside 0 to 1, or there is none.
    """
    require_choice("method", method, COMBINERS)
    if len(p_values) == 0 or not all(0 <= p <= 1 for p in p_values):
        raise InputError(f"Give one or more p-values between 0 and 1; got {p_values!r}.")
    combiner = COMBINERS[method]
    log_p = np.log(np.maximum(p_values, np.finfo(float).smallest_subnormal))
    statistic = combiner.reduction.reduce(combiner.transform(log_p), keepdims=True)
    return float(np.exp(combiner.finish(statistic, np.array([len(log_p)]))[0]))
