"""The level up to which a p-value keeps an edge: fixed, or bounding the share of false edges.

An edge's largest p-value is a valid p-value for its absence, provided that a true separating set
was among those tried. So the step-up rule of Benjamini and Hochberg (1995) applies to those, as in
Li and Wang (2009). Largest p-values only rise, so the level only falls, and one pass is enough.

With k edges among m pairs, only the other pairs can be there by chance. So the level is
fdr k / (m - k + 1), which loses less on a dense graph than fdr k / m. It is never above fdr / 2.

>>> edge_q_values(np.log([1e-6, 0.001, 0.002]), pairs=32).round(5).tolist()
[3e-05, 0.0155, 0.02]
"""

import math

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.p_values import SMALLEST_P

DEFAULT_FDR = 0.1


class Level:
    """Give either `alpha`, which fixes the level, or `fdr`.

    Attributes:
        log: The log of the level as it stands.
        usual: The log of the level for a test that decides no edge, such as a collider's.
    """

    def __init__(self, alpha: float | None, fdr: float | None) -> None:
        self._alpha, self.fdr = alpha, None if alpha else fdr or DEFAULT_FDR
        self.log = math.log(alpha or (fdr or DEFAULT_FDR) / 2)
        self.usual = self.log if alpha else max(self.log, math.log(DEFAULT_FDR / 2))

    @property
    def firm(self) -> float:
        """The log p-value below which an edge is beyond chance: alpha cubed, at a fixed level."""
        return self.log + 2 * self.usual

    def lower(self, log_p: Floats, pairs: int) -> None:
        """Take the highest level at which the edges with these p-values meet the rate."""
        if self.fdr:
            levels = math.log(self.fdr) - _log_chances(len(log_p) or 1, pairs)
            passing = np.flatnonzero(np.sort(log_p) <= levels)
            self.log = min(self.log, float(levels[passing.max(initial=0)]))

    def as_settings(self) -> dict[str, float | None]:
        return {"fdr": self.fdr, "alpha": self._alpha or math.exp(self.log)}


def edge_q_values(log_p: Floats, pairs: int) -> Floats:
    """Return, for each edge, the smallest false discovery rate at which it would stay."""
    order, q = np.argsort(log_p), np.empty(len(log_p))
    own = np.exp(np.minimum(log_p[order] + _log_chances(len(log_p), pairs), 0))
    q[order] = np.fmin.accumulate(own[::-1])[::-1]
    return np.maximum(q, SMALLEST_P)


def expected_false(q: Floats) -> float:
    """Bound the expected number of false edges: the best k at their rate, and all the others."""
    best = np.arange(1, len(q) + 1)
    return float(np.min(best * np.sort(q) + len(q) - best, initial=len(q)))


def _log_chances(edges: int, pairs: int) -> Floats:
    """Return the log of the pairs that could be joined by chance, for each of 1, 2, ... edges."""
    found = np.arange(1, edges + 1)
    return np.log(np.maximum((pairs - found + 1) / found, 2))
