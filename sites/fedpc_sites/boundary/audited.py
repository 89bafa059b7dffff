"""The one way from a coordinator's batch to a site's data, and back."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from fedpc.errors import InputError
from fedpc.names import counted
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.gate import Allowance
from fedpc_sites.boundary.messages import Description, Note, Reason, Reply, Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.embedded_ray import running_ray
from fedpc_sites.plan import SitePlan
from fedpc_sites.study.state import secret_in
from fedpc_sites.study.storage import held_alone
from fedpc_sites.transport.actor import ActorSite

# Other notes name columns that are not on offer.
_DISCLOSED_TOPICS = {
    *("constant", "constant-in-some", "gaps"),
    *("autocorrelated", "wide", "skipped", "unreadable"),
}


class Desk:
    """Checks a batch, charges it to the budget, has it answered and logs it."""

    def __init__(
        self,
        description: Description,
        answer: Callable[[Request], Reply],
        policy: Policy,
        log: AuditLog,
    ) -> None:
        self.description = disclosed(description)
        self.allowance = Allowance(policy, log.spent())
        self._answer, self._log = answer, log
        log.record_start(self.description, policy)

    def answer(self, batch: wire.Batch) -> tuple[wire.Answer, Reason | None]:
        """Return the answer, and the reason if the whole batch was turned away.

        A repeated batch gets its earlier answer and costs nothing.
        """
        request = wire.request_of(batch, len(self.description.variables))
        if not self.allowance.policy.has_expired and (earlier := self._log.earlier_answer(batch)):
            return earlier, None
        if refusal := self.allowance.refusal(batch.size):
            self._log.record_turned_away(batch.size, refusal)
            return wire.answer_of(Reply.abstaining(batch.size, refusal), batch), refusal
        answer = wire.answer_of(self._answer(request), batch)
        self._log.record(batch, answer)
        return answer, None


def disclosed(description: Description) -> Description:
    """Return what a study may learn of a site. Files are counted: their names can name people."""
    notes = tuple(
        Note(note.topic, note.columns, (counted(len(note.files), "file"),) * bool(note.files))
        for note in description.notes
        if note.topic in _DISCLOSED_TOPICS
    )
    return structs.replace(description, notes=notes)


@contextmanager
def open_desk(plan: SitePlan, state: Path, runtime: str) -> Iterator[Desk]:
    """Load a site, in an actor on its own Ray or in this process, with its lasting state."""
    state.mkdir(0o700, parents=True, exist_ok=True)
    busy = f"This site is already being served from {str(state)!r}. Stop that process first."
    with held_alone(state, busy), AuditLog.open(state) as log, ExitStack() as stack:
        policy = plan.policy or Policy()
        plan = replace(plan, policy=policy, secret=secret_in(state))
        if runtime == "ray":
            stack.enter_context(running_ray())
            actor = ActorSite(plan)
            stack.callback(actor.close)
            description, answer = actor.describe(), actor.answer
        else:
            site = plan.open()
            stack.callback(site.close)
            description, answer = site.description, site.answer
        if not description.variables:
            raise InputError(
                f"Site {plan.name!r} offers no variable. `fedpc-site check`, with the same "
                "settings and policy, shows why."
            )
        yield Desk(description, answer, policy, log)
