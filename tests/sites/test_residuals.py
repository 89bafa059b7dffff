"""The logistic and flexible tests, and the note that recommends the latter."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import fedpc
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.covariances import moments_of
from fedpc_sites.statistics.residuals.logistic import fit_levels
from tests.support import chain, here, learn, pairs, verdict


def curved(rows=400, seed=0):
    """Return columns with x <- z -> y, of which neither edge is straight."""
    z, x, y = np.random.default_rng(seed).standard_normal((3, rows))
    return {"x": z**2 + x, "y": z**2 + y, "z": z}


def test_the_multinomial_fit_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(20_000, 2))
    odds = np.c_[z[:, 0] - 1, z.sum(axis=1), 0 * z[:, 0]]
    codes = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1).astype(np.uint8)
    basis, chances = np.linalg.qr(sm.add_constant(z))[0].T.copy(), np.empty((3, len(z)))
    fit_levels(basis * np.sign(basis[0, 0]), codes, np.bincount(codes), chances)
    expected = sm.MNLogit(codes, sm.add_constant(z)).fit(disp=False).predict()
    assert pytest.approx(expected, abs=2e-3) == chances.T


def test_two_binaries_agree_with_a_logistic_regression():
    rng = np.random.default_rng(1)
    z = rng.normal(size=5000)
    x = 1 * (rng.random(5000) < special.expit(z))
    y = 1 * (rng.random(5000) < special.expit(z + 0.15 * x))
    wald = sm.Logit(y, sm.add_constant(np.c_[x, z])).fit(disp=False).tvalues[1]
    p = verdict({"x": x, "y": y, "z": z}, given="z").p
    assert stats.norm.isf(p / 2) == pytest.approx(wald, rel=0.03)


@pytest.mark.parametrize("test", ["auto", "flexible"])
def test_perfect_separation_makes_no_edge(test):
    table = chain(2000)
    table |= {"x": 1 * (table["z"] > 0), "y": 1 * (table["y"] > 0)}
    assert verdict(table, test=test).p < 1e-20
    assert verdict(table, given="z", test=test).p > 0.01


@pytest.mark.parametrize("test", ["auto", "flexible"])
def test_no_order_of_names_or_of_a_batch_matters(test):
    rng = np.random.default_rng(2)
    table = chain() | {"w": rng.choice(list("abc"), 300), "v": rng.exponential(size=300)}
    table |= {end: np.digitize(table[end], [-0.5, 1]) for end in "xy"}
    renamed = dict(zip("edcba", (table[name] for name in "vwxyz"), strict=True))
    expected = verdict(table, given=["z", "w", "v"], test=test).p
    assert verdict(renamed, "b", "c", ["d", "a", "e"], test=test).p == pytest.approx(expected)


def test_flexible_uses_each_querys_own_complete_rows():
    table = curved() | {"other": np.where(np.arange(400) % 2, np.nan, np.arange(400.5, 0, -1)[1:])}
    assert verdict(table, given="z", test="flexible") == verdict(
        curved(), given="z", test="flexible"
    )
    table["y"] = np.where(np.arange(400) < 5, table["y"], np.nan)
    assert "too few" in verdict(table, given="z", test="flexible").sites[0].reason


@pytest.mark.parametrize(
    ("w", "reason"),
    [
        (np.exp(chain()["x"]), "determines"),
        (2 * chain()["z"], "singular"),
        (np.ones(300), "constant"),
    ],
)
def test_flexible_abstains_where_nothing_is_left_to_test(w, reason):
    assert reason in verdict(chain() | {"w": w}, given=["z", "w"], test="flexible").sites[0].reason


@pytest.mark.parametrize("search", [fedpc.pc, fedpc.fci, fedpc.dci, fedpc.undirected])
def test_flexible_finds_the_curved_graph_that_auto_misses(search):
    with here({seed: curved(seed=int(seed)) for seed in "123"}, test="flexible") as sites:
        assert pairs(search(sites)) == {frozenset("xz"), frozenset("yz")}
        assert frozenset("xy") in pairs(search(sites.using(test="auto")))


def test_flexible_works_on_halves_of_the_rows():
    with here({seed: curved(seed=int(seed)) for seed in "123"}, test="flexible") as sites:
        assert pairs(fedpc.bootstrap(fedpc.pc, sites, runs=5)) == set(map(frozenset, ["xz", "yz"]))


def test_a_run_names_skewed_and_curved_variables_unless_it_is_flexible():
    table = curved() | {"cost": np.random.default_rng(3).lognormal(size=400)}
    skewed, bent = (
        next(it for it in learn({"site": table}).warnings if word in it)
        for word in ("skewed", "curved")
    )
    assert "cost" in skewed and "z" in bent and "cost" not in bent
    assert "flexible" in skewed and "flexible" in bent
    assert learn({"site": table}, test="flexible").warnings == []
    assert learn({"site": chain()}).warnings == []


@pytest.mark.parametrize("square", [0, 0.7])
def test_a_risk_is_curved_only_if_its_log_odds_are(square):
    rng = np.random.default_rng(5)
    age = rng.normal(size=1000)
    ill = rng.binomial(1, special.expit(square * age**2 + (0 if square else 3 * age) - 2))
    warnings = learn({"site": {"age": age, "ill": np.array(["no", "yes"])[ill]}}).warnings
    assert ["curved" in it and "age, ill" in it for it in warnings] == [True] * bool(square)


def test_a_column_of_gaps_does_not_expand_the_levels_of_the_others():
    values = np.random.default_rng(4).integers(40, size=(6, 100_000)).astype(float)
    values[0, 100:] = np.nan
    sample = Sample.of(values, np.ones(6, bool), np.ones(6, bool))
    moments_of(sample.subset(np.arange(200)), one_hot=True)
    tracemalloc.start()
    moments_of(sample, one_hot=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * values.nbytes / 4
