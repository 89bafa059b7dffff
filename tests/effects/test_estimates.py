"""Estimates against statsmodels on the same rows, and on the data that regressions dislike."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.stats.meta_analysis import combine_effects

from fedpc import Dictionary, Entry, InputError, Oracle, estimate, fci, pc
from fedpc.drawing.edge_styles import Looks
from fedpc.queries.batches import Queries
from fedpc.questions.effect import EffectSize
from fedpc.records.edges import Edge
from fedpc_sites import Policy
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


def error_of(estimate):
    return (estimate.high - estimate.estimate) / stats.norm.ppf(0.975)


def one(*arguments, **options):
    (effect,) = found(*arguments, **options).estimates
    return effect


@pytest.mark.parametrize(
    ("y", "model", "scale"),
    [("y", smf.ols, "slope"), ("event", smf.logit, "log odds"), ("y", smf.ols, "standardised")],
)
def test_the_numbers_are_those_of_statsmodels(y, model, scale):
    tables = cohorts()
    tables["s1"].loc[:6, "z"] = np.nan
    effect = one(tables, y=y, given=["z", "c"], standardised=scale == "standardised")
    fits = []
    for table in (table.dropna() for table in tables.values()):
        if scale == "standardised":
            table[["x", "y"]] /= table[["x", "y"]].std()
        fits.append(model(f"{y} ~ x + z + c", table).fit(disp=0))
    for site, fit in zip(effect.sites, fits, strict=True):
        error = fit.bse["x"] if scale == "log odds" else max(fit.bse["x"], fit.HC2_se["x"])
        assert site.estimate == pytest.approx(fit.params["x"], rel=1e-5)
        # Student's t has Satterthwaite's degrees of freedom, which widens it by a hair.
        assert 0.9999 < error_of(site) / error < (1.0001 if scale == "log odds" else 1.03)
    own = np.array([(site.estimate, error_of(site) ** 2) for site in effect.sites])
    pooled = combine_effects(*own.T, method_re="chi2")
    assert (effect.scale, effect.samples) == (scale, 4)
    assert pooled.tau2 > 0
    assert (effect.estimate, effect.tau2, effect.i2, effect.heterogeneity_q) == pytest.approx(
        (pooled.mean_effect_re, pooled.tau2, pooled.i2, pooled.test_homogeneity().pvalue)
    )
    assert (effect.low, effect.high) == pytest.approx(pooled.conf_int(use_t=True)[3])
    assert (effect.common.low, effect.common.high) == pytest.approx(pooled.conf_int()[0])
    assert [site.weight for site in effect.sites] == pytest.approx(pooled.weights_rel_re)
    spread = np.sqrt(pooled.tau2 + pooled.var_eff_w_re)
    assert effect.prediction.high == pytest.approx(stats.t.ppf(0.975, 2, effect.estimate, spread))


def test_sites_that_happen_to_agree_get_no_narrower_an_interval_than_their_rows_allow():
    table = cohort()
    nearly = {f"s{at}": table.assign(y=table.y + at * 1e-4 * table.x) for at in range(3)}
    with here(nearly, rows_are="independent") as sites:
        (effect,) = estimate(sites, "x", "y").estimates
    assert (effect.tau2, effect.i2) == (0, 0)
    assert error_of(effect) == pytest.approx(error_of(effect.sites[0]) / np.sqrt(3))


def test_totals_alone_give_the_same_effect():
    with here(cohorts()) as sites:
        masked = SimpleNamespace(
            variables=sites.variables,
            test_name=sites.test_name,
            dictionary=None,
            tabulated=sites.tabulated,
            effect_scale=sites.effect_scale,
            inquire=lambda *asked: sites.inquire(*asked)._replace(by_site={}),
        )
        (seen,), (hidden,) = (estimate(it, "x", "y").estimates for it in (sites, masked))
    assert (len(seen.sites), hidden.sites) == (4, [])
    hidden.sites = seen.sites
    assert hidden == seen


def test_one_site_has_a_robust_interval_and_a_warning():
    rng, x = np.random.default_rng(0), np.arange(200) < 20
    table = pd.DataFrame({"x": x * 1, "y": rng.normal(0, 1 + 3 * x)})
    result = found({"only": table})
    (effect,), welch = result.estimates, stats.ttest_ind(table.y[x], table.y[~x], equal_var=False)
    assert error_of(effect) * 3.92 == pytest.approx(np.ptp(welch.confidence_interval()), rel=0.02)
    assert "Only one site" in result.warnings[0] and effect.prediction is None


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-12), (0, 1e12)])
def test_units_scale_the_slope_and_nothing_else(shift, factor):
    plain = one(cohorts())
    moved = one({name: it.assign(x=shift + factor * it.x) for name, it in cohorts().items()})
    assert (moved.low * factor, moved.i2) == pytest.approx((plain.low, plain.i2), rel=1e-5)


def test_separation_gets_a_finite_estimate_and_says_so():
    table = cohort(rows=80)
    table.loc[table.exposed == 0, "event"] = 0
    result = found({"s": table}, "exposed", "event", ["z"])
    assert 0 < result.estimates[0].low < result.estimates[0].high < 10
    assert "separation" in " ".join(result.warnings)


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
    assert (effect.low, effect.high) == pytest.approx(list(limit.conf_int().loc["x"]), rel=1e-4)
    assert "separation" not in " ".join(result.warnings)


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
    assert effect.one_stage and "too few to average" in " ".join(result.warnings)


def test_few_events_and_none_among_the_exposed_get_no_number():
    result = found({name: it.assign(y=it.y * (1 - it.x)) for name, it in rare_disease(5).items()})
    assert result.estimates == []
    assert "no finite estimate" in result.unanswered[0]


@pytest.mark.parametrize("policy", [None, Policy(questions=("effect", "detail"))])
def test_few_events_of_a_skewed_exposure_get_the_regression_of_all_rows_too(policy):
    tables = {name: it.assign(x=1000 * np.exp(it.z)) for name, it in rare_disease(20).items()}
    tables = {name: it for name, it in tables.items() if it.y.sum() > 2}
    with here(tables, policy=policy) as sites:
        (effect,) = estimate(sites, "x", "y").estimates
    rows = pd.concat(it.assign(site=name) for name, it in tables.items())
    together = smf.logit("y ~ x + site", rows).fit(disp=0)
    assert effect.one_stage and abs(effect.estimate - together.params["x"]) < together.bse["x"] / 10


def test_a_site_that_lists_only_effect_gives_no_detail():
    with here(rare_disease(12), policy=Policy(questions=("effect",))) as sites:
        assert "`detail`" in estimate(sites, "z", "y").unanswered[0]
        queries = Queries.of([(sites.variables.index("z"), sites.variables.index("y"), ())])
        assert not sites.inquire(EffectSize(one_step=True), queries).total.samples.any()
    with here(cohorts(), policy=Policy(questions=("effect",))) as sites:
        assert "`detail`" in estimate(sites, "c", "y").unanswered[0]


@pytest.mark.parametrize("y", ["y", "event"])
def test_curves_remove_a_curved_confounder_and_lines_say_that_they_would(y):
    rng = np.random.default_rng(2)
    z = rng.normal(size=2000)
    table = pd.DataFrame({"z": z, "x": rng.normal(z**2), "y": rng.normal(z**2)})
    table["event"] = rng.binomial(1, special.expit(z**2 - 1))
    effect, straight = (
        one({"s": table}, y=y, given="z", curves=True),
        found({"s": table}, "x", y, "z"),
    )
    assert abs(effect.estimate) < 0.15 and effect.high < straight.estimates[0].low
    assert f"({effect.estimate:+.3g})" in straight.warnings[-1]
    with here({"s": table}, test="flexible") as site:
        assert estimate(site, "x", y, ["z"]).estimates == [effect]


def test_a_site_in_other_units_gets_no_pooled_number():
    tables = cohorts([0.5] * 4)
    assert found(tables).warnings == []
    tables["s0"]["y"] *= 1000
    assert "different units" in found(tables).unanswered[0]
    assert one(tables, standardised=True).low > 0


def test_a_category_in_no_order_is_drawn_without_a_sign():
    effect = found(cohorts(), "c", "y", ["z"]).estimates[0]
    edge = Edge("c", "y", ("tail", "arrow"), effect=effect)
    result = SimpleNamespace(edges=[edge], present=[edge], sites=[], settings={})
    assert Looks(result).of(edge).name == "present"


def test_each_level_of_a_category_is_compared_with_the_first():
    result = found(tables := cohorts(), "c", "y", ["z"])
    fits = [smf.ols("y ~ c + z", table).fit() for table in tables.values()]
    for effect, level in zip(result.estimates, "qr", strict=True):
        expected = [fit.params[f"c[T.{level}]"] for fit in fits]
        assert [site.estimate for site in effect.sites] == pytest.approx(expected, abs=1e-5)
    assert result.estimates[1].level == "level 3 against level 1 in alphabetical order"
    assert "'c' has more than two categories" in found(tables, "x", "c").unanswered[0]
    tables["s0"] = tables["s0"].replace({"c": {"p": "z"}})
    assert "not have the same labels" in found(tables, "c", "y").unanswered[0]


def test_numbered_categories_have_a_trend_and_each_level():
    tables = {name: it.assign(c=it.c.map(ord)) for name, it in cohorts().items()}
    effect, labelled = one(tables, "c", "y"), found(cohorts(), "c", "y").estimates
    assert "steps of its codes" in effect.meaning
    assert [it.estimate for it in effect.levels] == pytest.approx([it.estimate for it in labelled])


def test_two_labels_or_other_codes_give_what_0_and_1_give():
    tables = cohorts()
    plain = one(tables, "exposed", "event")
    pairs = [("no", "yes"), (0, 1), (False, True), ("No", "yes")]
    for table, codes in zip(tables.values(), pairs, strict=True):
        table[["exposed", "event"]] = table[["exposed", "event"]].map(codes.__getitem__)
    result = found(tables, "exposed", "event")
    assert result.estimates[0].estimate == pytest.approx(plain.estimate)
    assert "alphabetical" not in " ".join(result.warnings)
    tables["s0"]["event"] = tables["s0"]["event"].map({"no": "well", "yes": "ill"})
    assert "not have the same labels" in found(tables, "exposed", "event").unanswered[0]
    with here(tables, policy=Policy(questions=("effect",))) as sites:
        assert "opposite ways" in estimate(sites, "x", "event").unanswered[0]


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
        assert "c is 'q' against 'p'" in effect.meaning


def test_a_dictionary_knows_of_levels_that_each_site_lacks():
    tables = {"a": cohort().query("c != 'p'"), "b": cohort(seed=1).query("c != 'q'")}
    first, second = declared(tables, "nominal", "rqp").estimates
    assert (first.level, second.level) == ("'q' against 'r'", "'p' against 'r'")
    means = tables["a"].groupby("c").y.mean()
    assert (first.samples, first.estimate) == (1, pytest.approx(means["q"] - means["r"]))
    result = declared(tables, "ordinal", "pqr")
    slopes = [smf.ols("y ~ c.map(ord)", it).fit().params.iloc[1] for it in tables.values()]
    assert [site.estimate for site in result.estimates[0].sites] == pytest.approx(slopes)
    assert not any("dictionary" in warning for warning in result.warnings)


def test_the_sites_that_stand_apart_are_named():
    slopes = [0.0, 0.0, 0.5, 0.0, 0.0, 0.0, 0.5, 0.0]
    result = found(cohorts(slopes), "m", "y", ["x", "z", "c"])
    assert result.estimates[0].apart == result.diagnostics[0].sites == ["s2", "s6"]
    assert "m - y (at s2, s6)" in result.warnings[0]
    evenly_split = one(cohorts([0.0, 0.5] * 2), "m", "y", ["x", "z", "c"])
    assert evenly_split.differs and not evenly_split.apart


def test_log_odds_are_never_pooled_with_slopes():
    tables = cohorts([0.5] * 4)
    tables["s0"].loc[:9, "event"] = 2
    result = found(tables, y="event")
    (effect,) = result.estimates
    slopes = [smf.ols("event ~ x", table).fit().params["x"] for table in tables.values()]
    assert effect.scale == "slope"
    assert [site.estimate for site in effect.sites] == pytest.approx(slopes)
    tables["s0"]["event"] *= 4
    assert "their slopes differ" in found(tables, y="event").unanswered[0]
    tables["s1"]["event"] = tables["s1"]["event"].map(["no", "yes"].__getitem__)
    assert "two labels at some sites" in found(tables, y="event").unanswered[0]


def test_redundant_covariates_do_no_harm_but_a_determined_exposure_abstains():
    tables = {name: it.assign(twice=2 * it.z) for name, it in cohorts().items()}
    assert one(tables, given=["z", "twice"]).high == pytest.approx(one(tables, given=["z"]).high)
    assert "determines" in found(tables, "z", "y", ["twice"]).unanswered[0]


@pytest.mark.parametrize("slopes", [(0.5, 0.5, 0.5), (0.1, 0.5, 0.9)])
def test_samples_are_pooled_within_their_site_first(slopes):
    samples = cohorts(slopes)
    apart, effect = one(samples), one({"many": list(samples.values()), "one": cohort(seed=9)})
    assert (effect.samples, apart.differs) == (4, len(set(slopes)) > 1)
    expected, site = apart if apart.differs else apart.common, effect.sites[0]
    assert (site.low, site.high) == pytest.approx((expected.low, expected.high))


def test_a_time_series_gets_the_variance_of_its_fewer_independent_rows():
    noise = np.random.default_rng(0).normal(size=(2, 4000))
    x, y = (np.convolve(series, 0.8 ** np.arange(40), "valid") for series in noise)
    with here({"s": {"x": x, "y": y}}, rows_are="independent") as sites:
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


def test_no_zero_is_given_that_the_data_contradict():
    tables, lacking = cohorts([0.5] * 4), nx.DiGraph(["zx", "zy"])
    learned = pc(Oracle(nx.DiGraph(["yx", "zx"])))
    for graph in (lacking, learned):
        result = found(tables, graph=graph)
        assert [(it.kind, it.low > 0) for it in result.estimates] == [("association", True)]
        assert "yet the data link them" in result.unanswered[0]
    assert one(tables, "z", "event", graph=nx.DiGraph(["zx", ("event", "z")])).kind == "none"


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
    assert f"{np.exp(effect['estimate']):.4g}" in run(*words).out.splitlines()[-2]
    (tmp_path / "policy.toml").write_text("min_rows = 10\n")
    refused = run(*words, "--json", "--policy", tmp_path / "policy.toml")
    assert (refused.status, refused.out, "`questions`" in refused.err) == (2, "", True)
