"""Which columns become variables, of which kind, and a site's own settings."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

from fedpc import InputError
from fedpc_sites import SiteSettings
from tests.support import chain, here, learn, run, verdict

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(chain(80))


def kinds(frame, **options):
    return learn([frame], **options).sites[0].variables


def test_kinds_follow_the_rule_and_can_be_declared():
    frame = FRAME.assign(
        ten=np.arange(80) % 10, eleven=np.arange(80) % 11, word=["a", "b"] * 40, flag=FRAME.x > 0
    )
    assert {name for name, kind in kinds(frame).items() if kind == "discrete"} == {
        "ten",
        "word",
        "flag",
    }
    declared = kinds(frame, discrete=["eleven"], continuous=["TEN"], exclude=["y"])
    assert (declared["eleven"], declared["ten"], "y" in declared) == (
        "discrete",
        "continuous",
        False,
    )


def test_identifiers_dates_and_free_text_are_left_out_with_a_note(tmp_path):
    FRAME.assign(
        patient_id=RNG.permutation(80) + 1000,
        eid=np.arange(80)[::-1] ** 2,
        code=[f"P{at}" for at in range(80)],
        visit=pd.date_range("2020-01-01", periods=80).strftime("%d/%m/%Y"),
        remark=[f"seen by the night shift, note {at}" for at in range(80)],
    ).to_csv(tmp_path / "site.csv")
    result = learn([tmp_path / "site.csv"])
    assert result.variables == ["x", "y", "z"]
    for name in ("patient_id", "eid", "code", "visit", "remark", "unnamed column 1"):
        assert name in " ".join(result.warnings)


def test_spellings_of_a_number_are_one_level(tmp_path):
    levels = RNG.integers(3, size=80)
    spelled = [f"{level}.0" if at % 2 else f" {level}" for at, level in enumerate(levels)]
    FRAME.assign(x=spelled).to_csv(tmp_path / "site.csv", index=False)
    assert verdict(tmp_path / "site.csv").p == pytest.approx(verdict(FRAME.assign(x=levels)).p)


def test_unicode_forms_of_a_label_are_one_level_and_cases_are_noted():
    composed = FRAME.assign(x=["é", "é", "u", "u"] * 20)
    assert verdict(FRAME.assign(x=["é", "e\u0301", "u", "u"] * 20)) == verdict(composed)
    assert "lower case" in " ".join(learn([FRAME.assign(x=["Aa", "AA"] * 40)]).warnings)


SETTINGS = """
exclude = ["secret"]
discrete = ["grade"]
[rename]
"X local" = "x"
[missing]
x = 0
"*" = [-99, "refused"]
"""


@pytest.fixture
def local_files(tmp_path):
    frame = FRAME.assign(secret=RNG.random(80), grade=RNG.integers(12, size=80)).astype(object)
    frame.loc[:4, "x"], frame.loc[5, "y"], frame.loc[6, "y"] = 0, -99, "refused"
    frame.rename(columns={"x": "X local"}).to_csv(tmp_path / "north.csv", index=False)
    (tmp_path / "north.toml").write_text(SETTINGS, encoding="utf-8-sig")
    return tmp_path / "north.csv", tmp_path / "north.toml"


def test_settings_rename_declare_and_withhold(local_files):
    data, settings = local_files
    with here([data], settings={"north": settings}, test="fisher-z") as site:
        assert site.variables == ("grade", "x", "y", "z")
        assert site.test("x", "y").p == pytest.approx(verdict(FRAME[7:], test="fisher-z").p)


def test_the_analyst_cannot_ask_for_a_withheld_column(local_files):
    data, settings = local_files
    result = learn([data], settings={"north": settings}, use=["x", "y", "secret"])
    assert result.variables == ["x", "y"]


def test_check_shows_how_each_column_was_read(local_files):
    data, settings = local_files
    status, out, _ = run("check", data, "--settings", settings, program="fedpc-site")
    rows = {words[0]: words[1:] for line in out.splitlines() if (words := line.split())}
    assert status == 0
    assert rows["x"] == ["continuous", "6%", mock.ANY, "to", mock.ANY]
    assert rows["grade"][:4] == ["discrete", "0%", "0,", "1,"]
    assert rows["secret"][0] == "withheld"
    assert "What would leave this site" in out


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("exclud = []", "exclud"),
        ("exclude = 3", "exclude"),
        ("exclude = [", "site.toml"),
        ('exclude = ["w"]', "no variable 'w'"),
        ('rename = {x = " "}', "site.toml.*gives 'x' no name"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, text, complaint):
    (file := tmp_path / "site.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        learn({"site": FRAME}, settings={"site": file})


def test_an_empty_settings_file_sets_nothing(tmp_path):
    (file := tmp_path / "site.toml").touch()
    assert SiteSettings.read(file) == SiteSettings()


def test_settings_from_python():
    own = SiteSettings(rename={"x": "mass"})
    assert "mass" in learn({"site": FRAME}, settings={"site": own}).variables
