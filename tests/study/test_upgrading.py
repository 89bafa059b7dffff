"""Versions never mix: not between the parties, nor through a journal, an audit log or a mask."""

import shutil
import sqlite3
import tomllib
import zlib
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from msgspec import msgpack

from fedpc import InputError, RunError, pc
from fedpc.base.version import VERSION
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_coordinator.study import journal
from fedpc_sites import Policy
from fedpc_sites.boundary import fingerprint, wire
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.wire import stored
from fedpc_sites.plan import SitePlan
from fedpc_sites.study.invitation import Invitation
from tests.release.test_stored import STORED, each
from tests.study.harness import WAIT

ROOT = Path(__file__).parents[2]
REQUEST = Request(Independence(), Queries.of([(0, 1, ())]))


def test_both_distributions_have_the_version_in_the_source():
    for path, local in (("pyproject.toml", ""), ("deploy/site/pyproject.toml", "+site")):
        assert tomllib.loads((ROOT / path).read_text())["project"]["version"] == VERSION + local


def test_a_site_of_another_version_is_named_and_can_come_back(consortium, tables, monkeypatch):
    with monkeypatch.context() as patch:
        old_poll = msgpack.encode({"format": 1, "site": "north", "body": {"type": "poll"}})
        patch.setattr(wire, "encode_post", lambda *_: old_poll)
        consortium.serve("north", tables["site1"])
        with pytest.raises(RunError, match=r"'north' was lost: it runs fedpc 0\.2 or earlier"):
            consortium.open(wait=1)
    (line,) = (it for it in consortium.lines if it.startswith("Refused"))
    assert "'north' runs fedpc 0.2 or earlier" in line and VERSION in line
    assert consortium.run(lambda sites: sites.test("X1", "X2")).log_p < 0


def reject(content):
    raise wire.Malformed("another version of the protocol")


@pytest.mark.parametrize(
    ("name", "coordinator", "version"),
    [
        ("decode_post", reject, "0.2 or earlier"),
        ("encode_order", lambda _: msgpack.encode({"format": 9, "version": "9.1"}), "9.1"),
    ],
)
def test_a_site_names_a_coordinator_of_another_version(
    consortium, tables, monkeypatch, name, coordinator, version
):
    monkeypatch.setattr(wire, name, coordinator)
    site = consortium.serve("north", tables["site1"])
    with pytest.raises(RunError, match="did not join"):
        consortium.open(wait=0.7)
    with pytest.raises(InputError, match=f"runs fedpc {version} and this site runs {VERSION}"):
        site.ended.result(WAIT)


def answers_in(path):
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT answer FROM answers").fetchall()
    return [msgpack.decode(answer, type=stored.Answer | wire.AnyAnswer) for (answer,) in rows]


@pytest.mark.parametrize(
    "path",
    [*sorted(STORED.glob("*/journals/*")), *sorted(STORED.glob("**/journal.sqlite"))],
    ids=lambda it: str(it.relative_to(STORED)),
)
def test_a_released_journal_is_kept_whole_and_not_resumed(path, tmp_path):
    lines = []
    for _ in range(2):
        shutil.copy(path, tmp_path / "journal.sqlite")
        with journal.Journal.open(tmp_path, {}, lines.append, False) as opened:
            assert not opened.resumed
    for name in ("journal-1.sqlite", "journal-2.sqlite"):
        assert (tmp_path / name).read_bytes() == path.read_bytes()
        assert answers_in(tmp_path / name) and any(name in line for line in lines)


def test_a_run_starts_over_after_any_upgrade(consortium, tables, expected, monkeypatch):
    consortium.serve_all(tables)
    consortium.run(partial(pc, max_tests=0))
    spent = consortium.spent("site1")
    for module in (journal, fingerprint):
        monkeypatch.setattr(module, "VERSION", "99")
    consortium.serve_all(tables)
    assert consortium.run(pc).edges == expected.edges
    assert consortium.spent("site1") == spent + expected.sites[0].queries
    assert answers_in(consortium.study.folder / "journal-1.sqlite")


@each("**/site1/audit.sqlite")
def test_a_released_log_keeps_its_budget_and_repeats_no_answer(consortium, tables, path):
    shutil.copytree(path.parent, consortium.folder / "site1")
    with AuditLog.open(consortium.folder / "site1") as log:
        before = len(list(log.entries()))
    spent = int((path.with_name("audit.txt")).read_text().split("Spent: ")[1].split()[0])
    with closing(sqlite3.connect(consortium.folder / "site1" / "audit.sqlite")) as database:
        row = database.execute("SELECT batch, answer FROM batches").fetchone()
    batch, _ = stored.decode_exchange(*map(zlib.decompress, row))
    ask = batch.ask if isinstance(batch, wire.MaskedAsk) else batch
    site = consortium.serve("site1", tables["site1"], Policy(budget=spent + ask.size)).site
    assert site.answer(ask)[1] is None
    assert site.answer(wire.Ask.of(REQUEST, ask.run, 99))[1] is Reason.BUDGET_SPENT
    with AuditLog.open(consortium.folder / "site1") as log:
        assert len(list(log.entries())) == before + 1


@each("**/site1.invitation")
def test_a_released_invitation_discloses_no_new_kind_of_number(path):
    """Never lengthen these lists: a site has to ask for anything more in its policy."""
    plan = SitePlan.own(STORED / "format2" / "site1.csv", None, {}, None)
    policy = plan.under(Invitation.read(path).terms).policy
    assert policy.answered == ["test", "score"]
    assert len(Independence().fields) == 1
    # In 0.1 and 0.2, the gains under two penalties gave the number of parameters.
    assert Score().fields.keys() == {"gain", "parameters"}


def test_the_same_batch_is_computed_anew_after_an_upgrade(consortium, tables, monkeypatch):
    ask = wire.Ask.of(REQUEST, "0" * 16, 1)
    for version, spent in ((VERSION, 1), (VERSION, 1), ("99", 2)):
        monkeypatch.setattr(fingerprint, "VERSION", version)
        consortium.serve("north", tables["site1"]).site.answer(ask)
        assert consortium.spent("north") == spent


def test_an_upgrade_changes_the_masks(masked, tables, monkeypatch):
    shares = []
    monkeypatch.setattr(journal.secrets, "token_hex", lambda size: "00" * size)
    for version in (VERSION, VERSION, "99"):
        monkeypatch.setattr(fingerprint, "VERSION", version)
        masked.serve_all(tables)
        masked.serve("site1", tables["site1"], tamper=lambda it, _: shares.append(it) or it)
        masked.run(lambda sites: sites.test("X1", "X2"))
    firsts = (it for it in shares if it.number == 1)
    first, again, upgraded = (np.frombuffer(it.digits, np.uint8) for it in firsts)
    assert (first == again).all() and (first == upgraded).mean() < 0.2
