"""A variable given its parents: a table, a linear regression or a multinomial logistic one."""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc_sites.design.standardising import standardised
from fedpc_sites.models.least_squares import TOLERANCE
from fedpc_sites.models.regression import fit_levels, orthonormal

# Log odds that change by more than this over one standard deviation single out a few rows.
_STEEPEST = 8.0
# The weight of a made-up average row, for each level that no row has.
_UNSEEN = 0.05


class Family(NamedTuple):
    """Rows of a child and its parents. A discrete variable has codes, and so many `levels`."""

    values: Floats
    levels: tuple[int, ...]
    weights: Floats

    def take(self, rows: Bools) -> Self:
        return self._replace(values=self.values[:, rows], weights=self.weights[rows])

    def without_parents(self) -> Self:
        return self._replace(values=self.values[-1:], levels=self.levels[-1:])

    def counts(self) -> Floats:
        """Return a table with a row for each combination of the parents' levels."""
        cells = np.bincount(self._cells(), self.weights, np.prod(self.levels))
        return cells.reshape(-1, self.levels[-1]).astype(float)

    def held_out(self, folds: Ints) -> float:
        """Return the mean log likelihood of a row under the fit to the other folds."""
        columns, total = None if all(self.levels) else _regular(self._columns()), 0.0
        for fold in np.unique(folds):
            total += self.weights[folds == fold] @ self._predict(columns, folds == fold)
        return total / self.weights.sum()

    def factor(self, start: Floats) -> Floats | None:
        """Return the upper triangular root of the cross-products, or None if `start` is too steep.

        The columns come first, once for each equation, and then the outcome.
        """
        columns, total, child = self._columns(), self.weights.sum(), self.values[-1]
        basis, to_basis = orthonormal(_regular(columns), self.weights)
        pivots = np.array([np.flatnonzero(row)[-1] for row in to_basis])
        # How the columns in their own units are made of the basis, without losing large means.
        table = np.vstack([columns, child])
        means = table @ self.weights / total
        loadings = basis * self.weights @ (table - means[:, None]).T / total
        loadings[0] = means
        if not (free := max(self.levels[-1] - 1, 0)):
            root, last = np.sqrt(total) * loadings[:, :-1], np.sqrt(total) * loadings[:, -1]
            spread = np.sqrt(self.weights @ (child - loadings[:, -1] @ basis) ** 2)
        else:
            slopes = start.reshape(free, -1) @ loadings[:, :-1].T if len(start) else None
            if slopes is not None and not np.abs(slopes[:, 1:]).max(initial=0) < _STEEPEST:
                return None
            upper, last = self._newton(basis, slopes)
            root, spread = upper @ np.kron(np.eye(free), loadings[:, :-1]), np.sqrt(total)
            pivots = (np.arange(free)[:, None] * len(columns) + pivots).ravel()
        factor = np.zeros((root.shape[1] + 1,) * 2)
        factor[pivots], factor[-1, -1] = np.column_stack([root, last]), spread
        return np.triu(factor)

    def _newton(self, basis: Floats, start: Floats | None) -> tuple[Floats, Floats]:
        """Return the root of the information, and that root times the next or the best slopes."""
        slopes = self._logistic(basis, prior=0.0) if start is None else start
        if start is None and np.abs(slopes[:, 1:]).max(initial=0) > _STEEPEST:
            slopes = self._logistic(basis, prior=1.0)
        chances = np.exp(_log_chances(slopes @ basis))[1:]
        each = (chances[:, None] * basis).reshape(-1, basis.shape[1])
        own = linalg.block_diag(*(basis * self.weights * it @ basis.T for it in chances))
        upper = linalg.cholesky(own - each * self.weights @ each.T + 1e-6 * np.eye(len(own)))
        errors = (self.values[-1] == np.arange(1, self.levels[-1])[:, None]) - chances
        score = (errors * self.weights @ basis.T).ravel() * (start is not None)
        return upper, upper @ slopes.ravel() + linalg.solve_triangular(upper, score, trans="T")

    def _logistic(self, basis: Floats, prior: float) -> Floats:
        """Return the slopes of each level's log odds against the first."""
        unseen = np.setdiff1d(np.arange(self.levels[-1]), self.values[-1])
        average = np.eye(len(basis), 1).repeat(len(unseen), axis=1)
        codes = self.levels[-1] - 1 - np.append(self.values[-1], unseen).astype(np.int64)
        weights = np.append(self.weights, np.full(len(unseen), _UNSEEN))
        prior = max(prior, float(len(unseen) > 0))
        return fit_levels(np.hstack([basis, average]), codes, weights, prior)[0][::-1]

    def _predict(self, columns: Floats | None, unseen: Bools) -> Floats:
        """Return the log likelihood of each `unseen` row, under the fit to the others."""
        seen, child = self.take(~unseen), self.values[-1]
        if columns is None:
            counts = seen.counts()
            # One further row in each row of the table keeps an unseen cell from being impossible.
            margin = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * self.levels[-1])
            chances = (counts + margin) / (counts.sum(axis=1, keepdims=True) + 1)
            return np.log(chances.ravel()[self._cells()[unseen]])
        basis, to_basis = orthonormal(columns[:, ~unseen], seen.weights)
        new = to_basis @ columns[:, unseen]
        if self.levels[-1]:
            log_chances = _log_chances(seen._logistic(basis, prior=1.0) @ new)
            return np.take_along_axis(log_chances, child[None, unseen].astype(int), axis=0)[0]
        child, shares = child - child.mean(), seen.weights / seen.weights.sum()
        slopes = basis @ (shares * child[~unseen])
        noise = max(shares @ (child[~unseen] - slopes @ basis) ** 2, TOLERANCE * child.var())
        return -(np.log(2 * np.pi * noise) + (child[unseen] - slopes @ new) ** 2 / noise) / 2

    def _cells(self) -> Ints:
        return np.ravel_multi_index(tuple(self.values.astype(np.int64)), self.levels)

    def _columns(self) -> Floats:
        parents = zip(self.values[:-1], self.levels, strict=False)
        blocks = (it == np.arange(1, levels)[:, None] if levels else it for it, levels in parents)
        return np.vstack([np.ones(len(self.weights)), *blocks])


def _regular(columns: Floats) -> Floats:
    return np.vstack([columns[0], standardised(np.ascontiguousarray(columns[1:]))])


def _log_chances(log_odds: Floats) -> Floats:
    return special.log_softmax(np.vstack([np.zeros(log_odds.shape[1]), log_odds]), axis=0)
