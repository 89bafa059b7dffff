"""What a kernel's `signed(queries)` returns: the direction of each dependence, and the rest."""

from typing import NamedTuple, Self

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.queries.reasons import Reason
from fedpc_sites.independence.outcomes import Outcomes


class Signs(NamedTuple):
    """Six numbers for each query. The first three are 0 where there is no sign.

    Attributes:
        z: Standard normal under independence, and positive if x and y rise together.
        information: What stands behind z: about the rows, or less where events are rare.
        skewness: That of z under independence.
        log_p: The test of what the sign cannot tell, or NaN if it tells all.
    """

    z: Floats
    information: Floats
    skewness: Floats
    log_p: Floats
    rows: Ints
    reason: Ints

    @classmethod
    def abstaining(cls, size: int, reason: Reason) -> Self:
        found = Outcomes.abstaining(size, reason)
        return cls.of_score(np.zeros((size, 3)), found, np.zeros(size, bool))

    @classmethod
    def of_score(cls, cumulants: Floats, found: Outcomes, told: Bools) -> Self:
        """Standardise scores, each given with its variance and third cumulant.

        `found` holds log p-values. Those that a sign has `told` in full are dropped.
        """
        score, variance, third = cumulants.T
        deviation = np.sqrt(np.where(variance > 0, variance, np.inf))
        log_p = np.where(told & (variance > 0), np.nan, found.value)
        return cls(
            score / deviation, variance, third / deviation**3, log_p, found.rows, found.reason
        )
