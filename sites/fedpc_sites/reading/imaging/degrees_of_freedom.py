"""The degrees of freedom that regression on confounds costs a smooth series.

Regression turns a spectrum S into P. Bartlett's formula takes the variance of a correlation to go
with the sum of P², but the residuals are no longer stationary, and it goes with the sum of S P.
In white noise the gap is at most one degree of freedom for each confound. It is wider when
confounds and series are both slow, as they are in fMRI.
"""

import numpy as np
from scipy import fft, linalg

from fedpc.base.arrays import Bools, Floats

_STEPS = 30
_TINY = 1e-12


def degrees_spent(residuals: Floats, design: Floats, kept: Bools) -> int:
    """Return what the rows of `design` cost those of `residuals`. Both hold the `kept` frames."""
    basis = linalg.orth(_normalised(design).T).T
    after = np.mean(np.abs(_transformed(_normalised(residuals), kept)) ** 2, axis=0)
    # For each lag, the share of its pairs of frames that censoring leaves.
    pairs = fft.ifft(np.abs(fft.fft(kept)) ** 2).real / len(kept)
    uncensored = fft.fft(fft.ifft(after) / np.maximum(pairs, 1 / len(kept))).real
    before = _spectrum_before(after, _transformed(basis, kept), kept, pairs)
    seeming, real = (min(1 / (after @ it), kept.sum()) for it in (uncensored, before))
    return max(len(basis), round(seeming - real))


def _spectrum_before(after: Floats, basis: np.ndarray, kept: Bools, pairs: Floats) -> Floats:
    """Undo what censoring and regression did to a spectrum, by Richardson and Lucy's iteration."""

    def cleaned(spectrum: Floats) -> Floats:
        shaped = basis * spectrum
        fitted = (shaped @ basis.conj().T) @ basis - 2 * fft.fft(kept * fft.ifft(shaped))
        left = fft.fft(pairs * fft.ifft(spectrum)) + np.sum(basis.conj() * fitted, axis=0)
        return np.maximum(left.real, _TINY / len(spectrum))

    before, white = after, cleaned(np.ones(len(after)))
    for _ in range(_STEPS):
        before = before * cleaned(after / cleaned(before)) / white
    return before


def _normalised(series: Floats) -> Floats:
    centred = series - series.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)


def _transformed(series: Floats, kept: Bools) -> np.ndarray:
    spaced = np.zeros((len(series), len(kept)))
    spaced[:, kept] = series
    return np.asarray(fft.fft(spaced, norm="ortho"))
