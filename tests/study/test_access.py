"""Who gets in: credentials, certificates and the study's files."""

import gc
import http.client
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from fedpc import InputError, RunError, pc
from fedpc_coordinator.study import Study, certificates
from fedpc_sites.boundary import wire
from fedpc_sites.study.invitation import Invitation, also_trust, host_and_port, trusting
from tests.study.harness import WAIT, midway


def status_of(invitation, content, authorization):
    host, port = host_and_port(invitation.url)
    connection = http.client.HTTPSConnection(host, port, context=trusting(invitation.authority))
    try:
        headers = {"Authorization": authorization} if authorization else {}
        connection.request("POST", wire.PATH, content, headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_strangers_and_impostors_are_refused_and_change_nothing(consortium, tables, expected):
    consortium.serve_all(tables)
    gone, other = consortium.invitation("gone"), consortium.invitation("site2")
    consortium.study.revoke("gone")
    # Were this heard, the run would lose site1.
    failure = wire.encode_post("site1", "", wire.Failure())
    with consortium.open() as sites:
        for wrong in (None, "Bearer ", "Bearer é", f"Bearer {gone.credential}", other.credential):
            assert status_of(other, failure, wrong) == 401
        assert status_of(other, failure, f"Bearer {other.credential}") == 403
        with socket.create_connection(host_and_port(other.url)) as plain:
            plain.sendall(b"POST /fedpc HTTP/1.1\r\n\r\n")
            assert b"HTTP" not in plain.recv(100)
        assert pc(sites).edges == expected.edges
    assert "Refused: site 'site2' spoke in another site's name." in consortium.lines


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"credential": "guess"}, "refused the credential"),
        ({"site": "site2"}, "refused the credential"),
        ({"authority": certificates.issue("127.0.0.1").authority}, "not trusted"),
        ({"authority": None}, "not trusted"),
        ({"url": "localhost"}, "not trusted .Hostname mismatch"),
    ],
)
def test_a_site_with_a_bad_invitation_stops_and_says_why(consortium, tables, change, cause):
    consortium.serve_all(tables)
    if "url" in change:
        change = {"url": consortium.study.url.replace("127.0.0.1", change["url"])}
    invitation = structs.replace(consortium.invitation("site1"), **change)
    with consortium.open():
        site = consortium.serve("outsider", tables["site1"], invitation=invitation)
        with pytest.raises(InputError, match=cause):
            site.ended.result(WAIT)
    assert consortium.spent("outsider") == 0


def test_a_site_that_is_revoked_during_a_run_gets_no_further_question(consortium, tables):
    consortium.serve_all(tables)
    before = []

    def revoke():
        Study(consortium.study.folder).revoke("site2")
        before.append(consortium.spent("site2"))

    result = consortium.run(lambda sites: pc(sites, progress=midway(revoke)), allow_lost=1)
    assert not result.complete and "'site2' was lost: its credential" in result.warnings[0]
    assert isinstance(consortium.served["site2"].ended.exception(WAIT), InputError)
    assert [consortium.spent("site2")] == before


def test_a_site_that_is_invited_during_a_run_waits_for_the_next(consortium, tables, expected):
    consortium.serve_all(tables)
    with consortium.open() as sites:
        consortium.serve("late", tables["site1"])
        assert pc(sites).edges == expected.edges
    assert len(consortium.run(pc).sites) == 4


def test_revoking_a_site_that_never_came_lets_the_run_begin(consortium, tables, expected):
    consortium.serve_all(tables)
    consortium.invitation("absent")

    def report(line):
        if "(3 of 4)" in line:
            pool.submit(Study(consortium.study.folder).revoke, "absent")

    with ThreadPoolExecutor() as pool:
        result = consortium.run(pc, report=report)
    assert result.complete and result.edges == expected.edges


def test_secrets_are_private_and_the_study_holds_no_credential(consortium, tables, tmp_path):
    consortium.serve_all(tables)
    with consortium.open() as sites:
        pc(sites)
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert {"key.pem", "state.json", "journal.sqlite-wal"} <= {path.name for path in files}
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        kept = b"".join(path.read_bytes() for path in consortium.study.folder.iterdir())
    assert consortium.invitation("site1").credential.encode() not in kept


