"""`fedpc-site`, the data holder's program. Commands import their work when run."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import cloup

from fedpc.base.choices import RUNTIMES
from fedpc.base.errors import InputError, errors_at
from fedpc.base.version import VERSION
from fedpc_sites.commandline import dictionary_option, options, reading_options, run_program, warn

_site_options = options(
    click.argument("source", type=click.Path(path_type=Path)),
    cloup.option_group(
        "Your rules and settings",
        click.option("--policy", "policy_file", metavar="FILE", help="The site's rules, in TOML."),
        click.option(
            "--settings", "settings_file", metavar="FILE", help="How to read it, in TOML."
        ),
    ),
    reading_options,
)
_state_option = click.option(
    "--state",
    type=Path,
    metavar="DIR",
    help="The folder of the audit log and the site's secret.  [default: in ~/.local/state/fedpc]",
)
_guarantee_options = options(
    click.option("--epsilon", type=float, metavar="E", help="Differential privacy, such as 1."),
    click.option("--delta", type=float, metavar="D", help="With --epsilon.  [default: 1e-6]"),
)


@click.group()
@click.version_option(VERSION)
def program() -> None:
    """Take part in a study while your rows stay with you."""


@program.command(cls=cloup.Command)
@cloup.option_group(
    "What to check against",
    dictionary_option,
    click.option(
        "--invitation", "invitation_file", metavar="FILE", help="Check against its terms."
    ),
    _guarantee_options,
)
@_site_options
def check(
    source: Path,
    dictionary_file: str | None,
    invitation_file: str | None,
    epsilon: float | None,
    delta: float | None,
    policy_file: str | None,
    settings_file: str | None,
    **reading: Any,
) -> None:
    """Show how SOURCE is read and what would be disclosed. Nothing is sent anywhere.

    Of a summary, it shows all that the file holds. With --epsilon, it tells what a private summary
    of SOURCE could still show.
    """
    from dataclasses import replace

    from rich.console import Console

    from fedpc_sites import read_dictionary
    from fedpc_sites.checking import review
    from fedpc_sites.plan import SitePlan
    from fedpc_sites.study.invitation import Invitation
    from fedpc_sites.summaries.showing import forecast, shown

    console = Console(highlight=False, markup=False, emoji=False)
    plan = SitePlan.own(source, settings_file, reading, policy_file)
    if plan.is_summary():
        console.print(shown(plan.name, plan.summary()), crop=False)
        return
    if dictionary_file and invitation_file:
        raise InputError("Give --dictionary or --invitation, which holds the study's, not both.")
    if invitation_file:
        terms = Invitation.read(invitation_file).terms
        click.echo("\n".join([*terms.lines(), ""]))
        plan = plan.under(terms)
    if dictionary_file:
        plan = replace(plan, dictionary=read_dictionary(dictionary_file))
    data = plan.load()
    console.print(review(plan, data, serving=epsilon is None))
    if epsilon is not None:
        console.print(forecast(plan, epsilon, delta))
    data.require_no_departures(plan.name)


@program.command(cls=cloup.Command)
@cloup.option_group(
    "The summary",
    click.option("--out", required=True, metavar="NAME.summary", help="The file to write."),
    dictionary_option,
    _guarantee_options,
    click.option("--new-release", is_flag=True, help="Draw new noise, and spend again."),
    _state_option,
)
@_site_options
def summarise(
    source: Path,
    out: str,
    dictionary_file: str | None,
    policy_file: str | None,
    settings_file: str | None,
    **others: Any,
) -> None:
    """Write one small file that stands in for SOURCE, to read and then to send.

    \b
    fedpc-site summarise data.csv --out north.summary
    fedpc-site check north.summary  # all that it holds
    """
    import fedpc_sites

    files: dict[str, Any] = {
        "dictionary": dictionary_file,
        "policy": policy_file,
        "settings": settings_file,
    }
    fedpc_sites.summarise(source, out, report=partial(click.echo, err=True), **files, **others)
    click.echo(f"Wrote {out}. `fedpc-site check` shows all that it holds.")


@program.command(cls=cloup.Command)
@cloup.option_group(
    "Taking part",
    click.option(
        "--invitation", "invitation_file", required=True, metavar="FILE", help="From the analyst."
    ),
    click.option(
        "--runtime",
        type=click.Choice(RUNTIMES),
        default=RUNTIMES[0],
        show_default=True,
        help="Where the data is held.",
    ),
    click.option("--once", is_flag=True, help="Exit when a run has finished."),
    _state_option,
    click.option("--authority", metavar="FILE", help="Also trust this certificate: your proxy's."),
    click.option(
        "--accept-roster", metavar="CODE", help="Masked: agree to a change at other sites."
    ),
    click.option(
        "--threads", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
    ),
)
@_site_options
def serve(
    source: Path,
    invitation_file: str,
    runtime: str,
    once: bool,
    state: Path | None,
    authority: str | None,
    accept_roster: str | None,
    threads: int | None,
    policy_file: str | None,
    settings_file: str | None,
    **reading: Any,
) -> None:
    """Connect out to a study and answer its questions about SOURCE, until you stop it.

    \b
    fedpc-site check data.csv --invitation north.invitation  # first, offline
    fedpc-site serve data.csv --invitation north.invitation
    """
    import asyncio
    from dataclasses import replace

    from fedpc.base.names import counted
    from fedpc_sites.plan import SitePlan, usable_cores
    from fedpc_sites.study.invitation import Invitation, also_trust, trusting
    from fedpc_sites.study.serving import open_for_study
    from fedpc_sites.study.state import usual_folder
    from fedpc_sites.transport.agent import take_part

    invitation = Invitation.read(invitation_file)
    with errors_at(f"Invitation {invitation_file!r}"):
        tls = trusting(invitation.authority)
    if authority:
        also_trust(tls, authority)
    plan = SitePlan.own(source, settings_file, reading, policy_file)
    plan = replace(plan, name=invitation.site, threads=threads or usable_cores()).under(
        invitation.terms
    )
    if runtime == "ray":
        # A wrong path or header should not have to wait for Ray.
        plan.column_names()
    state = state or usual_folder(invitation)
    report = partial(click.echo, err=True)
    report("\n".join(invitation.terms.lines()))
    if plan.policy and plan.policy.masked and not invitation.terms.masked:
        warn("The policy answers only under masks, so this study will get no answer.")
    with open_for_study(plan, invitation, state, runtime, accept_roster, report) as site:
        report(
            f"Site {plan.name!r} offers {counted(len(site.description.variables), 'variable')} "
            f"under {policy_file or 'the default policy'}. Its audit log is in {state}."
        )
        if site.description.public_key:
            report(f"Its public key is {site.description.public_key}")
        asyncio.run(take_part(invitation, tls, site, report, once=once))


@program.command("invitation")
@click.argument("file")
def show_invitation(file: str) -> None:
    """Show what the invitation FILE asks you to agree to. Nothing is sent anywhere."""
    from fedpc_sites.study.invitation import Invitation

    invited = Invitation.read(file)
    click.echo(f"Site {invited.site!r} is invited to the study {invited.study} at {invited.url}")
    click.echo("\n".join(invited.terms.lines()))


@program.command()
@click.option("--invitation", "invitation_file", metavar="FILE", help="The masked study.")
@_state_option
def key(invitation_file: str | None, state: Path | None) -> None:
    """Print this site's public key, for the `peers` in the other sites' policies."""
    from fedpc_sites.boundary.masks.pads import public_key
    from fedpc_sites.study.state import secret_in

    click.echo(public_key(secret_in(_state_folder(invitation_file, state))))


@program.command()
@click.option("--invitation", "invitation_file", metavar="FILE", help="The study to look at.")
@_state_option
@click.option("--questions", is_flag=True, help="Print each question and answer, as JSON lines.")
def audit(invitation_file: str | None, state: Path | None, questions: bool) -> None:
    """Show what a study has asked and what was answered, or else which summaries were written."""
    from msgspec import json

    from fedpc_sites.boundary import audit_report
    from fedpc_sites.boundary.audit import FILE_NAME, AuditLog
    from fedpc_sites.study.state import folder_for_summaries

    if not (invitation_file or state) and (folder_for_summaries() / FILE_NAME).is_file():
        state = folder_for_summaries()
    state = _state_folder(invitation_file, state)
    if not (state / FILE_NAME).is_file():
        raise InputError(f"There is no audit log in {str(state)!r}: nothing was served from there.")
    with AuditLog.open(state) as log:
        details = map(json.encode, audit_report.questions(log))
        for line in details if questions else audit_report.summary(log):
            click.echo(line)


def _state_folder(invitation_file: str | None, state: Path | None) -> Path:
    from fedpc_sites.study.invitation import Invitation
    from fedpc_sites.study.state import usual_folder

    if state:
        return state
    if invitation_file is None:
        raise InputError("Give the --invitation, or the --state folder, that `serve` is given.")
    return usual_folder(Invitation.read(invitation_file))


def main() -> None:
    run_program(program)
