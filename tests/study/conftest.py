import sqlite3
from contextlib import closing
from functools import partial

import pytest

from fedpc import pc
from fedpc_coordinator.study import connections
from fedpc_sites.transport import agent, link
from tests.study.harness import Consortium, in_process, simulated


class Unsynced(sqlite3.Connection):
    """No test cuts the power, so no commit need wait for the disk."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.execute("PRAGMA synchronous = OFF")


@pytest.fixture
def quick_links(monkeypatch):
    monkeypatch.setattr(link, "FIRST_PAUSE", 0.02)
    monkeypatch.setattr(link, "LONGEST_PAUSE", 0.05)
    monkeypatch.setattr(agent, "HEARTBEAT_SECONDS", 0.2)
    monkeypatch.setattr(connections, "ROLL_CALL_SECONDS", 1.0)
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Unsynced))
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def consortium(tmp_path, quick_links):
    with closing(Consortium(tmp_path)) as made:
        yield made


@pytest.fixture
def masked(tmp_path, quick_links):
    with closing(Consortium(tmp_path / "masked", masked=True)) as made:
        yield made


@pytest.fixture(scope="session")
def tables():
    return simulated()


@pytest.fixture(scope="session")
def expected(tables):
    """PC on `tables`, in-process, under the default policy."""
    return in_process(tables, pc)
