"""Folders of subjects as imaging pipelines leave them, and cleaning at the site."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from fedpc import InputError
from tests.fmri.sites import held, series_of, write_tsv
from tests.support import chain, here, learn, verdict

SUBJECTS = [pd.DataFrame(chain(rows, seed=rows)) for rows in (80, 100, 120)]
EXPECTED = verdict(SUBJECTS, given="z", test="timeseries").p


def p_value(source, **options):
    return verdict(source, given="z", test="timeseries", **options).p


@pytest.mark.parametrize(
    ("suffix", "write", "options"),
    [
        ("tsv", write_tsv, {}),
        ("1D", lambda f, to: write_tsv(f.add_prefix("#"), to), {}),
        ("1D", lambda f, to: np.savetxt(to, f), {"names": list("xzy")}),
        ("npy", lambda f, to: np.save(to, f), {"names": list("xzy")}),
        ("npy", lambda f, to: np.save(to, f.T), {"names": list("xzy"), "transpose": True}),
        (
            "mat",
            lambda f, to: savemat(to, {"ts": f.values, "other": np.eye(3)}),
            {"names": list("xzy"), "array": "ts"},
        ),
    ],
)
def test_each_format_gives_the_same_answer(tmp_path, suffix, write, options):
    for at, frame in enumerate(SUBJECTS):
        write(frame, tmp_path / f"sub{at}.{suffix}")
    assert p_value(tmp_path, **options) == pytest.approx(EXPECTED)


@pytest.fixture
def bids(tmp_path):
    for at, frame in enumerate(SUBJECTS):
        stem = tmp_path / f"sub-{at}" / "func" / f"sub-{at}_task-rest"
        write_tsv(frame, stem.with_name(f"{stem.name}_seg-A_stat-mean_timeseries.tsv"))
        write_tsv(frame.corr(), stem.with_name(f"{stem.name}_seg-A_stat-pearson_relmat.tsv"))
        write_tsv(frame, stem.with_name(f"{stem.name}_motion.tsv"))
        stem.with_name(f"{stem.name}_seg-A_stat-mean_timeseries.json").write_text("{}")
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-0\t30\n")
    (tmp_path / "._junk.tsv").write_bytes(b"\0\5")
    return tmp_path


def test_sidecars_are_not_subjects(bids):
    assert p_value(bids) == pytest.approx(EXPECTED)


def test_two_parcellations_need_a_pattern(bids):
    write_tsv(SUBJECTS[0], bids / "sub-0" / "func" / "sub-0_task-rest_seg-B_timeseries.tsv")
    with pytest.raises(InputError, match="--pattern"):
        p_value(bids)
    assert p_value(bids, pattern="*seg-A*") == pytest.approx(EXPECTED)


def test_an_unreadable_subject_is_named_and_can_be_skipped(bids):
    (bids / "sub-9_task-rest_seg-A_timeseries.tsv").write_text("x\tz\ty\n1\t2\n3\t4\t5\n6\t7\t8\n")
    with pytest.raises(InputError, match=r"sub-9.*--skip-unreadable"):
        p_value(bids)
    assert p_value(bids, skip_unreadable=True) == pytest.approx(EXPECTED)
    assert "sub-9" in " ".join(learn([bids], skip_unreadable=True).warnings)


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_dead_region_costs_only_its_own_subject(value):
    with here({"site": [*SUBJECTS, SUBJECTS[0].assign(z=value)]}, test="timeseries") as site:
        assert site.test("x", "y", ["z"]).p == pytest.approx(EXPECTED)
        assert site.test("x", "y").sites[0].samples == 4


def test_a_matrix_that_looks_transposed_is_warned_of(tmp_path):
    np.save(tmp_path / "subject.npy", np.random.default_rng(0).standard_normal((10, 40)))
    assert "--transpose" in " ".join(learn([tmp_path]).warnings)


def test_several_arrays_need_a_choice(tmp_path):
    savemat(tmp_path / "sim.mat", {"ts": np.eye(4), "net": np.eye(2), "count": 1})
    with pytest.raises(InputError, match="--array from: ts, net"):
        learn([tmp_path / "sim.mat"])


def test_cleaning_equals_regression_on_the_frames_that_are_kept(tmp_path):
    rng = np.random.default_rng(1)
    confounds = pd.DataFrame(
        rng.standard_normal((120, 3)), columns=["trans_x", "rot_z", "global_signal"]
    )
    confounds["framewise_displacement"] = [np.nan, *rng.uniform(0, 0.6, 119)]
    moved = SUBJECTS[2] + 5 * confounds.iloc[:, :3].to_numpy().sum(axis=1, keepdims=True)
    write_tsv(moved, tmp_path / "sub-1_task-rest_timeseries.tsv")
    write_tsv(confounds, tmp_path / "sub-1_task-rest_desc-confounds_timeseries.tsv")
    kept = ~(confounds["framewise_displacement"] > 0.5)
    design = confounds[kept].iloc[:, :3].assign(one=1).to_numpy()
    clean = moved[kept] - design @ np.linalg.lstsq(design, moved[kept])[0]
    holdings = held(tmp_path, confounds=["motion"], global_signal=True, censor=0.5)
    found, (sample,) = series_of(holdings, "xzy"), holdings.samples
    assert found - found.mean(axis=0) == pytest.approx(clean.to_numpy(), abs=1e-8)
    assert (sample.times.tolist(), sample.regressors) == (clean.index.tolist(), 3)


def test_real_confounds_and_what_can_go_wrong_with_them(public_data, tmp_path):
    write_tsv(SUBJECTS[0][:30], tmp_path / "test-v21.tsv")
    options = {"confounds_folder": str(public_data / "fmriprep")}
    assert 0 < p_value(tmp_path, confounds=["motion", "wm_csf"], **options) < 1
    with pytest.raises(InputError, match="no column 'pulse'"):
        p_value(tmp_path, confounds=["pulse"], **options)
    with pytest.raises(InputError, match="0 confounds files"):
        p_value(tmp_path, confounds=["motion"])
    write_tsv(SUBJECTS[0], tmp_path / "test-v21.tsv")
    with pytest.raises(InputError, match="30 rows, and the series has 80"):
        p_value(tmp_path, confounds=["motion"], **options)
