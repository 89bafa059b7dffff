"""Whatever the question, the test and the data, the gate keeps the policy's floors."""

from collections import Counter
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
from fedpc.questions.test import Independence
from fedpc_sites import Policy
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


def sample_of(rng, rows, gaps=0.0, subject=None):
    values = np.vstack(
        [
            rng.normal(size=(2, rows)),
            rng.random((2, rows)) < [[0.5], [0.1]],
            rng.integers(3, size=rows),
        ]
    )
    values[1:4][rng.random((3, rows)) < gaps] = np.nan
    phenotypes = {"group": float(rng.integers(2))}
    return Sample(values, np.arange(rows), DISCRETE, np.ones(5, bool), subject, 0, phenotypes)


def answer(samples, question, queries, **rules):
    policy = structs.replace(Policy.unrestricted(), **rules)
    site = Site(Description(VARIABLES, len(samples), 1 << 20), samples, policy)
    return site.answer(Request(question, queries))


def meets_floors(sample, triple, min_rows, min_cell):
    x, y, others = triple
    named = [x, y, *others]
    rows = [row for row in sample.values[named].T if not np.isnan(row).any()]
    cells = Counter(tuple(row[DISCRETE[named]]) for row in rows)
    return len(rows) >= min_rows and min(cells.values(), default=0) >= min_cell


@pytest.mark.parametrize("name", question_names())
@settings(max_examples=25, deadline=None)
@given(
    test=st.sampled_from(TESTS),
    seed=st.integers(0, 10**6),
    sizes=st.lists(st.integers(8, 90), min_size=1, max_size=6),
    gaps=st.sampled_from([0.0, 0.1, 0.4]),
    floors=st.tuples(st.integers(1, 50), st.integers(1, 6)),
    selecting=st.booleans(),
)
def test_no_answer_rests_on_too_few_rows_or_too_small_a_cell(
    name, test, seed, sizes, gaps, floors, selecting
):
    rng = np.random.default_rng(seed)
    samples = [sample_of(rng, rows, gaps) for rows in sizes]
    kind = question_type(name)
    question = kind(test="auto" if kind.by_subject else test, **REQUIRED.get(name, {}))
    asked = Queries.of(TRIPLES)
    queries = Queries(asked.x, asked.y, asked.given, selecting=selecting)
    reply = answer(samples, question, queries, min_rows=floors[0], min_cell=floors[1])
    if name == "score":
        samples = [it.subset(np.flatnonzero(~np.isnan(it.values).any(axis=0))) for it in samples]
    allowed = [sum(meets_floors(it, triple, *floors) for it in samples) for triple in TRIPLES]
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
    assert (refused.samples, refused.reason) == (0, Reason.POLICY_SUBSAMPLE)


def test_selecting_rows_is_the_plain_test_on_the_rows_that_have_z():
    sample = sample_of(np.random.default_rng(0), 200, gaps=0.3)
    asked = Queries.of([(0, 4, (2,))])
    selecting = Queries(asked.x, asked.y, asked.given, selecting=True)
    kept = sample.subset(np.flatnonzero(~np.isnan(sample.values[2])))
    found = answer([sample], Independence(), selecting).values["statistic"]
    expected = answer([kept], Independence(), Queries.of([(0, 4, ())])).values["statistic"]
    assert found == pytest.approx(expected) and kept.rows < 170


def test_the_default_policy_answers_what_the_release_did_and_no_more():
    kinds = {name: question_type(name)(**REQUIRED.get(name, {})) for name in question_names()}
    assert {name for name, it in kinds.items() if not Policy().refusal(it)} == {"test", "score"}
    assert Policy().refusal(Independence(test="flexible")) is Reason.NOT_OPTED_IN
    rounding = Policy(questions=question_names(), rounding=0.1)
    assert {name for name, it in kinds.items() if not rounding.refusal(it)} == {"test"}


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
