"""Each site's replies, kept so that a search can be repeated on any of the sites for free."""

from collections.abc import Callable

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.replies import Replies, Reply
from fedpc_sites.boundary.messages import Request

# So many numbers take 270 MB. The cache then starts again.
_CAPACITY = 1 << 25


class ReplyCache:
    """The replies to one question. A query is known by the sum of its variables' random codes."""

    def __init__(self, variables: int) -> None:
        self._codes = np.random.default_rng(0).integers(1 << 60, size=(4, variables + 1))
        self._codes[:, -1] = 0  # That of padding.
        self._places: dict[int, int] = {}
        self._sites: list[str] = []
        self._table = np.empty((0, 0, 0))

    def replies(self, request: Request, ask: Callable[[Request], Replies]) -> dict[str, Reply]:
        """Return each site's reply, and `ask` only what is new."""
        question, queries = request.question, request.queries
        if self._table[:, :, : len(self._places)].size > _CAPACITY:
            self._places = {}
        of_x, of_y = self._codes[0], self._codes[0 if question.symmetric else 1]
        keys = of_x[queries.x] + of_y[queries.y]
        keys += self._codes[2 + queries.selecting][queries.given].sum(axis=1)
        known = self._places
        places = np.array([known.get(key, -1) for key in keys.tolist()])
        if len(new := np.flatnonzero(places < 0)):
            distinct, first, again = np.unique(keys[new], return_index=True, return_inverse=True)
            self._keep(ask(Request(question, queries[new[first]])), distinct)
            places[new] = len(known) - len(distinct) + again
        tables = zip(self._sites, self._table, strict=True)
        return {name: _reply(list(question.fields), table[:, places]) for name, table in tables}

    def _keep(self, replies: Replies, keys: Ints) -> None:
        self._sites = list(replies.by_site)
        block = np.array([reply.arrays for reply in replies.by_site.values()])
        start, stop = len(self._places), len(self._places) + len(keys)
        if stop > self._table.shape[2]:
            held, self._table = self._table, np.empty((*block.shape[:2], 2 * stop))
            if start:
                self._table[:, :, :start] = held[:, :, :start]
        self._table[:, :, start:stop] = block
        self._places.update(zip(keys.tolist(), range(start, stop), strict=True))


def _reply(fields: list[str], table: Floats) -> Reply:
    *values, samples, rows, reason = table
    named = dict(zip(fields, values, strict=True))
    return Reply(named, samples.astype(np.int32), rows.astype(np.float32), reason.astype(np.uint8))
