"""Cleaning at the site, against least squares and series of known frequencies."""

import json

import numpy as np
import pandas as pd
import pytest

from fedpc import InputError
from fedpc.queries.batches import Queries
from tests.fmri.series import rejections, write_smooth_runs
from tests.fmri.sites import held, series_of, write_tsv
from tests.support import chain, here, learn

FRAMES = 120
SERIES = pd.DataFrame(chain(FRAMES))
MOTION = pd.DataFrame(
    np.random.default_rng(1).normal(size=(FRAMES, 2)), columns=["trans_x", "rot_y"]
)
RUN = "sub-1_task-rest"
XCPD = f"{RUN}_seg-A_stat-mean_timeseries.tsv"


def residuals(series, *columns):
    design = np.column_stack([np.ones(len(series)), *columns])
    return series - design @ np.linalg.lstsq(design, series)[0]


def centred(holdings):
    return residuals(series_of(holdings, "xzy"))


def write_run(folder, confounds, series=SERIES):
    write_tsv(series, folder / f"{RUN}_timeseries.tsv")
    write_tsv(confounds, folder / f"{RUN}_desc-confounds_timeseries.tsv")


def flags(*frames):
    return np.isin(np.arange(FRAMES), frames).astype(int)


def test_regressors_count_once_each_and_a_short_run_has_no_cosines(tmp_path):
    write_run(tmp_path, MOTION.assign(trans_y=2 * MOTION["trans_x"], rot_z=0.0))
    holdings = held(tmp_path, confounds=["motion", "high_pass", "trans_x"], detrend=True)
    assert holdings.samples[0].regressors == 3
    expected = residuals(SERIES.to_numpy(), MOTION, np.arange(FRAMES))
    assert centred(holdings) == pytest.approx(expected, abs=1e-8)


def test_non_steady_frames_are_dropped_unasked(tmp_path):
    unsteady = {f"non_steady_state_outlier0{at}": flags(at) for at in (0, 1)}
    write_run(tmp_path, MOTION.assign(**unsteady))
    for source in (tmp_path, tmp_path / f"{RUN}_timeseries.tsv"):
        assert held(source).samples[0].times.tolist() == list(range(2, FRAMES))
    expected = residuals(SERIES[2:].to_numpy(), MOTION[2:])
    assert centred(held(tmp_path, confounds=["motion"])) == pytest.approx(expected, abs=1e-8)
    write_tsv(SERIES[2:], tmp_path / f"{RUN}_timeseries.tsv")
    assert held(tmp_path).samples[0].rows == FRAMES - 2


@pytest.mark.parametrize("is_cut_already", [False, True])
def test_xcpd_s_outliers_are_gaps_and_its_regressors_count(tmp_path, is_cut_already):
    outliers = flags(7, 8, 50)
    write_tsv(SERIES[outliers == 0] if is_cut_already else SERIES, tmp_path / XCPD)
    write_tsv(pd.DataFrame({"framewise_displacement": outliers}), tmp_path / f"{RUN}_outliers.tsv")
    write_tsv(MOTION.assign(outlier7=flags(7)), tmp_path / f"{RUN}_design.tsv")
    holdings = held(tmp_path)
    assert holdings.samples[0].times.tolist() == np.flatnonzero(outliers == 0).tolist()
    assert series_of(holdings, "xzy") == pytest.approx(SERIES[outliers == 0].to_numpy())
    assert holdings.samples[0].regressors == 2
    write_tsv(SERIES[:99], tmp_path / XCPD)
    with pytest.raises(InputError, match="120 rows, and the series has 99"):
        held(tmp_path)


def test_the_band_passes_and_neither_a_spike_nor_a_confound_comes_back(tmp_path):
    seconds = 2 * np.arange(600)[:, None]
    slow, inside, fast = (np.sin(2 * np.pi * hz * seconds + [0, 1, 2]) for hz in (0.002, 0.04, 0.2))
    motion = np.sin(2 * np.pi * 0.03 * seconds) + np.sin(2 * np.pi * 0.17 * seconds)
    moved = (np.arange(600) == 300)[:, None]
    series = pd.DataFrame(slow + inside + fast / 4 + motion + 1000 * moved, columns=list("xzy"))
    confounds = pd.DataFrame({"rot_x": motion[:, 0], "framewise_displacement": 1.0 * moved[:, 0]})
    write_run(tmp_path, confounds, series)
    options = {"band_pass": (0.01, 0.08), "confounds": ["motion"], "censor": 0.5}
    with pytest.raises(InputError, match="--repetition-time"):
        held(tmp_path, **options)
    (tmp_path / f"{RUN}_timeseries.json").write_text(json.dumps({"RepetitionTime": 2}))
    expected = inside[~moved[:, 0]]
    assert centred(held(tmp_path, **options))[100:-100] == pytest.approx(
        expected[100:-100], abs=0.15
    )
    with pytest.raises(InputError, match="in seconds"):
        held(tmp_path, **options, repetition_time=2000)


def test_the_result_records_each_site_s_cleaning(tmp_path):
    write_run(tmp_path, MOTION.assign(non_steady_state_outlier00=flags(0)))
    result = learn({"west": tmp_path}, confounds=["motion"], test="timeseries")
    assert result.settings["cleaning"] == {
        "west": ["confounds regressed out: motion", "non-steady-state frames dropped"]
    }


def test_arrays_are_cleaned_or_refused(tmp_path):
    stacked = np.stack([SERIES, pd.DataFrame(chain(FRAMES, seed=1))])
    np.save(tmp_path / "stacked.npy", stacked)
    expected = residuals(stacked[0], stacked[0].mean(axis=1), np.arange(FRAMES))
    for source in (stacked, tmp_path):
        holdings = held(source, names=list("xzy"), global_signal=True, detrend=True)
        assert centred(holdings) == pytest.approx(expected, abs=1e-8)
        for options in ({"confounds": ["motion"]}, {"censor": 0.5}):
            with pytest.raises(InputError, match="a file for each run"):
                held(source, **options)


@pytest.mark.parametrize(
    ("frames", "options"),
    [(60, {"confounds": ["c*"]}), (200, {"band_pass": (0.01, 0.08), "repetition_time": 2})],
)
def test_cleaning_makes_no_edges_over_many_subjects(tmp_path, frames, options):
    rng = np.random.default_rng(0)
    for subject in range(20):
        for name, width in (("timeseries", 40), ("desc-confounds_timeseries", 24)):
            table = pd.DataFrame(rng.normal(size=(frames, width))).add_prefix("c")
            write_tsv(table.round(3), tmp_path / f"sub-{subject}_{name}.tsv")
    with here({"site": tmp_path}, test="timeseries", **options) as site:
        log_p = site.ask(Queries.of((x, y, ()) for x in range(40) for y in range(x))).log_p
    assert np.isfinite(log_p).all()
    assert np.mean(log_p < np.log(0.05)) < 0.08


def test_slow_confounds_cost_slow_series_more_than_their_number(tmp_path):
    """Charged one degree of freedom each, they make half of these nulls into edges."""
    rng = np.random.default_rng(0)
    write_smooth_runs(tmp_path, rng, subjects=20, frames=200, confounds=24, smoothness=0.8)
    assert 0.02 < rejections(tmp_path, "timeseries", 0, confounds=["c*"]) < 0.09
