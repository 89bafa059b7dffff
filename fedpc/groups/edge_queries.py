"""What the analyses of a graph's edges share: their queries, q-values and each site's line."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.names import locate
from fedpc.pooling.means import Studentised
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies, Reply
from fedpc.records.effects import SiteEffect
from fedpc.results.result import Edge


def queries_of(edges: Sequence[Edge], variables: Sequence[str]) -> Queries:
    """Ask about each edge given its `given`."""
    names = list({name: None for edge in edges for name in (edge.a, edge.b, *edge.given)})
    at = dict(zip(names, locate(names, variables, where="The graph"), strict=True))
    return Queries.of((at[edge.a], at[edge.b], map(at.__getitem__, edge.given)) for edge in edges)


def site_effects(
    replies: Replies,
    finish: Callable[[Reply], Studentised],
    scaled: Callable[[Floats], Floats] = np.asarray,
) -> list[list[SiteEffect]]:
    """Return each site's own estimate for each query: none, under masks."""
    rows: list[list[SiteEffect]] = [[] for _ in replies.total.samples]
    for name, reply in replies.by_site.items():
        intervals = scaled(finish(reply).intervals())
        for at, row in enumerate(rows):
            if np.isnan(intervals[at, 0]):
                row.append(SiteEffect(name, reason=why_silent(reply, at)))
            else:
                share = (reply.values["weight"][at] / replies.total.values["weight"][at]).item()
                estimate, low, high = intervals[at].tolist()
                row.append(SiteEffect(name, estimate, low, high, share, int(reply.samples[at])))
    return rows


def why_silent(reply: Reply, at: int) -> str:
    """Explain a reply that gives no estimate."""
    return Reason(reply.reason[at] or Reason.TOO_FEW_SUBJECTS).explanation


def pairs(edges: Iterable[Edge]) -> list[tuple[str, str]]:
    return [(edge.a, edge.b) for edge in edges]
