"""The privacy page, `fedpc-site check` and the wire say the same."""

from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from fedpc import pc
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions import question_names
from fedpc.questions.test import Independence
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.disclosures import disclosures
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.notes import TOPICS, Note, for_a_study
from tests.support import chain, run

PAGE = (Path(__file__).parents[2] / "docs" / "privacy.md").read_text()


@pytest.mark.parametrize(("when", "what"), list(disclosures(question_names())))
def test_the_privacy_page_holds_each_declaration(when, what):
    assert f"| {when} | {what} |" in PAGE


def test_check_shows_what_the_policy_lets_out_and_nothing_else(tmp_path):
    (data := tmp_path / "data.csv").write_text(
        "a,b\n" + "".join(f"{n / 7},{n % 13}\n" for n in range(40))
    )
    (policy := tmp_path / "policy.toml").write_text('questions = ["test", "signed"]')
    shown = " ".join(run("check", data, "--policy", policy, program="fedpc-site").out.split())
    withheld = dict(disclosures(["score"]))["Question `score`"]
    assert all(what in shown for _, what in disclosures(["test", "signed"]))
    assert withheld not in shown


def test_a_study_sees_the_declared_notes_and_no_file_or_withheld_column():
    notes = tuple(
        Note(topic, ("age", "secret"), ("smith.csv",), 3) for topic in TOPICS if topic != "constant"
    )
    sent = for_a_study(notes, ["age"])
    assert [it.topic for it in sent] == [it.topic for it in notes if TOPICS[it.topic].tells]
    assert {(it.columns, it.files, it.count) for it in sent} == {(("age",), ("1 file",), 0)}


def test_the_analyst_hears_of_labels_that_differ_in_case(consortium):
    consortium.serve("north", chain(60) | {"sex": np.tile(["F", "f", "M"], 20)})
    assert any("upper and lower case" in warning for warning in consortium.run(pc).warnings)


def test_a_site_says_that_it_does_not_know_a_question_and_goes_on(consortium):
    site = consortium.serve("north", chain()).site
    ask = wire.Ask.of(Request(Independence(), Queries.of([(0, 1, ())])), "0" * 16, 1)
    for later in ({"question": "os.system"}, {"parameters": b'{"novel": 1}'}):
        assert site.answer(structs.replace(ask, **later))[1] is Reason.UNKNOWN_QUESTION
    assert site.answer(ask)[1] is None
