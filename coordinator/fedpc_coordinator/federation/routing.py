"""Each query goes to the sites that hold all its variables, and to no others."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from fedpc.base.errors import InputError
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Replies, Reply, merged
from fedpc.questions import Question
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.runtimes import Runtime
from fedpc_coordinator.federation.tally import Tally
from fedpc_sites.boundary.masks.digits import Layout
from fedpc_sites.boundary.messages import ONE_LEVEL, Request, most_queries

# A share of this many digits is as long as the longest plain answer.
_MOST_DIGITS = 1 << 20


class Router:
    """Fans a request out to the sites, merges their replies, and keeps count.

    Attributes:
        sites: Those that it asks.
        tallies: The counts for each site.
        pooled: The counts that masks leave pooled.
    """

    def __init__(self, runtime: Runtime, roster: Roster) -> None:
        self._runtime, self._roster = runtime, roster
        self.sites = tuple(runtime.descriptions)
        # Only of the sites that number the variables otherwise than the federation does.
        self._numberings = {
            name: numbering
            for name, numbering in zip(runtime.descriptions, roster.positions, strict=True)
            if (numbering != np.arange(len(numbering))).any()
        }
        # A column without two values adds nothing to a site's score, whatever its kind.
        constant = dict(zip(runtime.descriptions, roster.constant, strict=True))
        self._for_scores = {
            name: np.where(constant[name], ONE_LEVEL, it) for name, it in self._numberings.items()
        }
        variables = len(roster.variables)
        self.tallies = {name: Tally(variables) for name in runtime.descriptions}
        self.pooled = Tally(variables)

    def to(self, sites: Iterable[str]) -> Self:
        """Return a router that asks only these sites, and adds to the same counts."""
        other = copy.copy(self)
        other.sites = tuple(sites)
        return other

    def exchange(self, request: Request) -> Replies:
        """Return the replies to the whole batch. A site abstains where it was not asked."""
        queries = request.queries
        most = most_queries(request.question, 2 + queries.given.shape[1])
        if self._runtime.masked_sum:
            most = min(most, _MOST_DIGITS // Layout.digits_per_query(request.question.fields))
        if len(queries) <= most:
            return self._round(request)
        starts = range(0, len(queries), most)
        rounds = [self._round(replace(request, queries=queries[at : at + most])) for at in starts]
        return Replies(
            Reply.joined([it.total for it in rounds]),
            {name: Reply.joined([it.by_site[name] for it in rounds]) for name in rounds[0].by_site},
            np.concatenate([it.collinear for it in rounds]),
        )

    def _round(self, request: Request) -> Replies:
        summed = self._runtime.masked_sum
        replies = self._masked_round(request, summed) if summed else self._plain_round(request)
        _require_some_offer(request.question, replies.total)
        return replies

    def _masked_round(self, request: Request, summed: Callable[[Request], Replies]) -> Replies:
        total, _, collinear = replies = summed(request)
        size = 4 * Layout.digits_per_query(request.question.fields) * len(request.queries)
        for tally in self.tallies.values():
            tally.queries += len(request.queries)
            tally.bytes_sent += size
        reasons = np.where(
            collinear & (total.reason < FIRST_REFUSAL), Reason.COLLINEAR, total.reason
        )
        self.pooled.add(request.queries, total._replace(reason=reasons), sent=False)
        return replies

    def _plain_round(self, request: Request) -> Replies:
        question, losses = request.question, self._runtime.losses
        descriptions = {name: self._runtime.descriptions[name] for name in self.sites}
        numberings = self._for_scores if question.needs_every_sample else self._numberings
        held = {
            name: np.flatnonzero(request.held(positions))
            for name, positions in numberings.items()
            if name in descriptions
        }
        asked = dict.fromkeys(descriptions, request)
        asked |= {name: request.local(at, numberings[name]) for name, at in held.items()}
        able = [name for name, site in descriptions.items() if site.knows(question)]
        replies = self._runtime.exchange(
            {name: asked[name] for name in able if len(asked[name].queries) and name not in losses}
        )
        by_site = {}
        for name in descriptions:
            if name in replies:
                reply = replies[name]
                if (reason := Reason(reply.reason[0])).ends_participation:
                    losses.record(name, reason.explanation, reason)
            else:
                absence = Reason.LOST if name in able else Reason.UNKNOWN_QUESTION
                reply = asked[name].refused(losses.reasons.get(name, absence))
            queries = request.queries[held[name]] if name in held else request.queries
            self.tallies[name].add(queries, reply, sent=name in replies)
            if name in held:
                part, reply = reply, request.unheld(numberings[name])
                reply.fill(held[name], part)
            by_site[name] = reply

        return with_total(by_site, question)


def with_total(by_site: dict[str, Reply], question: Question) -> Replies:
    """Merge the sites' own replies to one batch."""
    every = question.needs_every_sample
    total = merged(by_site.values(), question.fields, needs_every_sample=every)
    collinear = np.zeros(len(total.reason), bool)
    for reply in by_site.values():
        if np.count_nonzero(reply.reason):
            collinear |= reply.reason == Reason.COLLINEAR
    return Replies(total, by_site, collinear)


def _require_some_offer(question: Question, total: Reply) -> None:
    """Stop at once if all that comes back is that the question is not on offer."""
    if not len(total.reason) or total.reason[0] not in _NOT_ON_OFFER or total.samples.any():
        return
    raise InputError(
        f"No site answers the question {question.name!r} with the test {question.test!r}: "
        f"{Reason(total.reason[0]).explanation}. {_NOT_ON_OFFER[total.reason[0]]}"
    )


_NOT_ON_OFFER = {
    Reason.NOT_OPTED_IN: "It is opt-in: ask the data holders to list it there.",
    Reason.UNKNOWN_QUESTION: "Ask the data holders to install it, or choose other options.",
}
