"""Estimates against statsmodels on the same rows, and on the data that regressions dislike."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, special, stats
from statsmodels.stats.meta_analysis import combine_effects

from fedpc import Dictionary, Entry, InputError, Oracle, estimate, fci
from fedpc.queries.batches import Queries
from fedpc.queries.replies import Reply
from fedpc.questions.effect import EffectSize
from fedpc_sites.answers import Part
from fedpc_sites.answers.effect import EffectAnswerer
from fedpc_sites.design.sample import Sample
from tests.support import here, run


def cohort(rows=300, slope=0.5, seed=0):
    """z and the category c confound x -> m -> y. `event` depends on x and z, as y does."""
    rng = np.random.default_rng(seed)
    z, c = rng.normal(50, 10, rows), rng.integers(3, size=rows)
    x = z / 10 + (c == 1) + rng.normal(size=rows)
    m = x + rng.normal(size=rows)
    y = slope * m + z / 20 - (c == 1) + rng.normal(size=rows)
    event = rng.binomial(1, special.expit(slope * (x - 5) + z / 20 - 3))
    return pd.DataFrame(
        {"x": x, "m": m, "y": y, "z": z, "c": np.array(list("pqr"))[c], "event": event}
    ).assign(exposed=(x > 5).astype(int))


def cohorts(slopes=(0.1, 0.5, 0.6, 0.9)):
    return {f"s{at}": cohort(200 + 100 * at, slope, at) for at, slope in enumerate(slopes)}


def found(tables, x="x", y="y", given=(), **options):
    with here(tables) as sites:
        return estimate(sites, x, y, given, **options)


def one(*arguments, **options):
    (effect,) = found(*arguments, **options).estimates
    return effect


@pytest.mark.parametrize(
    ("y", "model", "scale"),
    [("y", smf.ols, "slope"), ("event", smf.logit, "log odds"), ("y", smf.ols, "standardised")],
)
def test_the_numbers_are_those_of_statsmodels(y, model, scale):
    tables = cohorts()
    tables["s1"].loc[::7, "z"] = np.nan
    effect = one(tables, y=y, given=["z", "c"], standardised=scale == "standardised")
    fits = []
    for table in (table.dropna() for table in tables.values()):
        if scale == "standardised":
            table[["x", "y"]] /= table[["x", "y"]].std()
        fits.append(model(f"{y} ~ x + z + c", table).fit(disp=0))
    own = np.array([(fit.params["x"], fit.bse["x"] ** 2) for fit in fits])
    pooled = combine_effects(*own.T, method_re="chi2")
    assert (effect.scale, effect.samples) == (scale, 4)
    assert pooled.tau2 > 0
    assert (effect.estimate, effect.tau2, effect.i2) == pytest.approx(
        (pooled.mean_effect_re, pooled.tau2, pooled.i2)
    )
    assert (effect.low, effect.high) == pytest.approx(pooled.conf_int(use_t=True)[3])
    assert [site.weight for site in effect.sites] == pytest.approx(pooled.weights_rel_re)
    for site, fit in zip(effect.sites, fits, strict=True):
        assert (site.low, site.high) == pytest.approx(list(fit.conf_int().loc["x"]), abs=1e-3)


def test_sites_that_happen_to_agree_get_no_narrower_an_interval_than_their_rows_allow():
    table = cohort()
    nearly = {f"s{at}": table.assign(y=table.y + at * 1e-4 * table.x) for at in range(3)}
    effect, error = one(nearly), smf.ols("y ~ x", table).fit().bse["x"] / np.sqrt(3)
    assert (effect.tau2, effect.i2) == (0, 0)
    assert effect.high - effect.estimate == pytest.approx(stats.norm.ppf(0.975) * error)


def test_totals_alone_give_the_same_effect():
    with here(cohorts()) as sites:
        masked = SimpleNamespace(
            variables=sites.variables,
            test_name=sites.test_name,
            dictionary=None,
            inquire=lambda *asked: sites.inquire(*asked)._replace(by_site={}),
        )
        (seen,), (hidden,) = (estimate(it, "x", "y").estimates for it in (sites, masked))
    assert (len(seen.sites), hidden.sites) == (4, [])
    hidden.sites = seen.sites
    assert hidden == seen


def test_one_site_has_its_own_interval_and_a_warning():
    table = cohort(rows=32)
    result = found({"only": table}, given=["z"])
    (effect,), fit = result.estimates, smf.ols("y ~ x + z", table).fit()
    assert (effect.low, effect.high) == pytest.approx(list(fit.conf_int().loc["x"]))
    assert "Only one sample" in result.warnings[0]


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-12), (0, 1e12)])
def test_units_scale_the_slope_and_nothing_else(shift, factor):
    plain = one(cohorts())
    moved = one({name: it.assign(x=shift + factor * it.x) for name, it in cohorts().items()})
    assert (moved.low * factor, moved.i2) == pytest.approx((plain.low, plain.i2), rel=1e-5)


def test_separation_gets_the_maximum_of_firths_likelihood():
    table = cohort(rows=80)
    table.loc[table.exposed == 0, "event"] = 0
    result = found({"s": table}, "exposed", "event", ["z"])
    design = np.column_stack([table.exposed, np.ones(80), stats.zscore(table.z)])

    def loss(coefficients):
        risks = special.expit(design @ coefficients)
        information = design.T * (risks * (1 - risks)) @ design
        fit = stats.bernoulli.logpmf(table.event, risks).sum()
        return -fit - np.linalg.slogdet(information)[1] / 2

    best = optimize.minimize(loss, np.zeros(3)).x[0]
    assert result.estimates[0].estimate == pytest.approx(best, rel=1e-3)
    assert "Firth" in " ".join(result.warnings)


def test_a_rare_and_strong_exposure_has_the_odds_ratio_of_its_table():
    for a, b, c, d in [(6, 32, 2, 360), (9, 1, 3, 2000), (1, 1, 1, 5000), (20, 80, 1, 4000)]:
        x, y = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [a, b, c, d], axis=1)
        assert one({"s": {"x": x, "y": y}}).estimate == pytest.approx(np.log(a * d / (b * c)))


def test_a_covariates_level_without_events_needs_no_penalty():
    table = cohort()
    table.loc[table.c == "r", "event"] = 0
    result = found({"s": table}, y="event", given=["z", "c"])
    limit = smf.logit("event ~ x + z + c", table.query("c != 'r'")).fit(disp=0)
    (effect,) = result.estimates
    assert (effect.low, effect.high) == pytest.approx(list(limit.conf_int().loc["x"]))
    assert "Firth" not in " ".join(result.warnings)


def test_an_outcome_that_the_exposure_decides_outright_has_a_finite_effect():
    effect = one({"s": cohort(rows=60)}, y="exposed")
    assert 0 < effect.low < effect.high < 100


def test_a_site_with_no_events_abstains():
    tables = cohorts()
    without = one({name: tables[name] for name in ("s1", "s2", "s3")}, y="event")
    tables["s0"]["event"] = 0
    effect = one(tables, y="event")
    assert (effect.estimate, effect.samples) == (pytest.approx(without.estimate), 3)
    assert effect.sites[0].estimate is None


def rare_disease(sites=30, odds_ratio=1.0):
    """Each site has about four events, and a tenth of its people are exposed."""
    rng, tables = np.random.default_rng(1), {}
    for at in range(sites):
        z = rng.normal(size=400)
        x = rng.binomial(1, special.expit(z / 2 - 2.3))
        y = rng.binomial(1, special.expit(np.log(odds_ratio) * x + z / 2 - 4.6))
        tables[f"s{at}"] = pd.DataFrame({"x": x, "y": y, "z": z})
    return tables


@pytest.mark.parametrize(("odds_ratio", "step"), [(1, 1), (4, 10)])
def test_few_events_get_the_regression_of_all_rows(odds_ratio, step):
    tables = rare_disease(odds_ratio=odds_ratio)
    result = found({name: it.assign(x=step * it.x) for name, it in tables.items()}, given=["z"])
    rows = pd.concat(it.assign(site=name) for name, it in tables.items() if it.y.any())
    together = smf.logit("y ~ x + site * z", rows).fit(disp=0, maxiter=60)
    (effect,) = result.estimates
    assert step * effect.estimate == pytest.approx(together.params["x"], abs=1e-3)
    assert effect.low < np.log(odds_ratio) / step < effect.high
    assert 1.95 < step * (effect.high - effect.estimate) / together.bse["x"] < 2.5
    assert effect.one_stage and "too few events" in " ".join(result.warnings)


def test_few_events_and_none_among_the_exposed_get_no_number():
    result = found({name: it.assign(y=it.y * (1 - it.x)) for name, it in rare_disease(5).items()})
    assert result.estimates == []
    assert "no finite estimate" in result.unanswered[0]


def test_few_events_of_a_measured_exposure_are_warned_of_and_take_no_steps():
    tables = rare_disease(5)
    assert "only a few events" in " ".join(found(tables, x="z").warnings)
    with here(tables) as sites:
        queries = Queries.of([(sites.variables.index("z"), sites.variables.index("y"), ())])
        assert not sites.inquire(EffectSize(one_step=True), queries).total.samples.any()


@pytest.mark.parametrize(("y", "model"), [("y", smf.ols), ("event", smf.logit)])
def test_flexible_adjusts_for_a_spline(y, model):
    rng = np.random.default_rng(2)
    z = rng.normal(size=2000)
    table = pd.DataFrame({"z": z, "x": rng.normal(z**2), "y": rng.normal(z**2)})
    table["event"] = rng.binomial(1, special.expit(z**2 - 1))
    with here({"s": table}, test="flexible") as site:
        (effect,) = estimate(site, "x", y, ["z"]).estimates
    low, *inner, high = np.quantile(z, np.linspace(0, 1, 7)).tolist()
    spline = f"cr(z, knots={inner}, lower_bound={low}, upper_bound={high})"
    assert effect.estimate == pytest.approx(
        model(f"{y} ~ 0 + x + {spline}", table).fit(disp=0).params["x"]
    )
    assert abs(effect.estimate) < 0.15
    assert effect.high < one({"s": table}, y=y, given=["z"]).low


def test_a_site_in_other_units_is_warned_of():
    tables = cohorts([0.5] * 4)
    assert found(tables).warnings == []
    tables["s0"]["y"] *= 1000
    assert "same units" in " ".join(found(tables).warnings)


@pytest.mark.parametrize(("x", "y"), [("c", "y"), ("x", "c")])
def test_categories_get_no_number_even_where_a_site_sees_only_two(x, y):
    tables = cohorts()
    tables["s0"] = tables["s0"].query("c != 'p'")
    result = found(tables, x, y)
    assert result.estimates == []
    assert "'c' has more than two categories" in result.unanswered[0]


def test_numbered_categories_are_a_trend_and_say_so():
    tables = {name: it.assign(c=it.c.map(ord)) for name, it in cohorts().items()}
    result = found(tables, "c", "y")
    assert "steps of its codes" in result.estimates[0].meaning
    assert "no order: c." in result.warnings[0]


def test_two_labels_or_other_codes_give_what_0_and_1_give():
    tables = cohorts()
    plain = one(tables, "exposed", "event")
    pairs = [("no", "yes"), (1, 2), (False, True), ("No", "yes")]
    for table, codes in zip(tables.values(), pairs, strict=True):
        table[["exposed", "event"]] = table[["exposed", "event"]].map(codes.__getitem__)
    result = found(tables, "exposed", "event")
    assert result.estimates[0].estimate == pytest.approx(plain.estimate)
    assert "alphabetical" in result.warnings[0]


def declared(tables, kind, levels):
    """Estimate the effect of c on y under a dictionary."""
    entries = Entry("c", kind, levels=tuple(levels)), Entry("y", "continuous", unit="kg")
    with here(tables, dictionary=Dictionary(entries)) as sites:
        return estimate(sites, "c", "y")


def test_a_dictionary_says_which_of_two_levels_counts_as_one():
    table = cohort().query("c != 'r'")
    means = table.groupby("c").y.mean()
    for low, high in ("pq", "qp"):
        (effect,) = declared({"s": table}, "binary", (low, high)).estimates
        assert effect.estimate == pytest.approx(means[high] - means[low])
        assert f"c is '{high}' against '{low}'; y is in kg." in effect.meaning
        (effect,) = declared({"s": table}, "nominal", (low, high)).estimates
        assert effect.estimate == pytest.approx(means["q"] - means["p"])
        assert "alphabet" in effect.meaning


def test_a_dictionary_knows_of_levels_that_each_site_lacks():
    tables = {"a": cohort().query("c != 'p'"), "b": cohort(seed=1).query("c != 'q'")}
    assert "more than two categories" in declared(tables, "nominal", "pqr").unanswered[0]
    result = declared(tables, "ordinal", "pqr")
    slopes = [smf.ols("y ~ c.map(ord)", it).fit().params.iloc[1] for it in tables.values()]
    assert [site.estimate for site in result.estimates[0].sites] == pytest.approx(slopes)
    assert not any("dictionary" in warning for warning in result.warnings)


def test_a_site_that_codes_a_binary_backwards_is_named():
    tables = cohorts([0.5] * 4)
    assert found(tables, "exposed", "event").warnings == []
    tables["s2"]["exposed"] = 1 - tables["s2"]["exposed"]
    assert "Site 's2' points" in found(tables, "exposed", "event").warnings[-1]
    tables["s3"]["exposed"] = 1 - tables["s3"]["exposed"]
    (evenly_split,) = found(tables, "exposed", "event").warnings
    assert "differ far more" in evenly_split


def test_log_odds_are_never_pooled_with_slopes():
    tables = cohorts()
    tables["s0"].loc[:9, "event"] = 2
    result = found(tables, y="event")
    (effect,) = result.estimates
    slopes = [smf.ols("event ~ x", table).fit().params["x"] for table in tables.values()]
    assert effect.scale == "slope"
    assert [site.estimate for site in effect.sites] == pytest.approx(slopes)
    assert "only slopes are pooled" in " ".join(result.warnings)
    tables["s1"]["event"] = tables["s1"]["event"].map(["no", "yes"].__getitem__)
    assert "two labels at some sites" in found(tables, y="event").unanswered[0]


def test_redundant_covariates_do_no_harm_but_a_determined_exposure_abstains():
    tables = {name: it.assign(twice=2 * it.z) for name, it in cohorts().items()}
    assert one(tables, given=["z", "twice"]).high == pytest.approx(one(tables, given=["z"]).high)
    assert "determines" in found(tables, "z", "y", ["twice"]).unanswered[0]


def test_the_runs_of_one_subject_count_as_one_sample():
    answerer, flags = EffectAnswerer(EffectSize()), np.zeros(2, bool)
    parts = []
    for seed, subject in enumerate("aab"):
        values = cohort(seed=seed)[["x", "y"]].to_numpy().T.copy()
        sample = Sample(values, np.arange(300), flags, ~flags, subject)
        sums, rows, reason = answerer.measure(sample, Queries.of([(0, 1, ())]))
        parts.append(Part(sample, Reply(sums, np.ones(1, np.int32), rows, reason)))
    total = answerer.pool(parts).reply
    a, again, b = (part.reply.values["weight"] for part in parts)
    assert total.samples == 2
    assert total.values["weight_squares"] == pytest.approx((a + again) ** 2 + b**2)


def test_a_time_series_gets_the_variance_of_its_fewer_independent_rows():
    noise = np.random.default_rng(0).normal(size=(2, 4000))
    x, y = (np.convolve(series, 0.8 ** np.arange(40), "valid") for series in noise)
    with here({"s": {"x": x, "y": y}}) as sites:
        plain, serial = (
            estimate(sites.using(test=test), "x", "y").estimates[0]
            for test in ("auto", "timeseries")
        )
    inflation = ((serial.high - serial.low) / (plain.high - plain.low)) ** 2
    assert inflation == pytest.approx((1 + 0.8**2) / (1 - 0.8**2), rel=0.2)


TRUTH = nx.DiGraph(["zx", "cx", "xm", "my", "zy", "cy"])


def test_a_graph_gives_the_total_effect_and_no_effect_upstream():
    tables = cohorts([0.5] * 4)
    effect, back = one(tables, graph=TRUTH), one(tables, "y", "x", graph=TRUTH)
    assert (effect.kind, effect.given) == ("total", ["c", "z"])
    assert effect.estimate == pytest.approx(0.5, abs=0.05)
    assert (back.kind, back.estimate) == ("none", 0)


def test_open_edges_list_every_possibility():
    result = found(cohorts(), graph=nx.Graph(["zx", "xy", "zy"]).to_directed())
    listed = {(effect.kind, *effect.given) for effect in result.estimates}
    assert listed == {("total",), ("total", "z"), ("none",)}
    assert "allows 3 answers" in result.warnings[-1]


def test_what_is_not_identified_gets_no_number(tmp_path):
    tables, file = cohorts(), tmp_path / "graph.txt"
    assert "PAG" in found(tables, graph=fci(Oracle(TRUTH))).unanswered[0]
    for text in ("x -> y  x <-> y", "z [latent]  x <- z -> y  x -> y", "x <- u -> y  x -> y"):
        file.write_text(f"dag {{ {text} }}")
        result = found(tables, graph=file)
        assert (result.estimates, "not identified" in result.unanswered[0]) == ([], True)
    apart = {"a": tables["s0"].drop(columns="z"), "b": tables["s1"].drop(columns="c")}
    result = found(apart, graph=TRUTH)
    assert (result.estimates, "no site has" in result.unanswered[0]) == ([], True)


@pytest.mark.parametrize(
    "options", [{"given": ["x"]}, {"given": ["zz"]}, {"given": ["z"], "graph": TRUTH}]
)
def test_wrong_arguments_are_refused(options):
    with pytest.raises(InputError):
        found({"s": cohort()}, **options)


def test_the_command_prints_each_site_and_obeys_a_policy(tmp_path):
    for name, table in cohorts().items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    words = ["estimate", *sorted(tmp_path.iterdir()), "--runtime", "inprocess", "--x", "X"]
    words += ["--y", "event", "--given", "z"]
    (effect,) = json.loads(run(*words, "--json").out)["estimates"]
    assert effect["estimate"] == pytest.approx(one(cohorts(), y="event", given="z").estimate)
    assert f"{np.exp(effect['estimate']):.4g}" in run(*words).out.splitlines()[-1]
    (tmp_path / "policy.toml").write_text("min_rows = 10\n")
    refused = run(*words, "--json", "--policy", tmp_path / "policy.toml")
    assert (refused.status, refused.out, "`questions`" in refused.err) == (2, "", True)
