"""What one site sent during a run, and why it abstained."""

import numpy as np

from fedpc.base.names import counted, listed
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply


class Tally:
    """Counts for one site. `who` starts its sentences."""

    def __init__(self, who: str, variables: tuple[str, ...]) -> None:
        self._who, self._variables = who, variables
        self.queries = self.bytes_sent = self._collinear = 0
        self._reasons = np.zeros(max(Reason) + 1, np.int64)
        # The last slot takes the padding of conditioning sets.
        self._in_collinear_queries = np.zeros(len(variables) + 1, np.int64)

    def add(self, queries: Queries, reply: Reply, *, sent: bool) -> None:
        self.queries += len(queries)
        self.bytes_sent += sent * sum(array.nbytes for array in reply.arrays)
        if np.count_nonzero(reply.reason):
            self._reasons += np.bincount(reply.reason, minlength=len(self._reasons))
            # Half the rows can be collinear by chance, which tells nothing of the columns.
            collinear = queries[(reply.reason == Reason.COLLINEAR) & (queries.draw is None)]
            self._collinear += len(collinear)
            for variables in (collinear.x, collinear.y, collinear.given):
                np.add.at(self._in_collinear_queries, variables, 1)

    def abstentions(self) -> dict[str, int]:
        return {reason.explanation: count for reason, count in self._counts().items()}

    def shortfalls(self) -> list[str]:
        """Explain the refusals: tests that the site's data could have answered."""
        return [
            f"{self._who} did not fully answer {counted(count, 'test')}, because "
            f"{reason.explanation}. A test then rests on the other samples, if any."
            for reason, count in self._counts().items()
            if reason.is_refusal
        ]

    def warnings(self) -> list[str]:
        """Name the columns that recur in the queries which were singular."""
        counts = self._in_collinear_queries[:-1]
        if not counts.any():
            return []
        culprits = [self._variables[at] for at in np.flatnonzero(counts >= 0.7 * counts.max())]
        tests = counted(self._collinear, "test")
        return [
            f"{self._who} abstained from {tests} "
            f"in which some columns determine another, mostly involving {listed(culprits)}. If "
            "one is a copy or is derived from the others, --exclude it."
        ]

    def _counts(self) -> dict[Reason, int]:
        return {r: int(self._reasons[r]) for r in Reason if r and self._reasons[r]}
