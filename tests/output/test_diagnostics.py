"""One catalogue words every warning. `python -m tests.output.test_diagnostics` writes its page."""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from fedpc import Result, pc
from fedpc.records.codes import Code
from fedpc.records.diagnostics import GENERAL, merged
from fedpc.simulate import random_dag, simulate_sites
from fedpc_coordinator import Federation
from fedpc_sites.boundary.notes import TOPICS
from fedpc_sites.boundary.policy import Policy
from tests.support import chain, learn, run

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "warnings.md"
HEADING = "| Code | Remedy |\n| --- | --- |\n"


def page():
    """Give each remedy one row, with all the codes that share it."""
    codes = [(f"`{it.code}`{'†' * it.incomplete}", it.remedy) for it in Code]
    codes += [(f"`{code}`", it.remedy) for code, it in TOPICS.items()]
    sharing = defaultdict(list)
    for code, remedy in sorted(codes):
        sharing[remedy].append(code)
    rows = (f"| {', '.join(codes)} | {remedy} |\n" for remedy, codes in sharing.items())
    return PAGE.read_text().partition(HEADING)[0] + HEADING + "".join(rows)


def test_the_manual_lists_every_code():
    assert PAGE.read_text() == page(), "Run python -m tests.output.test_diagnostics"


def test_codes_are_distinct_and_each_has_a_remedy():
    remedies = [(it.code, it.remedy) for it in Code] + [(c, it.remedy) for c, it in TOPICS.items()]
    assert len({GENERAL, *dict(remedies)}) == len(remedies) + 1
    assert all(remedy.endswith(".") for _, remedy in remedies)


def test_every_code_is_in_use():
    files = (file for top in ("fedpc", "coordinator") for file in (ROOT / top).rglob("*.py"))
    used = re.findall(r"\bCode\.([A-Z_]+)", "".join(file.read_text() for file in files))
    assert set(used) == set(Code.__members__)


def test_merging_repeats_nothing():
    north, south = (Code.SITE_LOST(sites=[site], cause="silence") for site in ("north", "south"))
    (both,) = merged([*merged([north, south]), north])
    assert both.message == f"{north.message} {south.message}"
    assert (both.remedy, both.sites) == (north.remedy, ["north", "south"])


def test_sites_share_one_diagnostic():
    tables = {name: chain(seed=seed) | {"w": np.ones(300)} for seed, name in enumerate("ab")}
    tables["c"] = chain(seed=2) | {"w": chain(seed=3)["x"]}
    (found,) = (it for it in learn(tables).diagnostics if it.code == "constant")
    assert (found.sites, found.variables) == (["a", "b"], ["w"])


def test_a_site_with_one_level_of_a_category_is_no_cause_for_a_warning():
    women = chain(seed=1) | {"sex": ["f"] * 300, "unit": ["a"] * 300}
    both = chain(seed=2) | {"sex": ["f", "m"] * 150}
    diagnostics = learn({"women": women, "both": both}).diagnostics
    assert [it.variables for it in diagnostics if it.code == "constant"] == [["unit"]]


def test_the_console_the_report_and_the_file_agree(tmp_path):
    run("simulate", "--variables", 8, "--sites", 2, "--out", tmp_path)
    words = "--runtime", "inprocess", "--max-depth", 0, "--out", tmp_path / "run"
    shown = run("learn", *tmp_path.glob("*.csv"), *words)
    stored = json.loads((tmp_path / "run" / "result.json").read_text())
    report = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert "depth-limit" in [it["code"] for it in stored["diagnostics"]] and not stored["complete"]
    for it, sentence in zip(stored["diagnostics"], stored["warnings"], strict=True):
        assert it.keys() == {"code", "message", "remedy", "sites", "variables"}
        assert sentence == f"{it['message']} {it['remedy']}"
        assert shown.err.count(f"{sentence} [{it['code']}]") == 1
        assert f"<code>{it['code']}</code>" in report
    assert shown.out.splitlines()[-1].startswith(f"Next: {Code.DEPTH_LIMIT.remedy}")


def test_stored_sentences_become_diagnostics(tmp_path):
    stored = {"format": 2, "method": "pc", "variables": [], "edges": [], "warnings": ["A.", "B."]}
    (tmp_path / "result.json").write_text(json.dumps(stored))
    result = Result.load(tmp_path)
    assert [(it.code, str(it)) for it in result.diagnostics] == [(GENERAL, "A."), (GENERAL, "B.")]
    assert result.warnings == ["A.", "B."]


def test_warnings_and_methods_count_what_the_table_of_sites_does():
    tables = simulate_sites(random_dag(4, 2, seed=1), sites=2, rows=301, seed=1)
    with Federation.open(tables, runtime="inprocess") as sites:
        assert "2 sites (602 rows)" in pc(sites).export("methods")
    with Federation.open(tables, runtime="inprocess", policy=Policy(max_depth=0)) as sites:
        result = pc(sites)
    assert "at least 512 rows" in result.export("methods")
    (refused,) = (it.message for it in result.diagnostics if it.code == "refused")
    for site in result.sites:
        assert f"{sum(site.abstentions.values())} at {site.name!r}" in refused


if __name__ == "__main__":
    PAGE.write_text(page())
