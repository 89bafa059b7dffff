"""Whose samples a site holds, their phenotypes, and that no row counts twice."""

import numpy as np
import pandas as pd
import pytest

from fedpc import InputError
from fedpc_sites.boundary.notes import Note
from tests.fmri.sites import held, write_tsv
from tests.support import chain, learn, run, verdict


def series(seed, rows=60):
    return pd.DataFrame(chain(rows, seed))


def write_series(folder, *names):
    for seed, name in enumerate(names):
        write_tsv(series(seed), folder / name)


def people(holdings):
    return [(sample.subject, sample.phenotypes) for sample in holdings.samples]


def rows_of(holdings):
    return [sample.rows for sample in holdings.samples]


def test_runs_and_visits_share_their_subject_and_phenotypes(tmp_path):
    site = tmp_path / "derivatives" / "xcpd"
    runs = ("sub-01_ses-a_run-1", "sub-01_ses-b_run-1", "sub-02", "sub-03")
    write_series(site, *(f"{name}_timeseries.tsv" for name in runs))
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tage\tgroup\nsub-02\tn/a\tcontrol\nsub-01\t31.5\tpatient\nsub-09\t1\tx\n"
    )
    first = ("sub-01", {"age": 31.5, "group": "patient"})
    assert people(held(site)) == [first, first, ("sub-02", {"group": "control"}), ("sub-03", {})]
    assert "sub-03" in run("check", site, program="fedpc-site").out
    assert Note("unmatched", count=1) in held(site).description.notes
    assert "sub-03" not in repr(held(site).description)


def test_files_without_bids_names_are_matched_by_their_numbers(tmp_path):
    names = ("UM_1_0050272_rois_cc200.tsv", "UM_1_0050273_rois_cc200.tsv", "UM_1_0050274_cc200.tsv")
    write_series(tmp_path, *names)
    table = tmp_path / "subjects.csv"
    table.write_text(",SUB_ID,DX,FIQ\n0,50273,2,-9999\n1,50272,1,104\n2,1,1,1\n3,200,1,1\n")
    assert people(held(tmp_path, participants=table, missing={"*": -9999})) == [
        ("50272", {"DX": 1, "FIQ": 104}),
        ("50273", {"DX": 2}),
        (None, {}),
    ]


@pytest.mark.parametrize(
    ("names", "subjects"),
    [
        ("ann_run1 ann_run2 bob_run1 bob_run2 cy", 3),
        ("100307/REST1_LR 100307/REST1_RL 100307/REST2_LR 100408/REST1_LR", 2),
        ("run1 run2 run3", 3),
        ("patient_scan1 patient_scan2 control_scan1 control_scan2", 4),
    ],
)
def test_runs_need_neither_bids_names_nor_a_table_to_be_one_subject(tmp_path, names, subjects):
    write_series(tmp_path, *(f"{name}.tsv" for name in names.split()))
    assert verdict(tmp_path, combine="subjects").sites[0].samples == subjects


def test_stacked_samples_are_matched_by_their_column_or_place(tmp_path):
    table = tmp_path / "people.csv"
    table.write_text("subject,age,sex\n2,40,f\n1,30,m\n1,31,m\n")
    expected = [("1", {"sex": "m"}), ("2", {"age": 40, "sex": "f"})]
    assert people(held(np.stack([series(0), series(1)]), participants=table)) == expected
    long = pd.concat([series(0).assign(who=2), series(1).assign(who=1)])
    assert people(held(long, participants=table, sample_column="who")) == expected[::-1]


def test_a_phenotypes_missing_code_is_warned_of_and_can_be_declared(tmp_path):
    write_series(tmp_path, "sub-1.tsv", "sub-2.tsv", "sub-3.tsv")
    (tmp_path / "participants.tsv").write_text("id\tFIQ\n1\t-9999\n2\t101\n3\t90\n")
    assert Note("coded-phenotypes", ("FIQ",)) in held(tmp_path).description.notes
    declared = held(tmp_path, missing={"fiq": -9999})
    assert not declared.description.notes
    assert [sample.phenotypes for sample in declared.samples] == [{}, {"FIQ": 101}, {"FIQ": 90}]


def test_a_slip_does_not_turn_a_phenotype_into_labels(tmp_path):
    write_series(tmp_path, "sub-1.tsv", "sub-2.tsv", "sub-3.tsv")
    (tmp_path / "participants.tsv").write_text("id\tage\tiq\n1\t30\t99\n2\t4O\t101\n3\t50\t90\n")
    holdings = held(tmp_path)
    assert [sample.phenotypes for sample in holdings.samples] == [
        {"iq": it} for it in (99, 101, 90)
    ]
    assert "line 3, column 'age' is not a number" in holdings.remarks[0]


