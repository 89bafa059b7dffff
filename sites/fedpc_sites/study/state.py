"""The folder in which a site keeps its secret and its audit log for one study."""

import os
import secrets
from pathlib import Path
from typing import Annotated

import filelock
from msgspec import Meta

from fedpc.base.errors import InputError
from fedpc.base.version import FORMAT
from fedpc_sites.study.invitation import Invitation
from fedpc_sites.study.storage import Versioned, read_document, write_document

_NEEDS_A_FOLDER = "A site needs a lasting folder for its secret and audit log: give --state DIR."


class _State(Versioned, kw_only=True, forbid_unknown_fields=True):
    secret: Annotated[bytes, Meta(min_length=32)]


def usual_folder(invitation: Invitation) -> Path:
    """Return a folder that stays the same when the invitation is moved or issued anew."""
    return _under_home(invitation.study, invitation.site)


def folder_for_summaries() -> Path:
    """Return one folder for all sources, so that a copy of a table gets no new budget."""
    return _under_home("summaries")


def _under_home(*parts: str) -> Path:
    try:
        home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    except RuntimeError:
        raise InputError(f"This account has no home. {_NEEDS_A_FOLDER}") from None
    return Path(home, "fedpc", *parts)


def secret_in(folder: Path) -> bytes:
    """Return the site's secret, which is made on first use and never leaves."""
    path = folder / "state.json"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with filelock.FileLock(folder / "state.lock", mode=0o600):
            if not path.exists():
                write_document(path, _State(format=FORMAT, secret=secrets.token_bytes(32)))
    except OSError as error:
        raise InputError(
            f"Cannot write to {str(folder)!r}: {error.strerror}. {_NEEDS_A_FOLDER}"
        ) from None
    return read_document(path, _State, "a site's state").secret
