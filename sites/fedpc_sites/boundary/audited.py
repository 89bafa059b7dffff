"""The one way from a coordinator's batch to a site's gate, and back."""

import hmac
from collections.abc import Callable

from msgspec import structs

from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.allowance import Allowance
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.masks.member import Identity, Membership, objection
from fedpc_sites.boundary.masks.pads import public_key
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.notes import for_a_study
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.batches import UnknownQuestion
from fedpc_sites.boundary.wire.masked import Member


class _TurnedAway(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class AuditedSite:
    """A site in a study. It checks a batch, charges the budget, has it answered and logs it.

    Attributes:
        roster: In a masked study, the last that the coordinator proposed.
    """

    def __init__(
        self,
        description: Description,
        answer: Callable[[Request], Reply],
        policy: Policy,
        log: AuditLog,
        identity: Identity | None = None,
    ) -> None:
        notes = for_a_study(description.notes, [it.name for it in description.variables])
        key = public_key(identity.secret) if identity else ""
        self.description = structs.replace(description, notes=notes, public_key=key)
        if identity:
            # Only the log makes sure that a repeated request has the same answer, whatever the
            # software now computes. So a new log means new masks.
            bound = hmac.new(log.token(), description.fingerprint.encode(), "sha256")
            self.description = structs.replace(self.description, fingerprint=bound.hexdigest()[:32])
        self.allowance = Allowance(policy, log.spent())
        self.roster: wire.Roster | None = None
        self._answer, self._log, self._identity = answer, log, identity
        self._roster_digest = b""
        self._membership: Membership | None = None
        log.record_start(self.description, policy)

    def take_roster(self, roster: wire.Roster) -> None:
        """Hold a proposed roster. It is judged when a batch names it."""
        self.roster, self._roster_digest, self._membership = roster, roster.digest(), None

    def lacks_roster(self, batch: wire.AnyBatch) -> bool:
        return isinstance(batch, wire.MaskedAsk) and batch.roster != self._roster_digest

    def answer(self, batch: wire.AnyBatch) -> tuple[wire.AnyAnswer, Reason | None]:
        """Return the answer, and the reason if the whole batch was turned away."""
        try:
            if isinstance(batch, wire.MaskedAsk):
                return self._masked(batch), None
            request = batch.request(len(self.description.variables))
            return self._logged(
                batch, batch.size, lambda: batch.answered(self._answer(request))
            ), None
        except UnknownQuestion:
            reason = Reason.UNKNOWN_QUESTION
        except _TurnedAway as refusal:
            reason = refusal.reason
        self._log.record_turned_away(batch.size, reason)
        return batch.declined(reason), reason

    def _logged(
        self, batch: wire.AnyBatch, cost: int, compute: Callable[[], wire.PlainAnswer]
    ) -> wire.PlainAnswer:
        """Charge, compute and record. A repeated batch gets its earlier answer, for free."""
        if not self.allowance.policy.has_expired and (earlier := self._log.earlier_answer(batch)):
            return earlier
        if refusal := self.allowance.refusal(cost, masked=isinstance(batch, wire.MaskedAsk)):
            raise _TurnedAway(refusal)
        answer = compute()
        self._log.record(batch, answer, cost)
        return answer

    def _masked(self, batch: wire.MaskedAsk) -> wire.Share:
        if self.lacks_roster(batch):
            raise _TurnedAway(Reason.WRONG_ROSTER)
        member = self._membership = self._membership or self._join()
        request = member.request(batch)
        self._require_offered(request)
        if member.could_be_solved(request):
            raise _TurnedAway(Reason.SOLVABLE_SUMS)
        cost, first = int(member.held(request).sum()), batch.counting()
        plain = self._logged(
            first, cost, lambda: first.ask.answered(member.reply(request, self._answer))
        )
        return member.share(batch, request, plain.reply(request))

    def _require_offered(self, request: Request) -> None:
        """Send no share of a question that the site never answers, so that there is no sum.

        Zeros would leave a sum over the others. Taken from the sum of all for a like question, it
        would give this site away. And the others would be fewer than they agreed to.
        """
        if not self.description.knows(request.question):
            raise UnknownQuestion
        if refusal := self.allowance.policy.refusal(request, self.description):
            raise _TurnedAway(refusal)

    def _join(self) -> Membership:
        roster, identity, policy = self.roster, self._identity, self.allowance.policy
        if roster is None or identity is None:
            raise _TurnedAway(Reason.WRONG_ROSTER)
        own = Member.of(identity.name, self.description)
        last = next((it for _, it in reversed(self._log.rosters())), None)
        agreed = roster if identity.accepted == roster.code() else last
        if reason := objection(roster, own, policy, agreed):
            raise _TurnedAway(reason)
        try:
            membership = Membership(roster, own, identity, policy.min_sites, self.description.rows)
        except ValueError:
            raise _TurnedAway(Reason.WRONG_ROSTER) from None
        self._log.record_roster(roster)
        return membership
