"""Signed combination: each test's z against its definition, and the sums against SciPy."""

import numpy as np
import pytest
from scipy import signal, stats
from statsmodels.stats.contingency_tables import StratifiedTable

from fedpc import dci, fci, pc, undirected
from fedpc.queries.batches import Queries
from fedpc.questions.signed import Signed, common_z
from tests.support import chain, here, pairs, verdict


def signed_z(table, given=(), test="auto"):
    with here({"site": table}) as site:
        x, y, *z = map(site.variables.index, ["x", "y", *given])
        return common_z(site.inquire(Signed(test=test), Queries.of([(x, y, z)])).total).item()


def test_the_common_effect_and_the_spread_share_the_level():
    rows, rng = np.array([100, 200, 800]), np.random.default_rng(0)
    tables = {
        f"s{n}": {"x": (x := rng.normal(size=n)), "y": slope * x + rng.normal(size=n)}
        for n, slope in zip(rows, (0.2, -0.1, 0.1), strict=True)
    }
    z = np.arctanh([stats.pearsonr(t["x"], t["y"]).statistic for t in tables.values()])
    z, coarse = z * np.sqrt(rows - 3), np.array([96, 192, 768])
    common = (np.sqrt(coarse) @ z) ** 2 / coarse.sum()
    parts = stats.chi2.sf([common, z @ z - common], [1, 2])
    with here(tables, combine="signed", test="fisher-z") as sites:
        assert sites.test("x", "y").p == pytest.approx(
            stats.combine_pvalues(parts, "tippett").pvalue
        )


@pytest.mark.parametrize("test", ["fisher-z", "timeseries"])
def test_one_sample_has_its_own_p_value(test):
    plain = verdict(chain(), given="z", test=test).p
    assert verdict(chain(), given="z", test=test, combine="signed").p == pytest.approx(plain)


def test_two_binaries_have_the_z_of_cochran_mantel_and_haenszel():
    rng = np.random.default_rng(1)
    z = rng.integers(3, size=400)
    x = rng.random(400) < 0.1 + 0.1 * z
    y = rng.random(400) < 0.5 - 0.1 * z - 0.15 * x
    strata = [stats.contingency.crosstab(x[z == at], y[z == at]).count for at in range(3)]
    expected = -np.sqrt(StratifiedTable(strata).test_null_odds().statistic)
    assert signed_z({"x": x * 1, "y": y * 1, "z": z}, "z") == pytest.approx(expected)


def test_an_ordered_variable_enters_by_the_ranks_of_its_levels():
    table = chain(200)
    ranks = np.digitize(table["x"], [-1, 0, 1])
    expected = signed_z(table | {"x": ranks + 0.5}, "z", "fisher-z")
    table["x"] = np.array([1, 2, 5, 7])[ranks]
    assert signed_z(table, "z", "mixed") == pytest.approx(expected)
    assert signed_z(table, "z") == signed_z(table | {"x": ranks}, "z")


@pytest.mark.parametrize("test", ["auto", "flexible"])
@pytest.mark.parametrize("cuts", [None, [0], [-1, 0, 1]])
def test_the_sign_follows_the_data(cuts, test):
    table = chain() | {"w": np.random.default_rng(2).normal(size=300)}
    if cuts:
        table |= {end: np.digitize(table[end], cuts) for end in "xy"}
    rising = signed_z(table, "w", test)
    assert rising > 4
    assert signed_z(table | {"y": -table["y"]}, "w", test) == pytest.approx(-rising, rel=1e-3)


def test_two_labels_have_the_same_sign_whichever_comes_first():
    table = chain()
    table["x"] = np.where(table["x"] > 0, "yes", "no")
    order = np.argsort(table["x"])
    no_first, yes_first = ({k: v[rows] for k, v in table.items()} for rows in (order, order[::-1]))
    assert signed_z(no_first) == pytest.approx(signed_z(yes_first))
    assert signed_z(no_first) > 4


def test_nominal_variables_keep_fishers_method():
    rng = np.random.default_rng(3)
    tables = {s: {"x": rng.choice(list("abc"), 90), "y": rng.normal(size=90)} for s in "st"}
    with here(tables) as sites:
        plain = sites.test("x", "y").p
        assert sites.using(combine="signed").test("x", "y").p == pytest.approx(plain)


@pytest.mark.parametrize(("test", "whole"), [("auto", True), ("flexible", False)])
def test_a_dependence_without_a_trend_is_still_found(test, whole):
    rng = np.random.default_rng(4)
    x = np.tile([-1, 0, 1], 100) if whole else np.linspace(-2, 2, 300)
    table = {"x": x, "y": x**2 + rng.normal(size=300)}
    assert abs(signed_z(table, test=test)) < 2
    assert verdict(table, test=test, combine="signed").p < 1e-6


@pytest.mark.parametrize("search", [fci, dci, undirected])
def test_other_searches_take_it(search):
    with here({f"s{seed}": chain(40, seed) for seed in range(6)}, combine="signed") as sites:
        assert pairs(search(sites)) == {frozenset("xz"), frozenset("yz")}


def test_independent_time_series_stay_independent():
    noise = np.random.default_rng(5).normal(size=(12, 200, 40))
    series = list(signal.lfilter([1], [1, -0.8], noise, axis=1))
    with here({"site": series}, test="timeseries", combine="signed") as site:
        log_p = site.ask(Queries.marginal(*np.triu_indices(40, 1))).log_p
    assert 0.02 < np.mean(log_p < np.log(0.05)) < 0.08


@pytest.mark.parametrize("flipped", ["", "x", "z"])
def test_a_site_that_codes_a_variable_backwards_is_named(flipped):
    tables = {f"s{seed}": chain(seed=seed) for seed in range(5)}
    if flipped:
        tables["s2"][flipped] *= -1
    with here(tables, combine="signed") as sites:
        result = pc(sites)
    assert len(result.present) == 2
    assert len(result.warnings) == len(flipped)
    assert all("'s2'" in it and f"edges of {flipped}." in it for it in result.warnings)
