"""A policy's floors at work on one sample: which queries rest on too few people.

What the default floors stop has too little data behind it to inform a search, so the sample merely
abstains. Anything more is a refusal, which makes a result incomplete.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.support import nearly_filled, smallest_cells, support_of, worth
from fedpc_sites.design.dropout import predictors_for
from fedpc_sites.design.sample import Sample

_DEFAULT = Policy()
# The largest share of a column that may be moved out of rare levels.
_MOST_MERGED = 0.05
# A test of a scarce trait is nearly a sum over its few bearers. Random halves give the sums over
# many subsets of them, which can be solved for each, unless the bearers are many times `min_level`
# or so large a share that the draw of the other rows blurs the sums.
_SCARCE_MULTIPLE, _SCARCE_SHARE = 7, 0.1


class _Columns(NamedTuple):
    """What holds for each column of a sample by itself.

    Attributes:
        people: Those of the whole sample.
        reasons: Why each column alone falls short, if it does.
        levels: How many each has, or 0. The last entries are for the padding of a query.
        widths: The parameters that each adds to a regression.
        whole: No column falls short, is constant or has gaps, so every query has the same people.
    """

    people: int
    reasons: Ints
    levels: Ints
    widths: Ints
    whole: bool


class Screened(NamedTuple):
    """Queries as they may be measured, and for each a floor's `Reason`, or None if all pass."""

    queries: Queries
    reasons: Ints | None


