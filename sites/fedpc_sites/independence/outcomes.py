"""What a kernel returns.

A kernel is built from one sample. Its `log_p(queries)` gives log p-values. It may also have
`signed(queries)`, for which see `signs`.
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
