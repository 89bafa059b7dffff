"""Routing, samples and matching by name."""

import json
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fedpc import InputError, RunError, combine, pc
from fedpc.base.choices import COMBINERS
from fedpc.simulate import random_dag, simulate_sites
from fedpc_sites import Policy
from tests.support import chain, drawn, here, learn, verdict

TABLES = [chain(60, seed) for seed in range(5)]
ALONE = [verdict(table, given="z").p for table in TABLES]


@pytest.mark.parametrize("method", COMBINERS)
def test_it_does_not_matter_which_site_holds_a_sample(method):
    with here({"many": TABLES[:4], "one": TABLES[4]}, combine=method) as sites:
        found = sites.test("x", "y", ["z"])
    assert found.p == pytest.approx(combine(ALONE, method))
    assert [site.samples for site in found.sites] == [4, 1]
    assert math.exp(found.sites[0].log_p) == pytest.approx(combine(ALONE[:4], method))


def test_a_query_goes_only_to_the_sites_that_hold_its_variables():
    lacking, constant = {"x": TABLES[1]["x"], "y": TABLES[1]["y"]}, TABLES[2] | {"z": np.zeros(60)}
    with here({"a": TABLES[0], "b": lacking, "c": constant}) as sites:
        found = sites.test("x", "y", ["z"])
        asked = [site.queries for site in sites.take_provenance().sites]
    assert found.p == pytest.approx(ALONE[0])
    assert asked == [1, 0, 0]
    assert "not measured" in found.sites[1].reason
    assert "constant" in found.sites[2].reason


@pytest.mark.parametrize("policy", [None, Policy()])
def test_a_sample_of_women_is_already_adjusted_for_sex(policy):
    def answering(third, given, **options):
        with here({"mixed": mixed, "third": third}, policy=policy, **options) as sites:
            return sites.test("x", "y", given).sites[1]

    mixed = TABLES[0] | {"sex": np.arange(60) % 2}
    women = TABLES[1] | {"sex": np.zeros(60)}
    rarely_recorded = women | {"sex": np.r_[0, 0, 0, 1, [np.nan] * 56]}
    assert answering(women, ["sex", "z"]).log_p == answering(women, ["z"]).log_p < 0
    assert answering([women, TABLES[2] | {"sex": mixed["sex"]}], ["sex"]).samples == 2
    assert answering([TABLES[1], TABLES[2] | {"sex": mixed["sex"]}], ["sex"]).samples == 1
    assert answering(women, ["sex"], continuous=["sex"]).samples == 0
    assert not policy or answering(rarely_recorded, ["sex"]).samples == 0


def test_folders_subject_columns_and_fixed_lengths_give_the_same_samples(tmp_path):
    frames = [pd.DataFrame(table) for table in TABLES]
    for at, frame in enumerate(frames):
        frame.to_csv(tmp_path / f"subject{at}.csv", index=False)
    labelled = pd.concat(frame.assign(who=f"s{at}") for at, frame in enumerate(frames))
    for source, options in (
        (tmp_path, {}),
        (labelled.sample(frac=1, random_state=0), {"sample_column": "who"}),
        (pd.concat(frames), {"sample_length": 60}),
    ):
        assert verdict(source, given="z", **options).p == pytest.approx(combine(ALONE))


def test_frames_arrow_tables_and_arrays_agree():
    table = TABLES[0]
    array = np.column_stack(list(table.values()))
    assert verdict(pd.DataFrame(table), given="z").p == ALONE[0]
    assert verdict(pa.table(table), given="z").p == ALONE[0]
    assert verdict(array, given="z", names=list(table)).p == ALONE[0]


def test_columns_are_matched_by_name_whatever_their_case_or_order():
    other = {" Y": TABLES[1]["y"], "z": TABLES[1]["z"], "x": TABLES[1]["x"]}
    with here([TABLES[0], other]) as sites:
        assert sites.test("x", "y", ["z"]).p == pytest.approx(combine(ALONE[:2]))
        assert any("one variable" in warning for warning in pc(sites).warnings)


def test_a_site_that_shares_nothing_and_a_disputed_kind_are_warned_of():
    stranger = {"u": TABLES[1]["x"], "v": TABLES[1]["y"]}
    rounded = TABLES[2] | {"x": np.sign(TABLES[2]["x"])}
    warnings = " ".join(learn({"a": TABLES[0], "b": stranger, "c": rounded}).warnings)
    assert "'b': no variable is shared" in warnings
    assert "disagree on the kind of 'x'" in warnings


@pytest.mark.parametrize("sites", [1, 40])
def test_threads_change_no_digit(sites):
    samples = list(
        simulate_sites(random_dag(100 if sites == 1 else 20, 2), sites=sites, rows=80).values()
    )
    one, two = (learn({"site": samples}, threads=threads) for threads in (1, 2))
    assert one.edges == two.edges
    assert drawn(one)


def test_a_test_that_suits_no_site_names_the_columns():
    with pytest.raises(InputError, match=r"needs discrete variables.*x, y, z"):
        learn([TABLES[0]], test="chi2")


def test_a_closed_federation_says_so():
    with here([TABLES[0]]) as sites:
        pass
    with pytest.raises(RunError, match="closed"):
        pc(sites)


def test_options_may_be_numbers_of_numpy():
    with here({"many": TABLES}, combine="subjects", min_effect=np.float64(0.05)) as sites:
        result = pc(sites, alpha=np.float64(0.01), max_depth=np.int64(2))
    assert json.loads(result.to_json())["settings"]["alpha"] == 0.01
