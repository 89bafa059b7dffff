"""A sample's statistics for one family of a graph, and how well its own fit predicts."""

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.base.names import match_key
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.fit import FOLDS, Fit
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.answers.subjects import nominal_error
from fedpc_sites.boundary.rounding import ERROR, ESTIMATE, EXACT, ROOT_OF_A_COUNT, Scale
from fedpc_sites.design.rows import complete_rows
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.families import Family

_PER_ROW = Scale("even", 0.5, per="nominal")


class FitAnswerer(Answerer[Fit]):
    """A number has a column for the one query. Cross-products are measured as their root.

    That root's rows are slopes with errors of their own, so they can be rounded as effects are.
    """

    scales = {  # noqa: RUF012
        **dict.fromkeys(("levels", "nominal"), EXACT),
        **dict.fromkeys(("size", "counts"), ROOT_OF_A_COUNT),
        **dict.fromkeys(("gain", "alone"), _PER_ROW),
        "diagonal": ERROR,
        "error": ERROR,
        "slopes": ESTIMATE,
    }

    def cells_of(self, queries: Queries) -> list[int]:
        x, y, given = queries.triples()[0]
        return [x, *given, y] if len(self.question.levels) > 1 else [y]

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        question, variables = self.question, self.cells_of(queries)
        rows = complete_rows(sample, np.array(variables))
        numbers, reason = {}, Reason.ANSWERED
        if len(variables) != len(question.levels):
            reason = Reason.CONSTANT
        elif len(np.unique(folds := _folds(sample)[rows])) < FOLDS:
            reason = Reason.TOO_FEW_ROWS
        elif question.counting:
            y = variables[-1]
            numbers = {"levels": np.array([float(sample.discrete[y] and len(sample.levels_of(y)))])}
        elif (family := self._family(sample, variables, rows)) is None:
            reason = Reason.WRONG_KIND
        elif not (numbers := self._statistics(family)):
            reason = Reason.UNSTABLE
        else:
            # The pooled fit's further steps need no likelihood.
            folds, gain, alone = np.resize(folds, len(family.weights)), 0.0, 0.0
            if not question.start:
                alone = family.without_parents().held_out(folds)
                gain = family.held_out(folds) - alone
            own = {"size": np.sqrt(family.weights.sum()), "gain": gain, "alone": alone}
            numbers["nominal"] = nominal_error(np.array([len(rows)]))
            numbers |= {name: np.array([value]) for name, value in own.items()}
        return Measured(numbers, np.array([len(rows)]), np.array([reason], np.uint8))

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        terms = {name: np.zeros(1) for name in self.question.fields}
        if "size" not in numbers:
            return terms | {"size": numbers.get("levels", np.zeros(1))}
        if self.question.is_table:
            statistics = numbers["counts"] ** 2
        else:
            side = len(numbers["diagonal"])
            slopes = np.triu(np.nan_to_num(numbers["slopes"]).reshape(side, side), 1)
            factor = numbers["diagonal"] * (np.eye(side) + slopes)
            statistics = (factor.T @ factor)[np.triu_indices(side)][:, None]
        size = numbers["size"] ** 2
        held_out = numbers["alone"] + numbers["gain"]
        sums = {"size": size, "alone": size * numbers["alone"], "held_out": size * held_out}
        return sums | dict(zip(self.question.statistics, statistics, strict=True))

    def _family(self, sample: Sample, variables: list[int], rows: Ints) -> Family | None:
        """Code the levels as the question does. Imputations are stacked, and share the weight."""
        tables = sample.tables
        values = np.hstack([table[variables].take(rows, axis=1) for table in tables])
        for own, variable, names in zip(values, variables, self.question.levels, strict=True):
            if not (sample.discrete[variable] if names else sample.numeric[variable]):
                return None
            if names:
                place = {match_key(name): at for at, name in enumerate(names)}
                labels, codes = sample.levels_of(variable).items(), np.full(len(own), len(names))
                for rank, (value, label) in enumerate(labels):
                    codes[own == value] = place.get(match_key(label), 255) if any(names) else rank
                if codes.max() >= len(names):
                    return None
                own[:] = codes
        weights = np.ones(sample.rows) if sample.weights is None else sample.weights
        shares = np.tile(weights[rows] / weights.mean() / len(tables), len(tables))
        return Family(values, tuple(map(len, self.question.levels)), shares)

    def _statistics(self, family: Family) -> dict[str, Floats]:
        if self.question.is_table:
            return {"counts": np.sqrt(family.counts()).reshape(-1, 1)}
        factor = family.factor(np.array(self.question.start))
        if factor is None or not factor[-1, -1]:
            return {}
        diagonal = factor.diagonal()[:, None]
        divisor = np.where(diagonal > 0, diagonal, np.inf)
        # A column that the earlier ones determine has no spread of its own to be rounded by.
        spread = np.where(diagonal.T > 0, diagonal.T, 1e-3 * np.abs(factor).max(axis=0))
        error = spread / np.sqrt(family.weights.sum()) / divisor
        columns = {"diagonal": diagonal, "error": error, "slopes": factor / divisor}
        return {name: it.reshape(-1, 1) for name, it in columns.items()}


def _folds(sample: Sample) -> Ints:
    """Deal out the people or clusters in an order that no graph changes. A series has blocks."""
    if sample.serial:
        return np.arange(sample.rows) * FOLDS // sample.rows
    units = sample.times if sample.units is None else sample.units
    return np.random.default_rng(0).permutation(units.max(initial=0) + 1)[units] % FOLDS
