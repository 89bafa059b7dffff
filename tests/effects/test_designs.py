"""Effects under clusters, weights, imputations, drop-out and follow-up, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

from fedpc import estimate
from tests.effects.test_estimates import error_of
from tests.support import here

TIMED = {"follow_up": {"died": "days"}}


def people(rows=1200, seed=0, fading=False):
    """Families of three share part of x and of the noise. Times have ties."""
    rng, family = np.random.default_rng(seed), np.arange(rows) // 3
    z, shared = rng.normal(size=rows), rng.normal(size=(2, rows))[:, family]
    x = z / 2 + shared[0] + rng.normal(size=rows)
    risk = x / 2 + z / 2 + shared[1] / 2
    end = rng.exponential(np.exp(-risk))
    if fading:
        end = np.where(end < 0.3, end, 0.3 + rng.exponential(size=rows))
    watched = rng.uniform(0.1, 2, rows)
    return pd.DataFrame({"x": x, "z": z, "y": risk + rng.normal(size=rows)}).assign(
        ill=rng.binomial(1, special.expit(risk)),
        died=(end < watched) * 1,
        days=np.ceil(100 * np.minimum(end, watched)),
        family=family,
        w=rng.uniform(0.3, 3, rows),
    )


def result(table, y, **design):
    unused = [it for it in ("days", "family", "w") if it in table and repr(it) not in repr(design)]
    with here({"s": table.drop(columns=unused)}, **design) as site:
        return estimate(site, "x", y, ["z"])


def assert_equal(found, coefficient, error):
    (effect,) = found.estimates
    assert effect.estimate == pytest.approx(coefficient, rel=1e-5)
    assert 0.999 < error_of(effect) / error < 1.02


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_slopes_and_odds_ratios(clustered, weighted):
    table = people()
    design = {"cluster": "family"} if clustered else {}
    design |= {"weights": "w"} if weighted else {}
    weights = table.w if weighted else np.ones(len(table))
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table.family}}
    robust = robust if clustered else {"cov_type": "HC2" if weighted else "nonrobust"}
    logistic = smf.glm("ill ~ x + z", table, family=sm.families.Binomial(), var_weights=weights)
    for y, model in (("y", smf.wls("y ~ x + z", table, weights=weights)), ("ill", logistic)):
        fit = model.fit(**robust)
        assert_equal(result(table, y, **design), fit.params["x"], fit.bse["x"])


def test_hazard_ratios():
    table = people()
    model = smf.phreg("days ~ x + z", table, status=table.died)
    fit, found = model.fit(), result(table, "died", **TIMED)
    assert_equal(found, fit.params[0], fit.bse[0])
    assert found.estimates[0].scale == "log hazard"
    # Leaving out each family in turn estimates the same variance as the sandwich.
    few = table[:150]

    def without(family):
        rest = few[few.family != family]
        return smf.phreg("days ~ x + z", rest, status=rest.died).fit().params[0]

    jackknife = np.std([without(it) for it in range(50)]) * np.sqrt(49)
    (effect,) = result(few, "died", cluster="family", **TIMED).estimates
    assert error_of(effect) == pytest.approx(jackknife, rel=0.15)


def test_whole_weights_give_the_hazard_ratio_of_repeated_rows():
    table = people(300).assign(w=lambda it: np.ceil(it.w))
    repeated = table.loc[table.index.repeat(table.w)]
    fit = smf.phreg("days ~ x + z", repeated, status=repeated.died).fit()
    (effect,) = result(table, "died", weights="w", **TIMED).estimates
    assert effect.estimate == pytest.approx(fit.params[0], rel=1e-5)


@pytest.mark.parametrize("fading", [False, True])
def test_a_hazard_ratio_that_fades_is_told(fading):
    found = result(people(fading=fading), "died", **TIMED)
    assert (found.estimates[0].proportional_q < 0.001) == fading
    assert fading <= any("changes during follow-up" in it for it in found.warnings)


def test_imputations_are_pooled_by_rubins_rules():
    table, rng = people(600)[["x", "y", "z"]], np.random.default_rng(1)
    filled = [table.assign(y=table.y + (table.index < 60) * rng.normal(size=600)) for _ in range(8)]
    fits = [smf.ols("y ~ x + z", it).fit() for it in filled]
    slopes = [fit.params["x"] for fit in fits]
    within = np.mean([max(fit.bse["x"], fit.HC2_se["x"]) ** 2 for fit in fits])
    stacked = pd.concat(it.assign(draw=at + 1) for at, it in enumerate(filled))
    error = np.sqrt(within + 9 / 8 * np.var(slopes, ddof=1))
    assert_equal(result(stacked, "y", imputation="draw"), np.mean(slopes), error)


def test_drop_out_that_follows_an_observed_variable_is_weighted_for():
    table, rng = people(6000)[["x", "y", "z"]], np.random.default_rng(1)
    whole = smf.ols("y ~ x + z", table).fit().params["x"]
    table["early"] = table.y + rng.normal(size=6000) / 2
    table.loc[rng.random(6000) < 0.85 * special.expit(2 * table.early), "y"] = np.nan
    (effect,) = result(table, "y").estimates
    assert smf.ols("y ~ x + z", table).fit().params["x"] < effect.low < whole < effect.high
