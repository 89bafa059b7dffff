"""Each test against SciPy, or against its definition worked out the slow way."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

from tests.support import chain, here, verdict


def residuals(values, *regressors):
    design = np.column_stack([np.ones(len(values)), *regressors])
    return values - design @ np.linalg.lstsq(design, values)[0]


def one_hot(codes):
    return (codes[:, None] == np.unique(codes)[1:]).astype(float)


def with_gaps(table, share, rng):
    """Return the table with gaps, and its complete rows."""
    gappy = {name: np.where(rng.random(len(v)) < share, np.nan, v) for name, v in table.items()}
    complete = ~np.isnan(list(gappy.values())).any(axis=0)
    return gappy, {name: values[complete] for name, values in table.items()}


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("given", ["", "a", "abc"])
def test_fisher_z(given, gaps):
    rng = np.random.default_rng(1)
    columns = rng.standard_normal((2 + len(given), 200)) + 0.5 * rng.standard_normal(200)
    table, rows = with_gaps(dict(zip("xy" + given, columns, strict=True)), gaps, rng)
    r = stats.pearsonr(*(residuals(rows[end], *map(rows.get, given)) for end in "xy")).statistic
    expected = 2 * stats.norm.sf(abs(math.atanh(r)) * math.sqrt(len(rows["x"]) - len(given) - 3))
    # A column that the test does not name must not cost it rows.
    table["other"] = np.where(rng.random(200) < 0.5, np.nan, rng.random(200))
    assert verdict(table, given=list(given), test="fisher-z").p == pytest.approx(expected)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("levels", [(2, 2, 2), (3, 4, 5), (6, 7, 9)])
@pytest.mark.parametrize(("test", "power"), [("chi2", "pearson"), ("g2", "log-likelihood")])
def test_chi_square_and_g2(test, power, levels, gaps):
    rng = np.random.default_rng(2)
    columns = rng.integers(levels, size=(5000, 3)).T
    table, rows = with_gaps(dict(zip("xyz", columns, strict=True)), gaps, rng)
    strata = [
        stats.chi2_contingency(
            stats.contingency.crosstab(*(rows[end][rows["z"] == z] for end in "xy")).count,
            correction=False,
            lambda_=power,
        )
        for z in range(levels[2])
    ]
    expected = stats.chi2.sf(sum(s.statistic for s in strata), sum(s.dof for s in strata))
    assert verdict(table, given="z", test=test).p == pytest.approx(expected)


@pytest.mark.parametrize(
    ("x", "floors"),
    [([0, 0, 0, 1, 1, 1, 2, 2, 2], (0, 0)), ([0, 0, 0, 0, 1, 1, 1, 1, 2], (3**0.5, 27**0.5))],
    ids=["filled", "a rare level"],
)
def test_the_adjusted_test_matches_the_moments_of_all_permutations(x, floors):
    y = np.array([0, 0, 1, 1, 1, 0, 0, 0, 0])

    def pearson(ones):
        table = stats.contingency.crosstab(x, np.isin(range(9), ones)).count
        excess = table - stats.contingency.expected_freq(table)
        weights = np.maximum(table.sum(1), floors[0]), np.maximum(table.sum(0), floors[1])
        return (excess**2 / np.outer(*weights)).sum()

    values = [pearson(ones) for ones in combinations(range(9), 3)]
    mean, variance = np.mean(values), np.var(values)
    dof = 2 * mean**2 / variance
    expected = stats.chi2.sf(pearson(np.flatnonzero(y)) * dof / mean, dof)
    assert verdict({"x": np.array(x), "y": y}).p == pytest.approx(expected)


@pytest.mark.parametrize("cells", [(0, 3, 2, 95), (2, 1, 4, 393), (4, 4, 4, 4), (60, 1, 0, 9000)])
def test_a_thin_table_of_two_by_two_has_its_exact_mean_log_p(cells):
    a, b, c, _ = cells
    law, counts = stats.hypergeom(sum(cells), a + b, a + c), np.arange(a + b + 1)
    apart = np.round(abs(counts - law.mean()) - abs(a - law.mean()), 9)
    low, high = law.pmf(counts[apart > 0]).sum(), law.pmf(counts[apart >= 0]).sum()
    expected = (special.xlogy(high, high) - special.xlogy(low, low)) / (high - low) - 1
    table = {"x": np.repeat([1, 1, 0, 0], cells), "y": np.repeat([1, 0, 1, 0], cells)}
    assert verdict(table).log_p == pytest.approx(expected)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_mixed_test_is_an_analysis_of_covariance(gaps):
    rng = np.random.default_rng(3)
    x, w = rng.integers(4, size=(2, 300))
    z, noise = rng.standard_normal((2, 300))
    table, rows = with_gaps({"x": x, "w": w, "z": z, "y": z + 0.1 * x + noise}, gaps, rng)
    given = rows["z"], one_hot(rows["w"])
    without, full = (
        (residuals(rows["y"], *regressors) ** 2).sum()
        for regressors in (given, (*given, one_hot(rows["x"])))
    )
    spare = len(rows["y"]) - 8
    expected = stats.f.sf((without - full) / 3 / (full / spare), 3, spare)
    assert verdict(table, "x", "y", ["z", "w"], test="mixed").p == pytest.approx(expected)
    assert verdict(table, "y", "x", ["w", "z"], test="mixed").p == pytest.approx(expected)


def test_auto_tabulates_categories_and_is_close_to_fishers_z_on_gaussian_data():
    rng = np.random.default_rng(4)
    table = chain(3000) | {"a": rng.integers(3, size=3000), "b": rng.choice(["u", "None"], 3000)}
    with here({"site": table}) as site:
        assert site.test(*"ab") == site.using(test="chi2-adjusted").test(*"ab")
        expected = site.using(test="fisher-z").test(*"xy").log_p
        assert site.test(*"xy").log_p == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-12), (0, 1e200)])
@pytest.mark.parametrize("test", ["fisher-z", "mixed", "timeseries", "auto"])
def test_the_scale_of_the_values_does_not_matter(test, shift, scale):
    moved = {name: shift + scale * values for name, values in chain().items()}
    expected = verdict(chain(), given="z", test=test).p
    assert verdict(moved, given="z", test=test).p == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("test", ["fisher-z", "mixed", "timeseries", "chi2", "auto", "g2"])
def test_identical_columns_have_a_finite_log_p(test):
    x = np.random.default_rng(5).integers(3, size=5000)
    assert -math.inf < verdict({"x": x, "y": x}, test=test).log_p < -1000


def test_a_million_rows_have_a_finite_log_p():
    assert -math.inf < verdict(chain(1_000_000)).log_p < -100_000


CODES = np.random.default_rng(6).integers(9, size=(4, 60))


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (chain() | {"w": 2 * chain()["z"]}, "singular"),
        (chain() | {"w": chain()["x"] - chain()["z"]}, "determines"),
        (chain() | {"w": np.zeros(300)}, "constant"),
        (chain() | {"w": np.append([0.5, 1, 2], np.full(297, np.nan))}, "too few"),
        (dict(zip("xyzw", np.array(list("abcdefghij"))[CODES], strict=True)), "sparse"),
    ],
)
def test_a_test_that_cannot_be_done_abstains(table, reason):
    found = verdict(table, given=["z", "w"])
    assert (found.p, found.log_p, found.sites[0].samples) == (None, None, 0)
    assert reason in found.sites[0].reason
