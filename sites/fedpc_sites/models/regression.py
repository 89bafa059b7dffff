"""The model layer for one regression at a time, whose arithmetic is NumPy's.

Tests run whole batches in compiled code. Effects and fitted models are few, so they reach the same
routines through the thin kernels here.
"""

from collections.abc import Sequence

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel
from fedpc.queries.batches import PAD
from fedpc_sites.design.columns import Rows, fill_design, room_for
from fedpc_sites.design.dropout import predictors_of
from fedpc_sites.design.rows import complete_rows, sampling_of
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.scales import VALUES, Scales, scales_of
from fedpc_sites.design.splines import LINE, MOST_CURVES
from fedpc_sites.models.events import Outcome, fit_events
from fedpc_sites.models.least_squares import Basis, whitening
from fedpc_sites.models.variances import serial_inflation
from fedpc_sites.models.weighting import Augmentation, augment, weigh_complete_rows

_CONVERGED = 1e-12
_FEWEST_TO_WEIGH = 20


class Cases:
    """The complete `rows` of a regression, with their `weights` for sampling and for drop-out.

    Leaving out rows is harmless if only the covariates predict who is left out.
    """

    def __init__(self, sample: Sample, outcome: int, covariates: Sequence[int]) -> None:
        self._sample, self._scales = sample, sample.derived(scales_of)
        self._sampling, self._augmentation = sample.derived(sampling_of), None
        variables = np.array([outcome, *covariates])
        self.rows = self._everyone = complete_rows(sample, variables)
        predictors = np.setdiff1d(sample.derived(predictors_of)[variables], PAD).astype(np.int32)
        if len(np.setdiff1d(predictors, covariates)):
            predicted = complete_rows(sample, np.append(variables, predictors))
            if len(predicted) >= _FEWEST_TO_WEIGH:
                self.rows, self._everyone = predicted, complete_rows(sample, predictors)
        roots = self._sampling.roots
        roots = roots[self._everyone] if len(roots) else np.ones(len(self._everyone))
        if len(self._everyone) > len(self.rows):
            everyone, room = _all_of(self._everyone), self._room(predictors)
            self._augmentation = _weigh(
                self._scales, predictors, everyone, _all_of(self.rows), roots, room
            )
        self.weights = roots[: len(self.rows)] ** 2
        self.are_clustered = sample.units is not None
        self.are_plain = not (self.are_clustered or len(self._sampling.roots) or self._augmentation)

    def columns(self, given: Sequence[int], support: float = 0) -> Floats:
        """Return the constant and the covariates, with the curves that so many rows can afford."""
        scales, covariates = self._scales, np.array(given, np.int32)
        if not support:
            scales = scales._replace(line=np.full_like(scales.line, VALUES))
        dependence = self._sampling.dependence[covariates].max(initial=1)
        rows = Rows(self.rows, len(self.rows), support / dependence)
        columns = np.empty((self._room(covariates), rows.size))
        starts = np.empty((2, len(given) + 1), np.int64)
        curves = MOST_CURVES if support else LINE
        return columns[: _fill(scales, covariates, rows, curves, columns, starts)]

    def augmented(self, terms: Floats) -> Floats:
        """Turn the complete rows' weighted terms of a sum into those of all who are counted."""
        if self._augmentation is None:
            return terms
        terms = np.resize(terms, self._augmentation.spare.shape[1])
        _augment(terms, self._augmentation)
        return terms[: len(self._everyone)]

    def by_unit(self, terms: Floats) -> Floats:
        """Add up the terms of the complete rows, or of all who are counted, in each cluster."""
        rows = self.rows if len(terms) == len(self.rows) else self._everyone
        return np.bincount(self._sampling.units[rows], terms) * 1.0 if self.are_clustered else terms

    def serial_inflation(self, first: Floats, second: Floats) -> float:
        times = self._sample.times.astype(np.int64)
        return _inflation(first, second, _all_of(self.rows), times, np.empty((3, times[-1] + 1)))

    def _room(self, covariates: Ints) -> int:
        return room_for(self._scales, covariates[None], np.empty((1, 0), np.int32))


def orthonormal(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return uncorrelated columns of variance 1 that span the same, and the map to them."""
    to_basis = whitening(columns * weights @ columns.T / weights.sum())
    return to_basis @ columns, to_basis


def fit_levels(
    basis: Floats,
    codes: np.ndarray,
    weights: Floats,
    prior: float,
    exits: Ints | None = None,
    offset: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return the slopes on an `orthonormal` basis, and what is expected: see `fit_events`."""
    (size, rows), total, counts = basis.shape, weights.sum(), np.bincount(codes, weights) * 1.0
    if exits is not None:
        counts[1] = total
    expected, exits = np.empty((len(counts), rows)), np.zeros(0, int) if exits is None else exits
    coordinates = fit_events(
        Basis(np.ascontiguousarray(basis * np.sqrt(weights)), total * np.eye(size), size, rows),
        Outcome(codes.astype(np.uint8), counts, exits),
        prior,
        _CONVERGED,
        expected,
        np.zeros(rows) if offset is None else offset,
    )
    return coordinates.reshape(-1, size) / np.sqrt(total), expected


def _all_of(rows: Ints) -> Rows:
    return Rows(rows, len(rows), float(len(rows)))


@kernel
def _fill(scales: Scales, given: Ints, rows: Rows, most: int, columns: Floats, starts: Ints) -> int:
    return fill_design(scales, given, rows, most, columns, starts)


@kernel
def _weigh(
    scales: Scales, predictors: Ints, everyone: Rows, complete: Rows, roots: Floats, room: int
) -> Augmentation:
    return weigh_complete_rows(scales, predictors, everyone, complete, roots, room)


@kernel
def _augment(terms: Floats, augmentation: Augmentation) -> None:
    augment(terms, augmentation)


@kernel
def _inflation(first: Floats, second: Floats, rows: Rows, times: Ints, grid: Floats) -> float:
    return serial_inflation(first, second, rows, times, grid)
