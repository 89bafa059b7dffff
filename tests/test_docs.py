"""Every ```sh and ```python block of the manual runs, in page order, in an empty folder."""

import contextlib
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("deploy/*.md")]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each([page for page in PAGES if BLOCK.search(page.read_text())])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    names = {}
    with contextlib.chdir(tmp_path):
        for language, code in BLOCK.findall(page.read_text()):
            if language == "python":
                exec(code, names)
            else:
                done = subprocess.run(["bash", "-euc", code], capture_output=True, text=True)
                assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize(
    "package",
    ["fedpc", "fedpc.simulate", "fedpc_sites"]
    + [f"fedpc_coordinator{part}" for part in ("", ".report", ".study")],
)
def test_the_reference_names_all_that_is_public(package):
    code = " ".join(re.findall("`([^`\n]+)`", (ROOT / "docs" / "api.md").read_text()))
    assert set(importlib.import_module(package).__all__) <= set(re.findall(r"\w+", code))


@each(PAGES)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
