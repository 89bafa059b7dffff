"""Tests, likelihoods and slopes from a matrix whose entries carry rounding or noise.

Let the weights a and b on the columns give the residuals of x and y. An error of standard deviation
e_i e_j in each correlation adds (Σ a²e²)(Σ b²e²) + (Σ a b e²)² to the variance of their product.

No matrix shows how two categories act together, and what they do to both x and y biases that
product. A guess at the bias counts as further variance.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_part
from fedpc.base.tails import ALMOST_ONE, log_chi2_sf, log_either
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.moments import POWERS
from fedpc_sites.independence.residual_test import BENT_SHARE
from fedpc_sites.models.coefficients import Fit
from fedpc_sites.models.gaussian import Covariance
from fedpc_sites.models.least_squares import TOLERANCE
from fedpc_sites.models.likelihoods import Gaussian
from fedpc_sites.models.powers import Powers
from fedpc_sites.summaries.format import MANY_STEPS, Matrix, symmetric

# With fewer rows for each column of Z, its curves are left out.
_ROWS_PER_COLUMN = 4
_SPARE_ROWS = 4
# A variance that is lost in errors this small is as good as none. In larger ones it is unknown.
_SMALL_ERROR = 0.02
# Errors can move an eigenvalue by about this many times their root sum of squares in its direction.
_FLOOR = 1.5
# An interaction is taken to explain this many times what the lesser main effects do, up to a share.
_INTERACTION, _MOST_INTERACTION = 1.5, 0.12
# So many standard deviations set a partial correlation apart from chance.
_CLEAR = 3.0
# A level whose errors are this large would only spoil the other columns of a score.
_HOPELESS = 0.3


class Tested(NamedTuple):
    """For each query a log p-value, and the z of the two first columns with its `information`."""

    log_p: Floats
    z: Floats
    information: Floats
    rows: Ints
    reason: Ints


class Correlations:
    """One sample of a summary, for the variables at the `chosen` places in it."""

    def __init__(self, matrix: Matrix, chosen: list[int], discrete: Bools) -> None:
        self.blocks, self.rows = [matrix.blocks[at] for at in chosen], matrix.rows
        self._square, self._errors = symmetric(matrix.correlations), np.square(matrix.errors)
        self._starts = np.cumsum([0, *(it.width for it in matrix.blocks)])[chosen]
        self._discrete = discrete
        self.straight = np.array([it.straight for it in self.blocks])
        self._widths = np.array([it.width for it in self.blocks])
        self._dependence = np.sqrt([it.dependence for it in self.blocks])
        # The last entry is for the padding of a query.
        self._reasons = np.array([*(it.reason for it in self.blocks), 0], np.uint8)
        self._pairs = symmetric(matrix.pairs)[np.ix_(chosen, chosen)] if matrix.pairs else None

    def test(self, queries: Queries, *, curved: bool) -> Tested:
        rows, reason = self._complete_rows(queries), self._reason(queries)
        given = queries.given[:, :0] if queries.selecting else np.sort(queries.given)[:, ::-1]
        ends = np.ascontiguousarray(np.sort([queries.x, queries.y], axis=0).T)
        widths = self._widths if curved else self.straight
        room = np.append(widths, 0)[given].sum(axis=1) + widths[ends].sum(axis=1)
        layout = np.array([self._starts, self.straight, widths, self._discrete])
        sums = np.zeros((len(queries), 6))
        asked = ends, np.ascontiguousarray(given), rows / self._dependence[ends].prod(axis=1)
        _test_all(self._square, self._errors, layout, *asked, room.max(initial=0), sums, reason)
        straight, bent = (
            np.where(dof > 0, log_chi2_sf(statistic, np.maximum(dof, 1)), np.nan)
            for statistic, dof in (sums.T[:2], sums.T[2:4])
        )
        log_p = log_either(straight, bent, BENT_SHARE)
        return Tested(log_p, sums[:, 4], sums[:, 5], rows.astype(np.int64), reason)

    @cached_property
    def powers(self) -> Powers:
        """The amounts' moments. A summary does not say how its curves were made, so it has none."""
        size = len(self.blocks)
        weights = np.zeros((size, len(self._square)))
        for at, block in enumerate(self.blocks):
            if block.amount:
                weights[at] = self._amount(at)
        products = weights @ self._square @ weights.T
        scale, covariance = np.sqrt(products.diagonal()), np.zeros((size, POWERS) * 2)
        covariance[:, 0, :, 0] = products / np.outer(*[np.where(scale > 0, scale, 1)] * 2)
        pairs: Floats | list[float] = (
            [] if self._pairs is None else self._pairs[np.ix_(scale > 0, scale > 0)]
        )
        rows = max(np.min(pairs, initial=self.rows), _SPARE_ROWS) / self._dependence.max() ** 2
        centre = np.array([block.mean or 0.0 for block in self.blocks])
        return Powers(scale, centre, np.zeros((size, POWERS)), covariance, rows)

    def slope(self, x: int, y: int, given: list[int], *, curved: bool, plain: bool) -> Fit:
        """Regress y on x and Z, in the data's units if `plain`, or else standardised."""
        query = Queries.of([(x, y, given)])
        if reason := self._reason(query)[0]:
            return Fit(Reason(reason))
        if not (self.blocks[x].amount and self.blocks[y].amount):
            return Fit(Reason.NOT_SUMMARISED)
        parts = [
            self._amount(z)
            if self.blocks[z].amount and not (curved or self._discrete[z])
            else self._columns(z)[: None if curved else self.straight[z]]
            for z in given
        ]
        design = np.vstack([*parts, self._amount(x), self._amount(y)])
        spreads = np.sqrt(np.maximum(np.vecdot(design @ self._square, design), 1e-300))
        design /= spreads[:, None]
        products, rows = design @ self._square @ design.T, self._complete_rows(query)[0]
        spare = rows / self._dependence[[x, y]].prod() - len(design)
        if spare < _SPARE_ROWS:
            return Fit(Reason.TOO_FEW_ROWS)
        inverse = np.linalg.pinv(products[:-1, :-1], TOLERANCE, hermitian=True)
        slopes = inverse @ products[:-1, -1]
        pull, residual = inverse[-1] @ design[:-1], design[-1] - slopes @ design[:-1]
        noise = _error_variance(pull, residual, self._errors)
        own = np.sqrt(_error_variance(pull, pull, self._errors))
        if abs(inverse[-1] @ products[:-1, -2] - 1) > 1e-6 or inverse[-1, -1] < 2 * own:
            return Fit(Reason.COLLINEAR)
        left = max(1 - slopes @ products[:-1, -1], TOLERANCE)
        unit = spreads[-1] / spreads[-2] if plain else 1.0
        variance = (left * inverse[-1, -1] / spare + noise) * unit**2
        return Fit(Reason.ANSWERED, slopes[-1] * unit, variance, spare, False, int(rows))

    @cached_property
    def model(self) -> Gaussian:
        """The joint law of the straight columns, in which errors count as a loss of rows."""
        parts = list(map(self._scored, range(len(self.blocks))))
        widths, design = np.array(list(map(len, parts))), np.vstack(parts)
        design /= np.sqrt(np.maximum(np.vecdot(design @ self._square, design), 1e-300))[:, None]
        owner, starts = np.repeat(np.arange(len(widths)), widths), np.append(0, np.cumsum(widths))
        errors = design**2 @ self._errors
        # Errors can make a variance negative, and none below their own size is known.
        variances, axes = np.linalg.eigh(design @ self._square @ design.T)
        floor = _FLOOR * np.sqrt(len(errors) * np.median(errors) * errors @ axes**2)
        variances = np.maximum(variances, floor + TOLERANCE)
        square, precision = (axes * variances**power @ axes.T for power in (1, -1))
        # What errors add to the residual of each column given its clear neighbours.
        partial = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
        chance = np.minimum(_CLEAR**2 * (1 / self.rows + np.outer(errors, errors)), 0.5)
        added = (precision**2 * (partial > chance)) @ errors / precision.diagonal()
        added = np.bincount(owner, added, len(widths)) / np.maximum(widths, 1)
        rows = self.rows if self._pairs is None else np.maximum(self._pairs, _SPARE_ROWS)
        doubt = np.outer(self._dependence, self._dependence) / rows + np.outer(added, added)
        used = np.outer(self.straight, self.straight) > 0
        least = doubt[np.triu(used, 1)].min(initial=1)
        inflation = np.where(used, np.maximum(doubt / least, 1), 1)
        spreads = np.sqrt(square.diagonal())
        square /= np.outer(spreads, spreads)
        return Gaussian(Covariance(square, starts, self.rows, 1 / least, inflation))

    def withheld(self, queries: Queries) -> Ints:
        """Return the `Reason` why some variable of each query cannot be adjusted for."""
        return self._reasons[np.column_stack([queries.x, queries.y, queries.given])].max(axis=1)

    def _reason(self, queries: Queries) -> Ints:
        constant = (self.straight[queries.x] == 0) | (self.straight[queries.y] == 0)
        return np.maximum(self.withheld(queries), constant * np.uint8(Reason.CONSTANT))

    def _complete_rows(self, queries: Queries) -> Floats:
        """Estimate them from the pairs. That is exact for drop-out, and for independent gaps."""
        if self._pairs is None:
            return np.full(len(queries), float(self.rows))
        pairs: Floats = self._pairs
        seen = np.append(np.where(self.straight > 0, pairs.diagonal(), np.inf), np.inf)
        members = np.sort(np.column_stack([queries.x, queries.y, queries.given]))
        members = np.take_along_axis(members, np.argsort(seen[members], stable=True), axis=1).T
        rows = np.minimum(seen[members[0]], self.rows)
        for at, member in enumerate(members[1:], start=1):
            shares = pairs[members[:at], member] / np.maximum(seen[members[:at]], 1)
            rows *= np.where(np.isinf(seen[member]), 1, shares.max(axis=0) * shares.all(axis=0))
        return rows

    def _scored(self, variable: int) -> Floats:
        """Return the columns by which a variable enters a score."""
        block = self.blocks[variable]
        if block.amount and block.straight >= MANY_STEPS:
            return self._amount(variable)
        columns = self._columns(variable)[: block.straight]
        errors = columns @ self._errors
        return columns[errors <= max(_HOPELESS, errors.min(initial=np.inf))]

    def _columns(self, variable: int) -> Floats:
        return np.eye(self._widths[variable], len(self._square), self._starts[variable])

    def _amount(self, variable: int) -> Floats:
        return np.array([self.blocks[variable].amount]) @ self._columns(variable)


