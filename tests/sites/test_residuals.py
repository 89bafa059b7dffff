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


def children(rng, cause, count=16):
    return {f"v{at}": cause + rng.normal(size=len(cause)) for at in range(count)}


@pytest.mark.parametrize(("rows", "sites", "step"), [(25, 4, 1.2), (500, 1, 0.9)])
def test_rounded_values_give_their_chain_however_thin_their_table(rows, sites, step):
    def rounded(seed):
        columns = np.random.default_rng(seed).standard_normal((4, rows))
        for at in range(1, 4):
            columns[at] += 0.8 * columns[at - 1]
        return dict(zip("abcd", np.round(columns / step).clip(-4, 4), strict=True))

    found = pairs(learn({f"site{seed}": rounded(seed) for seed in range(sites)}, {"alpha": 0.01}))
    assert found == {frozenset(pair) for pair in ("ab", "bc", "cd")}


def test_numbers_that_are_codes_keep_an_edge_that_has_no_trend():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 5, 400)
    y = np.digitize(np.array([-1, 2, 0, -2, 1])[x] + rng.normal(size=400), [-1.5, -0.5, 0.5, 1.5])
    assert verdict({"x": x, "y": y}).p < 1e-20


def test_few_clusters_give_students_t_of_their_totals():
    table = chain(300) | {"school": np.repeat(np.arange(6), 50)}
    x, y = (table[name] - table[name].mean() for name in "xy")
    expected = stats.ttest_1samp((x * y).reshape(6, 50).sum(axis=1), 0).pvalue
    assert verdict(table, cluster="school").log_p == pytest.approx(np.log(expected), rel=0.2)
    assert "few-clusters" in {it.code for it in learn({"s": table}, cluster="school").diagnostics}


def test_extreme_weights_keep_the_mean_that_fishers_method_needs():
    rng, log_p = np.random.default_rng(0), []
    for _ in range(8):
        z = rng.normal(size=400)
        table = children(rng, z) | {"z": z, "w": rng.lognormal(sigma=3, size=400)}
        with here({"site": table}, weights="w") as site:
            log_p += [site.test(f"v{a}", f"v{b}", "z").log_p for a in range(16) for b in range(a)]
    assert 0.7 < -np.mean(log_p) < 1.08
