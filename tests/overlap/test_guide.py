"""DCI with a DAG from each view's own sites as its guide."""

import numpy as np
import pytest
from pyarrow import csv

from benchmarks.marks import overlapping
from fedpc import Knowledge, Oracle, Result, bootstrap, dci, sensitivity
from fedpc.queries.batches import Queries
from fedpc.questions.score import Score
from fedpc_sites.boundary.policy import Policy
from tests.overlap.studies import simulated
from tests.support import drawn, here, pairs, run

TABLES = simulated(0, size=8, sites=2, rows=400)


def test_the_guide_makes_fewer_errors_in_the_edges():
    errors = {True: 0, False: 0}
    for seed in range(12):
        dag, tables = overlapping(seed, rows=500)
        truth = pairs(dci(Oracle(dag, [it.column_names for it in tables.values()])))
        with here(tables, test="fisher-z") as sites:
            for guide in errors:
                errors[guide] += len(truth ^ pairs(dci(sites, guide=guide)))
    assert errors[True] < errors[False]


def test_a_view_is_scored_by_the_sites_that_hold_all_of_it():
    with here(TABLES) as sites, here({"site1": TABLES["site1"]}) as alone:
        scorer = sites.scorer_of(sites.coverage[0])
        x, y, z = np.flatnonzero(sites.coverage.all(axis=0))[:3]
        own = [alone.variables.index(sites.variables[it]) for it in (x, y, z)]
        expected = alone.gains(Queries.of([(*own[:2], own[2:])]), 1)
        assert scorer.gains(Queries.of([(x, y, [z])]), 1) == pytest.approx(expected)
        assert [it.queries for it in sites.take_provenance().sites] == [2, 0]


@pytest.mark.parametrize("policy", [Policy(scores=False), Policy(questions=("test",))])
def test_sites_that_give_no_scores_are_searched_as_without_a_guide(policy):
    with here(TABLES, policy=policy) as sites:
        usual, unguided = dci(sites), dci(sites, guide=False)
    assert not usual.settings["guided"]
    assert Score.discloses not in usual.settings["disclosed"]
    assert (drawn(usual), usual.diagnostics) == (drawn(unguided), unguided.diagnostics)


def test_one_site_that_gives_scores_guides_its_own_view():
    with here(TABLES, policy={"site1": Policy(scores=False), "site2": Policy()}) as sites:
        result = dci(sites)
    assert result.settings["guided"]
    assert Score.discloses in result.settings["disclosed"]
    assert result.complete and "refused" not in [it.code for it in result.diagnostics]


def test_a_score_that_one_of_a_views_sites_gave_on_trial_is_on_record():
    twins = {"north": TABLES["site1"][:200], "south": TABLES["site1"][200:]}
    with here(twins, policy={"north": Policy(scores=False), "south": Policy()}) as sites:
        result = dci(sites)
    assert not result.settings["guided"]
    assert Score.discloses in result.settings["disclosed"]


def test_subjects_have_no_score_and_so_no_guide():
    subjects = {name: [it.slice(at, 50) for at in range(0, 400, 50)] for name, it in TABLES.items()}
    with here(subjects, combine="subjects") as sites:
        assert not dci(sites).settings["guided"]


def test_halves_and_repeats_are_guided_as_well():
    with here(TABLES, test="fisher-z") as sites:
        whole, halves = dci(sites), bootstrap(dci, sites, runs=2)
        unguided, repeated = bootstrap(dci, sites, runs=2, guide=False), sensitivity(dci, sites)
    assert halves.stats.tests > 2 * whole.stats.tests > unguided.stats.tests
    assert drawn(repeated) == drawn(whole)
    assert all(it.complete for it in repeated.sensitivity)


def test_a_required_edge_between_two_views_does_not_reach_the_guide():
    with here(TABLES, test="fisher-z") as sites:
        pair = dci(sites).overlap.never_together[0]
        result = dci(sites, knowledge=Knowledge(required=[pair]))
    assert result.edge(*pair).symbol == "-->"
    assert result.complete


def test_the_command_can_keep_to_p_values(tmp_path):
    for name, table in TABLES.items():
        csv.write_csv(table, tmp_path / f"{name}.csv")
    options = "--method", "dci", "--no-guide", "--runtime", "inprocess", "--out", tmp_path / "run"
    assert run("learn", *tmp_path.glob("*.csv"), *options).status == 0
    assert run("learn", "--config", tmp_path / "run" / "run.toml").status == 0
    assert Score.discloses not in Result.load(tmp_path / "run").settings["disclosed"]