@kernel
def _test_all(
    square: Floats,
    errors: Floats,
    layout: Ints,
    ends: Ints,
    given: Ints,
    rows: Floats,
    room: int,
    sums: Floats,
    reasons: Ints,
) -> None:
    """Add up the squared z of each product of residuals, apart for those with a square in them.

    A row of `sums` gets those two statistics, each with its degrees of freedom, and then the z of
    the two first columns with its information.
    """
    starts, straight, widths = layout[0], layout[1], layout[2]
    columns, weights, own = np.empty(room, np.int64), np.empty((room, room)), np.empty(room)
    for query in range(len(ends)):
        if reasons[query]:
            continue
        size, wanted = 0, 0
        for z in given[query]:
            wanted += widths[z] * (z != PAD)
        taken = widths if wanted * _ROWS_PER_COLUMN <= rows[query] else straight
        # Straight columns come first, as errors hide the least of what they explain.
        for curves in range(2):
            for z in given[query]:
                stop = (taken[z] if curves else straight[z]) * (z != PAD)
                for k in range(straight[z] * curves, stop):
                    columns[size] = starts[z] + k
                    size += 1
        x, y = ends[query, 0], ends[query, 1]
        x_start, y_start = size, size + min(widths[x], straight[x] + 1)
        size = y_start + min(widths[y], straight[y] + 1)
        for k in range(x_start, size):
            columns[k] = starts[x] + k - x_start if k < y_start else starts[y] + k - y_start
        spare = rows[query] - x_start - 2.5
        if spare < max(_SPARE_ROWS, straight[x] * straight[y]):
            reasons[query] = Reason.TOO_FEW_ROWS.value
            continue
        for k in range(size):
            own[k] = errors[columns[k]]
        _orthonormalise(square, columns[:size], own, x_start, y_start, weights)
        for i in range(x_start, y_start):
            of_x = _interaction(weights[i], given[query], layout)
            for j in range(y_start, size):
                bent = int(i - x_start == straight[x]) + int(j - y_start == straight[y])
                if bent == 2 or not (weights[i, i] and weights[j, j]):
                    continue
                product = 0.0
                for a in range(i + 1):
                    for b in range(j + 1):
                        product += weights[i, a] * square[columns[a], columns[b]] * weights[j, b]
                noise = _error_variance(weights[i, :size], weights[j, :size], own)
                noise += of_x * _interaction(weights[j], given[query], layout)
                shared = min(max(product * product, 1e-300), ALMOST_ONE)
                statistic = product * product / (-shared / np.log1p(-shared) / spare + noise)
                sums[query, 2 * bent] += statistic
                sums[query, 2 * bent + 1] += 1
                if i == x_start and j == y_start:
                    sums[query, 4] = np.sign(product) * np.sqrt(statistic)
                    sums[query, 5] = 1 / (1 / spare + noise)
        if not sums[query, 1]:
            reasons[query] = Reason.COLLINEAR.value


