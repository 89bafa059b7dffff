"""The one way from a coordinator's batch to a site's gate, and back."""

from collections.abc import Callable

from msgspec import structs

from fedpc.reasons import Reason
from fedpc.replies import Reply
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.allowance import Allowance
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.notes import for_a_study
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.format2 import UnknownQuestion


class AuditedSite:
    """A site in a study. It checks a batch, charges the budget, has it answered and logs it."""

    def __init__(
        self,
        description: Description,
        answer: Callable[[Request], Reply],
        policy: Policy,
        log: AuditLog,
    ) -> None:
        notes = for_a_study(description.notes, [it.name for it in description.variables])
        self.description = structs.replace(description, notes=notes)
        self.allowance = Allowance(policy, log.spent())
        self._answer, self._log = answer, log
        log.record_start(self.description, policy)

    def answer(self, batch: wire.AnyBatch) -> tuple[wire.AnyAnswer, Reason | None]:
        """Return the answer, and the reason if the whole batch was turned away.

        A repeated batch gets its earlier answer and costs nothing.
        """
        try:
            request = batch.request(len(self.description.variables))
        except UnknownQuestion:
            return self._turn_away(batch, Reason.UNKNOWN_QUESTION)
        if not self.allowance.policy.has_expired and (earlier := self._log.earlier_answer(batch)):
            return earlier, None
        if refusal := self.allowance.refusal(batch.size):
            return self._turn_away(batch, refusal)
        answer = batch.answered(self._answer(request))
        self._log.record(batch, answer)
        return answer, None

    def _turn_away(self, batch: wire.AnyBatch, reason: Reason) -> tuple[wire.AnyAnswer, Reason]:
        self._log.record_turned_away(batch.size, reason)
        return batch.declined(reason), reason
