"""The answers of a run that has not finished, so that it can resume without asking again."""

import hashlib
import itertools
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from msgspec import json, msgpack

from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.base.version import VERSION
from fedpc_sites.boundary.wire import AnyAnswer, AnyBatch
from fedpc_sites.study.storage import database, faults_of

_SCHEMA = """
CREATE TABLE run (id TEXT, settings TEXT, fingerprints TEXT, version TEXT);
CREATE TABLE answers (site TEXT, batch BLOB, answer BLOB, PRIMARY KEY (site, batch));
CREATE TABLE sizes (round INTEGER PRIMARY KEY, queries INTEGER);
"""
_FILE_NAME = "journal.sqlite"
# The endings of SQLite's companion files, and of the database itself.
_PARTS = ("-wal", "-shm", "")
_START_OVER = "or give --fresh to start over."


class Journal:
    """An SQLite file. An answer is found by a digest of its batch, so it fits no other.

    Attributes:
        run: Names the run to the sites. It is the same after resuming.
        resumed: Whether an unfinished run was found.
        kept: Whether a limit cut the search short, so that the file must outlast the run.
    """

    def __init__(
        self, path: Path, connection: sqlite3.Connection, settings: Mapping[str, Any]
    ) -> None:
        self._path, self._db, self._settings = path, connection, json.encode(settings).decode()
        self.run = secrets.token_hex(8)
        self._fingerprints: dict[str, str] = {}
        self.kept, self._repeated_size = False, 0
        earlier = _unfinished_run(connection)
        self.resumed = earlier is not None
        if earlier:
            self.run, self._fingerprints = earlier[0], json.decode(earlier[2])
            _require_same(json.decode(earlier[1]), json.decode(self._settings))

    @classmethod
    @contextmanager
    def open(
        cls, folder: Path, settings: Mapping[str, Any], report: Callable[[str], None], fresh: bool
    ) -> Iterator[Self]:
        """Raise an `InputError` if an unfinished run had other settings."""
        path = folder / _FILE_NAME
        if path.exists() and not fresh:
            with database(path, _SCHEMA) as connection:
                earlier = _unfinished_run(connection)
            if earlier is None:
                discard(folder)
            # Another release may compute other values. Before 0.3, a journal named no version.
            elif fresh := earlier[3:] != (VERSION,):
                report("The unfinished run is from another version of fedpc, and cannot resume.")
        if path.exists() and fresh:
            report(f"Starting over. The earlier answers are kept in {str(_set_aside(path))!r}.")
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
        with self._db:
            self._db.execute("DELETE FROM run")
            self._db.execute("INSERT INTO run VALUES (?, ?, ?, ?)", (*row, VERSION))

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

    def size_of(self, round: int, wanted: int) -> int:
        """Return the most queries for a round: as in the unfinished run, if it came so far."""
        with faults_of(self._path):
            query = "SELECT queries FROM sizes WHERE round = ?"
            if row := self._db.execute(query, (round,)).fetchone():
                (self._repeated_size,) = row
                return self._repeated_size
            # Repeated rounds took no time, which says nothing of how fast the sites are.
            size, self._repeated_size = min(wanted, self._repeated_size or wanted), 0
            # It is committed with the round's answers.
            self._db.execute("INSERT INTO sizes VALUES (?, ?)", (round, size))
        return size

    def keep(self) -> None:
        self.kept = True


def discard(folder: Path) -> None:
    """Remove a journal that is not open, with SQLite's companion files."""
    for part in _PARTS:
        (folder / f"{_FILE_NAME}{part}").unlink(missing_ok=True)


def _unfinished_run(connection: sqlite3.Connection) -> tuple[str, ...] | None:
    """A run that got no answer, as after a mistyped option, binds nobody."""
    return connection.execute("SELECT run.* FROM run, answers LIMIT 1").fetchone()


def _set_aside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for part in _PARTS:
        with suppress(FileNotFoundError):
            Path(f"{path}{part}").rename(f"{aside}{part}")
    return aside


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
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return "not given" if value is None or value is False or not text else text