@kernel_part
def _orthonormalise(
    square: Floats, columns: Ints, errors: Floats, x_start: int, y_start: int, weights: Floats
) -> None:
    """Find the weights of each column's residual given those before it, but not y's given x's.

    A column that adds nothing gets weights of 0.
    """
    size = len(columns)
    for k in range(size):
        left = 1.0
        for i in range(size):
            weights[k, i] = i == k
        for j in range(k):
            if j < x_start or (j < y_start) == (k < y_start):
                coordinate = 0.0
                for i in range(j + 1):
                    coordinate += weights[j, i] * square[columns[i], columns[k]]
                for i in range(j + 1):
                    weights[k, i] -= coordinate * weights[j, i]
                left -= coordinate * coordinate
        noise = np.sqrt(_error_variance(weights[k, : k + 1], weights[k, : k + 1], errors))
        determined = left < 2 * noise + 1e4 * TOLERANCE and noise < _SMALL_ERROR
        factor = 0.0 if determined else max(left, noise) ** -0.5
        for i in range(k + 1):
            weights[k, i] *= factor


@kernel_part
def _interaction(weights: Floats, given: Ints, layout: Ints) -> float:
    """Guess the share of a residual that is an interaction of the categories in Z."""
    column, total, largest = 0, 0.0, 0.0
    for z in given:
        own = 0.0
        for _ in range(layout[1, z] * (z != PAD)):
            own += weights[column] * weights[column] * layout[3, z]
            column += 1
        total, largest = total + own, max(largest, own)
    return min(_INTERACTION * (total - largest), _MOST_INTERACTION)


@kernel
def _error_variance(a: Floats, b: Floats, errors: Floats) -> float:
    of_a = of_b = of_both = 0.0
    for at in range(len(a)):
        of_a += a[at] * a[at] * errors[at]
        of_b += b[at] * b[at] * errors[at]
        of_both += a[at] * b[at] * errors[at]
    return of_a * of_b + of_both * of_both
