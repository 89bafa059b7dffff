"""A masked run: every site gets the same batch, and only the sum of their shares means anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.base.errors import InputError, RunError
from fedpc.base.names import listed, match_key
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies, Reply
from fedpc.questions import Question
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.study.connections import Assignment
from fedpc_coordinator.study.rounds import Rounds
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.masks import digits
from fedpc_sites.boundary.masks.digits import Layout, Sum
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.wire.checks import check_reply
from fedpc_sites.boundary.wire.masked import MAX_SITES, Member


def require_maskable(question: Question, sites: int, allow_lost: int) -> None:
    """Refuse what masks rule out, before any site is asked."""
    _require_sums(question)
    if allow_lost:
        raise InputError(
            "--allow-lost cannot be used in a masked study: the masks cancel only in the sum of "
            "all sites, and a second sum without one would give its answers away. Drop it."
        )
    if not 2 <= sites <= MAX_SITES:
        raise InputError(
            f"A masked study takes 2 to {MAX_SITES} sites, and by default they ask for 3 or more. "
            f"This one has {sites}."
        )


def roster_of(sites: Mapping[str, Description]) -> wire.Roster:
    if unable := [repr(name) for name, site in sites.items() if not site.public_key]:
        raise InputError(
            f"This study is masked, and these sites cannot mask: {listed(unable)}. Ask their data "
            "holders to serve with the invitation as it was sent."
        )
    return wire.Roster(tuple(Member.of(name, site) for name, site in sites.items()))


class MaskedSums:
    """Asks all sites of a roster about `variables`, and adds up their shares."""

    def __init__(
        self,
        roster: wire.Roster,
        sites: Mapping[str, Description],
        variables: Sequence[str],
        rounds: Rounds,
        losses: Losses,
    ) -> None:
        number = {key: at for at, key in enumerate(roster.variables())}
        self._numbering = np.array([number.get(match_key(name), -1) for name in variables])
        self._digest, self._holders, self._sites = roster.digest(), roster.holders(), sites
        self._rounds, self._losses = rounds, losses

    def __call__(self, request: Request) -> Replies:
        _require_sums(request.question)
        if unable := [name for name, it in self._sites.items() if not it.knows(request.question)]:
            raise InputError(
                f"A masked sum needs every site, and these do not know the question "
                f"{request.question.name!r} with the test {request.question.test!r}: "
                f"{listed(map(repr, unable))}. Ask their data holders to install it."
            )
        total, collinear = (
            request.refused(Reason.NOT_MEASURED),
            np.zeros(len(request.queries), bool),
        )
        if len(held := np.flatnonzero(request.queries.within(self._numbering >= 0))):
            queries = request.queries if len(held) == len(collinear) else request.queries[held]
            queries = queries.renumbered(self._numbering)
            try:
                summed = self._sum(replace(request, queries=queries))
                total.fill(held, self._reply(summed, request.question))
            except wire.Malformed as error:
                self._losses.stopped_the_run = True
                raise RunError(
                    f"The sites' shares add up to {error}. One is damaged, and masks hide which; "
                    "or the data's units are extreme. Run again with --fresh."
                ) from None
            lone = held[self._from_one_site(summed, queries)]
            total.fill(
                lone, Reply.abstaining(request.question.fields, len(lone), Reason.POLICY_SITES)
            )
            collinear[held] = summed.outcomes[digits.COLLINEAR] > 0
        return Replies(total, {}, collinear)

    def _sum(self, request: Request) -> Sum:
        batch = wire.MaskedAsk(self._digest, wire.Ask.of(request, *self._rounds.begin()))
        layout = Layout(request.question.fields, batch.size)
        work = dict.fromkeys(self._sites, Assignment(batch, partial(_read, layout)))
        shares = self._rounds.carry(work, lambda share: not isinstance(share, Reason))
        if refusals := {name: it for name, it in shares.items() if isinstance(it, Reason)}:
            self._stop(refusals, request.question)
        return layout.total(shares.values())

    def _stop(self, refusals: Mapping[str, Reason], question: Question) -> None:
        name, reason = next(iter(refusals.items()))
        if reason.ends_participation:
            self._losses.record(name, reason.explanation, reason)
        alike = (repr(name) for name, it in refusals.items() if it is reason)
        raise InputError(
            f"A masked sum needs every site, and these refuse the question {question.name!r} with "
            f"the test {question.test!r}: {listed(alike)}. The cause: {reason.explanation}. Ask "
            "their data holders to allow it, or choose other options. Then give --fresh."
        )

    def _from_one_site(self, summed: Sum, queries: Queries) -> Bools:
        """Flag the totals that are one site's own number, since the other holders abstained.

        That site could not know it, so no search, result or report gets such a total.
        """
        lone = summed.sites == 1
        lone[lone] = self._holders(queries[lone]) > 1
        return lone

    def _reply(self, summed: Sum, question: Question) -> Reply:
        """Give each query the batch's most common reason among those of its worst outcome."""
        reason = np.zeros(len(summed.samples), np.uint8)
        unanswered = (summed.samples == 0) | question.needs_every_sample
        # Half a count: that a variable is not measured is the reason only where there is no other.
        counts = summed.reasons.astype(float)
        counts[Reason.NOT_MEASURED] = 0.5
        for outcome in (digits.ABSTAINED, digits.COLLINEAR, digits.REFUSED):
            applies = (summed.outcomes[outcome] > 0) & (unanswered | (outcome == digits.REFUSED))
            reason[applies] = np.argmax(counts * (outcome == digits.OUTCOME_OF_REASON))
        reply = Reply(summed.values, summed.samples, summed.rows, reason)
        sites = self._sites.values()
        most = sum(site.samples for site in sites), sum(site.rows for site in sites)
        check_reply(reply, question.fields, *most)
        return reply


def _read(layout: Layout, answer: wire.AnyAnswer) -> Ints | Reason:
    if isinstance(answer, wire.Declined):
        return answer.reason
    if not isinstance(answer, wire.Share):
        raise wire.Malformed("an answer without masks")
    return layout.unpacked(answer.digits)


def _require_sums(question: Question) -> None:
    if any(field.reduction is not np.add for field in question.fields.values()):
        raise InputError(
            "A masked study can only add the sites' answers, and this way of combining is no sum. "
            "Use --combine fisher, stouffer, mudholkar-george, signed or subjects."
        )
