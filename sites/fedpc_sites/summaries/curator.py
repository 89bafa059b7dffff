"""The one holder of the rows in a private release. All that it returns has passed `_noised`.

Each method adds up a vector of whole numbers for each person, which depends on that person's row
and on its arguments alone, and whose length is bounded. OpenDP adds discrete Gaussian noise for
that bound, and tells what the noise has cost in zero-concentrated differential privacy.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.base.errors import InputError, RunError

# Makes a column-by-person table of a variable-by-person one, each person's part from their own.
Columns = Callable[[Floats], Floats]

# A row of the greatest length is cut into this many whole steps.
_STEPS = 1 << 14
# The products of a block then add up exactly in floating point.
_ROWS_PER_BLOCK = 1 << 13
_MARGIN = 1 - 1e-9


class Noisy(NamedTuple):
    """Released numbers, and the standard deviation of the noise in each."""

    values: Floats
    noise: float


class Curator:
    """Spends shares of one guarantee on a variable-by-person table with NaN for gaps."""

    def __init__(self, values: Floats, epsilon: float, delta: float) -> None:
        self._values = values
        self._whole = self._left = concentrated_budget(epsilon, delta)

    def histograms(self, edges: Sequence[Floats], share: float) -> list[Noisy]:
        """Count each variable's values between its edges, and last its gaps."""
        counts = [_counts(*pair) for pair in zip(self._values, edges, strict=True)]
        # A person adds 1 to one count of each variable.
        values, noise = self._noised(np.concatenate(counts), math.sqrt(len(counts)), share)
        ends = np.cumsum([len(it) + 2 for it in edges])
        return [Noisy(part, noise) for part in np.split(values, ends[:-1])]

    def lengths(self, columns: Columns, edges: Floats, share: float) -> Noisy:
        """Count the people by the length of their row of columns."""
        lengths = [np.linalg.norm(block, axis=0) for block in self._blocks(columns)]
        # A person adds 1 to one count.
        return self._noised(_counts(np.concatenate(lengths), edges), 1.0, share)

    def products(self, columns: Columns, longest: float, share: float) -> Noisy:
        """Sum the products of the columns, with no row longer than `longest`."""
        total: Any = 0
        for block in self._blocks(columns):
            steps = _bounded(block, longest)
            total += (steps @ steps.T).astype(np.int64)
        # A person adds the outer product of their row, whose length is the square of the row's.
        values, noise = self._noised(total, float(_STEPS**2), share)
        unit = (longest / _STEPS) ** 2
        return Noisy((values + values.T) / 2 * unit, noise * unit / math.sqrt(2))

    def _blocks(self, columns: Columns) -> Iterator[Floats]:
        for start in range(0, max(self._values.shape[1], 1), _ROWS_PER_BLOCK):
            block = columns(self._values[:, start : start + _ROWS_PER_BLOCK])
            yield np.nan_to_num(block, copy=False, posinf=0, neginf=0)

    def _noised(self, exact: Ints, sensitivity: float, share: float) -> Noisy:
        noise = sensitivity / math.sqrt(2 * share * self._whole) / _MARGIN
        mechanism = _gaussian(noise)
        self._left -= mechanism.map(sensitivity)
        if self._left < 0:
            raise RunError("The steps of this release would spend more than its guarantee allows.")
        noisy = mechanism(exact.ravel().tolist())
        return Noisy(np.array(noisy, float).reshape(exact.shape), noise)


@cache
def concentrated_budget(epsilon: float, delta: float) -> float:
    """Return the largest rho for which rho-zCDP implies this guarantee."""
    if not (1e-3 <= epsilon <= 100 and 1e-15 <= delta <= 0.01):
        raise InputError(
            "--epsilon must be from 0.001 to 100, and --delta from 1e-15 to 0.01; got "
            f"{epsilon:g} and {delta:g}. Usual values are 1 and 1e-6."
        )
    from opendp.combinators import make_zCDP_to_approxDP
    from opendp.mod import binary_search

    def suffices(noise: float) -> bool:
        return bool(make_zCDP_to_approxDP(_gaussian(noise)).map(1.0).epsilon(delta) <= epsilon)

    return _gaussian(binary_search(suffices, (0.01, 1e5))).map(1.0)


@lru_cache(8)
def _gaussian(noise: float) -> Any:
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    whole_numbers = domains.vector_domain(domains.atom_domain(T="i64"))
    return measurements.make_gaussian(whole_numbers, metrics.l2_distance(T=float), noise)


def _counts(values: Floats, edges: Floats) -> Ints:
    places = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return np.bincount(places, minlength=len(edges) + 2)


def _bounded(block: Floats, longest: float) -> Floats:
    """Return the rows in whole steps. Cutting towards 0 makes none longer."""
    lengths = np.maximum(np.linalg.norm(block, axis=0), longest)
    return np.trunc(block * (_STEPS * _MARGIN / lengths))
