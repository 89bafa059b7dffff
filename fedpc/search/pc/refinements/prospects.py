"""Prospects: which pairs a larger set might still separate, and which set to build on.

The textbook spends nearly all its tests on true edges, whose evidence no set moves. Here evidence
is on the scale of a z-score, and a pair's distance is how far that is above the level. A pair is

- *swayed* if one more variable in its leading set can move it by a good part of that distance.
  It is worth many sets, until three depths in a row have found no better one.
- *falling* if two depths like its last two, three times over, would cover the distance. It is
  worth a few.

Any other pair is left as an edge from depth 3 on.
"""

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Answers, Queries
from fedpc.search.candidates import Pools
from fedpc.search.skeleton import Skeleton

FALLS_AHEAD = 3.0
SWAYS_AHEAD = 2.0
# What that many sways come to by chance alone.
SWAY_OF_NOISE = 4.0
PATIENCE = 3


class Prospects:
    """Follows the answers of one search for adjacencies, depth by depth."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton = skeleton
        self._before = [_z(skeleton.ledger.log_p)]
        self._sway = np.zeros(len(skeleton.ledger.x))
        self._tried: list[tuple[Ints, Ints, Floats]] = []

    def distance(self, entries: Ints) -> Floats:
        return _z(self._skeleton.ledger.log_p[entries]) - _z(self._skeleton.level.log)

    def swayed(self, entries: Ints) -> Bools:
        return SWAYS_AHEAD * self._sway[entries] > self.distance(entries) + SWAY_OF_NOISE

    def hopeful(self, entries: Ints) -> Bools:
        """Flag the pairs that are swayed or falling, or for which it is too early to say."""
        if len(self._before) < 2:
            return np.ones(len(entries), bool)
        now = _z(self._skeleton.ledger.log_p[entries])
        falling = FALLS_AHEAD * (self._before[-2][entries] - now) >= self.distance(entries)
        stuck = (len(self._before) == PATIENCE) & (self._before[0][entries] == now)
        return falling | (self.swayed(entries) & ~stuck)

    def note(self, entries: Ints, queries: Queries, answers: Answers) -> None:
        """Take in answers, as if each had all the pair's rows."""
        scale = self._skeleton.ledger.marginal_rows[entries] / np.maximum(answers.rows, 1)
        z = _z(answers.log_p * scale)
        counts = np.isfinite(z) & ~self._skeleton.ledger.separated[entries]
        self._tried.append((entries[counts], queries.given[counts], z[counts]))

    def start_depth(self, pools: Pools) -> Ints:
        """Return each entry's leading set: the last depth's best that one end still offers."""
        ledger = self._skeleton.ledger
        self._before = [*self._before, _z(ledger.log_p)][-PATIENCE:]
        entries, given, z = map(np.concatenate, zip(*self._tried, strict=True))
        self._tried = []
        offered = pools.offers(Queries(ledger.x[entries], ledger.y[entries], given))
        offered &= ~np.isin(entries[:, None] * len(pools.holds) + given, pools.bystanders).any(1)
        best_first = np.flatnonzero(offered)[np.argsort(z[offered].astype("f4"), kind="stable")]
        led, first = np.unique(entries[best_first], return_index=True)
        leading = np.full((len(ledger.x), given.shape[1]), PAD, np.int32)
        leading[led] = given[best_first[first]]
        return leading

    def measure_sway(self) -> None:
        """Take the range of each pair's answers at this depth so far."""
        highest, lowest = np.zeros_like(self._sway), np.full_like(self._sway, np.inf)
        for entries, _, z in self._tried:
            np.maximum.at(highest, entries, z)
            np.minimum.at(lowest, entries, z)
        self._sway = highest - lowest


def _z(log_p: Floats | float) -> Floats:
    return np.sqrt(-2 * np.minimum(log_p, 0))
