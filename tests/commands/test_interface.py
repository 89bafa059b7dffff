"""The commands and files that outside scripts are written against."""

import json
import math
import re
import subprocess
import sys

import pytest

from fedpc import combine
from tests.support import HEART_NAMES, run


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    status, out, _ = run("simulate", "--out", folder, "--variables", 8, "--hide", 0.13)
    assert status == 0
    return out.splitlines()[:-1]


def test_learn_writes_the_documented_fields_in_a_stable_order(files, tmp_path):
    stored = []
    for sources in (files, files[::-1]):
        status, out, err = run("learn", *sources, "--runtime", "inprocess", "--out", tmp_path)
        stored.append(strict_json((tmp_path / "result.json").read_text()))
        assert stored[-1]["stats"].pop("seconds").keys() == {"start", "load", "search"}
    result = stored[0]
    assert stored[1] == result
    assert (status, result["format"], result["method"], result["complete"]) == (0, 3, "pc", True)
    assert result["stats"]["tests"] > result["stats"]["rounds"] > 0
    assert [site["name"] for site in result["sites"]] == ["site1", "site2", "site3"]
    for edge in result["edges"]:
        assert edge["status"] == "present"
        assert set(edge["marks"]) <= {"tail", "arrow"}
        assert re.search(f"^{edge['a']} --[->] {edge['b']}$", out, re.MULTILINE)
        by_site = [math.exp(s["log_p"]) for s in edge["evidence"] if s["log_p"] is not None]
        assert math.exp(edge["log_p"]) == pytest.approx(combine(by_site), rel=1e-6, abs=1e-200)
    assert "depth 1" in err
    assert "depth 1" not in out


def test_one_test_as_json(files):
    others = ["X3", "X4", "X5", "X6", "X7", "X8"]
    common = "test", *files, "--runtime", "inprocess", "--x", "X1", "--y", "X2", "--json"
    answered = strict_json(run(*common).out)
    assert answered["p"] == pytest.approx(math.exp(answered["log_p"]))
    assert {"name", "log_p", "samples"} <= answered["sites"][0].keys()
    unanswered = strict_json(run(*common, "--given", ",".join(others)).out)
    assert (unanswered["p"], unanswered["log_p"]) == (None, None)
    assert all(s["reason"] and (s["log_p"], s["samples"]) == (None, 0) for s in unanswered["sites"])


def test_the_demo_computes_its_figures():
    outputs = [run("demo", "--runtime", "inprocess", "--seed", seed).out for seed in (0, 1)]
    tables = [re.findall(r"(\d+) +(\d+) +(\d+)$", out, re.MULTILINE) for out in outputs]
    assert tables[0] != tables[1]
    for table in tables:
        alone, concatenated, federation = (sum(map(int, row)) for row in table)
        assert federation < min(alone, concatenated)


@pytest.mark.parametrize("module", ["fedpc_coordinator.cli", "fedpc_sites.cli"])
def test_help_imports_nothing_heavy(module):
    code = f"from {module} import main; main()"
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code, "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert "Usage" in shown.stdout
    assert "click" in imported
    assert not imported & {"ray", "numba", "aiohttp", "scipy"}


def test_the_four_hospitals(public_data, tmp_path):
    sources = sorted((public_data / "heart").glob("*.data"))
    status, _, err = run(
        "learn", *sources, "--names", HEART_NAMES, "--runtime", "inprocess", "--out", tmp_path
    )
    result = strict_json((tmp_path / "result.json").read_text())
    assert (status, result["complete"], len(result["variables"])) == (0, True, 14)
    assert re.search("constant or empty.*chol .at .processed.switzerland", err)
    assert {"cp", "num"} in [{edge["a"], edge["b"]} for edge in result["edges"]]
