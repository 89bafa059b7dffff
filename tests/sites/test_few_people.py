"""Designs, gaps and random halves give no way around the floor of three people."""

import numpy as np
import pytest
from msgspec import structs

from fedpc.queries.batches import Queries
from fedpc.questions.effect import EffectSize
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_sites import Policy, SiteSettings
from fedpc_sites.boundary.messages import Request
from fedpc_sites.plan import SitePlan

POLICY = Policy(questions=("test", "score", "effect"))
QUESTIONS = Independence(), Score(), EffectSize()
PEOPLE = 400
ROW = np.arange(PEOPLE)
AGE, PRESSURE, NOISE = np.random.default_rng(0).normal(size=(3, PEOPLE))


def site_of(table, policy=POLICY, **settings):
    return SitePlan("a", table, SiteSettings(**settings), policy=policy).open()


def ask(site, x, y, given=(), question=QUESTIONS[0]):
    at = [it.name for it in site.description.variables].index
    return site.answer(Request(question, Queries.of([(at(x), at(y), [*map(at, given)])])))


def answers(site, x, y, questions=QUESTIONS):
    return [bool(ask(site, x, y, question=it).rows.any()) for it in questions]


@pytest.mark.parametrize(("heaviest", "answered"), [(1.5, True), (100, False)])
def test_a_carrier_who_outweighs_the_others(heaviest, answered):
    table = {"age": AGE, "hiv": 1.0 * (ROW < 3), "w": np.where(ROW == 0, heaviest, 1.0)}
    assert answers(site_of(table, weights="w"), "hiv", "age") == [answered] * 3


@pytest.mark.parametrize(("visits", "answered"), [(20, True), (380, False)])
def test_a_patient_who_has_most_of_the_rows(visits, answered):
    table = {"age": AGE, "pressure": PRESSURE, "id": np.where(visits > ROW, 0, ROW)}
    assert answers(site_of(table, cluster="id"), "age", "pressure") == [answered] * 3


@pytest.mark.parametrize(("observed", "answered"), [(3, True), (1, False)])
def test_imputed_carriers_hide_no_observed_one(observed, answered):
    hiv = [(observed > ROW) | (10 + at == ROW // 3) for at in range(3)]
    table = {"age": np.tile(AGE, 3), "hiv": 1.0 * np.hstack(hiv), "m": np.repeat([1, 2, 3], PEOPLE)}
    assert answers(site_of(table, imputation="m"), "hiv", "age") == [answered] * 3


@pytest.mark.parametrize(("lacking", "answered"), [(0, True), (2, False)])
def test_weighting_for_drop_out_leaves_no_single_carrier(lacking, answered):
    """Pressure predicts who lacks an age, so carriers who lack a pressure have no weight."""
    age = np.where((PRESSURE + NOISE > 1) & (ROW >= 3), np.nan, AGE)
    pressure = np.where(lacking > ROW, np.nan, PRESSURE)
    site = site_of({"age": age, "hiv": 1.0 * (ROW < 3), "pressure": pressure})
    assert answers(site, "hiv", "age", QUESTIONS[::2]) == [answered] * 2


def test_a_constant_with_gaps_does_not_bring_back_rows_that_the_floors_did_not_count():
    """Of three carriers, one has an age, and that one lacks the ward."""
    age, hiv = np.where(ROW < 2, np.nan, AGE), 1.0 * (ROW < 3)
    ward = np.where(ROW < 100, np.nan, ROW == 200)
    site = site_of({"age": age, "hiv": hiv, "ward": ward})
    assert not ask(site, "hiv", "age").samples and not ask(site, "hiv", "age", ["ward"]).samples


@pytest.mark.parametrize(("carriers", "answered"), [(4, False), (20, False), (21, True)])
def test_halves_give_no_sums_over_subsets_of_a_few_carriers(carriers, answered):
    site = site_of({"age": AGE, "hiv": 1.0 * (carriers > ROW)})
    draws, pair = np.arange(12), Queries.of([(0, 1, ())] * 12)
    halves = site.answer(Request(Independence(), Queries(pair.x, pair.y, pair.given, draws)))
    assert ask(site, "hiv", "age").samples and halves.samples.any() == answered


@pytest.mark.parametrize(("men", "hides"), [(ROW % 2, True), (ROW < 100, False)])
def test_under_masks_a_part_in_whose_rows_z_is_constant_hides_no_other_site(men, hides):
    """That part is also in the total without Z, from which it could be subtracted."""
    table = {"age": np.where(ROW < 100, np.nan, AGE), "pressure": PRESSURE, "male": 1.0 * men}
    reply = ask(site_of(table, structs.replace(POLICY, masked=True)), "age", "pressure", ["male"])
    assert reply.samples and reply.rows.any() == hides
