"""What a kernel returns.

A kernel is built from one sample. Its `log_p(queries)` gives log p-values. It may also have
`signed(queries)`, for which see `signs`, and `gain(queries, penalty)`: how much the sample's BIC
gains when x joins the parents Z of y.
"""

from typing import NamedTuple, Self

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.reasons import Reason

# On fewer rows, categories determine each other by chance, and the table is merely sparse.
AMPLE_ROWS_PER_PARAMETER = 5


class Outcomes(NamedTuple):
    """For each query: a value, its degrees of freedom, the rows used and a `Reason`.

    A query that was not answered keeps NaN as its value and 0 as its rows.
    """

    value: Floats
    dof: Floats
    rows: Ints
    reason: Ints

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls(
            np.full(size, np.nan), np.ones(size), np.zeros(size, np.int64), np.zeros(size, np.uint8)
        )

    @classmethod
    def abstaining(cls, size: int, reason: Reason) -> Self:
        return cls.blank(size)._replace(reason=np.full(size, reason, np.uint8))


def bic_gain(
    log_likelihood_ratio: Floats, parameters: Floats, size: float, penalty: float
) -> Floats:
    """Charge half of log(size) for each parameter, times the penalty."""
    return log_likelihood_ratio - penalty * parameters * np.log(max(size, 1)) / 2
