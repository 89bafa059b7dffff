"""The run.toml beside a result makes it again, from any folder and after a move."""

import json
import tomllib
from pathlib import Path

import click
import pytest

from fedpc.base.outputs import Outputs
from fedpc_coordinator.cli import program
from fedpc_coordinator.cli.run_file import Repeatable, run_file
from tests.support import run

REPEATABLE = [it for it in program.commands.values() if isinstance(it, Repeatable)]


def stored(folder):
    result = json.loads(Path(folder, "result.json").read_text())
    del result["stats"]["seconds"]
    return result


def keys(folder):
    return tomllib.loads(Path(folder, "run.toml").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    assert run("simulate", "--out", "data", "--variables", 6, "--rows", 300).status == 0
    return folder


def test_a_result_is_made_again_after_its_project_has_moved(project, tmp_path, monkeypatch):
    Path("tiers.txt").write_text("/knowledge\naddtemporal\n1 X4 X5\n2 X1 X2\n")
    Path("north.toml").write_text('exclude = ["X3"]')
    Path("data/site2.csv").rename("a=b.csv")
    sources = "north=data/site1.csv", "a=b.csv", project / "data/site3.csv"
    options = "--knowledge tiers.txt --settings north=north.toml --exclude X6 --alpha 0.2"
    words = *sources, *options.split(), "--runtime", "inprocess", "--out", "runs/first"
    assert run("learn", *words).status == 0
    first, written = stored("runs/first"), keys("runs/first")
    assert written["sources"] == [
        "north=../../data/site1.csv",
        "../../a=b.csv",
        "../../data/site3.csv",
    ]
    assert (written["out"], written["exclude"], written["alpha"]) == (".", ["X6"], 0.2)

    monkeypatch.chdir(tmp_path)
    folder = project.rename("moved") / "runs/first"
    (folder / "result.json").unlink()
    assert run("learn", "--config", folder / "run.toml").status == 0
    assert stored(folder) == first and keys(folder) == written

    assert run("learn", "--config", folder / "run.toml", "--alpha", 0.01, "--out", "b").status == 0
    assert (keys("b")["alpha"], keys("b")["knowledge"]) == (0.01, "../moved/tiers.txt")
    assert stored(folder) == first != stored("b")


def test_a_file_written_by_hand_is_read_and_never_replaced(project):
    text = """sources = "data/*.csv"  # all three
    out = "."
    runtime = "inprocess"
    max-depth = 1
    exclude = "X5,X6"
    settings = { site1 = "own.toml" }"""
    Path("run.toml").write_text(text, "utf-8-sig")
    Path("own.toml").write_text("")
    assert run("learn", "--config", "run.toml").status == 0
    assert Path("run.toml").read_text("utf-8-sig") == text
    assert len(stored(".")["sites"]) == 3 and len(stored(".")["variables"]) == 4


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_dept = 2", "Did you mean max_depth?"),
        ("max_depth = 2.5", "max_depth: '2.5' is not"),
        ('method = ["pc", "fci"]', "--method takes one value"),
        ("band_pass = 0.1", "band_pass: 2 values"),
        ("[search]\nalpha = 0.1", "no option 'search'"),
        ("method = pc", "line 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, text, said):
    (tmp_path / "mine.toml").write_text(text)
    status, _, err = run("learn", "--config", tmp_path / "mine.toml", "--out", tmp_path)
    assert status == 2 and "mine.toml" in err and said in err


def example_of(option):
    """Words that give an option a value other than its default."""
    flag, kind = option.opts[0], option.type
    if option.is_flag:
        return [(option.secondary_opts or [flag])[0]]
    if isinstance(kind, click.Choice):
        return [flag, kind.choices[-1]]
    if isinstance(kind, click.types.FloatParamType | click.types.IntParamType | click.Tuple):
        return [flag, *["0.5" if getattr(kind, "max", None) else "7"] * option.nargs]
    value = "north=é" if "=" in (option.metavar or "") else '"a, b",é'
    return [flag, value] * (1 + option.multiple)


@pytest.mark.parametrize("command", REPEATABLE, ids=lambda it: it.name)
def test_every_option_survives_the_round_trip(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = [it for it in command.params if isinstance(it, click.Option) and it.expose_value]
    words = [word for option in options for word in example_of(option)]
    with command.make_context(command.name, words) as first:
        outputs = Outputs(Path("run"), command.name)
        outputs.write(run_file(outputs))
    again = command.make_context(command.name, ["--config", "run/run.toml"])
    assert again.params == first.params | dict.fromkeys({"fresh", "force"} & {*first.params}, False)
    for option in options:
        if isinstance(first.params[option.name], Path):
            assert keys("run")[option.opts[0][2:].replace("-", "_")].startswith("..")
