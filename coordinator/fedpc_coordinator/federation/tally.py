"""What one site sent during a run, and why it abstained."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic


class Tally:
    """Counts for one site, or under masks for all together."""

    def __init__(self, variables: int) -> None:
        self.queries = self.bytes_sent = self.collinear = 0
        self._reasons = np.zeros(max(Reason) + 1, np.int64)
        # The last slot takes the padding of conditioning sets.
        self.in_collinear_queries = np.zeros(variables + 1, np.int64)

    def add(self, queries: Queries, reply: Reply, *, sent: bool) -> None:
        self.queries += len(queries)
        self.bytes_sent += sent * sum(array.nbytes for array in reply.arrays)
        if np.count_nonzero(reply.reason):
            self._reasons += np.bincount(reply.reason, minlength=len(self._reasons))
            # Half the rows can be collinear by chance, which tells nothing of the columns.
            collinear = queries[(reply.reason == Reason.COLLINEAR) & (queries.draw is None)]
            self.collinear += len(collinear)
            for variables in (collinear.x, collinear.y, collinear.given):
                np.add.at(self.in_collinear_queries, variables, 1)

    def add_traffic(self, other: "Tally") -> None:
        self.queries += other.queries
        self.bytes_sent += other.bytes_sent

    @property
    def answered(self) -> int:
        return self.queries - sum(self.counts().values())

    def abstentions(self) -> dict[str, int]:
        return {reason.explanation: count for reason, count in self.counts().items()}

    def counts(self) -> dict[Reason, int]:
        return {r: int(self._reasons[r]) for r in Reason if r and self._reasons[r]}


def abstentions(
    tallies: Mapping[str, Tally], pooled: Tally, variables: Sequence[str]
) -> Iterator[Diagnostic]:
    """Explain the refusals, and name the columns that recur in the singular queries."""
    every = [*tallies.values(), pooled]
    counts = {name: tally.counts() for name, tally in tallies.items()}
    for reason in (reason for reason in Reason if reason.is_refusal):
        sites = [name for name in counts if reason in counts[name]]
        cases = [f"{counts[name][reason]:,} at {name!r}" for name in sites]
        if masked := pooled.counts().get(reason):
            cases.append(f"{masked:,} under masks")
        if cases:
            yield Code.REFUSED(sites=sites, cases=cases, reason=reason.explanation)
    if singular := [it.in_collinear_queries[:-1] for it in every if it.collinear]:
        recurring = np.any([times >= 0.7 * times.max() for times in singular], axis=0)
        yield Code.COLLINEAR(
            sites=(name for name, tally in tallies.items() if tally.collinear),
            variables=compress(variables, recurring),
        )
