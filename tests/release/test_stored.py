"""What each release wrote opens whole. See capture.py for how the files were made."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from fedpc import Result, compare
from fedpc.base.version import FORMAT
from fedpc_coordinator.report import report_html
from fedpc_coordinator.study import Study
from fedpc_sites.cli import program
from fedpc_sites.study.invitation import Invitation
from tests.support import run

STORED = Path(__file__).with_name("stored")


def each(pattern):
    paths = sorted(STORED.glob(pattern))
    assert {path.relative_to(STORED).parts[0] for path in paths} >= {"format1", "format2"}
    return pytest.mark.parametrize("path", paths, ids=lambda it: str(it.relative_to(STORED)))


def cut_to(today, stored):
    """Drop the keys that were added since, at any depth."""
    if isinstance(today, dict) and isinstance(stored, dict):
        return {key: cut_to(today[key], stored[key]) for key in stored if key in today}
    if isinstance(today, list) and isinstance(stored, list) and len(today) == len(stored):
        return list(map(cut_to, today, stored))
    return today


def audit(state, *flags):
    shown = CliRunner().invoke(program, ["audit", "--state", str(state), *flags])
    assert shown.exit_code == 0, shown.exception
    return shown.stdout.splitlines()


@each("*/results/*.json")
def test_a_result_loses_nothing(path):
    stored, today = json.loads(path.read_text()), json.loads(Result.load(path).to_json())
    assert today.pop("format") >= stored.pop("format")
    assert cut_to(today, stored) == stored


@each("*/results/*.json")
def test_a_result_keeps_its_meaning(path):
    result = Result.load(path)
    assert result.is_ancestral == (path.stem in ("fci", "dci"))
    assert result.scored == (path.stem in ("ges", "boss"))
    assert result.edges and compare(result, result).omissions == 0
    report = report_html(result)
    assert all(variable in report for variable in result.variables)
    assert len(result.export("csv").splitlines()) == 1 + len(result.edges)
    if path.stem in ("effects", "masked", "contrast", "subjects"):
        assert len(result.export("effects").splitlines()) > len(result.edges)


@each("**/site1.invitation")
def test_an_invitation_loses_nothing_and_still_admits_its_site(path):
    stored, invitation = json.loads(path.read_text()), Invitation.read(path)
    study = Study(path.with_name("study"))
    assert study.holder_of(invitation.credential) == "site1"
    assert study.terms == invitation.terms
    assert invitation.terms.masked == (path.parent.name == "masked")
    shown = run("invitation", path, program="fedpc-site").out
    assert stored["url"] in shown
    if terms := stored.get("terms"):
        assert all(terms[key] in shown for key in ("purpose", "contact", "approval"))
        assert invitation.terms.dictionary.labels["A"] == "Marker A"


@each("**/study.json")
def test_a_study_can_be_edited(path, tmp_path):
    study, stored = shutil.copytree(path.parent, tmp_path / "study"), json.loads(path.read_text())
    assert run("study", "invite", study, "new", "--out", tmp_path / "new").status == 0
    assert run("study", "revoke", study, "new").status == 0
    assert cut_to(json.loads((study / "study.json").read_text()), stored) == stored | {
        "format": FORMAT
    }
    assert Invitation.read(tmp_path / "new").terms == Study(path.parent).terms


@each("**/audit.sqlite")
def test_an_audit_log_shows_every_question_and_answer(path, tmp_path):
    state = shutil.copytree(path.parent, tmp_path / "state")
    stored = list(map(json.loads, (state / "questions.jsonl").read_text().splitlines()))
    assert cut_to(list(map(json.loads, audit(state, "--questions"))), stored) == stored
    summary = audit(state)
    for line in (state / "audit.txt").read_text().splitlines():
        assert line in summary or not line.startswith(("Run", "Spent", "Answers were masked"))
