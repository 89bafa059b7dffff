"""Files of format 1 open for ever. Those in stored/ are of a throwaway study: never renew them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fedpc import InputError, RunError
from fedpc_coordinator.study import Study
from fedpc_coordinator.study.journal import Journal
from fedpc_sites.boundary import audit_report
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.study.invitation import Invitation, trusting
from fedpc_sites.study.state import secret_in

SETTINGS = {"test": "auto", "combine": "fisher", "use": [], "exclude": []}
LOG_P = -166.86366062326786


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")


def entered(context):
    with context:
        pass


OPENERS = {
    "study.json": Study,
    "north.invitation": lambda folder: Invitation.read(folder / "north.invitation"),
    "state.json": secret_in,
    "audit.sqlite": lambda folder: entered(AuditLog.open(folder)),
    "journal.sqlite": lambda folder: entered(Journal.open(folder, SETTINGS, print, False)),
}


def test_a_study_its_invitation_and_a_state(stored):
    invitation = Invitation.read(stored / "north.invitation")
    assert Study(stored).holder_of(invitation.credential) == invitation.site == "north"
    assert len(trusting(invitation.authority).get_ca_certs()) == 1
    assert secret_in(stored).startswith(b"\xbb\xef\x12")


def test_an_audit_log(stored):
    with AuditLog.open(stored) as log:
        (asked,) = audit_report.questions(log)
        assert "Spent: 1 of a budget of 50,000,000." in list(audit_report.summary(log))[-1]
    assert [asked[key] for key in ("x", "y", "given", "statistic")] == ["X1", "X2", ["X3"], LOG_P]


@pytest.mark.parametrize("name", OPENERS)
def test_a_newer_format_is_refused(stored, name):
    path = stored / name
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 4")
    else:
        path.write_text(path.read_text().replace('"format": 1', '"format": 4, "new": 0'))
    with pytest.raises(InputError, match=f"{name}' has format 4"):
        OPENERS[name](stored)


@pytest.mark.parametrize("name", OPENERS)
def test_a_damaged_file_is_named_and_kept(stored, name):
    damaged = (stored / name).read_bytes()[1:]
    (stored / name).write_bytes(damaged)
    with pytest.raises((InputError, RunError), match=name):
        OPENERS[name](stored)
    assert (stored / name).read_bytes() == damaged


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_invitation_survives_a_windows_editor(stored, encoding):
    path = stored / "north.invitation"
    original = Invitation.read(path)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert Invitation.read(path) == original
