"""The site's record of every question and answer. The budget is counted from it."""

import hashlib
import secrets
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import Struct, json, msgpack

from fedpc.base.names import match_key
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.stored import decode_exchange
from fedpc_sites.study.storage import database, mark_as_current

FILE_NAME = "audit.sqlite"

_SCHEMA = """
CREATE TABLE starts (id INTEGER PRIMARY KEY, time TEXT, description TEXT, policy TEXT);
CREATE TABLE batches (
    time TEXT, start INTEGER REFERENCES starts, key BLOB UNIQUE, questions INTEGER,
    batch BLOB, answer BLOB
);
CREATE TABLE turned_away (time TEXT, questions INTEGER, reason INTEGER);
"""
_ROSTERS = "CREATE TABLE IF NOT EXISTS rosters (time TEXT, digest BLOB UNIQUE, roster TEXT)"
_RELEASES = """
CREATE TABLE IF NOT EXISTS releases (
    content BLOB UNIQUE, epsilon REAL, delta REAL, terms TEXT, source TEXT, rows TEXT, time TEXT,
    file TEXT
)"""


class Release(NamedTuple):
    """A summary file, whole. A private one has the rest, by which it is known when asked again.

    Attributes:
        terms: A keyed digest of its variables and its guarantee.
        rows: One of the table.
    """

    content: bytes
    epsilon: float = 0.0
    delta: float = 0.0
    terms: str = ""
    source: str = ""
    rows: str = ""
    time: str = ""
    file: str = ""


class Entry(NamedTuple):
    """One batch and its answers, as logged: the release that asked may have had other questions.

    `variables` are the names behind the positions in `queries`.
    """

    time: str
    run: str
    variables: list[str]
    question: str
    parameters: dict[str, Any]
    queries: Queries
    reply: Reply


class LoggedLimits(Struct):
    """The part of a logged policy that a summary shows. The rest may be of any version."""

    budget: int
    expires: date | None


class AuditLog:
    """An SQLite file. A batch is on disk before its answer leaves."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._start: int | None = None
        self._fingerprint = ""

    @classmethod
    @contextmanager
    def open(cls, folder: Path) -> Iterator[Self]:
        with database(folder / FILE_NAME, _SCHEMA) as connection:
            connection.execute(_ROSTERS)
            connection.execute(_RELEASES)
            yield cls(connection)

    def record_start(self, description: Description, policy: Policy) -> None:
        """Note what the site says of itself from now on, and under which rules."""
        row = _now(), json.encode(description).decode(), json.encode(policy).decode()
        mark_as_current(self._db)
        with self._db:
            self._start = self._db.execute(
                "INSERT INTO starts VALUES (NULL, ?, ?, ?)", row
            ).lastrowid
        self._fingerprint = description.fingerprint

    def token(self) -> bytes:
        """Return random bytes that are made once, and last as long as this log."""
        with self._db:
            self._db.execute("CREATE TABLE IF NOT EXISTS token (id INTEGER PRIMARY KEY, bytes)")
            self._db.execute("INSERT OR IGNORE INTO token VALUES (1, ?)", [secrets.token_bytes(32)])
        return self._db.execute("SELECT bytes FROM token").fetchone()[0]

    def record_roster(self, roster: wire.Roster) -> None:
        """Note a roster under which the site is about to answer."""
        row = _now(), roster.digest(), json.encode(roster).decode()
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO rosters VALUES (?, ?, ?)", row)

    def rosters(self) -> list[tuple[str, wire.Roster]]:
        """Return the rosters, each with when it was last taken up, the latest last."""
        rows = self._db.execute("SELECT time, roster FROM rosters ORDER BY rowid")
        return [(time, json.decode(roster, type=wire.Roster)) for time, roster in rows]

    def record(self, batch: wire.AnyBatch, answer: wire.PlainAnswer, questions: int) -> None:
        """Keep a batch with its answer, before any mask, and what it cost."""
        packed = (zlib.compress(msgpack.encode(message), 1) for message in (batch, answer))
        row = _now(), self._start, self._key(batch), questions, *packed
        with self._db:
            self._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", row)

    def record_release(self, release: Release, file: Path) -> None:
        """Keep a summary, unless this very one was released before."""
        row = release._replace(time=_now(), file=repr(str(file)))
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO releases VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def releases(self) -> list[Release]:
        return [Release(*row) for row in self._db.execute("SELECT * FROM releases ORDER BY rowid")]

    def privacy_spent(self) -> tuple[float, float]:
        """Return the sums of the private summaries' epsilons and deltas."""
        return self._db.execute("SELECT total(epsilon), total(delta) FROM releases").fetchone()

    def record_turned_away(self, questions: int, reason: Reason) -> None:
        """Count a batch that never reached the data. Keeping it would let others fill the disk."""
        with self._db:
            self._db.execute(
                "INSERT INTO turned_away VALUES (?, ?, ?)", (_now(), questions, reason)
            )

    def earlier_answer(self, batch: wire.AnyBatch) -> wire.PlainAnswer | None:
        """Return the answer that this very batch got from the same data, rules and version."""
        query = "SELECT answer FROM batches WHERE key = ?"
        row = self._db.execute(query, (self._key(batch),)).fetchone()
        return row and msgpack.decode(zlib.decompress(row[0]), type=wire.PlainAnswer)

    def spent(self) -> int:
        return self._db.execute("SELECT coalesce(sum(questions), 0) FROM batches").fetchone()[0]

    def turned_away(self) -> dict[Reason, int]:
        rows = self._db.execute("SELECT reason, sum(questions) FROM turned_away GROUP BY reason")
        return {Reason(reason): questions for reason, questions in rows}

    def last_limits(self) -> LoggedLimits | None:
        row = self._db.execute("SELECT policy FROM starts ORDER BY id DESC").fetchone()
        return row and json.decode(row[0], type=LoggedLimits)

    def entries(self) -> Iterator[Entry]:
        rows = self._db.execute(
            "SELECT batches.time, description, batch, answer FROM batches "
            "JOIN starts ON start = starts.id ORDER BY batches.rowid"
        )
        rosters = dict(self._db.execute("SELECT digest, roster FROM rosters"))
        for time, described, asked, answered in rows:
            batch, answer = decode_exchange(zlib.decompress(asked), zlib.decompress(answered))
            names = [variable["name"] for variable in json.decode(described)["variables"]]
            if isinstance(batch, wire.MaskedAsk):
                own = {match_key(name): name for name in names}
                roster = json.decode(rosters[batch.roster], type=wire.Roster)
                names, batch = [own.get(key, key) for key in roster.variables()], batch.ask
            question = batch.question, json.decode(batch.parameters)
            reply = answer.unpacked(batch.size, answer.fields)
            yield Entry(time, batch.run, names, *question, batch.queries(len(names)), reply)

    def _key(self, batch: wire.AnyBatch) -> bytes:
        return hashlib.sha256(msgpack.encode([self._fingerprint, batch])).digest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
