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
    before = _spectrum_before(after, _transformed(basis, kept))
    seeming, real = (min(1 / (after @ it), kept.sum()) for it in (after, before))
    return max(len(basis), round(seeming - real))


def _spectrum_before(after: Floats, basis: np.ndarray) -> Floats:
    """Undo the regression's effect on a spectrum, by Richardson and Lucy's iteration."""
    taken = np.sum(np.abs(basis) ** 2, axis=0)

    def regressed(spectrum: Floats) -> Floats:
        fitted = ((basis * spectrum) @ basis.conj().T) @ basis
        left = spectrum * (1 - 2 * taken) + np.sum(basis.conj() * fitted, axis=0).real
        return np.maximum(left, _TINY / len(spectrum))

    before = after
    for _ in range(_STEPS):
        before = before * regressed(after / regressed(before)) / np.maximum(1 - taken, _TINY)
    return before


def _normalised(series: Floats) -> Floats:
    centred = series - series.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)


def _transformed(series: Floats, kept: Bools) -> np.ndarray:
    spaced = np.zeros((len(series), len(kept)))
    spaced[:, kept] = series
    return np.asarray(fft.fft(spaced, norm="ortho"))
