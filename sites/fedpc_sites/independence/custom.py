"""A site's own test, which a package adds as an entry point of the group ``fedpc.tests``."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.messages import Takes
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.independence.outcomes import Outcomes

_LEAST_P = np.finfo(float).smallest_subnormal


@dataclass(frozen=True)
class CustomTest:
    """A test of conditional independence, given as a function. The site's policy still applies.

    Attributes:
        p_value: Gets one sample's complete rows of x, of y and of Z (a column for each member).
            Returns the p-value, or None to abstain. Labels come as numbers.
        takes: "numbers", "categories" or "anything".
        serial: Whether it takes rows for time points.
    """

    p_value: Callable[[Floats, Floats, Floats], float | None]
    takes: Takes = "numbers"
    serial: bool = False


class QueryByQuery:
    """The kernel of a `CustomTest` on one sample."""

    def __init__(self, test: CustomTest, sample: Sample) -> None:
        self._p_value, self._values = test.p_value, sample.values

    def log_p(self, queries: Queries) -> Outcomes:
        found = Outcomes.blank(len(queries))
        for at, (x, y, given) in enumerate(queries.triples()):
            table = self._values[[x, y, *given]]
            table = table[:, ~np.isnan(table).any(axis=0)]
            if not varies(table).all():
                found.reason[at] = Reason.CONSTANT
            elif (p := self._p_value(table[0], table[1], table[2:].T)) is None or not 0 <= p <= 1:
                found.reason[at] = Reason.UNSTABLE
            else:
                found.value[at], found.rows[at] = np.log(max(p, _LEAST_P)), table.shape[1]
        return found
