"""The likelihood of a family, which is a variable and its parents: all that a score needs.

Each model gives a set of variables one number, the log likelihood of their joint law. A family has
that of all its members less that of the parents, and so equivalent DAGs tie. The likelihood is the
maximum, or else `bayesian`: the mean under the prior of BGe (Kuipers, Moffa and Heckerman 2014) or
of BDeu (Heckerman, Geiger and Chickering 1995).
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fedpc.base.arrays import Floats, Ints, kernel, kernel_part
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.contingency import ROW_BLOCK, Codes, codes_of, count_cells
from fedpc_sites.models.covariances import gather
from fedpc_sites.models.gaussian import Covariance
from fedpc_sites.models.least_squares import regress_out

# The sets of a query (x, y | Z).
_Z, _ZX, _ZY, _ZXY = range(4)
# Every column gets this much noise, so that one which others determine still has a likelihood.
_NOISE = 1e-10
_SPARE_ROWS = 2
# BGe's prior has one row for the means, and two more degrees of freedom than there are columns.
_PRIOR_SCATTER, _PRIOR_DOF = 0.5, 2
# BDeu's equivalent sample size.
_PRIOR_ROWS = 10.0
_MOST_CELLS = 1 << 18


class Families(NamedTuple):
    """The log likelihood ratios of y with the parents Z and x, and with Z alone, against none.

    Attributes:
        parameters: How many x adds. There are none if x or y is constant.
        reason: Where there is one, no number holds.
    """

    with_x: Floats
    without_x: Floats
    parameters: Floats
    reason: Ints


class Model(ABC):
    """A sample's joint law. The attributes are those of a `Covariance`."""

    def __init__(self, widths: Ints, size: float, inflation: Floats | None = None) -> None:
        self.size, self.inflation = size, inflation
        # The last entry is for the padding of a query.
        self._widths = np.append(widths, 0)
        self._alone: dict[bool, Floats] = {}

    def families(self, queries: Queries, *, bayesian: bool) -> Families:
        if bayesian not in self._alone:
            each = np.arange(len(self._widths) - 1)
            self._alone[bayesian] = self._of_sets(Queries.marginal(each, each), bayesian)[0][_ZY]
        sets, parameters, reason = self._of_sets(queries, bayesian)
        alone = self._alone[bayesian][queries.y]
        without_x = sets[_ZY] - sets[_Z] - alone
        with_x = np.where(parameters > 0, sets[_ZXY] - sets[_ZX] - alone, without_x)
        return Families(with_x, without_x, parameters, reason * (parameters > 0))

    @abstractmethod
    def _of_sets(self, queries: Queries, bayesian: bool) -> tuple[Floats, Floats, Ints]:
        """Return the log likelihoods of each query's four sets, its parameters and its `Reason`."""


class Gaussian(Model):
    def __init__(self, covariance: Covariance) -> None:
        super().__init__(np.diff(covariance.starts), covariance.size, covariance.inflation)
        self._covariance = covariance

    def _of_sets(self, queries: Queries, bayesian: bool) -> tuple[Floats, Floats, Ints]:
        correlations, starts, rows, size, _ = self._covariance
        x, y = self._widths[queries.x], self._widths[queries.y]
        given = self._widths[queries.given].sum(axis=1)
        logs, room = np.empty((4, len(queries))), int((given + x + y).max(initial=0))
        noise = _PRIOR_SCATTER / size if bayesian else _NOISE
        _log_determinants(
            correlations, starts, noise, queries.x, queries.y, queries.given, room, logs
        )
        if bayesian:
            columns = given + np.array([0 * x, x, y, x + y])
            sets = _bge_terms(size, room)[columns] - (size + _PRIOR_DOF + columns) / 2 * logs
        else:
            sets = -size / 2 * logs
        too_few = given + x + y + _SPARE_ROWS > rows
        return sets, 1.0 * x * y, too_few * np.uint8(Reason.TOO_FEW_ROWS)


