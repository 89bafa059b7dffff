"""Contrasts against the regression on all subjects' pooled rows, and what users get wrong."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fedpc import InputError, Result, contrast
from fedpc.formats.writers.methods import methods_paragraph
from fedpc.queries.replies import Reply
from fedpc.questions.contrast import Contrast
from fedpc_sites import Policy
from fedpc_sites.answers import Part
from fedpc_sites.answers.contrast import ContrastAnswerer
from fedpc_sites.answers.subjects import summed
from fedpc_sites.design.sample import Sample
from tests.groups.cohorts import subject, write_sites, z_of
from tests.support import here, run

formulas = pytest.importorskip("statsmodels.formula.api")

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "site": np.repeat(["north", "south", "west"], [14, 10, 12]),
        "group": ["patient", "control"] * 18,
        "age": RNG.normal(30, 8, 36).round(1),
        "sex": RNG.choice(["F", "M"], 36),
        "hand": ["left", "right", "both"] * 12,
    }
)
RUNS = [subject(RNG, 0.2 if group == "patient" else 0.5) for group in PEOPLE.group]
GRAPH = nx.Graph(["ab", "bc", "cd"])
NORTH = PEOPLE.site == "north"


@pytest.fixture
def compared(tmp_path):
    def compared(people=PEOPLE, runs=RUNS, policy=None, **options):
        with here(write_sites(tmp_path, runs, people), policy=policy) as sites:
            return contrast(sites, GRAPH, **{"by": "group", **options})

    return compared


def assert_pooled(result, people, terms, coefficient="group[T.patient]", sign=1):
    for edge in result.edges:
        z = [z_of(RUNS[at], edge.a, edge.b, edge.given) for at in people.index]
        fit = formulas.ols(f"z ~ {terms} + site", people.assign(z=z)).fit()
        effect = edge.effect
        assert effect.estimate == pytest.approx(sign * fit.params[coefficient])
        plain = np.ptp(fit.conf_int().loc[coefficient])
        assert 0.9999 < (effect.high - effect.low) / plain < 1.5
        assert np.exp(edge.log_p) > 0.9999 * fit.pvalues[coefficient]
        assert effect.samples == fit.nobs


def test_it_is_the_pooled_regression_and_finds_the_weakened_edge(compared):
    result = compared(covariates=["Age", "sex"])
    assert_pooled(result, PEOPLE, "group + age + sex")
    assert result.edge("b", "c").given == ["a", "d"]
    q = [edge.effect.q for edge in result.edges]
    assert q == pytest.approx(
        stats.false_discovery_control(np.exp([e.log_p for e in result.edges]))
    )
    assert [value <= 0.05 for value in q] == [False, True, False]
    assert not result.warnings
    assert not any(label in result.to_json() for label in ("patient", "control"))


def test_a_change_does_not_spill_into_the_edge_upstream(tmp_path):
    rng = np.random.default_rng(1)
    runs = [subject(rng, 0.2 if it == "patient" else 0.9, rows=500) for it in PEOPLE.group]
    with here(write_sites(tmp_path, runs, PEOPLE)) as sites:
        without, with_arrows = (
            contrast(sites, kind(["ab", "bc"]), by="group") for kind in (nx.Graph, nx.DiGraph)
        )
    assert [edge.effect.q < 0.05 for edge in without.edges] == [True, True]
    assert [edge.effect.q < 0.05 for edge in with_arrows.edges] == [False, True]


@pytest.mark.parametrize(("each", "patients", "noise"), [(12, 2, 2.2), (30, 6, 2.2), (30, 6, 1)])
def test_a_small_group_that_varies_more_keeps_the_level(each, patients, noise):
    question, rng = Contrast(by="group"), np.random.default_rng(0)
    ill, ones = np.arange(each) < patients, np.ones(3000, np.int32)

    def site():
        for z, group in zip(rng.normal(0, noise ** ill[:, None], (each, 3000)), ill, strict=True):
            sample = Sample(None, None, None, None, phenotypes={"group": float(group)})
            yield Part(sample, Reply({"z": z}, ones, ones, 0 * ones))

    total = summed(ContrastAnswerer(question).pool(site()).reply for _ in range(3))
    rejected = np.mean(question.finish(total)[0].log_p() < np.log(0.05))
    assert 0.025 < rejected < 0.07


def test_a_score_gives_a_slope_in_any_units(compared):
    result = compared(PEOPLE.assign(age=PEOPLE.age + 1e9), by="age", covariates="group")
    assert_pooled(result, PEOPLE, "age + group", "age")


def test_named_groups_set_the_sign_and_leave_others_out(compared):
    result = compared(by="hand", groups=["Left", "right"])
    assert_pooled(result, PEOPLE[PEOPLE.hand != "both"], "hand", "hand[T.right]", sign=-1)
    assert "Left out 12 subjects" in result.warnings[0]


def test_covariates_that_sites_code_apart_are_adjusted_for_by_each(compared):
    people = PEOPLE.assign(sex=PEOPLE.sex.mask(NORTH, PEOPLE.sex.map({"F": "woman", "M": "man"})))
    result = compared(people, covariates=["sex", "age", "hand"])
    assert_pooled(result, PEOPLE, "group + age + site:sex + site:hand")
    assert "Each site adjusted for sex, hand" in result.warnings[0]


def test_a_covariate_that_tells_nothing_new_changes_nothing(compared):
    people = PEOPLE.assign(months=12 * PEOPLE.age, scanner=PEOPLE.site)
    assert_pooled(compared(people, covariates=["age", "months", "scanner"]), PEOPLE, "group + age")


def test_a_site_with_one_group_is_named(compared):
    people = PEOPLE.assign(group=PEOPLE.group.mask(NORTH, "patient"))
    result = compared(people, covariates=["age"])
    assert_pooled(result, people, "group + age")
    assert "one group only" in result.warnings[0]
    assert "'north'" in result.warnings[0]


def test_subjects_and_sites_without_a_phenotype_are_left_out(compared):
    people = PEOPLE.assign(age=PEOPLE.age.mask(NORTH | (PEOPLE.index == 20)))
    result = compared(people, covariates=["age"])
    assert_pooled(result, people.dropna(), "group + age")
    assert "'north' gave nothing" in result.warnings[0]
    assert "Left out 1 subject" in result.warnings[1]


def test_an_empty_region_costs_only_its_own_edges_a_subject(compared):
    result = compared(runs=[RUNS[0].assign(d=0.0), *RUNS[1:]])
    assert [edge.effect.samples for edge in result.edges] == [36, 35, 35]
    del result.edges[0]
    assert_pooled(result, PEOPLE[1:], "group")


def test_a_site_that_swaps_the_codes_shows_as_a_difference_between_sites(compared):
    coded = (PEOPLE.group == "patient") * 1
    assert compared(PEOPLE.assign(group=coded)).edge("b", "c").effect.i2 < 0.6
    assert compared(PEOPLE.assign(group=coded ^ NORTH)).edge("b", "c").effect.i2 > 0.9


def test_a_group_too_small_for_the_policy_is_refused(compared):
    result = compared(policy=Policy(questions=("contrast",), rounding=0, min_subjects=6))
    assert_pooled(result, PEOPLE[PEOPLE.site != "south"], "group")
    assert not result.complete
    assert "That holds for each group" in str(result.warnings)


def test_a_cell_of_two_groupings_meets_the_floor_on_cells(compared):
    # At north, each sex has 7 subjects, and only one patient is a woman.
    sex = np.where((PEOPLE.group == "patient") ^ (PEOPLE.index < 2), "M", "F")
    people = PEOPLE.assign(sex=np.where(NORTH, sex, np.resize([*"FFMM"], 36)))
    policy = Policy(questions=("contrast",), rounding=0, min_cell=2, min_subjects=4)
    result = compared(people, policy=policy, covariates=["sex"])
    assert_pooled(result, people[~NORTH], "group + sex")
    assert "each group at each level" in str(result.warnings)


def test_a_covariate_that_each_site_adjusts_for_meets_that_floor_too(compared):
    # At north, scanner C saw three subjects, of whom one is a patient.
    people = PEOPLE.assign(scanner=[*"CCACAAAABBBBBB", *np.resize([*"AABB"], 22)])
    policy = Policy(questions=("contrast",), rounding=0, min_cell=2)
    result = compared(people, policy=policy, covariates=["scanner"])
    assert_pooled(result, people[~NORTH], "group + scanner")


def test_a_score_that_singles_out_two_subjects_is_refused(compared):
    people = PEOPLE.assign(age=PEOPLE.age.mask(NORTH & (PEOPLE.index > 1), 0))
    result = compared(
        people, policy=Policy(questions=("contrast",), rounding=0, min_subjects=3), by="age"
    )
    assert_pooled(result, people[~NORTH], "age", "age")


def test_a_policy_chooses_the_phenotypes_on_offer(compared):
    policy = Policy(questions=("contrast",), rounding=0, phenotypes=("Group",))
    assert compared(policy=policy).complete
    with pytest.raises(InputError, match="`phenotypes`"):
        compared(policy=policy, covariates=["age"])


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (PEOPLE.group, {"by": "grup"}, "spelling of 'grup'"),
        (PEOPLE.group, {"groups": ["patient", "contrl"]}, "spelling of patient, contrl"),
        (PEOPLE.group, {"groups": ["patient"]}, "two values"),
        (PEOPLE.group, {"covariates": ["Group"]}, "twice"),
        (PEOPLE.hand, {}, "more than two labels"),
        (PEOPLE.group.mask(NORTH, ["ASD", "TD"] * 18), {}, "same two labels"),
        (PEOPLE.group.mask(NORTH, [1, 2] * 18), {}, "numbers at some sites"),
        (PEOPLE.site, {}, "compared within sites"),
    ],
)
def test_what_cannot_be_compared_is_explained(compared, column, options, message):
    with pytest.raises(InputError, match=message):
        compared(PEOPLE.assign(group=column), **options)


def test_the_command_reads_a_drawn_graph_and_a_named_table(tmp_path):
    folders = write_sites(tmp_path, RUNS, PEOPLE[["site"]])
    table, graph = tmp_path / "people.csv", tmp_path / "graph.txt"
    PEOPLE.rename_axis("subject").to_csv(table)
    graph.write_text("dag { A -> B -> C -> D }")
    options = ["--graph", graph, "--participants", table, "--runtime", "inprocess"]
    status, out, _ = run("contrast", *folders, *options, "--by", "group", "--out", tmp_path / "out")
    assert status == 0
    assert out.startswith("b --- c")
    assert "later in the alphabet" in out
    assert "a difference shows in 1 of 3 edges" in out
    assert_pooled(Result.load(tmp_path / "out"), PEOPLE, "group")
    assert "later in the alphabet" in methods_paragraph(Result.load(tmp_path / "out"))
    assert (tmp_path / "out" / "report.html").exists()
