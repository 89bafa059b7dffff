"""Every ```sh and ```python block of the manual runs, in page order, in an empty folder.

A ```text block straight after one is what it prints, where ... stands for any text.
"""

import contextlib
import doctest
import importlib
import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("deploy/*.md")]
BODY = r"((?:(?!```).*\n)*)```\n"
EXAMPLE = re.compile(rf"^```(sh|python)\n{BODY}(?:\n```text\n{BODY})?", re.MULTILINE)
FOREGROUND_COMMAND = re.compile(r"^(fedpc[^&\n]*)$", re.MULTILINE)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def bash(script):
    done = subprocess.run(["bash", "-euc", script], capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def run_shell(script):
    """Run a script, with fedpc's own commands in this process, which spares their imports."""
    for part in FOREGROUND_COMMAND.split(script.replace("\\\n", "")):
        if FOREGROUND_COMMAND.fullmatch(part):
            program, *words = bash(rf"printf '%s\n' {part}").splitlines()
            status, out, err = run(*words, program=program)
            assert not status, f"{part}\n{out}{err}"
            sys.stdout.write(out)
        elif part.strip():
            sys.stdout.write(bash(part))


@each([page for page in PAGES if EXAMPLE.search(page.read_text())])
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.chdir(tmp_path)
    examples, names = EXAMPLE.findall(page.read_text()), {}
    for language, code, shown in examples:
        with contextlib.redirect_stdout(io.StringIO()) as out:
            exec(code, names) if language == "python" else run_shell(code)
        printed, flags = out.getvalue(), doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert not shown or doctest.OutputChecker().check_output(shown, printed, flags), printed
    assert any(shown for _, _, shown in examples), "The page shows no output."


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
