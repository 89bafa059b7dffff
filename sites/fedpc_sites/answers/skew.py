"""Each subject's evidence from skew on the direction of an edge."""

from collections.abc import Iterable

import numpy as np

from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.skew import Skew
from fedpc_sites.answers import Answerer, Measured, Part, Pooled
from fedpc_sites.answers.subjects import by_subject, mean_terms, nominal_error, summed
from fedpc_sites.boundary.rounding import ESTIMATE, EXACT
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.left_right import left_right

_FEWEST_ROWS = 10
_CELLS_AT_ONCE = 1 << 20


class SkewAnswerer(Answerer[Skew]):
    scales = {"error": EXACT} | dict.fromkeys(("direction", "skewness"), ESTIMATE)

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        direction, skewness = np.empty((2, len(queries)))
        rows, step = np.empty(len(queries), np.int64), 1 + _CELLS_AT_ONCE // (sample.rows + 1)
        for start in range(0, len(queries), step):
            some = slice(start, start + step)
            x, y = sample.values[queries.x[some]], sample.values[queries.y[some]]
            gaps = np.isnan(x) | np.isnan(y)
            x[gaps] = y[gaps] = np.nan
            direction[some], skewness[some] = left_right(x, y)
            rows[some] = sample.rows - gaps.sum(axis=1)
        reason = np.select(
            [
                ~queries.within(sample.numeric & ~sample.discrete),
                rows < _FEWEST_ROWS,
                np.isnan(direction),
            ],
            [Reason.WRONG_KIND, Reason.TOO_FEW_ROWS, Reason.CONSTANT],
        )
        numbers = {"error": nominal_error(rows), "direction": direction, "skewness": skewness}
        return Measured(numbers, rows, reason.astype(np.uint8))

    def pool(self, parts: Iterable[Part]) -> Pooled:
        subjects = (mean_terms(runs, "direction", "skewness") for _, runs in by_subject(parts))
        return Pooled(summed(subjects))
