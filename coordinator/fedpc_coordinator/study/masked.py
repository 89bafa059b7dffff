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
from fedpc.queries.replies import Fields, Replies, Reply
from fedpc.questions import Question
from fedpc_coordinator.federation.combining import require_sums
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.study.connections import Assignment
from fedpc_coordinator.study.rounds import Rounds
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.masks import digits
from fedpc_sites.boundary.masks.digits import Layout, Sum
from fedpc_sites.boundary.masks.member import PARTS_OF_ROWS
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.wire.checks import check_reply
from fedpc_sites.boundary.wire.masked import MAX_SITES, Member
from fedpc_sites.study.terms import Terms


def require_maskable(sites: int, allow_lost: int) -> None:
    """Refuse what masks rule out, before any site is asked."""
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


def agreed_choices(terms: Terms, test: str | None, combine: str | None) -> tuple[str, str]:
    """Return a run's test and combiner. In a masked study they are those of its invitations."""
    chosen = test or terms.test, combine or terms.combine
    if terms.masked and chosen != (terms.test, terms.combine):
        raise InputError(
            f"This masked study's invitations fix --test {terms.test} and --combine "
            f"{terms.combine}, since sums of several kinds could be solved for each site. Drop "
            "these options, or give them to `fedpc study init --masked` for a new study."
        )
    return chosen


def roster_of(sites: Mapping[str, Description]) -> wire.Roster:
    if unable := [repr(name) for name, site in sites.items() if not site.public_key]:
        raise InputError(
            f"This study is masked, and these sites cannot mask: {listed(unable)}. Ask their data "
            "holders to serve with the invitation as it was sent."
        )
    members = tuple(Member.of(name, site) for name, site in sites.items())
    alike = {match_key(name) for member in members for name in member.one_level}
    variables = (variable for site in sites.values() for variable in site.variables)
    measured = {match_key(it.name) for it in variables if it.kind == "continuous"}
    return wire.Roster(members, tuple(sorted(alike - measured)))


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
        self._rows_held = roster.holders(sites[it.name].rows for it in roster.members)
        self._rounds, self._losses = rounds, losses

    def __call__(self, request: Request) -> Replies:
        require_sums(request.question)
        if request.queries.selecting:
            # The same test from fewer sites could be subtracted, so that of all sites stands in.
            plain = Queries.marginal(request.queries.x, request.queries.y)
            request = replace(request, queries=replace(plain, draw=request.queries.draw))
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
                summed, withheld = self._sum(replace(request, queries=queries))
                total.fill(held, self._reply(summed, request.question))
            except wire.Malformed as error:
                self._losses.stopped_the_run = True
                raise RunError(
                    f"The sites' shares add up to {error}. One is damaged, and masks hide which; "
                    "or the data's units are extreme. Run again with --fresh."
                ) from None
            lone = held[withheld]
            total.fill(
                lone, Reply.abstaining(request.question.fields, len(lone), Reason.POLICY_SITES)
            )
            collinear[held] = summed.outcomes[digits.COLLINEAR] > 0
        return Replies(total, {}, collinear)

    def _sum(self, request: Request) -> tuple[Sum, Bools]:
        """Count who answers. Then ask for all totals but those that would bare a site."""
        question, queries = request.question, request.queries
        batch = wire.MaskedAsk(self._digest, wire.Ask.of(request, *self._rounds.begin()))
        counted, holders = self._total(batch, {}, question), self._holders(queries)
        # A test's total of two sites is one equation, and a score of theirs would be a second.
        fewest = 2 + question.extra_sites + question.needs_every_sample
        telling = counted.sites if question.needs_every_sample else counted.samples
        few = (telling > 0) & (counted.sites < np.minimum(fewest, holders))
        batch = batch.releasing(few, self._rounds.begin()[1])
        summed = self._total(batch, question.fields, question)
        part = self._rows_held(queries) / np.maximum(holders, 1) / PARTS_OF_ROWS
        return summed._replace(rows=np.floor(summed.rows * part).astype(np.int64)), few

    def _total(self, batch: wire.MaskedAsk, fields: Fields, question: Question) -> Sum:
        layout = Layout(fields, batch.size)
        work = dict.fromkeys(self._sites, Assignment(batch, partial(_read, layout)))
        shares = self._rounds.carry(work, lambda share: not isinstance(share, Reason))
        if refusals := {name: it for name, it in shares.items() if isinstance(it, Reason)}:
            self._stop(refusals, question)
        return layout.total(shares.values())

    def _stop(self, refusals: Mapping[str, Reason], question: Question) -> None:
        name, reason = next(iter(refusals.items()))
        if reason.ends_participation:
            self._losses.record(name, reason.explanation, reason)
        if reason is Reason.SOLVABLE_SUMS:
            raise InputError(
                f"The sites refuse the question {question.name!r}: {reason.explanation}. Under "
                f"masks it needs {question.extra_sites} more than their `min_sites`, which is 3 by "
                f"default, and this study has {len(self._sites)}. Drop it, or use a plain study."
            )
        alike = (repr(name) for name, it in refusals.items() if it is reason)
        raise InputError(
            f"A masked sum needs every site, and these refuse the question {question.name!r} with "
            f"the test {question.test!r}: {listed(alike)}. The cause: {reason.explanation}. Ask "
            "their data holders to allow it, or choose other options. Then give --fresh."
        )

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
