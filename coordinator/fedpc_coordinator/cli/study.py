"""`fedpc study`, and the options with which `learn` and `test` ask a study's sites."""

import hashlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fedpc.base.errors import InputError
from fedpc.base.files import read_bytes
from fedpc_coordinator.cli.console import warn_ignored
from fedpc_sites.commandline import dictionary_option, options, warn

if TYPE_CHECKING:
    from fedpc_coordinator.federation import Federation

STUDY_ONLY = ("listen", "wait", "patience", "fresh")
_PASSED_ON = (*STUDY_ONLY, "test", "combine", "min_effect", "use", "exclude", "allow_lost")
# A resumed run may differ from the first in these: they change no question.
_FREE_ON_RESUMING = ("study", "out", "force", "time_limit", "max_tests", "atlas", "site_evidence")

_folder = click.argument("folder", type=Path, metavar="DIR")
_listen = click.option(
    "--listen", metavar="HOST[:PORT]", help="Where to listen, if not on loopback."
)
study_options = options(
    click.option("--study", metavar="DIR", help="Ask the sites of a study, not sources."),
    _listen,
    click.option(
        "--wait",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="How long sites have to join.  [default: no limit]",
    ),
    click.option(
        "--patience",
        type=click.FloatRange(5),
        metavar="SECONDS",
        help="How long a site may be silent.  [default: 120]",
    ),
    click.option("--fresh", is_flag=True, help="Do not resume an unfinished run."),
)


@click.group()
def study() -> None:
    """Set up a study, whose sites run at their own institutions and connect out to you."""


@study.command()
@_folder
@click.option("--url", required=True, metavar="https://HOST:PORT", help="How sites reach you.")
@_listen
@click.option("--certificate", type=Path, metavar="FILE", help="Your own certificate chain (PEM).")
@click.option("--key", type=Path, metavar="FILE", help="Its private key.")
@click.option("--authority", type=Path, metavar="FILE", help="Its issuer, if not a public one.")
@click.option("--masked", is_flag=True, help="See only sums over the sites' answers.")
@click.option("--test", default="auto", metavar="NAME", help="Masked: the test of every run.")
@click.option("--combine", default="fisher", metavar="NAME", help="Masked: likewise, the combiner.")
@click.option("--purpose", default="", metavar="TEXT", help="For invitations: what it is for.")
@click.option("--contact", default="", metavar="TEXT", help="Whom a data holder can ask.")
@click.option("--approval", default="", metavar="TEXT", help="Its ethics approval or agreement.")
@dictionary_option
def init(folder: Path, url: str, dictionary_file: str | None, **others: Any) -> None:
    """Make a study in DIR, with a private certificate authority unless you give a certificate."""
    from fedpc_coordinator.study import Study
    from fedpc_sites import read_dictionary

    dictionary = read_dictionary(dictionary_file) if dictionary_file else None
    made = Study.create(folder, url, dictionary=dictionary, **others)
    if caution := made.listening().caution:
        warn(caution)
    click.echo(f"Made a study at {url}. Next: fedpc study invite {folder} NAME --out FILE")


@study.command()
@_folder
@click.argument("name")
@click.option("--out", type=Path, metavar="FILE", help="[default: NAME.invitation]")
def invite(folder: Path, name: str, out: Path | None) -> None:
    """Write the invitation with which the site NAME joins."""
    from fedpc_coordinator.study import Study

    out = out or Path(f"{name}.invitation")
    Study(folder).invite(name, out)
    click.echo(
        f"Wrote {out}. Send it as you would a password. The site then runs: "
        f"fedpc-site serve SOURCE --invitation {out.name}"
    )


@study.command()
@_folder
@click.argument("name")
def revoke(folder: Path, name: str) -> None:
    """Withdraw the credential of the site NAME, even during a run."""
    from fedpc_coordinator.study import Study

    Study(folder).revoke(name)
    click.echo(f"Revoked {name}.")


@study.command()
@_folder
def sites(folder: Path) -> None:
    """List the sites that are invited."""
    from fedpc_coordinator.study import Study

    for name in Study(folder).sites():
        click.echo(name)


def open_study(folder: str, given: dict[str, Any]) -> "Federation":
    """Open a study for the running command. `given` holds its other `site_options`."""
    from fedpc_coordinator.federation import Federation

    context = click.get_current_context()
    if given["sources"]:
        raise InputError("Give sources or --study, not both: a study's sites are those invited.")
    if given["dictionary_file"]:
        raise InputError("A study has its dictionary from `fedpc study init`. Drop --dictionary.")
    for name in sorted(given.keys() - {"sources", *_PASSED_ON}):
        if context.get_parameter_source(name) is ParameterSource.DEFAULT:
            continue
        flag = f"--{name.replace('_', '-')}"
        if name not in ("runtime", "threads"):
            raise InputError(
                f"{flag} cannot be used with --study: each site alone decides how its data is "
                "read, where it runs and what it answers. Ask the data holders to set this for "
                "`fedpc-site serve`. You can narrow your questions with --use and --exclude."
            )
        warn_ignored(flag, "In a study each site chooses its own")
    # Only a search has a journal. Other commands leave that of an unfinished search alone.
    journal = context.command.name == "learn"
    search = {
        name: hashlib.sha256(read_bytes(value)).hexdigest()[:8]
        if isinstance(value, Path)
        else value
        for name, value in context.params.items()
        if journal and name not in (*given, *_FREE_ON_RESUMING)
    }
    for name in ("test", "combine"):
        if context.get_parameter_source(name) is ParameterSource.DEFAULT:
            given[name] = None
    return Federation.of_study(
        folder,
        **{name: given[name] for name in _PASSED_ON},
        journal=journal,
        settings=search,
        report=partial(click.echo, err=True),
    )
