"""Subjects as the unit: the test of a population's edge, and the edge's strength."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fedpc import InputError, Knowledge, Result, pc, with_strengths
from fedpc.formats.writers.methods import headline
from fedpc_sites import Policy
from tests.groups.cohorts import dealt, subject, write_sites, z_of
from tests.support import here, learn, pairs, run, verdict

RNG = np.random.default_rng(0)
COHORT = [subject(RNG, RNG.normal(0.4, 0.15), rows=RNG.integers(80, 160)) for _ in range(18)]
TRUTH = {frozenset("ab"), frozenset("bc")}


def strength(sources, x="b", y="c"):
    with here(sources, combine="subjects") as sites:
        return with_strengths(pc(sites), sites).edge(x, y).effect


@pytest.mark.parametrize(("x", "y", "given"), [("b", "c", "a"), ("a", "c", "b"), ("a", "d", "")])
def test_it_is_students_test_of_the_subjects_at_all_sites(x, y, given):
    expected = stats.ttest_1samp([z_of(it, x, y, given) for it in COHORT], 0).pvalue
    with here(dealt(COHORT), combine="subjects") as sites:
        assert sites.test(x, y, list(given)).p == pytest.approx(expected)


def test_an_effect_at_the_minimum_is_rejected_at_the_level_and_a_smaller_one_less():
    rng = np.random.default_rng(1)

    def rejected(correlation):
        shared = np.sqrt(correlation) * rng.standard_normal((12, 400, 1))
        cohort = list(shared + np.sqrt(1 - correlation) * rng.standard_normal((12, 400, 2)))
        return verdict(cohort, "X1", "X2", combine="subjects", min_effect=0.1).p < 0.2

    assert 0.08 < np.mean([rejected(0.1) for _ in range(60)]) < 0.35
    assert not any(rejected(0.05) for _ in range(10))


def test_runs_of_one_person_count_as_one_subject(tmp_path):
    runs_of = np.split(np.arange(18), [1, 3, 7, 9, 12, 13])
    for person, runs in enumerate(runs_of):
        for at in runs:
            name = f"sub-{person}_ses-{at % 2}_run-{at}_timeseries.tsv"
            COHORT[at].to_csv(tmp_path / name, sep="\t", index=False)
    means = [np.mean([z_of(COHORT[at], "b", "c") for at in runs]) for runs in runs_of]
    found = verdict(tmp_path, "b", "c", combine="subjects")
    assert found.p == pytest.approx(stats.ttest_1samp(means, 0).pvalue)
    assert found.sites[0].samples == 7


def test_one_spike_makes_an_edge_only_with_fishers_method():
    spiked = COHORT[0].copy()
    spiked.loc[40, ["a", "d"]] = 200
    sites = dealt([spiked, *COHORT[1:]])
    assert frozenset("ad") in pairs(learn(sites, test="timeseries"))
    assert pairs(learn(sites, test="timeseries", combine="subjects", min_effect=0.05)) == TRUTH


def test_a_subject_abstains_on_an_empty_region():
    cohort = [COHORT[0].assign(c=0.0), *COHORT[1:]]
    expected = stats.ttest_1samp([z_of(it, "b", "c") for it in COHORT[1:]], 0).pvalue
    assert verdict(cohort, "b", "c", combine="subjects").p == pytest.approx(expected)


def test_the_strength_has_students_interval_in_all_and_at_each_site():
    effect = strength(dealt(COHORT))
    parts = [(effect, COHORT), *zip(effect.sites, dealt(COHORT).values(), strict=True)]
    for found, subjects in parts:
        z = [z_of(it, "b", "c", effect.given) for it in subjects]
        expected = np.tanh([np.mean(z), *stats.ttest_1samp(z, 0).confidence_interval()])
        assert [found.estimate, found.low, found.high] == pytest.approx(expected)
        assert found.samples == len(subjects)


def test_sites_differ_by_the_share_that_an_analysis_of_variance_finds():
    rng = np.random.default_rng(2)
    sizes = {0.2: 5, 0.4: 9, 0.7: 6}
    sites = {f"at {w}": [subject(rng, w) for _ in range(size)] for w, size in sizes.items()}
    effect = strength(sites)
    by_site = [[z_of(it, "b", "c", effect.given) for it in site] for site in sites.values()]
    assert effect.i2 == pytest.approx(1 - 1 / stats.f_oneway(*by_site).statistic)
    assert effect.i2 > 0.8


def test_prevalence_is_the_share_of_subjects_that_have_the_edge():
    rng = np.random.default_rng(3)
    cohort = [subject(rng, 0.8 * (at < 24)) for at in range(60)]
    assert strength(dealt(cohort)).prevalence == pytest.approx(0.4, abs=0.07)


def test_a_policy_sets_the_fewest_subjects_and_runs_do_not_count(tmp_path):
    for at, frame in enumerate(COHORT[:6]):
        frame.to_csv(tmp_path / f"sub-{at // 2}_run-{at}_timeseries.tsv", sep="\t", index=False)
    policy = Policy(questions=("subjects",), min_subjects=4)
    with here({"few": tmp_path, "many": COHORT[6:]}, combine="subjects", policy=policy) as sites:
        few, many = sites.test("b", "c").sites
    assert (few.log_p, many.samples) == (None, 12)
    assert "more subjects" in few.reason


def test_a_handful_of_subjects_gets_a_warning_even_if_the_graph_is_empty():
    with here(dealt(COHORT[:3]), combine="subjects", min_effect=0.9) as sites:
        result = with_strengths(pc(sites), sites)
    assert not result.present
    assert "only 3 subjects" in result.warnings[-1]


def test_arrows_from_colliders_are_warned_of_and_those_from_knowledge_are_not():
    cohort = [it.assign(b=it.b + it.d) for it in COHORT]
    tiers = Knowledge(tiers=[["a"], ["b", "c", "d"]])
    with here(dealt(cohort), combine="subjects", min_effect=0.05) as sites:
        by_colliders, by_knowledge = (
            with_strengths(pc(sites, colliders=it, knowledge=tiers), sites) for it in (True, False)
        )
    assert "--orient skew" in by_colliders.warnings[-1]
    assert "a --> b" in map(str, by_knowledge.edges)
    assert not by_knowledge.warnings


def test_series_get_no_arrows_from_colliders_unless_asked():
    cohort = [it.assign(b=it.b + it.d) for it in COHORT]
    with here(dealt(cohort), test="timeseries") as sites:
        plain, asked = pc(sites), pc(sites, colliders=True)
    assert {edge.symbol for edge in plain.edges} == {"---"} != {edge.symbol for edge in asked.edges}
    assert "colliders" in headline(plain)


def test_a_default_policy_does_not_answer():
    with pytest.raises(InputError, match="opt-in"):
        learn(dealt(COHORT), combine="subjects", policy=Policy())


def test_labels_have_no_correlation():
    cohort = [it.assign(d=np.resize(list("xyz"), len(it))) for it in COHORT]
    assert verdict(cohort, "a", "d", combine="subjects").p is None


def test_the_command_gives_each_edge_its_strength(tmp_path):
    folders = write_sites(tmp_path, COHORT, pd.DataFrame({"site": ["north", "south"] * 9}))
    options = ["--combine", "subjects", "--min-effect", "0.05", "--runtime", "inprocess", "--out"]
    status, out, err = run("learn", *folders, *options, tmp_path / "out")
    result = Result.load(tmp_path / "out")
    assert (status, pairs(result)) == (0, TRUTH)
    assert all(edge.effect.low > 0.05 for edge in result.present)
    assert "prevalence" in out
    assert "Warning" not in err


@pytest.mark.parametrize(
    ("subjects", "options", "message"),
    [
        (1, "", "two subjects or more"),
        (4, "--test chi2", "partial correlation"),
        (4, "--method ges", "makes no tests"),
        (4, "--method fci --orient skew", "--orient"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, subjects, options, message):
    (site,) = write_sites(tmp_path, COHORT, pd.DataFrame({"site": ["north"] * subjects}))
    options = f"--combine subjects --runtime inprocess {options} --out".split()
    status, _, err = run("learn", site, *options, tmp_path / "out")
    assert status == 2
    assert message in err


def test_warnings_point_to_the_right_unit():
    assert "--combine subjects" in str(learn(dealt(COHORT), test="timeseries").warnings)
