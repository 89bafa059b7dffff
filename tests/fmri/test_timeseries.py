import math

import numpy as np
import pytest
from scipy import signal, stats

from fedpc import compare
from tests.fmri.series import abide_series, netsim, rejections, strangers
from tests.support import chain, learn, verdict


def smooth(rng, coefficient, shape):
    """Return AR(1) series of unit variance along the first axis."""
    noise = rng.standard_normal((shape[0] + 50, *shape[1:])) * math.sqrt(1 - coefficient**2)
    return signal.lfilter([1], [1, -coefficient], noise, axis=0)[50:]


def test_the_effective_size_is_bartletts():
    x, y = stats.zscore(smooth(np.random.default_rng(0), 0.7, (200, 2))).T
    lags = range(1, math.ceil(2 * math.sqrt(200)))
    size = 201.5 / (1 + 2 * sum((x[k:] @ x[:-k]) * (y[k:] @ y[:-k]) / 200**2 for k in lags))
    expected = 2 * stats.norm.sf(abs(math.atanh(x @ y / 200)) * math.sqrt(size - 4.5))
    assert verdict({"x": x, "y": y}, test="timeseries").p == pytest.approx(expected, rel=1e-4)


def test_a_common_cause_rougher_than_the_noise():
    rng = np.random.default_rng(1)

    def subject():
        z = smooth(rng, 0.5, (200, 1))
        return np.hstack([z + smooth(rng, 0.8, (200, 25)), z])

    studies = [[subject() for _ in range(30)] for _ in range(4)]
    assert np.mean([rejections(study, "timeseries", given=1) for study in studies]) <= 0.10
    assert rejections(studies[0], "fisher-z", given=1) > 0.9


@pytest.mark.parametrize("gaps", ["scattered", "blocks"])
def test_lags_respect_censored_frames(gaps):
    rng = np.random.default_rng(2)

    def subject():
        lost = rng.random(240) < 0.3 if gaps == "scattered" else np.repeat(rng.random(24) < 0.3, 10)
        return np.where(lost[:, None], np.nan, smooth(rng, 0.8, (240, 25)))

    studies = [[subject() for _ in range(30)] for _ in range(4)]
    assert 0.01 <= np.mean([rejections(study, "timeseries", given=0) for study in studies]) <= 0.10


@pytest.mark.parametrize("given", [0, 2])
def test_regions_of_different_people_are_independent(public_data, given):
    series, rng = abide_series(public_data / "abide"), np.random.default_rng(3)
    studies = [strangers(series, rng) for _ in range(4)]
    assert 0.03 <= np.mean([rejections([one], "timeseries", given) for one in studies[0]]) <= 0.08
    assert np.mean([rejections(study, "timeseries", given) for study in studies]) <= 0.10


@pytest.mark.parametrize("name", ["sim1", "sim2", "sim3"])
def test_netsim(public_data, name):
    dag, sites = netsim(public_data / "netsim" / f"{name}.mat")
    errors = compare(learn(sites, test="timeseries"), dag)
    assert errors.omissions == 0
    assert errors.commissions <= 1


def test_the_whole_brain_of_abide(public_data):
    result = learn(sorted((public_data / "abide").iterdir())[:3], test="timeseries")
    assert (len(result.variables), result.complete) == (111, True)
    assert result.stats.tests < 1_000_000
    assert sum(result.edge(f"{at}01", f"{at}02") is not None for at in range(1, 49)) >= 34


def test_only_autocorrelated_rows_under_another_test_are_warned_of():
    def warned(table, test):
        return any("--test timeseries" in warning for warning in learn([table], test=test).warnings)

    series = smooth(np.random.default_rng(4), 0.6, (200, 4))
    assert warned(series, "fisher-z")
    assert not warned(series, "auto")
    assert not warned(series, "timeseries")
    assert not warned(chain(), "fisher-z")


def test_the_warning_on_public_data(public_data):
    def warned(sources, **options):
        warnings = learn(sources, {"max_depth": 0}, test="fisher-z", **options).warnings
        return any("--test timeseries" in warning for warning in warnings)

    assert warned([public_data / "abide" / "NYU"])
    assert warned([public_data / "netsim" / "sim1.mat"], array="ts", sample_length=200)
    assert not warned(sorted((public_data / "wine").glob("*.csv")))
