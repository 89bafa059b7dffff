"""Opening a site for a study: its data, its lasting state and its audit log."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from fedpc.base.errors import InputError
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.audited import AuditedSite
from fedpc_sites.boundary.masks.member import Identity
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.embedded_ray import running_ray
from fedpc_sites.plan import SitePlan
from fedpc_sites.study.invitation import Invitation
from fedpc_sites.study.state import secret_in
from fedpc_sites.study.storage import held_alone
from fedpc_sites.transport.actor import ActorSite


@contextmanager
def open_for_study(
    plan: SitePlan,
    invitation: Invitation,
    state: Path,
    runtime: str,
    accepted_roster: str | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> Iterator[AuditedSite]:
    """Load a site, in an actor on its own Ray or in this process, with its lasting state."""
    secret = secret_in(state)
    busy = f"This site is already being served from {str(state)!r}. Stop that process first."
    with held_alone(state, busy), AuditLog.open(state) as log, ExitStack() as stack:
        plan, identity = replace(plan.under(invitation.terms), secret=secret), None
        if invitation.terms.masked:
            identity = Identity(invitation.study, invitation.site, secret, accepted_roster)
        if runtime == "ray":
            stack.enter_context(running_ray())
            actor = ActorSite(plan)
            stack.callback(actor.close)
            description, answer, floored = actor.describe(), actor.answer, actor.floored
        else:
            site = plan.open()
            stack.callback(site.close)
            description, answer, floored = site.description, site.answer, site.floored
        if not description.variables:
            raise InputError(
                f"Site {plan.name!r} offers no variable. `fedpc-site check`, with the same "
                "settings and policy, shows why."
            )
        for line in floored:
            report(line)
        yield AuditedSite(description, answer, plan.policy or Policy(), log, identity)
