"""The score of experiments, in the form that the order search takes."""

import math
from collections.abc import Iterator

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import PAD, Queries
from fedpc.results.result import SiteEvidence
from fedpc.search.experiments.families import Charges, fit_families, total_scatter
from fedpc.search.experiments.moments import Experiments
from fedpc.search.run import SearchRun
from fedpc.search.score.criteria import edge_threshold

# The chance that normal data show any shift by luck is below this.
_LEVEL = 0.01
# No model is exact, so with many rows a part must also add this much likelihood for each row. For a
# shift, that is a fifth of a standard deviation in the mean, and for an edge a correlation of 0.02.
_LEAST_SHIFT, _LEAST_EDGE, _LEAST_CURVE = 0.02, 0.0002, 0.002
# An own slope gains 0.5 by luck.
_SLOPE = 1.5


class SharedMechanisms:
    """Equivalent DAGs tie, unless a shift or a curve tells them apart.

    Args:
        declared: For each experiment and variable, whether it is known to shift.
        curves: Whether parents may act through cubics.
    """

    def __init__(
        self, run: SearchRun, data: Experiments, declared: Bools, penalty: float, *, curves: bool
    ) -> None:
        self._run, self._data, self._total = run, data, total_scatter(data)
        rows, size = data.sizes.sum(), len(run.variables)
        edge = edge_threshold(rows, size) / 2
        # Long tails make variances differ by luck. A variable's parents hide those of its noise.
        tails = np.maximum(np.maximum(data.kurtosis, data.kurtosis.mean()) - 2, 1)
        shift = tails * math.log(declared.size / _LEVEL) + _LEAST_SHIFT * data.sizes[:, None]
        self.edge_cost = penalty * (edge + _LEAST_EDGE * rows)
        self.charges = Charges(
            edge=self.edge_cost,
            curve=penalty * (2 * edge + _LEAST_CURVE * rows) if curves else math.inf,
            slope=penalty * _SLOPE,
            shift=penalty * np.where(declared, 2 * _SLOPE, shift),
            declared=declared,
        )
        pairs = Queries.marginal(*np.nonzero(~np.eye(size, dtype=bool)))
        self.marginal: Floats = np.zeros((size, size))
        self.marginal[pairs.y, pairs.x] = self.gains(pairs, timed=False)

    def fit(self, children: Ints, parents: Ints) -> tuple[Floats, Bools]:
        """Return each family's score, and the experiments in which it shifts."""
        # One order of the parents gives one score, to the last digit.
        in_order = np.sort(np.column_stack([parents, np.full(len(parents), PAD)]), axis=1)
        tables = (np.ascontiguousarray(it, np.int32) for it in (children, in_order[:, 1:]))
        return fit_families(self._data, self._total, self.charges, *tables)

    def gains(self, queries: Queries, *, timed: bool) -> Floats:
        if timed:
            self._run.check_time()
        heads = np.column_stack([queries.y, queries.given])
        new = np.append(True, (heads[1:] != heads[:-1]).any(axis=1))[: len(queries)]
        without_x = self.fit(queries.y[new], queries.given[new])[0][np.cumsum(new) - 1]
        return self.fit(queries.y, np.column_stack([queries.given, queries.x]))[0] - without_x

    def by_site(self, queries: Queries) -> Iterator[list[SiteEvidence]]:
        """A shared regression's gain is no sum of the sites' own."""
        return ([] for _ in range(len(queries)))
