"""One answer from a sample's several imputations, by Rubin's rules."""

from collections.abc import Callable

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats
from fedpc.base.tails import log_beta_cdf, log_either, log_normal_two_sided, log_t_sf
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.outcomes import Outcomes
from fedpc_sites.independence.residual_test import BENT_SHARE
from fedpc_sites.independence.signs import Signs
from fedpc_sites.models.rubins_rules import pooled_variance


class PooledImputations:
    """A test that is run on each imputation, which `signed` does."""

    def __init__(self, signed: Callable[[Sample, Queries], Signs], sample: Sample) -> None:
        self._each = sample.each_imputation()
        self._sample, self._signed = sample, signed

    def log_p(self, queries: Queries) -> Outcomes:
        found = self.signed(queries)
        of_sign = np.where(found.information > 0, log_normal_two_sided(found.z), np.nan)
        log_p = log_either(of_sign, found.log_p, BENT_SHARE)
        return Outcomes(log_p, np.ones(len(queries)), found.rows, found.reason)

    def signed(self, queries: Queries) -> Signs:
        answers = [self._signed(sample, queries) for sample in self._each]
        each = Signs(*map(np.array, zip(*answers, strict=True)))
        count, reason = len(self._each), each.reason.max(axis=0)
        variance, dof = pooled_variance(each.z)
        t = each.z.mean(axis=0) / np.sqrt(variance)
        z = -np.sign(t) * special.ndtri_exp(log_t_sf(np.abs(t), dof))
        widths = self._sample.widths
        unsigned = _pooled_log_p(each.log_p, np.maximum(widths[queries.x] * widths[queries.y], 1))
        answered = reason == Reason.ANSWERED
        return Signs(
            z * answered,
            each.information.min(axis=0) / variance * answered,
            each.skewness.sum(axis=0) / count * answered,
            np.where(answered, unsigned, np.nan),
            each.rows.min(axis=0),
            reason,
        )


def _pooled_log_p(log_p: Floats, dof: Floats) -> Floats:
    """Pool chi-square tests by the statistic D2 of Li, Meng, Raghunathan and Rubin (1991)."""
    count, p = len(log_p), np.exp(log_p)
    squares = np.where(p > 1e-300, special.chdtri(dof, np.maximum(p, 1e-300)), -2 * log_p)
    variance, spare = pooled_variance(np.sqrt(squares))
    ratio = (squares.mean(axis=0) / dof - (count + 1) / (count - 1) * (variance - 1)) / variance
    spare = spare * dof ** (-3 / count)
    return log_beta_cdf(spare / (spare + dof * np.maximum(ratio, 0)), spare / 2, dof / 2)
