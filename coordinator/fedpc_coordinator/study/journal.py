"""The answers of a run that has not finished, so that it can resume without asking again."""

import hashlib
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from msgspec import json, msgpack

from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc_sites.boundary.wire import AnyAnswer, AnyBatch
from fedpc_sites.study.storage import database, faults_of, mark_as_current

_SCHEMA = """
CREATE TABLE run (id TEXT, settings TEXT, fingerprints TEXT);
CREATE TABLE answers (site TEXT, batch BLOB, answer BLOB, PRIMARY KEY (site, batch));
"""
_START_OVER = "or give --fresh to start over."


class Journal:
    """An SQLite file. An answer is found by a digest of its batch, so it fits no other.

    Attributes:
        run: Names the run to the sites. It is the same after resuming.
        resumed: Whether an unfinished run was found.
    """

    def __init__(
        self, path: Path, connection: sqlite3.Connection, settings: Mapping[str, Any]
    ) -> None:
        self._path, self._db, self._settings = path, connection, json.encode(settings).decode()
        self.run = secrets.token_hex(8)
        self._fingerprints: dict[str, str] = {}
        # A run that got no answer, as after a mistyped option, binds nobody.
        earlier = connection.execute("SELECT run.* FROM run, answers LIMIT 1").fetchone()
        self.resumed = earlier is not None
        if earlier:
            self.run, self._fingerprints = earlier[0], json.decode(earlier[2])
            _require_same(json.decode(earlier[1]), json.decode(self._settings))

    @classmethod
    @contextmanager
    def open(cls, folder: Path, settings: Mapping[str, Any], *, fresh: bool) -> Iterator[Self]:
        """Raise an `InputError` if an unfinished run had other settings."""
        if fresh:
            discard(folder)
        path = folder / "journal.sqlite"
        with database(path, _SCHEMA) as connection:
            # A power cut may cost the last rounds. Sites then repeat them free of charge.
            connection.execute("PRAGMA synchronous = NORMAL")
            yield cls(path, connection, settings)

    def admit(self, fingerprints: Mapping[str, str]) -> None:
        """Note the sites that joined, unless one has changed since the unfinished run."""
        known = self._fingerprints
        if changed := [name for name, now in fingerprints.items() if known.get(name, now) != now]:
            raise InputError(
                f"Cannot resume: the data or policy of {listed(map(repr, changed))} has changed "
                f"since the unfinished run. Have the site restore it, {_START_OVER}"
            )
        row = self.run, self._settings, json.encode({**known, **fingerprints}).decode()
        mark_as_current(self._db)
        with self._db:
            self._db.execute("DELETE FROM run")
            self._db.execute("INSERT INTO run VALUES (?, ?, ?)", row)

    def answer_to(self, site: str, batch: AnyBatch) -> AnyAnswer | None:
        if not self.resumed:
            return None
        query = "SELECT answer FROM answers WHERE site = ? AND batch = ?"
        with faults_of(self._path):
            row = self._db.execute(query, (site, _digest(batch))).fetchone()
        return row and msgpack.decode(row[0], type=AnyAnswer)

    def record(self, answers: Iterable[tuple[str, AnyBatch, AnyAnswer]]) -> None:
        rows = ((site, _digest(batch), msgpack.encode(answer)) for site, batch, answer in answers)
        with faults_of(self._path), self._db:
            self._db.executemany("INSERT INTO answers VALUES (?, ?, ?)", rows)


def discard(folder: Path) -> None:
    """Remove a journal that is not open, with SQLite's companion files."""
    for suffix in ("-wal", "-shm", ""):
        (folder / f"journal.sqlite{suffix}").unlink(missing_ok=True)


def _digest(batch: AnyBatch) -> bytes:
    return hashlib.sha256(msgpack.encode(batch)).digest()


def _require_same(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    changes = [
        f"--{name.replace('_', '-')} was {_shown(earlier.get(name))}"
        for name in sorted({*earlier, *now})
        if _shown(earlier.get(name)) != _shown(now.get(name))
    ]
    if changes:
        raise InputError(
            f"Cannot resume: this study has an unfinished run in which {listed(changes)}. Give the "
            f"same options, {_START_OVER}"
        )


def _shown(value: Any) -> str:
    """An option that an earlier version lacked is the same as one that is not given."""
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return "not given" if value is None or value is False or not text else text
