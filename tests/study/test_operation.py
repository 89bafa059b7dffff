"""What happens to a study in real use: full disks, sleep, proxies, and a site started twice."""

import sqlite3
import threading
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from fedpc import InputError, RunError, pc
from fedpc_coordinator.study import stopwatch
from fedpc_sites.plan import SitePlan
from tests.study.harness import WAIT, ServedSite, free_port, midway
from tests.study.proxy import reverse_proxy


@pytest.fixture
def fill_disk_under(monkeypatch):
    """Let an open database grow no further. SQLite then fails as it does on a full disk."""
    opened, connect = {}, sqlite3.connect

    def remembering(path, **options):
        opened[path] = connect(path, **options)
        return opened[path]

    def fill(path):
        opened[path].execute("PRAGMA max_page_count = 1")

    monkeypatch.setattr(sqlite3, "connect", remembering)
    return fill


def test_a_run_resumes_after_its_disk_was_full(consortium, tables, expected, fill_disk_under):
    consortium.serve_all(tables)
    fill = partial(fill_disk_under, consortium.study.folder / "journal.sqlite")
    with pytest.raises(RunError, match=r"journal.sqlite.*disk is full.*same command again"):
        consortium.run(partial(pc, progress=midway(fill)))
    assert consortium.run(pc).edges == expected.edges
    assert [consortium.spent(it.name) for it in expected.sites] == [
        it.queries for it in expected.sites
    ]


def test_a_site_with_a_full_disk_answers_nothing_unlogged(
    consortium, tables, expected, fill_disk_under
):
    consortium.serve_all(tables)
    fill_disk_under(consortium.folder / "site2" / "audit.sqlite")
    with pytest.raises(RunError, match=r"'site2' was lost: it failed.*resume"):
        consortium.run(pc)
    site = consortium.served.pop("site2")
    with pytest.raises(RunError, match=r"audit.sqlite.*disk is full"), site.resources:
        site.ended.result(WAIT)
    consortium.serve("site2", tables["site2"])
    assert consortium.run(pc).edges == expected.edges
    assert consortium.spent("site2") == expected.sites[1].queries


@pytest.mark.parametrize("study", ["consortium", "masked"])
def test_a_second_process_of_a_site_is_named_on_both_sides(study, request, tables, expected):
    study = request.getfixturevalue(study)
    study.serve_all(tables)

    def serve_again():
        plan, state = SitePlan("site2", tables["site2"]), study.folder / "elsewhere"
        second = ServedSite(study.invitation("site2"), plan, state)
        with closing(second.resources), pytest.raises(InputError, match="Another process already"):
            second.ended.result(WAIT)

    result = study.run(partial(pc, progress=midway(serve_again)))
    assert result.complete and list(map(str, result.edges)) == list(map(str, expected.edges))
    assert any("a second process" in line and "'site2'" in line for line in study.lines)


def test_the_coordinators_sleep_is_not_a_sites_silence(consortium, tables, monkeypatch):
    slept = [0]
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + slept[0])
    monkeypatch.setattr(stopwatch, "time", clock)

    def answer_after_an_hour(answer, batch):
        slept[0] += 3600
        time.sleep(3 * stopwatch.TICK_SECONDS)
        return answer

    consortium.serve("north", tables["site1"], tamper=answer_after_an_hour)
    assert consortium.run(lambda sites: sites.test("X1", "X2")).log_p < 0


@pytest.fixture
def proxied(consortium, monkeypatch):
    # The proxy ends only when the requests that it holds do.
    monkeypatch.setattr("fedpc_sites.boundary.wire.HOLD_SECONDS", 2)
    port = free_port()
    with reverse_proxy(consortium.study, consortium.invitation("site1"), port) as proxy:
        proxy.run = partial(consortium.run, listen=f"127.0.0.1:{port}")
        yield proxy


def test_a_proxys_size_limit_is_named_on_both_sides(consortium, proxied, tables, expected):
    consortium.serve_all(tables)
    proxied.refusal = lambda content: 413 if b"counts" in content else None
    with pytest.raises(RunError, match=r"a proxy.*too large.*client_max_body_size 8m.*resume"):
        proxied.run(pc)
    assert any("HTTP 413" in line for site in consortium.served.values() for line in site.lines)
    proxied.refusal = lambda content: None
    assert proxied.run(pc).edges == expected.edges


@pytest.mark.parametrize("status", [400, 401, 403])
def test_a_proxys_refusal_is_not_blamed_on_the_credential(consortium, proxied, tables, status):
    refused = threading.Event()
    proxied.refusal = lambda content: None if refused.is_set() else refused.set() or status
    site = consortium.serve("site1", tables["site1"])
    assert proxied.run(lambda sites: sites.test("X1", "X2")).log_p < 0
    assert "proxy" in site.lines[0] and f"HTTP {status}" in site.lines[0]
