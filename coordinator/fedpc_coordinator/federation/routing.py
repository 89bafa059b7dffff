"""Each query goes to the sites that hold all its variables, and to no others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fedpc.arrays import Ints
from fedpc.errors import InputError
from fedpc.queries import Queries
from fedpc.questions import Question
from fedpc.reasons import Reason
from fedpc.replies import Replies, Reply, merged
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.runtimes import Runtime
from fedpc_coordinator.federation.tally import Tally
from fedpc_sites.boundary.messages import Request, most_queries


class _Route(NamedTuple):
    """A site's part of a batch: its positions there (None for all), in both numberings."""

    positions: Ints | None
    queries: Queries
    local: Queries


class Router:
    """Fans a request out to the sites, merges their replies, and keeps count."""

    def __init__(self, runtime: Runtime, roster: Roster) -> None:
        self._runtime, self._roster = runtime, roster
        self._tallies = self._fresh_tallies()

    def exchange(self, request: Request) -> Replies:
        """Return the replies to the whole batch. A site abstains where it was not asked."""
        queries = request.queries
        most = most_queries(request.question, 2 + queries.given.shape[1])
        if len(queries) <= most:
            return self._round(request)
        starts = range(0, len(queries), most)
        rounds = [self._round(replace(request, queries=queries[at : at + most])) for at in starts]
        return Replies(
            Reply.joined([it.total for it in rounds]),
            {name: Reply.joined([it.by_site[name] for it in rounds]) for name in rounds[0].by_site},
            np.concatenate([it.collinear for it in rounds]),
        )

    def take_tallies(self) -> dict[str, Tally]:
        """Return the counts since the last call."""
        tallies, self._tallies = self._tallies, self._fresh_tallies()
        return tallies

    def _round(self, request: Request) -> Replies:
        question, descriptions = request.question, self._runtime.descriptions
        sites = zip(descriptions, self._roster.positions, strict=True)
        routes = {name: _route(request.queries, numbering) for name, numbering in sites}
        asked = {name: Request(question, to.local) for name, to in routes.items()}
        losses = self._runtime.losses
        able = [name for name, site in descriptions.items() if site.knows(question)]
        replies = self._runtime.exchange(
            {name: asked[name] for name in able if len(routes[name].local) and name not in losses}
        )
        by_site, collinear = {}, np.zeros(len(request.queries), bool)
        for name, route in routes.items():
            if name in replies:
                reply = replies[name]
                if (reason := Reason(reply.reason[0])).ends_participation:
                    losses.record(name, reason.explanation, reason)
            else:
                absence = Reason.LOST if name in able else Reason.UNKNOWN_QUESTION
                reply = asked[name].refused(losses.reasons.get(name, absence))
            self._tallies[name].add(route.queries, reply, sent=name in replies)
            if route.positions is not None:
                part, reply = reply, request.refused(Reason.NOT_MEASURED)
                reply.fill(route.positions, part)
            by_site[name] = reply
            collinear |= reply.reason == Reason.COLLINEAR
        every = question.needs_every_sample
        total = merged(by_site.values(), question.fields, needs_every_sample=every)
        require_some_offer(question, total)
        return Replies(total, by_site, collinear)

    def _fresh_tallies(self) -> dict[str, Tally]:
        return {
            name: Tally(f"Site {name!r}", self._roster.variables)
            for name in self._runtime.descriptions
        }


def require_some_offer(question: Question, total: Reply) -> None:
    """Stop at once if all that comes back is that the question is not on offer."""
    if not len(total.reason) or total.reason[0] not in _NOT_ON_OFFER or total.samples.any():
        return
    raise InputError(
        f"No site answers the question {question.name!r} with the test {question.test!r}: "
        f"{Reason(total.reason[0]).explanation}. {_NOT_ON_OFFER[total.reason[0]]}"
    )


_NOT_ON_OFFER = {
    Reason.NOT_OPTED_IN: "It is opt-in: ask the data holders to list it there.",
    Reason.UNKNOWN_QUESTION: "Ask the data holders to upgrade, or choose other options.",
    Reason.POLICY_ROUNDING: "Ask the data holders to drop `rounding`, or choose other options.",
}


def _route(queries: Queries, numbering: Ints) -> _Route:
    if (numbering == np.arange(len(numbering))).all():
        return _Route(None, queries, queries)
    positions = np.flatnonzero(queries.within(numbering >= 0))
    held = queries[positions]
    return _Route(positions, held, held.renumbered(numbering))