def test_a_bad_table_of_participants_stops_only_whoever_named_it(tmp_path):
    write_series(tmp_path, "a.tsv", "b.tsv")
    (tmp_path / "participants.tsv").write_text("age\tsex\n30\tf\n")
    assert "participant_id" in held(tmp_path).remarks[0]
    with pytest.raises(InputError, match="participant_id"):
        held(tmp_path, participants=tmp_path / "participants.tsv")


@pytest.mark.parametrize(
    ("other", "message", "pattern"),
    [
        ("task-nback_desc-b", "tasks", "*task-rest_*desc-b_*timeseries.tsv"),
        ("task-rest_desc-a", "versions of one run", "*task-rest_*desc-b_*timeseries.tsv"),
    ],
)
def test_a_mixed_tree_names_a_pattern_that_works(tmp_path, other, message, pattern):
    write_series(tmp_path, "sub-1_task-rest_desc-b_timeseries.tsv", f"sub-1_{other}_timeseries.tsv")
    with pytest.raises(InputError, match=message) as error:
        held(tmp_path)
    assert repr(pattern) in str(error.value)
    assert rows_of(held(tmp_path, pattern=pattern)) == [60]


def test_tasks_can_be_mixed_on_purpose(tmp_path):
    write_series(tmp_path, "sub-1_task-rest_timeseries.tsv", "sub-1_task-nback_timeseries.tsv")
    assert rows_of(held(tmp_path, pattern="*task-*")) == [60, 60]


def test_xcpd_s_concatenation_is_left_out_even_if_it_was_rescaled(tmp_path):
    write_series(tmp_path, *(f"sub-1_task-rest_run-{n}_seg-A_timeseries.tsv" for n in (1, 2)))
    whole = 2 * pd.concat([series(0), series(1)])
    write_tsv(whole, tmp_path / "sub-1_task-rest_seg-A_timeseries.tsv")
    write_tsv(series(2), tmp_path / "sub-2_task-rest_seg-A_timeseries.tsv")
    assert rows_of(held(tmp_path)) == [60, 60, 60]


def answers(seed, rows=200, share=0.5):
    yes = np.random.default_rng(seed).random((rows, 3)) < share
    return pd.DataFrame(np.where(yes, "yes", "no"), columns=list("abc"))


@pytest.mark.parametrize(
    ("tables", "rows"),
    [
        ([pd.concat([series(0), series(1)]), series(1), series(0)], [60, 60]),
        ([series(0), series(0).sample(frac=1, random_state=0)[list("yxz")].astype("f4")], [60]),
        ([series(0, 100)[:70], series(0, 100)[40:]], [40, 60]),
        ([answers(0), answers(1), pd.concat([answers(1), answers(0)])], [200, 200]),
    ],
)
def test_the_same_rows_count_once(tables, rows):
    holdings = held(tables)
    assert rows_of(holdings) == rows
    assert "repeated" in [note.topic for note in holdings.description.notes]


def test_rows_that_agree_by_chance_all_count():
    for share in (0.5, 0.05, 0.005):
        tables = [answers(seed, share=share) for seed in range(30)]
        assert rows_of(held(tables)) == [200] * 30
    rounded = [series(seed, 3000)[["x", "y"]].round(1) for seed in range(5)]
    assert rows_of(held(rounded)) == [3000] * 5


def test_check_points_at_a_spike(tmp_path):
    write_series(tmp_path, "sub-1_timeseries.tsv", "sub-2_timeseries.tsv")
    assert held(tmp_path).remarks == []
    spiked = series(2).rolling(5).mean()[4:]
    spiked.loc[45, ["x", "y"]] += 25
    write_tsv(spiked, tmp_path / "sub-3_timeseries.tsv")
    shown = run("check", tmp_path, "--rows-are", "serial", program="fedpc-site").out
    assert "sub-3_timeseries.tsv (row 42, in 2 variables)" in " ".join(shown.split())
    notes = [
        held(table).description.notes for table in (spiked, spiked.sample(frac=1, random_state=0))
    ]
    assert [Note("spikes", count=1) in own for own in notes] == [True, False]


def test_sites_of_a_local_run_may_not_share_rows(tmp_path):
    write_series(tmp_path, "north.tsv", "south.tsv")
    pd.concat([series(2), series(1)]).to_parquet(tmp_path / "pooled.parquet")
    with pytest.raises(InputError, match="'pooled' and 'south'"):
        learn(sorted(tmp_path.iterdir()))
    assert learn([tmp_path / "north.tsv", tmp_path / "pooled.parquet"]).complete