class Multinomial(Model):
    """For a sample without gaps, whose variables are all discrete."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample.widths, sample.rows)
        self._codes = codes_of(sample)

    def _of_sets(self, queries: Queries, bayesian: bool) -> tuple[Floats, Floats, Ints]:
        x, y = self._widths[queries.x], self._widths[queries.y]
        strata = np.prod(self._widths[queries.given] + 1.0, axis=1)
        cells = strata * (x + 1) * (y + 1)
        counted = np.where(cells <= _MOST_CELLS, cells, 0).astype(np.int64)
        sets, prior = np.zeros((4, len(queries))), _PRIOR_ROWS * bayesian
        _sum_cells(self._codes, prior, queries.x, queries.y, queries.given, counted, sets)
        return sets, strata * x * y, (counted == 0) * np.uint8(Reason.SPARSE)


def _bge_terms(rows: float, most: int) -> Floats:
    """Return the part of BGe that depends on the number of columns, less its linear term."""
    count = np.arange(most + 1)
    dof = _PRIOR_DOF + count
    gammas = np.cumsum(gammaln((rows + dof) / 2) - gammaln(dof / 2))
    return gammas + count * dof / 2 * math.log(_PRIOR_SCATTER / rows)


@kernel
def _log_determinants(
    correlations: Floats,
    starts: Ints,
    noise: float,
    x: Ints,
    y: Ints,
    given: Ints,
    room: int,
    logs: Floats,
) -> None:
    columns, scatter = np.empty(room, np.int32), np.empty((room, room))
    without_x = np.empty((room, room))
    for query in range(len(x)):
        size = x_start = y_start = 0
        for k in range(given.shape[1] + 2):
            x_start, y_start = y_start, size
            variable = (
                given[query, k] if k < given.shape[1] else (x[query], y[query])[k - given.shape[1]]
            )
            for column in range(starts[variable], starts[variable + 1] * (variable != PAD)):
                columns[size] = column
                size += 1
        gather(correlations, columns, size, scatter)
        for i in range(size):
            scatter[i, i] += noise
        logs[_Z, query] = of_z = _log_pivots(scatter, 0, x_start, size, noise)
        for i in range(y_start, size):
            for j in range(i, size):
                without_x[i, j] = scatter[i, j]
        logs[_ZY, query] = of_z + _log_pivots(without_x, y_start, size, size, noise)
        logs[_ZX, query] = of_zx = of_z + _log_pivots(scatter, x_start, y_start, size, noise)
        logs[_ZXY, query] = of_zx + _log_pivots(scatter, y_start, size, size, noise)


@kernel_part
def _log_pivots(scatter: Floats, start: int, stop: int, size: int, least: float) -> float:
    """Regress a block out of the later columns, and return the log of its determinant."""
    total = 0.0
    for pivot in range(start, stop):
        scatter[pivot, pivot] = max(scatter[pivot, pivot], least)
        total += np.log(scatter[pivot, pivot])
        regress_out(scatter, pivot, size)
    return total


@kernel
def _sum_cells(
    data: Codes, prior: float, x: Ints, y: Ints, given: Ints, cells: Ints, sets: Floats
) -> None:
    columns, most = np.empty(given.shape[1] + 2, np.int32), data.codes.shape[1]
    for count in cells:
        most = max(most, count)
    table, index = np.empty(most + 1, np.int32), np.empty(ROW_BLOCK, np.uint32)
    masks = np.empty((2, data.planes.shape[1]), np.uint64)
    for query in range(len(x)):
        depth = 0
        for k in range(given.shape[1]):
            columns[depth] = given[query, k]
            depth += given[query, k] != PAD
        columns[depth], columns[depth + 1] = x[query], y[query]
        r, c = data.levels[x[query]], data.levels[y[query]]
        strata = cells[query] // (r * c)
        count_cells(data, columns[: depth + 2], cells[query], table, masks, index)
        for start in range(0, cells[query], r * c):
            stratum = 0
            for i in range(r):
                margin = 0
                for j in range(c):
                    margin += table[start + i * c + j]
                    sets[_ZXY, query] += _of_cell(table[start + i * c + j], prior / cells[query])
                sets[_ZX, query] += _of_cell(margin, prior / (strata * r))
                stratum += margin
            for j in range(c):
                margin = 0
                for i in range(r):
                    margin += table[start + i * c + j]
                sets[_ZY, query] += _of_cell(margin, prior / (strata * c))
            sets[_Z, query] += _of_cell(stratum, prior / strata)


@kernel_part
def _of_cell(count: int, prior: float) -> float:
    if count == 0:
        return 0.0
    return math.lgamma(prior + count) - math.lgamma(prior) if prior else count * math.log(count)