class Floors:
    """The floors of one policy."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        floors = policy.min_level, policy.min_cell, policy.rows_per_parameter, policy.rows_per_level
        self._apply = bool(policy.min_rows or any(floors))

    def visible(self, sample: Sample) -> Sample:
        """Return the sample with rare levels merged, and nearly constant columns made constant."""
        return (self._policy.min_level > 1 and sample.derived(self._suppressed)) or sample

    def in_large_cells(self, sample: Sample, variables: list[int]) -> Sample:
        """Leave out the rows in cells of the discrete `variables` that have too few people."""
        floor = max(self._policy.min_level, self._policy.min_cell)
        discrete = [variable for variable in variables if sample.discrete[variable]]
        if floor < 2 or not discrete:
            return sample
        person = np.arange(sample.rows) if sample.units is None else sample.units
        rows = np.flatnonzero(~np.isnan(sample.values[variables]).any(axis=0))
        before = sample.rows + 1
        # Rows that go for one imputation's sake can leave a small cell in another.
        while len(rows) < before:
            before = len(rows)
            for table in (sample.values, *sample.imputations):
                cell = np.unique(table[discrete][:, rows], axis=1, return_inverse=True)[1].ravel()
                people = np.bincount(np.unique([cell, person[rows]], axis=1)[0])
                rows = rows[people[cell] >= floor]
        return sample if len(rows) == sample.rows else sample.subset(rows)

    def for_halves(self, sample: Sample) -> Sample:
        """Return the sample to draw random halves from, in which scarce traits are constant."""
        return (self._policy.min_level > 1 and sample.derived(self._without_scarce)) or sample

    def of_columns(self, sample: Sample) -> Ints:
        """Return for each column the `Reason` why it falls short by itself."""
        if not self._apply:
            return np.zeros(len(sample.values), np.uint8)
        return sample.derived(self._columns).reasons

    def screen(
        self, sample: Sample, queries: Queries, *, tables: bool, weighted: bool = False
    ) -> Screened:
        """Apply the floors. With `tables`, discrete variables have parameters in each stratum.

        If `weighted` for drop-out, an answer may rest on just the rows that have its predictors.
        """
        filled, alike = sample.derived(_filled_and_alike)
        if alike.any():
            queries = queries.without(alike[queries.given])
        if not self._apply:
            return Screened(queries, None)
        policy, columns = self._policy, sample.derived(self._columns)
        widest, depth = float(columns.widths.max()), queries.given.shape[1]
        ample = (1 + widest * (widest + depth)) * policy.rows_per_parameter <= columns.people
        has_cells = (tables or policy.min_cell) and sample.discrete.any()
        if columns.whole and ample and not has_cells:
            return Screened(queries, None)
        variables = _variables(queries)
        joint = columns.widths[queries.x] * columns.widths[queries.y]
        parameters = 1.0 + joint + columns.widths[queries.given].sum(axis=1)
        if tables:
            strata = np.prod(columns.widths[queries.given] + 1.0, axis=1)
            parameters = np.fmax(parameters, strata * joint * queries.within(sample.discrete))
        levels = columns.levels[variables].max(axis=1)
        reasons, flat = self._reasons(sample, variables, parameters, levels)
        if weighted and sample.has_gaps.any():
            at, predictors = predictors_for(sample, queries)
            fewer = self._reasons(sample, variables[at], parameters[at], levels[at], predictors)[0]
            reasons[at] = np.where(reasons[at], reasons[at], fewer)
        outweighed = ~queries.within(columns.reasons != Reason.POLICY_ROWS)
        reasons[outweighed & (reasons == Reason.ANSWERED)] = Reason.POLICY_ROWS
        withheld = ~queries.within(columns.reasons != Reason.POLICY_RARE_LEVEL)
        reasons[withheld & (reasons == Reason.RARE_LEVEL)] = Reason.POLICY_RARE_LEVEL
        # What hardly varies needs no adjusting for, so the question stands without it.
        idle = flat[:, 2:] & filled[queries.given]
        if len(at := np.flatnonzero(idle.any(axis=1))):
            queries = queries.without(idle)
            shorter, again = self.screen(sample, queries[at], tables=tables, weighted=weighted)
            queries.given[at], reasons[at] = shorter.given, 0 if again is None else again
        return Screened(queries, reasons)

    def _reasons(
        self,
        sample: Sample,
        variables: Ints,
        parameters: Floats,
        levels: Ints,
        having: Ints | None = None,
    ) -> tuple[Ints, Bools]:
        """Return the `Reason` for each row of `variables`, and which of those hardly vary there."""

        def needed(by: Policy) -> tuple[Floats, Floats]:
            return parameters * by.rows_per_parameter, levels * by.rows_per_level

        policy, usual = self._policy, _DEFAULT
        rows = max(policy.min_rows, policy.min_level, policy.min_cell)
        for_model, usual_for_model = np.maximum(*needed(policy)), np.maximum(*needed(usual))
        enough = np.minimum(np.ceil(np.maximum(for_model, rows)), sample.rows)
        people, rarest, apart, _ = support_of(sample, variables, enough, policy.min_level, having)
        small_cell = np.zeros(len(people), bool)
        if policy.min_cell and sample.discrete.any():
            small_cell = smallest_cells(sample, variables) < policy.min_cell
        few = min(policy.min_level, usual.min_level)
        rules: dict[Reason, Bools] = {
            Reason.TOO_FEW_ROWS: people < min(rows, usual.min_rows),
            Reason.CONSTANT: apart.min(axis=1) < few,
            Reason.TOO_MANY_PARAMETERS: people < np.minimum(for_model, usual_for_model),
            Reason.RARE_LEVEL: rarest < few,
            Reason.POLICY_ROWS: people < np.maximum(for_model, rows),
            Reason.POLICY_RARE_LEVEL: np.minimum(rarest, apart.min(axis=1)) < policy.min_level,
            Reason.POLICY_CELL: small_cell,
        }
        return np.select(list(rules.values()), list(rules)).astype(np.uint8), apart < few

    def _columns(self, sample: Sample) -> _Columns:
        size = len(sample.values)
        levels = sample.levels.counts if sample.discrete.any() else np.zeros(size, np.int64)
        alone = np.arange(size, dtype=np.int32)[:, None]
        reasons = self._reasons(sample, alone, np.zeros(size), levels)[0] * sample.usable
        # A column that no question can use is a loss, however few people cause it.
        for column in np.flatnonzero(reasons == Reason.RARE_LEVEL).tolist():
            if not self._can_merge(sample, column):
                reasons[column] = Reason.POLICY_RARE_LEVEL
        if sample.imputations or sample.weights is not None or sample.units is not None:
            for column in np.flatnonzero(sample.usable & (reasons == Reason.ANSWERED)).tolist():
                reasons[column] = self._by_worth(sample, column)
        widths = np.where(sample.discrete, levels - 1, 1) * sample.usable
        people = sample.rows if sample.units is None else len(np.unique(sample.units))
        whole = not reasons.any() and sample.usable.all() and not np.isnan(sample.values).any()
        return _Columns(people, reasons, np.append(levels, 0), np.append(widths, 0), bool(whole))

    def _rare(self, sample: Sample, column: int) -> tuple[Floats, float]:
        """Return the values of a discrete column that too few people have, and the commonest."""
        values, level = np.unique(sample.values[column], return_inverse=True)
        people = worth(sample, column, level)
        rare = (people < self._policy.min_level) & ~np.isnan(values)
        return values[rare], values[people.argmax()]

    def _can_merge(self, sample: Sample, column: int) -> bool:
        moved = np.isin(sample.values[column], self._rare(sample, column)[0])
        return bool(moved.mean() <= _MOST_MERGED)

    def _by_worth(self, sample: Sample, column: int) -> Reason:
        """Judge a column that has enough people, of whom some are imputed or outweighed."""
        if sample.discrete[column]:
            if not len(self._rare(sample, column)[0]):
                return Reason.ANSWERED
            return Reason.RARE_LEVEL if self._can_merge(sample, column) else Reason.POLICY_ROWS
        values, counts = np.unique(sample.values[column], return_counts=True)
        apart = sample.values[column] != values[(counts * ~np.isnan(values)).argmax()]
        fewest = min(worth(sample, column, groups)[-1] for groups in (apart, apart * 0))
        return Reason.POLICY_ROWS if fewest < self._policy.min_level else Reason.ANSWERED

    def _suppressed(self, sample: Sample) -> Sample | None:
        """No computation sees these few people's values, so not even a reason can tell of them."""
        reasons = self.of_columns(sample)
        if not np.isin(reasons, (Reason.CONSTANT, Reason.RARE_LEVEL)).any():
            return None
        flat = _flattened(sample, reasons == Reason.CONSTANT)
        for column in np.flatnonzero(reasons == Reason.RARE_LEVEL).tolist():
            rare, commonest = self._rare(sample, column)
            for table in (flat.values, *flat.imputations):
                table[column, np.isin(table[column], rare)] = commonest
        return flat

    def _without_scarce(self, sample: Sample) -> Sample | None:
        # Merging levels can leave a trait scarce.
        sample, many = self.visible(sample), _SCARCE_MULTIPLE * self._policy.min_level
        alone = np.arange(len(sample.values), dtype=np.int32)[:, None]
        found = support_of(sample, alone, np.full(len(alone), sample.rows), many)
        scarce = found.apart[:, 0] < np.minimum(many, _SCARCE_SHARE * found.people)
        return _flattened(sample, scarce) if scarce.any() else None


def heed_all_of_z(sample: Sample, queries: Queries, asked: Queries) -> Bools:
    """Flag the queries that are `asked` with all of their Z, each of which varies in their rows."""
    varies = support_of(sample, _variables(queries), np.zeros(len(queries), int), 1).varies
    return np.asarray((varies[:, 2:] & (asked.given == queries.given)).all(axis=1))


def _variables(queries: Queries) -> Ints:
    return np.column_stack([queries.x, queries.y, queries.given]).astype(np.int32)


def _flattened(sample: Sample, columns: Bools) -> Sample:
    """Return a copy in which the flagged columns are constant, and keep their gaps."""
    tables = (sample.values, *sample.imputations)
    first, *further = (np.where(columns[:, None], np.abs(it) * 0, it) for it in tables)
    return replace(sample, values=first, imputations=tuple(further))


def _filled_and_alike(sample: Sample) -> tuple[Bools, Bools]:
    """Flag the columns that nearly all rows have, and among them the categories of one level.

    The sample is already adjusted for those. The last entries are for the padding of a query.
    """
    filled = nearly_filled(sample.values)
    return np.append(filled, False), np.append(filled & sample.discrete & ~sample.usable, False)
