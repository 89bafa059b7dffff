"""A mistake exits with 2 and a message, before Ray starts, and leaves an earlier result alone."""

import gzip

import pytest

from tests.support import run

GOOD = "a,b\n" + "".join(f"{at * 7 % 13}.5,{at * 5 % 17}.25\n" for at in range(30))
WIDE = ",".join(f"v{at}" for at in range(10_001))


@pytest.fixture
def refused(tmp_path, monkeypatch):
    """Run `fedpc learn` on the default runtime, check the refusal, and return its message."""
    monkeypatch.setattr("fedpc_coordinator.federation.runtimes.running_ray", None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.csv").write_text(GOOD)
    (earlier := tmp_path / "result.json").write_text("earlier")

    def attempt(*words):
        status, out, err = run("learn", "--out", tmp_path, "--force", *words)
        assert (status, out, earlier.read_text()) == (2, "", "earlier")
        return err

    return attempt


@pytest.mark.parametrize(
    ("name", "content", "complaints"),
    [
        ("north.csv", None, ["no file or folder", "Check the path"]),
        ("north.csv", "", ["empty"]),
        ("north.csv", "a,b\n", ["no rows"]),
        ("north.csv", GOOD + "1,2,SECRET\n", ["line 32", "3 field(s)"]),
        ("north.csv", GOOD.replace("a,b", "PIP2, pip2"), ["duplicate name", "Rename"]),
        ("north.csv", GOOD.removeprefix("a,b\n"), ["--names"]),
        ("north.csv", GOOD + "1,inf\n", ["line 32", "column 'b'", "infinite"]),
        ("north.csv", GOOD + "SECRET,2\n", ["line 32", "column 'a'", "not a number"]),
        ("north.csv", "id,a,b\nP,1,2.5\nQ,2,2\nR,2,1\nTotal,5,5.5\n", ["line 5", "totals"]),
        ("north.csv", "a;b\n1,234;2,500\n3,100;4,250\n", ["--decimal"]),
        ("north.csv", b"\x89PNG\0\0SECRET" * 9, ["not a text table"]),
        ("north.csv", f"{WIDE}\n{','.join('1' * 10_001)}\n", ["limit is 10,000"]),
        ("north.csv", "a,b\n" + "1" * 1_100_000, ["longer than the limit"]),
        ("north.csv.gz", gzip.compress(GOOD.encode())[:-20], ["cut short"]),
        ("north.jsonl", '{"a": "SECRET", "b": 1}\n' * 9, ["JSON"]),
        ("north.parquet", "SECRET", ["damaged"]),
        ("north.xlsx", "SECRET", ["damaged"]),
        ("north.npy", "SECRET", ["damaged"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_file(refused, tmp_path, name, content, complaints):
    if content is not None:
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refused("good.csv", name)
    assert "SECRET" not in message
    for expected in ("Site 'north'", name, *complaints):
        assert expected in message


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--use a,bb", "nearest name is 'b'"),
        ("--discrete a --continuous a", "both discrete and continuous"),
        ("--names a,b,c", "2 columns, but --names gives 3"),
        ("--sample-column who", "no variable 'who'"),
        ("--test t-test", "fisher-z"),
        ("--alpha 2", "--alpha"),
        ("--alpha nan", "alpha"),
        ("--penalty 2", "--method ges"),
        ("--knowledge nowhere.txt", "nowhere.txt"),
        ("--settings south=good.csv", "the sites are good"),
        ("--out good.csv", "is a file"),
        ("good.csv", "given twice"),
        ("again=good.csv", "given twice"),
    ],
)
def test_a_bad_option(refused, words, complaint):
    assert complaint in refused("good.csv", *words.split())


def test_no_source(refused):
    assert "source" in refused().lower()


def test_knowledge_that_names_an_unknown_variable(refused, tmp_path):
    (tmp_path / "known.txt").write_text("requiredirect\na bb")
    assert "nearest name is 'b'" in refused("good.csv", "--knowledge", "known.txt")


def test_too_many_levels(refused, tmp_path):
    (tmp_path / "many.csv").write_text(
        "a,b\n" + "".join(f"{at * 3},{at % 2}\n" for at in range(300))
    )
    assert "limit of 250 levels" in refused("many.csv", "--discrete", "a", "--runtime", "inprocess")
