"""DCI as its users meet it: the command line, the demo and four real hospitals."""

import json

import pytest
from click.testing import CliRunner

from fedpc import InputError, Result
from fedpc_coordinator.cli import program
from fedpc_coordinator.demos.overlapping import overlapping
from tests.overlap.brute_force import is_ancestral

HEART_COLUMNS = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
BARELY_RECORDED = {
    "cleveland": [],
    "hungarian": ["ca", "thal"],
    "switzerland": ["ca", "thal", "chol"],
    "va": ["ca", "thal"],
}


@pytest.fixture
def learn(tmp_path):
    def run(*arguments):
        common = ["--method", "dci", "--runtime", "inprocess", "--out", tmp_path / "out"]
        return CliRunner().invoke(program, ["learn", *map(str, (*arguments, *common))])

    return run


def test_the_command_lists_classes_and_says_whether_there_are_more(learn, tmp_path):
    options = ["--variables", "6", "--sites", "2", "--hide", "0.2", "--rows", "2000", "--seed", "0"]
    CliRunner().invoke(program, ["simulate", *options, "--out", str(tmp_path)])
    sites = sorted(tmp_path.glob("site*.csv"))
    whole = learn(*sites, "--classes", 500).stdout
    classes = Result.load(tmp_path / "out").classes()
    assert f"listed: {len(classes)} (all there are)" in whole
    assert f"2. {', '.join(map(str, classes[1].edges))}\n" in whole
    assert "listed: 1 (the list is not complete)" in learn(*sites, "--classes", 1).stdout


def test_sites_that_share_nothing_are_bad_input(learn, tmp_path):
    for name, header in (("north", "a,b"), ("south", "c,d")):
        rows = (
            f"{at * 0.37 % 1},{at * len(name + header) % 11 + ord(name[0]) / 7}" for at in range(40)
        )
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *rows]))
    run = learn(*tmp_path.glob("*.csv"))
    assert isinstance(run.exception, InputError)
    assert "share no variable: [a, b], [c, d]" in str(run.exception)


def test_the_demo_rules_out_an_edge_that_nobody_could_test():
    lines = []
    result = overlapping("inprocess", 0, lines.append)
    assert result.ruled_out == result.overlap.never_together == [("memory", "pressure")]
    assert "rules out" in lines[-1]


def test_four_hospitals_with_different_columns(learn, public_data, tmp_path):
    arguments = ["--names", HEART_COLUMNS]
    for site, lacking in BARELY_RECORDED.items():
        settings = tmp_path / f"{site}.toml"
        settings.write_text(f"exclude = {json.dumps(lacking)}\nmissing = {{ chol = 0 }}\n")
        arguments += [f"{site}={public_data}/heart/processed.{site}.data"]
        arguments += ["--settings", f"{site}={settings}"]
    assert learn(*arguments).exit_code == 0
    result = Result.load(tmp_path / "out")
    assert result.complete and is_ancestral(result)
    edge = result.edge("ca", "num")
    assert edge.status == "present"
    assert [site.name for site in edge.evidence if site.samples] == ["cleveland"]