def test_one_run_at_a_time_and_one_process_for_a_site(consortium, tables):
    consortium.serve_all(tables)
    with consortium.open(), pytest.raises(InputError, match="Another run"):
        consortium.open()
    first = consortium.served.pop("site1")
    with pytest.raises(InputError, match="already being served"):
        consortium.serve("site1", tables["site1"])
    first.stop()


def test_a_port_in_use_is_named(consortium):
    address = host_and_port(consortium.invitation("north").url)
    with socket.create_server(address), pytest.raises(RunError, match=f"port {address[1]}"):
        consortium.open()


def test_a_caller_in_mid_handshake_is_not_left_waiting_when_a_run_ends(consortium, tables, request):
    # The garbage collector would close the socket too, sooner or later.
    gc.disable()
    request.addfinalizer(gc.enable)
    consortium.serve("site1", tables["site1"])
    with consortium.open() as sites:
        caller = socket.create_connection(host_and_port(consortium.study.url), timeout=5)
        sites.test("X1", "X2")
    with caller:
        assert caller.recv(1) == b""


def test_a_study_listens_on_loopback_unless_told_otherwise(tmp_path):
    study = Study.create(tmp_path / "study", "https://study.example.org:8443")
    assert study.listening()[:2] == ("127.0.0.1", 8443) and study.listening().caution
    assert study.listening("0.0.0.0") == ("0.0.0.0", 8443, None)
    assert study.listening("[::]:9000") == ("::", 9000, None)


def test_an_existing_certificate_is_checked_and_used(consortium, tables, tmp_path):
    issued, url = certificates.issue("127.0.0.1"), consortium.study.url
    own = {name: tmp_path / f"{name}.pem" for name in issued._fields}
    for name, path in own.items():
        path.write_text(getattr(issued, name))
    own["authority"].write_text(issued.key + issued.authority)
    with pytest.raises(InputError, match=r"would not trust.*mismatch"):
        Study.create(tmp_path / "own", "https://elsewhere.example.org", **own)
    with pytest.raises(InputError, match=r"would not trust.*issuer"):
        Study.create(tmp_path / "own", url, **own | {"authority": None})
    with pytest.raises(InputError, match="belong together"):
        Study.create(tmp_path / "own", url, **own | {"key": consortium.study.folder / "key.pem"})
    consortium.study = Study.create(tmp_path / "own", url, **own)
    consortium.serve_all(tables)
    assert consortium.invitation("site1").authority == issued.authority
    assert consortium.run(pc).complete


def test_a_site_can_add_an_authority_of_its_own(consortium, tables, tmp_path):
    url = consortium.study.url.replace("127.0.0.1", "localhost")
    consortium.study = Study.create(tmp_path / "by name", url)
    invitation = consortium.invitation("north")
    (tmp_path / "proxy.pem").write_text(invitation.authority)
    tls = trusting(certificates.issue("localhost").authority)
    with pytest.raises(InputError, match="--authority"):
        also_trust(tls, str(tmp_path / "north.invitation"))
    also_trust(tls, str(tmp_path / "proxy.pem"))
    consortium.serve("north", tables["site1"], tls=tls)
    assert consortium.run(pc).complete


@pytest.mark.parametrize(
    "url",
    ["http://a:1", "a:1", "https://", "https://a:x", "https://a:0", "https://a/b", "https://u@a"],
)
def test_a_study_needs_a_plain_https_address(tmp_path, url):
    with pytest.raises(InputError, match="https://HOST:PORT"):
        Study.create(tmp_path / "study", url)
    assert not (tmp_path / "study").exists()


def test_nothing_of_a_study_is_written_over(consortium, tmp_path):
    study, first = consortium.study, consortium.invitation("north")
    for mistake, cause in (
        (lambda: Study.create(study.folder, study.url), "already a study"),
        (lambda: study.invite("NORTH", tmp_path / "new"), "already invited"),
        (lambda: study.invite("south", tmp_path / "north.invitation"), "exists"),
        (lambda: study.invite("south", study.folder / "key.pem"), "exists"),
        (lambda: study.invite("../south", tmp_path / "new"), "A site's name"),
        (lambda: study.revoke("south"), "invited sites are: north"),
    ):
        with pytest.raises(InputError, match=cause):
            mistake()
    assert study.sites() == ["north"] and study.holder_of(first.credential) == "north"
    study.revoke("north")
    study.invite("north", tmp_path / "north.invitation")
    second = Invitation.read(tmp_path / "north.invitation")
    assert [study.holder_of(each.credential) for each in (first, second)] == [None, "north"]
