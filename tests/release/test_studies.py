"""Released and current sites and coordinators work together, and take over each other's runs."""

import json
import shutil
from collections import Counter

import pytest

import fedpc
from fedpc_coordinator import Federation
from fedpc_sites import Policy
from tests.release.graphs import lines
from tests.release.programs import NoRelease, Version
from tests.release.studies import (
    SITES,
    STORED,
    UNFINISHED,
    audit,
    kind_of,
    learn_words,
    revive,
    serve_words,
    serving,
    standing_in,
)
from tests.support import run

TURNS = [
    (bytes.fromhex(turn["site"]), bytes.fromhex(turn["coordinator"]))
    for turn in json.loads((STORED / "exchange.json").read_text())
]
BOTH_SEARCHES = """
import fedpc
from fedpc_coordinator import Federation

with Federation.of_study("study", wait=200, fresh=True) as sites:
    fedpc.pc(sites).save("pc")
    fedpc.ges(sites).save("ges")
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    try:
        return Version.released(tmp_path_factory.mktemp("release"))
    except NoRelease as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def current_sites(tmp_path_factory):
    """The stored sites, served by this tree. With no log to repeat from, each question shows."""
    folder = revive(tmp_path_factory.mktemp("current"), logs=False)
    with serving(Version(), folder):
        yield folder


def assert_as_a_plain_run(folder, method):
    sources = [STORED / f"{site}.csv" for site in SITES]
    with Federation.open(sources, runtime="inprocess", threads=1, policy=Policy()) as sites:
        plain = getattr(fedpc, method)(sites)
    result = fedpc.Result.load(folder)
    assert result.complete
    assert lines(result) == lines(plain) != []


def questions(text, run_name=None):
    asked = map(json.loads, text.splitlines())
    return Counter(
        (each["x"], each["y"], *each["given"]) for each in asked if run_name in (None, each["run"])
    )


def logged(folder):
    if not (folder / "site1" / "audit.sqlite").exists():
        return Counter()
    return questions(audit(folder / "site1", "--questions"))


def asked_by_learning(folder, method):
    before = logged(folder)
    outcome = run(*learn_words(folder, method))
    assert outcome.status == 0, outcome.err
    assert_as_a_plain_run(folder / "out", method)
    return logged(folder) - before


@pytest.mark.parametrize("method", UNFINISHED)
def test_an_unfinished_run_resumes_without_asking_again(current_sites, method):
    text = (STORED / "site1" / "questions.jsonl").read_text()
    runs = list(dict.fromkeys(json.loads(line)["run"] for line in text.splitlines()))
    answered = questions(text, runs[UNFINISHED.index(method)])
    shutil.copy(
        STORED / "journals" / f"{method}.sqlite", current_sites / "study" / "journal.sqlite"
    )
    resumed = asked_by_learning(current_sites, method)
    afresh = asked_by_learning(current_sites, method)
    assert answered + resumed == afresh


def test_a_released_coordinator_learns_from_current_sites(release, current_sites):
    release.python(current_sites, "-c", BOTH_SEARCHES)
    for method in ("pc", "ges"):
        assert_as_a_plain_run(current_sites / method, method)


def test_a_current_coordinator_learns_from_released_sites(release, tmp_path):
    revive(tmp_path)
    # Compile the kernels once, and not at both sites.
    release.run(tmp_path, "fedpc", "test", "site1.csv", "--x=X1", "--y=X2", "--runtime=inprocess")
    with serving(release, tmp_path):
        for method in ("pc", "ges"):
            outcome = run(*learn_words(tmp_path, method))
            assert outcome.status == 0, outcome.err
            assert_as_a_plain_run(tmp_path / "out", method)


def replayed(folder, serve):
    """Give a site the recorded orders, and return its messages."""
    invitation = json.loads((revive(folder) / "site1.invitation").read_text())
    posts, orders = [], (order for _, order in TURNS)

    def respond(path, headers, post):
        if (path, headers["Authorization"]) != ("/fedpc", f"Bearer {invitation['credential']}"):
            return 403, b""
        if kind_of(post) == "working":
            return 200, b"\x82\xa6format\x01\xa4body\x81\xa4type\xa4wait"
        posts.append(post)
        order = next(orders, None)
        return (200, order) if order else (400, b"")

    with standing_in(folder, respond):
        serve(*serve_words(folder, "site1"), "--once")
    return posts


def test_a_site_replays_the_recorded_exchange(tmp_path, request, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(*words):
        outcome = run(*words, program="fedpc-site")
        assert outcome.status == 0, outcome.err

    posts, expected = replayed(tmp_path / "current", serve), [post for post, _ in TURNS]
    assert posts[:2] == expected[:2], "the greeting differs"
    if posts != expected:
        # Another processor may round otherwise. Then the release must do so too.
        release = request.getfixturevalue("release")
        expected = replayed(
            tmp_path / "released", lambda *words: release.run(tmp_path, "fedpc-site", *words)
        )
    assert posts == expected
