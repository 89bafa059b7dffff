"""What the release wrote opens whole."""

import json

import pytest

from fedpc import Result, compare
from fedpc_coordinator.report import report_html
from fedpc_coordinator.study import Study
from tests.release.studies import SITES, STORED, audit, revive
from tests.support import run

RESULTS = ("pc", "fci", "dci", "undirected", "ges", "bootstrap")


def cut_to(today, released):
    """Drop the keys that were added since, at any depth."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: cut_to(today[key], released[key]) for key in released if key in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(cut_to, today, released))
    return today


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_loses_nothing(name):
    path = STORED / "results" / f"{name}.json"
    released, today = json.loads(path.read_text()), json.loads(Result.load(path).to_json())
    assert today.pop("format") >= released.pop("format")
    assert cut_to(today, released) == released


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_keeps_its_meaning(name):
    result = Result.load(STORED / "results" / f"{name}.json")
    assert result.is_ancestral == (name in ("fci", "dci"))
    assert result.to_networkx().is_directed() == (name != "undirected")
    assert compare(result, result).omissions == 0
    assert all(variable in report_html(result) for variable in result.variables)
    assert len(result.export("csv").splitlines()) == 1 + len(result.edges)


def test_a_study_can_be_edited(tmp_path):
    study = revive(tmp_path) / "study"
    assert run("study", "invite", study, "site3", "--out", tmp_path / "third").status == 0
    assert run("study", "revoke", study, "site2").status == 0
    assert Study(study).sites() == ["site1", "site3"]
    invitation = json.loads((tmp_path / "site1.invitation").read_text())
    assert Study(study).holder_of(invitation["credential"]) == "site1"


@pytest.mark.parametrize("site", SITES)
def test_an_audit_log_shows_every_question_and_answer(tmp_path, site):
    state = revive(tmp_path) / site
    shown = audit(state, "--questions")
    today, released = (
        list(map(json.loads, text.splitlines()))
        for text in (shown, (state / "questions.jsonl").read_text())
    )
    assert cut_to(today, released) == released
    summary = audit(state).splitlines()
    for line in (state / "audit.txt").read_text().splitlines():
        assert line in summary or not line.startswith(("Run", "Spent"))
