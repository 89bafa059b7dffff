"""Files that outlive a process, at a site or a coordinator: private, and with a version."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec
from msgspec import Struct

from fedpc.base.errors import InputError, RunError
from fedpc.base.files import StrPath, read_text, write_atomically
from fedpc.base.version import FORMAT


class Versioned(Struct, kw_only=True):
    """The one field that every later format will keep."""

    format: int


Document = TypeVar("Document", bound=Versioned)


def read_document(path: StrPath, kind: type[Document], what: str) -> Document:
    """Read a JSON file, or raise an `InputError` that says it is not `what`."""
    text = read_text(path)
    try:
        _require_format(path, msgspec.json.decode(text, type=Versioned).format)
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{os.fspath(path)!r} is not {what}, or is damaged: {error}.") from None


def write_document(path: StrPath, document: Versioned) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(document)) + b"\n", private=True)


@contextmanager
def database(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Open an SQLite file, or make it. What is committed survives a crash."""
    if not path.exists():
        path.touch(0o600)
    with faults_of(path), closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version:
            _require_format(path, version)
        else:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")
        yield connection


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    """Turn the failure of a database into a `RunError` that says how to go on."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RunError(
            f"Cannot use {str(path)!r}: {error}. See that its disk has room and can be written, "
            "and run the same command again. It goes on from what the file holds."
        ) from None
    except sqlite3.DatabaseError as error:
        raise RunError(f"Cannot use {str(path)!r}: {error}. Check the file and its disk.") from None


def mark_as_current(connection: sqlite3.Connection) -> None:
    """Migrate a database before writing. Its tables stay, but older code could misread new rows."""
    connection.execute(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def held_alone(folder: Path, otherwise: str) -> Iterator[None]:
    """Lock a folder, or raise an `InputError`. The lock goes with a killed process."""
    try:
        lock = filelock.FileLock(folder / "running.lock", mode=0o600, thread_local=False)
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(otherwise) from None
    with held:
        yield


def _require_format(path: StrPath, version: int) -> None:
    if not 1 <= version <= FORMAT:
        raise InputError(
            f"{os.fspath(path)!r} has format {version}, and this fedpc reads up to format "
            f"{FORMAT}. Upgrade fedpc."
        )
