"""Each query goes to the sites that hold all its variables, and to no others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fedpc.arrays import Ints
from fedpc.queries import Queries
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.runtimes import Runtime
from fedpc_coordinator.federation.tally import Tally
from fedpc_sites.boundary.messages import MAX_POSITIONS, MAX_QUERIES, Reason, Reply, Request


class _Route(NamedTuple):
    """A site's part of a batch: its positions there (None for all), in both numberings."""

    positions: Ints | None
    queries: Queries
    local: Queries


class Router:
    """Fans a request out to the sites, and keeps count of what comes back."""

    def __init__(self, runtime: Runtime, roster: Roster) -> None:
        self._runtime, self._roster = runtime, roster
        self._tallies = self._fresh_tallies()

    def exchange(self, request: Request) -> list[Reply]:
        """Return each site's reply to the whole batch, abstaining where it was not asked."""
        queries = request.queries
        most = min(MAX_QUERIES, MAX_POSITIONS // (2 + queries.given.shape[1]))
        if len(queries) <= most:
            return self._round(request)
        starts = range(0, len(queries), most)
        rounds = [self._round(replace(request, queries=queries[at : at + most])) for at in starts]
        return [
            Reply(*map(np.concatenate, zip(*parts, strict=True)))
            for parts in zip(*rounds, strict=True)
        ]

    def take_tallies(self) -> dict[str, Tally]:
        """Return the counts since the last call."""
        tallies, self._tallies = self._tallies, self._fresh_tallies()
        return tallies

    def _round(self, request: Request) -> list[Reply]:
        sites = zip(self._runtime.descriptions, self._roster.positions, strict=True)
        routes = {name: _route(request.queries, numbering) for name, numbering in sites}
        losses = self._runtime.losses
        replies = self._runtime.exchange(
            {
                name: replace(request, queries=to.local)
                for name, to in routes.items()
                if len(to.local) and name not in losses.reasons
            }
        )
        whole = []
        for name, route in routes.items():
            if name in replies:
                reply = replies[name]
                if (reason := Reason(reply.reason[0])).ends_participation:
                    losses.record(name, reason.explanation, reason)
            else:
                reply = Reply.abstaining(len(route.local), losses.reasons.get(name, Reason.LOST))
            self._tallies[name].add(route.queries, reply)
            if route.positions is not None:
                part, reply = reply, Reply.abstaining(len(request.queries), Reason.NOT_MEASURED)
                reply.fill(route.positions, part)
            whole.append(reply)
        return whole

    def _fresh_tallies(self) -> dict[str, Tally]:
        return {name: Tally(name, self._roster.variables) for name in self._runtime.descriptions}


def _route(queries: Queries, numbering: Ints) -> _Route:
    if (numbering == np.arange(len(numbering))).all():
        return _Route(None, queries, queries)
    positions = np.flatnonzero(queries.within(numbering >= 0))
    held = queries[positions]
    return _Route(positions, held, held.renumbered(numbering))
