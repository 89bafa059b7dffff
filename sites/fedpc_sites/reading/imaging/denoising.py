"""Cleaning of fMRI series: dropped frames, a band-pass filter, and regression on confounds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.base.errors import InputError
from fedpc.groups.cleaning import CONFOUNDS_LEFT_IN
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.imaging.libraries import require_fmri_extra
from fedpc_sites.reading.imaging.sidecars import (
    Nuisance,
    Sidecars,
    needs_confounds,
    repetition_time,
)
from fedpc_sites.settings import SiteSettings


class Cleaner:
    """Cleans the runs of one source, and keeps a record of the steps in plain words.

    Args:
        root: The source's file or folder, or None for data in memory.
    """

    def __init__(self, root: Path | None, settings: SiteSettings) -> None:
        self._settings = settings
        self._sidecars = Sidecars(root, settings) if root else None
        self._steps: set[str] = set()

    @property
    def steps(self) -> tuple[str, ...]:
        return tuple(sorted(self._steps))

    def cleaned(self, frames: list[Frame], file: Path | None) -> list[Frame]:
        """Clean the samples of one file, or of one table in memory."""
        if self._sidecars and file and len(frames) == 1:
            nuisance = self._sidecars.nuisance(file, frames[0].values.shape[1])
            return [self._cleaned(frames[0], nuisance, file)]
        if needs_confounds(self._settings):
            raise InputError(
                "--confounds and --censor need a file for each run, with its confounds table. "
                "For stacked or in-memory series, use --detrend, --band-pass or --global-signal, "
                "or clean them beforehand."
            )
        return [self._cleaned(it, Nuisance.none(it.values.shape[1]), file) for it in frames]

    def _cleaned(self, frame: Frame, nuisance: Nuisance, file: Path | None) -> Frame:
        settings, values = self._settings, frame.values
        if nuisance.dropped:
            if len(nuisance.present) > frame.rows and (frame.design or frame.follow_up):
                raise InputError("frames were cut out of it, so it cannot take a design.")
            values = np.full((len(values), len(nuisance.present)), np.nan)
            values[:, nuisance.present] = frame.values
            values[:, np.any(list(nuisance.dropped.values()), axis=0)] = np.nan
            if np.isnan(values).all():
                raise InputError("cleaning drops all its frames. Raise --censor, or leave it out.")
        steps = [f"{reason} dropped" for reason in nuisance.dropped]
        steps += ["XCP-D's regressors counted"] * bool(nuisance.spent)
        steps += [CONFOUNDS_LEFT_IN] * (nuisance.is_raw and not settings.confounds)
        spent = 0
        if asked := _asked_for(settings):
            if frame.labelled:
                raise InputError(
                    f"cleaning needs numbers, and column {min(frame.labelled)!r} holds labels. "
                    "Use --exclude."
                )
            values, spent = _denoised(values, nuisance.confounds, settings, file)
        self._steps |= {*steps, *asked}
        return replace(frame, values=values, regressors=nuisance.spent + spent)


def _asked_for(settings: SiteSettings) -> list[str]:
    confounds, (low, high) = ", ".join(sorted(settings.confounds)), settings.band_pass or (0, 0)
    signal = "global signal" if needs_confounds(settings) else "mean of the regions"
    steps = {
        f"confounds regressed out: {confounds}": settings.confounds,
        f"{signal} regressed out": settings.global_signal,
        "linear trend removed": settings.detrend,
        f"band-pass from {low:g} to {high:g} Hz": settings.band_pass,
    }
    return [step for step, asked in steps.items() if asked]


def _denoised(
    values: Floats, confounds: list[Floats], settings: SiteSettings, file: Path | None
) -> tuple[Floats, int]:
    """Return the residuals in the complete frames, and the degrees of freedom that they cost."""
    require_fmri_extra("cleaning")
    from nilearn.signal import clean

    from fedpc_sites.reading.imaging.degrees_of_freedom import degrees_spent

    filled = ~np.isnan(values).all(axis=1)
    kept = np.isnan(values[filled]).sum(axis=0) == 0
    if settings.global_signal and not needs_confounds(settings):
        confounds = [*confounds, values[filled].mean(axis=0)]
    if settings.detrend:
        confounds = [*confounds, np.linspace(-1, 1, len(kept))]
    if kept.sum() <= len(confounds) + 1:
        raise InputError(
            f"cleaning leaves {kept.sum()} frames for {len(confounds)} confounds. Raise --censor "
            "or choose fewer --confounds."
        )
    # Rounding would turn a constant region, or confound, into noise.
    varied = filled & (np.ptp(values[:, kept], axis=1) > 0)
    confounds = [confound for confound in confounds if np.ptp(confound[kept])]
    # Confounds pass through the same filter, or they would bring back what it took out.
    together = np.vstack([values[varied], *confounds])
    if settings.band_pass:
        seconds = settings.repetition_time or (repetition_time(file) if file else None)
        together = _filtered(together, kept, settings.band_pass, seconds)
    series, design = np.split(together[:, kept], [varied.sum()])
    spent = 0
    if len(design) and len(series):
        design -= design.mean(axis=1, keepdims=True)
        series = clean(
            series.T, confounds=design.T, detrend=False, standardize=None, filter=False
        ).T
        spent = degrees_spent(series, design, kept)
    result = np.full_like(values, np.nan)
    result[np.ix_(varied, kept)] = series
    return result, spent


def _filtered(
    series: Floats, kept: Bools, band: tuple[float, float], seconds: float | None
) -> Floats:
    """Apply a Butterworth filter. Dropped frames are bridged first, so that no spike rings on."""
    from nilearn.signal import butterworth

    if not seconds or seconds < 0:
        raise InputError(
            "--band-pass needs the seconds between frames. Give --repetition-time, or "
            "RepetitionTime in a JSON file of the same name."
        )
    (low, high), nyquist = band, 0.5 / seconds
    if low >= nyquist:
        raise InputError(
            f"frames {seconds:g} s apart hold nothing above {nyquist:g} Hz. Lower --band-pass, "
            "and check that the repetition time is in seconds."
        )
    times = np.arange(len(kept))
    bridged = np.array([np.interp(times, times[kept], one[kept]) for one in series])
    if not len(series) or (not low and high >= nyquist):
        return bridged
    # The default padding doubles the variance near both ends of every region, which makes edges.
    passed = butterworth(
        bridged.T,
        1 / seconds,
        low_pass=high if high < nyquist else None,
        high_pass=low or None,
        padtype="even",
        padlen=len(times) - 1,
    )
    return np.asarray(passed).T
