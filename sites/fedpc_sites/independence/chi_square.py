"""Pearson's chi-square test, plain and adjusted, and the likelihood-ratio test G2.

Each adds up over the strata of Z, with degrees of freedom from a stratum's non-empty rows and
columns. The adjusted test takes its law from the margins instead: see `permutation_moments`.
"""

from enum import IntEnum

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel, kernel_part
from fedpc.base.tails import log_chi2_sf
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import MISSING, Sample
from fedpc_sites.independence.outcomes import AMPLE_ROWS_PER_PARAMETER, Outcomes
from fedpc_sites.independence.permutation_moments import add_up, adjusted_pearson, trend
from fedpc_sites.independence.signs import Signs
from fedpc_sites.models.contingency import ROW_BLOCK, Codes, codes_of, count_cells


class Statistic(IntEnum):
    PEARSON = 0
    ADJUSTED = 1
    G2 = 2


class ChiSquare:
    """One of the three tests on one sample."""

    def __init__(self, sample: Sample, *, statistic: Statistic) -> None:
        self._sample, self._data, self._statistic = sample, codes_of(sample), statistic

    def log_p(self, queries: Queries) -> Outcomes:
        return self._test(queries)

    def signed(self, queries: Queries) -> Signs:
        trends = np.zeros((len(queries), 3))
        found = self._test(queries, trends)
        return Signs.of_score(trends, found, self._sample.simple(queries.x, queries.y))

    def _test(self, queries: Queries, trends: Floats | None = None) -> Outcomes:
        found, asked = Outcomes.blank(len(queries)), (queries.x, queries.y, queries.given)
        scores = None if trends is None else self._sample.scores
        # Whatever depends on an argument that is None is not even compiled.
        plain = None if self._statistic == Statistic.ADJUSTED else int(self._statistic)
        _test_tables(self._data, plain, *asked, found, scores, trends)
        return found._replace(value=log_chi2_sf(found.value, found.dof))


@kernel
def _test_tables(
    data: Codes,
    plain: int | None,
    x: Ints,
    y: Ints,
    given: Ints,
    found: Outcomes,
    scores: Floats | None,
    trends: Floats | None,
) -> None:
    """Find a `plain` statistic or else the adjusted one, and the `trends` if they are wanted."""
    levels, total = data.levels, data.codes.shape[1]
    columns = np.empty(given.shape[1] + 2, np.int32)
    # A table with no more degrees of freedom than rows has at most four cells for each row.
    table, index = np.empty(4 * total + 1, np.int32), np.empty(ROW_BLOCK, np.uint32)
    masks, margins = np.empty((2, data.planes.shape[1]), np.uint64), np.empty((4, MISSING))
    for query in range(len(x)):
        depth, strata, varied = 0, 1.0, True
        for k in range(given.shape[1]):
            if given[query, k] != PAD:
                columns[depth] = given[query, k]
                strata *= levels[columns[depth]]
                varied &= levels[columns[depth]] > 1
                depth += 1
        columns[depth], columns[depth + 1] = min(x[query], y[query]), max(x[query], y[query])
        r, c = levels[columns[depth]], levels[columns[depth + 1]]
        nominal = strata * (r - 1) * (c - 1)
        if not varied or r < 2 or c < 2:
            found.reason[query] = Reason.CONSTANT.value
            continue
        if nominal > total:
            found.reason[query] = Reason.SPARSE.value
            continue

        cells = int(strata) * r * c
        count_cells(data, columns[: depth + 2], cells, table, masks, index)
        rows = 0
        for cell in range(cells):
            rows += table[cell]
        if plain is None:
            value, dof = adjusted_pearson(table, int(strata), r, c, margins)
        else:
            value, dof = _sum_over_strata(table, int(strata), r, c, plain, margins)
        if scores is not None and trends is not None:
            for level in range(max(r, c)):
                margins[2, level] = scores[columns[depth], level]
                margins[3, level] = scores[columns[depth + 1], level]
            sums = trend(table, int(strata), r, c, margins)
            trends[query, 0], trends[query, 1], trends[query, 2] = sums

        ample = rows >= AMPLE_ROWS_PER_PARAMETER * strata
        determined = dof == 0 and depth > 0 and ample and _is_determined(table, int(strata), r, c)
        if nominal > rows or (dof == 0 and not determined):
            found.reason[query] = Reason.SPARSE.value
        elif determined:
            found.reason[query] = Reason.COLLINEAR.value
        else:
            found.value[query], found.dof[query], found.rows[query] = max(value, 0.0), dof, rows


@kernel_part
def _is_determined(table: Ints, strata: int, r: int, c: int) -> bool:
    """Tell whether one of the two variables takes a single level in each stratum."""
    first_varies = second_varies = False
    for start in range(0, strata * r * c, r * c):
        seen = -1
        for cell in range(r * c):
            if table[start + cell]:
                first_varies |= seen >= 0 and cell // c != seen // c
                second_varies |= seen >= 0 and cell % c != seen % c
                seen = cell
    return not (first_varies and second_varies)


@kernel_part
def _sum_over_strata(
    table: Ints, strata: int, r: int, c: int, statistic: int, margins: Floats
) -> tuple[float, float]:
    """Return a plain statistic and its degrees of freedom."""
    value = dof = 0.0
    for start in range(0, strata * r * c, r * c):
        rows = add_up(table, start, r, c, margins)
        seen_r = seen_c = 0
        for i in range(r):
            seen_r += margins[0, i] > 0
        for j in range(c):
            seen_c += margins[1, j] > 0
        if seen_r < 2 or seen_c < 2:
            continue
        dof += (seen_r - 1) * (seen_c - 1)
        for i in range(r):
            for j in range(c):
                count, expected = table[start + i * c + j], margins[0, i] * margins[1, j] / rows
                if statistic == Statistic.PEARSON and expected:
                    value += (count - expected) ** 2 / expected
                elif count:
                    value += 2 * count * np.log(count / expected)
    return value, dof
