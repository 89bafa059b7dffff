import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from fedpc import InputError, combine
from fedpc.base.choices import COMBINERS as NAMES
from fedpc.base.tails import log_beta_cdf, log_chi2_sf, log_normal_two_sided, log_t_sf
from fedpc.pooling.combiners import COMBINERS
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply, merged
from fedpc.questions.test import Independence

P_VALUES = st.lists(st.floats(1e-12, 1 - 1e-9), min_size=1, max_size=20)


@pytest.mark.parametrize("method", ["fisher", "tippett", "stouffer", "mudholkar-george"])
@given(p=P_VALUES)
def test_combiners_agree_with_scipy(method, p):
    expected = stats.combine_pvalues(p, method.replace("-", "_")).pvalue
    assert combine(p, method) == pytest.approx(expected, rel=1e-6)


@given(p=P_VALUES)
def test_the_two_combiners_that_scipy_lacks(p):
    assert combine(p, "average") == pytest.approx(np.mean(p))
    assert combine(p, "worsley-friston") == pytest.approx(max(p) ** len(p))


@pytest.mark.parametrize("method", NAMES)
def test_extreme_p_values_stay_finite_and_large_ones_never_reject(method):
    combiner = COMBINERS[method]
    statistic = combiner.reduction.reduce(combiner.transform(np.array([[-1e6, 0.0], [-2e6, 0.0]])))
    tiny, large = combiner.finish(statistic, np.array([2, 2]))
    assert -math.inf < tiny < -100
    assert large == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("method", NAMES)
def test_a_sample_that_abstains_counts_for_nothing(method):
    question = Independence(combine=method)
    replies = [Reply.abstaining(question.fields, 2, Reason.SPARSE) for _ in range(3)]
    for reply, p in zip(replies[::2], (0.1, 0.3), strict=True):
        statistic = COMBINERS[method].transform(np.log([p]))
        reply.fill([0], Reply({"statistic": statistic}, 1, 100, Reason.ANSWERED))
    some, none = question.finish(merged(replies, question.fields))
    assert math.exp(some) == pytest.approx(combine([0.1, 0.3], method))
    assert math.isnan(none)


@pytest.mark.parametrize("p", [[], [1.2], [-0.1], [math.nan]])
def test_impossible_p_values_are_refused(p):
    with pytest.raises(InputError, match="between 0 and 1"):
        combine(p)


def log_tail(log_density, start):
    """Integrate a density beyond `start`, relative to its value there, so nothing underflows."""
    area, _ = integrate.quad(lambda t: np.exp(log_density(start + t) - log_density(start)), 0, 500)
    return log_density(start) + math.log(area)


@pytest.mark.parametrize(("value", "dof"), [(3, 2), (1300, 1), (1500, 7.5), (1e4, 400), (1e6, 30)])
def test_chi_square_tail(value, dof):
    found = log_chi2_sf(np.array([value], float), np.array([dof], float))[0]
    assert found == pytest.approx(log_tail(stats.chi2(dof).logpdf, value), rel=1e-7)


@pytest.mark.parametrize(("t", "dof"), [(-2, 9), (2, 9), (60, 5004)])
def test_t_tail(t, dof):
    found = log_t_sf(np.array([t], float), np.array([dof], float))[0]
    assert found == pytest.approx(log_tail(stats.t(dof).logpdf, t), rel=1e-6)


def test_beta_and_normal_tails_far_out():
    far = np.array([0.5, 1e-15])
    assert log_beta_cdf(far, np.full(2, 5000.0), np.ones(2)) == pytest.approx(5000 * np.log(far))
    z = np.array([0.0, -1.5, 40, 3000])
    assert log_normal_two_sided(z) == pytest.approx(math.log(2) + special.log_ndtr(-abs(z)))
