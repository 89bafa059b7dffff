"""The score of experiments, in the form that the order search takes."""

import math
from collections.abc import Iterator

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Queries
from fedpc.results.result import SiteEvidence
from fedpc.search.experiments.families import Charges, Fits, fit_families, total_scatter
from fedpc.search.experiments.moments import Experiments
from fedpc.search.run import SearchRun
from fedpc.search.score.criteria import edge_threshold

# The chance that normal data show any shift by luck is below this.
_LEVEL = 0.01
# No model is exact, so with many rows a part must also add this much likelihood for each row. For a
# shift, that is a fifth of a standard deviation in the mean, and for an edge a correlation of 0.02.
_LEAST_SHIFT, _LEAST_EDGE, _LEAST_CURVE = 0.02, 0.0002, 0.002
# An instrument's offset may drift between experiments by this share of its noise.
_DRIFT = 0.05
# An own slope gains 0.5 by luck.
_SLOPE = 1.5
# The scores of so many families take 200 MB.
_MOST_REMEMBERED = 2_000_000


class SharedMechanisms:
    """Equivalent DAGs tie, unless a shift or a curve tells them apart.

    Args:
        declared: For each experiment and variable, whether it is known to shift.
        curves: Whether parents may act through cubics.
        steady: Allow for drift, in place of a least size for an edge. Drift would pass for an edge
            from whatever an experiment moves far. This judges weak edges best, but not shifts.
    """

    def __init__(
        self,
        run: SearchRun,
        data: Experiments,
        declared: Bools,
        penalty: float,
        *,
        curves: bool = True,
        steady: bool = False,
    ) -> None:
        if steady:
            # Drift adds to the sampling error of each mean, and so takes from its weight.
            data = data._replace(means=data.means / np.sqrt(1 + np.median(data.sizes) * _DRIFT**2))
        self._run, self._data, self._total = run, data, total_scatter(data)
        self.sizes = data.sizes
        rows, size = data.sizes.sum(), len(run.variables)
        edge = edge_threshold(rows, size) / 2
        # Long tails make variances differ by luck. A variable's parents hide those of its noise.
        tails = np.maximum(np.maximum(data.kurtosis, data.kurtosis.mean()) - 2, 1)
        shift = tails * math.log(declared.size / _LEVEL) + _LEAST_SHIFT * data.sizes[:, None]
        self.edge_cost = penalty * (edge + _LEAST_EDGE * rows * (not steady))
        self.charges = Charges(
            edge=self.edge_cost,
            curve=penalty * (2 * edge + _LEAST_CURVE * rows) if curves else math.inf,
            slope=penalty * _SLOPE,
            shift=penalty * np.where(declared, 2 * _SLOPE, shift),
            declared=declared,
        )
        self._codes = np.random.default_rng(0).integers(1 << 62, size=(2, size + 1))
        self._codes[:, PAD] = 0
        self._known: dict[int, float] = {}
        pairs = Queries.marginal(*np.nonzero(~np.eye(size, dtype=bool)))
        self.marginal: Floats = np.zeros((size, size))
        self.marginal[pairs.y, pairs.x] = self.gains(pairs, timed=False)

    def fit(self, children: Ints, parents: Ints, *, errors: bool = False) -> Fits:
        # One order of the parents gives one score, to the last digit.
        in_order = np.sort(np.column_stack([parents, np.full(len(parents), PAD)]), axis=1)
        tables = (np.ascontiguousarray(it, np.int32) for it in (children, in_order[:, 1:]))
        return fit_families(self._data, self._total, self.charges, *tables, errors=errors)

    def gains(self, queries: Queries, *, timed: bool) -> Floats:
        if timed:
            self._run.check_time()
        with_x = self._scores(queries.y, np.column_stack([queries.given, queries.x]))
        return with_x - self._scores(queries.y, queries.given)

    def _scores(self, children: Ints, parents: Ints) -> Floats:
        """Many paths lead to the same family, which is known by the sum of random codes."""
        keys = self._codes[0, children] + self._codes[1][parents].sum(axis=1)
        keys, first, again = np.unique(keys, return_index=True, return_inverse=True)
        scores = np.array([self._known.get(key, np.nan) for key in keys.tolist()])
        new = np.isnan(scores)
        scores[new] = self.fit(children[first[new]], parents[first[new]]).scores
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        self._known.update(zip(keys[new].tolist(), scores[new].tolist(), strict=True))
        return scores[again]

    def by_site(self, queries: Queries) -> Iterator[list[SiteEvidence]]:
        """A shared regression's gain is no sum of the sites' own."""
        return ([] for _ in range(len(queries)))
