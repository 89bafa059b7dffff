"""A fault leaves the graph as it was, or stops the run with the site's name and a way on."""

import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from msgspec import structs

from fedpc import InputError, RunError, pc
from fedpc_coordinator.study import hub
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.study.invitation import host_and_port
from tests.study.harness import WAIT, midway
from tests.study.proxy import proxy_to


class Crash(Exception):
    pass


def crash():
    raise Crash


def pc_with(action):
    return partial(pc, progress=midway(action))


def asked_once(consortium, expected):
    return all(consortium.spent(site.name) == site.queries for site in expected.sites)


def test_a_site_restarts_during_the_search(consortium, tables, expected):
    consortium.serve_all(tables)
    result = consortium.run(pc_with(lambda: consortium.serve("site2", tables["site2"])))
    assert result.complete and result.edges == expected.edges
    assert asked_once(consortium, expected)


@contextmanager
def behind_a_proxy(consortium, monkeypatch, login):
    with proxy_to(host_and_port(consortium.study.url)) as proxy:
        monkeypatch.delenv("no_proxy")
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.setenv("https_proxy", f"http://{login}127.0.0.1:{proxy.server_address[1]}")
        yield proxy


@pytest.mark.parametrize("login", ["", "ann:word@"])
def test_a_proxy_never_sees_the_credential(consortium, tables, monkeypatch, login):
    with behind_a_proxy(consortium, monkeypatch, login) as proxy:
        consortium.serve("north", tables["site1"])
        assert consortium.run(pc).complete
    credential = consortium.invitation("north").credential
    assert proxy.requests and not any(credential in request for request in proxy.requests)


def test_a_proxy_that_loses_responses_changes_nothing(consortium, tables, expected, monkeypatch):
    with behind_a_proxy(consortium, monkeypatch, "ann:word@") as proxy:
        consortium.serve_all(tables)
        with consortium.open() as sites:
            tunnels = len(proxy.requests)
            result = pc(sites, progress=lambda state: proxy.cuts.release())
    assert result.edges == expected.edges and asked_once(consortium, expected)
    assert len(proxy.requests) >= tunnels + 3
    assert all("Basic" in request and "Bearer" not in request for request in proxy.requests)


def test_a_repeated_batch_is_answered_from_the_log_for_free(consortium, tables):
    seen = []
    site = consortium.serve(
        "north",
        tables["site1"],
        tamper=lambda answer, batch: seen.append((batch, answer)) or answer,
    )
    consortium.run(pc)
    spent, site = consortium.spent("north"), consortium.serve("north", tables["site1"])
    assert all(site.site.answer(batch) == (answer, None) for batch, answer in seen)
    assert consortium.spent("north") == site.site.allowance.spent == spent > 0


def test_a_site_that_stays_away_stops_the_run_until_it_is_back(consortium, tables, expected):
    consortium.serve_all(tables)
    with pytest.raises(RunError, match=r"'site2' was lost: it was silent.*resume.*--allow-lost 1"):
        consortium.run(pc_with(consortium.served["site2"].stop), patience=1.5)
    consortium.serve("site2", tables["site2"])
    result = consortium.run(pc)
    assert result.complete and (result.edges, result.sites) == (expected.edges, expected.sites)
    assert asked_once(consortium, expected)
    assert not list(consortium.study.folder.glob("journal*"))


def test_the_run_goes_on_without_a_site_where_that_is_allowed(consortium, tables):
    consortium.serve_all(tables)
    result = consortium.run(pc_with(consortium.served["site2"].stop), patience=1.5, allow_lost=1)
    assert not result.complete and "'site2' was lost: it was silent" in result.warnings[0]
    assert {edge.evidence[1].reason for edge in result.edges} == {"the site was lost"}


def test_a_site_that_never_joins_is_named(consortium, tables):
    consortium.serve("north", tables["site1"])
    consortium.invitation("absent")
    with pytest.raises(RunError, match="'absent' was lost: it did not join within 0 s"):
        consortium.open(wait=0)
    result = consortium.run(pc, wait=1.5, allow_lost=1)
    assert not result.complete and "'absent' was lost" in result.warnings[0]


def test_a_slow_site_is_shown_and_not_lost(consortium, tables, monkeypatch):
    monkeypatch.setattr(hub, "SLOW_SECONDS", 1.0)
    consortium.serve("north", tables["site1"], tamper=lambda answer, _: time.sleep(2) or answer)
    assert consortium.run(lambda sites: sites.test("X1", "X2"), patience=1.2).log_p < 0
    assert any(line.startswith("Slow") and "north" in line for line in consortium.lines)


def test_resuming_refuses_other_settings_data_or_rules(consortium, tables, expected):
    consortium.serve_all(tables)
    with pytest.raises(Crash):
        consortium.run(pc_with(crash))
    with pytest.raises(InputError, match=r"--combine was fisher.*--fresh"):
        consortium.open(combine="tippett")
    for changed in ((tables["site2"][1:],), (tables["site2"], Policy(min_rows=50))):
        consortium.serve("site2", *changed)
        with pytest.raises(InputError, match=r"data or policy of 'site2' has changed.*--fresh"):
            consortium.open()
    consortium.run(lambda sites: sites.test("X1", "X2"), journal=False)
    assert (consortium.study.folder / "journal.sqlite").exists()
    answers = (consortium.study.folder / "journal.sqlite").read_bytes()
    assert consortium.run(pc, fresh=True).edges == expected.edges
    assert (consortium.study.folder / "journal-1.sqlite").read_bytes() == answers


def test_a_run_that_got_no_answer_binds_nobody(consortium, tables):
    consortium.serve_all(tables)
    with pytest.raises(InputError, match="needs discrete variables"):
        consortium.run(pc, test="g2")
    assert consortium.run(pc).complete


def test_a_site_that_comes_back_with_other_data_is_lost(consortium, tables):
    consortium.serve_all(tables)
    with pytest.raises(RunError, match="'site2' was lost: its data or policy changed"):
        consortium.run(pc_with(lambda: consortium.serve("site2", tables["site2"][1:])))


@pytest.mark.parametrize(
    ("statistic", "cause"),
    [
        (lambda honest: np.abs(np.frombuffer(honest)).tobytes(), "a p-value above 1"),
        (lambda honest: honest[8:], "an array of the wrong length"),
        (lambda honest: "text", "a message that does not follow the protocol"),
        (lambda honest: bytes(wire.MAX_POST_BYTES), "a message beyond the size limit"),
    ],
)
def test_a_bad_answer_is_rejected_and_names_the_site(consortium, tables, statistic, cause):
    def tamper(answer, batch):
        return structs.replace(answer, fields={"statistic": statistic(answer.fields["statistic"])})

    consortium.serve("north", tables["site1"])
    consortium.serve("south", tables["site2"], tamper=tamper)
    with pytest.raises(RunError, match=f"'south' was lost: it sent {cause}"):
        consortium.run(pc)


def test_a_site_stops_at_a_batch_that_reaches_past_its_variables(consortium, tables, monkeypatch):
    honest, beyond = wire.Ask.of, np.array([0, 10], "<i2").tobytes()
    monkeypatch.setattr(wire.Ask, "of", lambda *of: structs.replace(honest(*of), positions=beyond))
    site = consortium.serve("north", tables["site1"])
    with pytest.raises(RunError, match="'north' was lost"):
        consortium.run(pc)
    assert "a variable that is not offered" in str(site.ended.exception(WAIT))
    assert consortium.spent("north") == 0
