"""What a served site does all day: ask for a batch, answer it, and ask again."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress

from fedpc.base.errors import InputError, RunError
from fedpc.base.version import VERSION
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.audit_report import roster_lines
from fedpc_sites.boundary.audited import AuditedSite
from fedpc_sites.study.invitation import Invitation
from fedpc_sites.transport.link import FIRST_PAUSE, Link, Unreachable, open_link

# A site that is busy says so this often, so that slow is not taken for gone.
HEARTBEAT_SECONDS = 2.0


async def take_part(
    invitation: Invitation,
    tls: ssl.SSLContext,
    site: AuditedSite,
    report: Callable[[str], None],
    *,
    once: bool = False,
) -> None:
    """Answer one run after another until cancelled, or `once`, until a run has finished.

    Raises:
        InputError: The credential was refused, the certificate is not trusted, or the coordinator
            runs another version.
        RunError: The site failed, or the coordinator broke the protocol.
    """
    async with open_link(invitation, tls, site.description.fingerprint, report) as link:
        try:
            await _answer_a_run(link, site, report)
            while not once:
                await asyncio.sleep(FIRST_PAUSE)
                await _answer_a_run(link, site, report)
        except wire.Malformed as error:
            raise RunError(f"The coordinator sent {error}, so this site stopped.") from None
        except wire.OtherVersion as other:
            raise InputError(
                f"The coordinator runs fedpc {other.version} and this site runs {VERSION}, so "
                "nothing was answered. Both need the same version: agree on one with the analyst."
            ) from None


async def _answer_a_run(link: Link, site: AuditedSite, report: Callable[[str], None]) -> None:
    body: wire.SiteSays = wire.Poll()
    while True:
        match await link.deliver(body):
            case wire.Introduce():
                report("Connected to the coordinator.")
                body = wire.Greeting(site.description)
            case wire.Wait():
                body = wire.Poll()
            case wire.Roster() as roster:
                site.take_roster(roster)
                body = wire.Poll()
            case wire.Ask() | wire.MaskedAsk() as batch:
                lacking = site.lacks_roster(batch)
                body = wire.WantRoster() if lacking else await _answer(link, site, batch, report)
            case wire.Finished():
                spent, budget = site.allowance.spent, site.allowance.policy.budget
                report(f"The run has finished. Questions so far: {spent:,} of {budget:,}.")
                return


async def _answer(
    link: Link, site: AuditedSite, batch: wire.AnyBatch, report: Callable[[str], None]
) -> wire.AnyAnswer:
    heartbeat = asyncio.create_task(_keep_saying_busy(link))
    try:
        answer, refusal = await asyncio.to_thread(site.answer, batch)
    except Exception:
        await _mention(link, wire.Failure())
        raise
    finally:
        heartbeat.cancel()
    if refusal:
        report(f"Turned a batch away: {refusal.explanation}.")
    if refusal in (Reason.CHANGED_ROSTER, Reason.UNPINNED_PEER) and site.roster:
        report("\n".join(["The coordinator proposes these sites:", *roster_lines(site.roster)]))
    if refusal is Reason.CHANGED_ROSTER and site.roster:
        report(
            "Sums from before and after a change can give away the sites that changed. If all "
            f"agree to that, serve again with --accept-roster {site.roster.code()}"
        )
    return answer


async def _keep_saying_busy(link: Link) -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        await _mention(link, wire.Working())


async def _mention(link: Link, body: wire.SiteSays) -> None:
    """Send what need not arrive. A lasting fault will show with the next message that must."""
    with suppress(Unreachable, InputError, RunError, wire.Malformed, wire.OtherVersion):
        await link.send(body)
