"""Whatever the question, the test and the data, the gate keeps the policy's floors."""

from collections import defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from fedpc import InputError, pc
from fedpc.base.choices import TESTS
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions import question_names, question_type
from fedpc.questions.effect import EffectSize
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_sites import Policy
from fedpc_sites.boundary.floors import Floors
from fedpc_sites.boundary.messages import Description, Request, Variable
from fedpc_sites.design.sample import Sample
from fedpc_sites.site import Site
from tests.support import chain, here

DISCRETE = np.array([False, False, True, True, True])
VARIABLES = tuple(
    Variable(name, "discrete" if flag else "continuous", True)
    for name, flag in zip("abcde", DISCRETE, strict=True)
)
TRIPLES = [(x, y, z) for size in (2, 3) for x, y, *z in permutations(range(5), size)][::2]
# Parameters that have no default.
REQUIRED = {"contrast": {"by": "group"}}


def sample_of(rng, rows, gaps=0.0, subject=None, visits=1):
    values = np.vstack(
        [
            rng.normal(size=(2, rows)),
            rng.random((2, rows)) < [[0.5], [0.1]],
            rng.integers(3, size=rows),
        ]
    )
    values[1] *= rng.random(rows) < 0.15
    values[1:4][rng.random((3, rows)) < gaps] = np.nan
    phenotypes = {"group": float(rng.integers(2))}
    sample = Sample(values, np.arange(rows), DISCRETE, np.ones(5, bool), subject, 0, phenotypes)
    return replace(sample, units=rng.integers(rows // visits, size=rows)) if visits > 1 else sample


def answer(samples, question, queries, **rules):
    policy = structs.replace(Policy.unrestricted(), **rules)
    site = Site(Description(VARIABLES, len(samples), 1 << 20), samples, policy)
    return site.answer(Request(question, queries))


def meets_floors(sample, triple, min_rows, min_level, min_cell=0, per_parameter=0, per_level=0):
    x, y, others = triple
    named = [x, y, *others]
    values, discrete = sample.values[named], DISCRETE[named]
    complete = ~np.isnan(values).any(axis=0)
    people = (np.arange(sample.rows) if sample.units is None else sample.units)[complete]
    cells, groups = defaultdict(set), []
    for person, cell in zip(people.tolist(), values[discrete].T[complete].tolist(), strict=True):
        cells[tuple(cell)].add(person)
    for column, has_levels in zip(values[:, complete], discrete, strict=True):
        # The people without each value, and those with each level.
        same = np.unique(column)[:, None] == column
        chosen = np.vstack([~same, same]) if has_levels else ~same
        groups += (chosen @ (people[:, None] == np.unique(people))).sum(axis=1).tolist()
    distinct = np.array([len(set(column[~np.isnan(column)])) for column in values])
    widths = np.maximum(np.where(discrete, distinct - 1, distinct > 1), 0)
    parameters = 1 + widths[0] * widths[1] + widths[2:].sum()
    needed = min_rows, min_level, per_parameter * parameters, per_level * max(distinct * discrete)
    return (
        len(set(people)) >= max(needed)
        and not any(0 < size < min_level for size in groups)
        and min(map(len, cells.values()), default=0) >= min_cell
    )


@settings(max_examples=30, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(8, 150),
    gaps=st.sampled_from([0.0, 0.1, 0.4]),
    visits=st.sampled_from([1, 3]),
    floors=st.tuples(*(st.integers(*it) for it in ((1, 20), (0, 6), (0, 3), (0, 6), (0, 9)))),
)
def test_the_floors_stop_exactly_what_brute_force_does(seed, rows, gaps, visits, floors):
    sample = sample_of(np.random.default_rng(seed), rows, gaps, visits=visits)
    keys = "min_rows", "min_level", "min_cell", "rows_per_parameter", "rows_per_level"
    policy = Policy(**dict(zip(keys, floors, strict=True)))
    asked, reasons = Floors(policy).screen(sample, Queries.of(TRIPLES), tables=False)
    passed = [True] * len(TRIPLES) if reasons is None else (reasons == 0).tolist()
    assert passed == [meets_floors(sample, triple, *floors) for triple in asked.triples()]
    # A conditioning variable is dropped only from a query that would not pass with it.
    for triple, kept in zip(TRIPLES, asked.triples(), strict=True):
        assert len(kept[2]) == len(triple[2]) or not (
            sample.usable.all() and meets_floors(sample, triple, *floors)
        )


def test_a_table_has_parameters_in_each_stratum():
    values = np.arange(300) // 3 ** np.arange(5)[:, None] % 3.0
    wide = Sample(values, np.arange(300), np.ones(5, bool), np.ones(5, bool))
    queries = Queries.of([(0, 1, (2, 3, 4))])
    floors = Floors(Policy())
    assert floors.screen(wide, queries, tables=True).reasons == Reason.TOO_MANY_PARAMETERS
    assert floors.screen(wide, queries, tables=False).reasons is None


@pytest.mark.parametrize("name", question_names())
@settings(max_examples=12, deadline=None)
@given(
    test=st.sampled_from(TESTS),
    seed=st.integers(0, 10**6),
    sizes=st.lists(st.integers(8, 90), min_size=1, max_size=6),
    gaps=st.sampled_from([0.0, 0.1, 0.4]),
    floors=st.tuples(st.integers(1, 50), st.integers(1, 6)),
    selecting=st.booleans(),
)
def test_no_answer_rests_on_too_few_rows_or_too_small_a_level(
    name, test, seed, sizes, gaps, floors, selecting
):
    rng = np.random.default_rng(seed)
    samples = [sample_of(rng, rows, gaps) for rows in sizes]
    kind = question_type(name)
    question = kind(test="auto" if kind.by_subject else test, **REQUIRED.get(name, {}))
    asked = Queries.of(TRIPLES)
    queries = Queries(asked.x, asked.y, asked.given, selecting=selecting)
    reply = answer(samples, question, queries, min_rows=floors[0], min_level=floors[1])
    if name == "score" and test not in ("auto", "flexible"):
        samples = [it.subset(np.flatnonzero(~np.isnan(it.values).any(axis=0))) for it in samples]
    # A nearly constant column counts as constant, and is not conditioned on.
    rules, allowed = Floors(Policy(min_rows=floors[0], min_level=floors[1])), np.zeros(len(TRIPLES))
    for sample in map(rules.visible, samples):
        kept = rules.screen(sample, queries, tables=False).queries.triples()
        allowed += [meets_floors(sample, triple, *floors) for triple in kept]
    assert (reply.samples <= allowed).all()
    assert reply.values.keys() == question.fields.keys()
    silent = reply.samples == 0
    assert not any(array[silent].any() for array in (*reply.values.values(), reply.rows))


def test_a_sample_below_the_floors_leaves_no_trace_and_the_others_answer():
    rng = np.random.default_rng(0)
    large, small = sample_of(rng, 80), sample_of(rng, 19)
    both, alone = (
        answer(samples, Independence(), Queries.of([(0, 1, ())]), min_rows=20)
        for samples in ([large, small], [large])
    )
    np.testing.assert_equal(both[:3], alone[:3])
    assert (both.reason, both.samples, alone.reason) == (Reason.POLICY_ROWS, 1, Reason.ANSWERED)


def test_runs_of_one_person_are_one_subject():
    rng = np.random.default_rng(0)
    runs = [sample_of(rng, 50, subject=subject) for subject in "aabbc"]
    ask = lambda floor: answer(runs, Independence(), Queries.of([(0, 1, ())]), min_subjects=floor)  # noqa: E731
    assert (ask(3).samples, ask(4).samples, ask(4).reason) == (5, 0, Reason.POLICY_SUBJECTS)


def test_a_floor_on_subjects_rules_out_halves_whose_sums_could_be_solved_for_each():
    rng = np.random.default_rng(0)
    subjects = [sample_of(rng, 50) for _ in range(10)]
    halves = replace(Queries.of([(0, 1, ())]), draw=np.array([3]))
    assert answer(subjects, Independence(), halves).samples == 5
    refused = answer(subjects, Independence(), halves, min_subjects=5)
    assert (refused.samples, refused.reason) == (0, Reason.SINGLE_SUBJECTS)


def test_selecting_rows_is_the_plain_test_on_the_rows_that_have_z():
    sample = sample_of(np.random.default_rng(0), 200, gaps=0.3)
    asked = Queries.of([(0, 4, (2,))])
    selecting = Queries(asked.x, asked.y, asked.given, selecting=True)
    kept = sample.subset(np.flatnonzero(~np.isnan(sample.values[2])))
    found = answer([sample], Independence(), selecting).values["statistic"]
    expected = answer([kept], Independence(), Queries.of([(0, 4, ())])).values["statistic"]
    assert found == pytest.approx(expected) and kept.rows < 170


def test_the_default_policy_answers_tests_and_scores_only():
    samples, queries = [sample_of(np.random.default_rng(0), 80)], Queries.of([(0, 2, ())])
    site = Site(Description(VARIABLES, 1, 64), samples, Policy())
    kinds = [question_type(name)(**REQUIRED.get(name, {})) for name in question_names()]
    answered = {it.name for it in kinds if site.answer(Request(it, queries)).samples}
    assert answered == {"test", "score"}
    assert (
        site.answer(Request(Independence(test="flexible"), queries)).reason == Reason.NOT_OPTED_IN
    )


@pytest.mark.parametrize("name", question_names())
def test_a_slight_change_in_one_value_shows_only_without_rounding(name):
    rng = np.random.default_rng(0)
    samples = [sample_of(rng, 80) for _ in range(12)]
    # The change passes another value, since some tests look only at ranks.
    row = np.argsort(np.abs(samples[0].values[1]))[-5]
    samples[0].values[0, row] = np.median(samples[0].values[0, 1:]) - 5e-6
    values = samples[0].values.copy()
    values[0, row] += 1e-5
    changed = [replace(samples[0], values=values), *samples[1:]]
    question, queries = question_type(name)(**REQUIRED.get(name, {})), Queries.of([(1, 0, ())])
    for rounding in (0, 0.1):
        before, after = (
            answer(it, question, queries, rounding=rounding) for it in (samples, changed)
        )
        assert before.samples == 12 and (before.values == after.values) == bool(rounding)


def test_no_parameter_can_be_varied_to_undo_the_rounding():
    samples, pair = [sample_of(np.random.default_rng(0), 200)], Queries.of([(2, 3, ())])

    def asked(question, argument=None):
        queries = pair if argument is None else replace(pair, argument=np.array([argument]))
        return {
            k: v.item() for k, v in answer(samples, question, queries, rounding=0.1).values.items()
        }

    gains = [asked(Score(penalty=penalty))["gain"] for penalty in np.linspace(0, 0.1, 7)]
    assert np.diff(gains) == pytest.approx([-0.1 / 6 * 5.3 / 2] * 6)  # log 200 is 5.298.
    sums = {tau2: asked(EffectSize(), tau2) for tau2 in (0.0, 0.0123, 7.0)}
    own = [(it["weighted"] / it["weight"], 1 / it["weight"] - tau2) for tau2, it in sums.items()]
    assert own[1:] == [pytest.approx(own[0])] * 2
    steps = [asked(EffectSize(one_step=True), start) for start in (0.31, 0.4, 0.49)]
    assert steps[0] == steps[1] == steps[2] and steps[0]["weight"] > 0


def test_rounded_gains_are_differences_of_one_score():
    samples = [sample_of(np.random.default_rng(0), 200)]
    arcs = Queries.of([(1, 0, ()), (2, 0, (1,)), (2, 0, ()), (1, 0, (2,))])
    gains = answer(samples, Score(penalty=1.0), arcs, rounding=0.1).values["gain"]
    exact = answer(samples, Score(penalty=1.0), arcs).values["gain"]
    assert gains[:2].sum() == pytest.approx(gains[2:].sum()) and 0 < max(abs(gains - exact)) < 0.11


def test_an_opt_in_question_needs_one_site_that_lists_it():
    tables = {"north": chain(), "south": chain(seed=1)}
    opted = Policy(questions=("test", "signed"))
    with (
        here(tables, combine="signed", policy=Policy()) as sites,
        pytest.raises(InputError, match="opt-in"),
    ):
        pc(sites)
    with here(tables, combine="signed", policy={"north": opted, "south": Policy()}) as sites:
        result = pc(sites)
    assert not result.complete and "'south'" in result.warnings[0]
