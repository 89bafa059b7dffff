"""The test by residuals, which is behind `auto` and `flexible`."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import fedpc
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.covariances import moments_of
from tests.support import chain, here, learn, pairs, verdict


def curved(rows=400, seed=0):
    """Return columns with x <- z -> y, of which neither edge is straight."""
    z, x, y = np.random.default_rng(seed).standard_normal((3, rows))
    return {"x": z**2 + x, "y": z**2 + y, "z": z}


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
        (chain()["x"] - chain()["z"], "determines"),
        (2 * chain()["z"], "singular"),
        (np.ones(300), "constant"),
    ],
)
def test_flexible_abstains_where_nothing_is_left_to_test(w, reason):
    assert reason in verdict(chain() | {"w": w}, given=["z", "w"], test="flexible").sites[0].reason


@pytest.mark.parametrize("search", [fedpc.pc, fedpc.fci, fedpc.dci, fedpc.undirected])
def test_the_default_finds_the_curved_graph_that_a_linear_test_misses(search):
    with here({seed: curved(seed=int(seed)) for seed in "123"}) as sites:
        found = search(sites)
        assert (pairs(found), found.warnings) == ({frozenset("xz"), frozenset("yz")}, [])
        assert frozenset("xy") in pairs(search(sites.using(test="fisher-z")))


def test_a_variable_and_its_logarithm_hold_their_edges_once():
    table = chain(2000)
    found = learn({"site": table | {"w": np.exp(table["z"])}})
    assert pairs(found) == set(map(frozenset, ["wx", "wy", "wz"]))


def test_a_large_sample_gives_the_same_answers_in_any_order_of_its_rows():
    table = chain(20_000)
    ordered = {name: values[np.argsort(table["x"])] for name, values in table.items()}
    for given in ((), "z"):
        expected = verdict(table, given=given, test="fisher-z").log_p
        assert verdict(table, given=given).log_p == pytest.approx(expected, rel=0.15)
        assert verdict(ordered, given=given).log_p == pytest.approx(
            verdict(table, given=given).log_p
        )


def test_curves_are_followed_on_halves_of_the_rows():
    with here({seed: curved(seed=int(seed)) for seed in "123"}) as sites:
        assert pairs(fedpc.bootstrap(fedpc.pc, sites, runs=5)) == set(map(frozenset, ["xz", "yz"]))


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
