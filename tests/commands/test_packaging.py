import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pyarrow import csv

from tests.support import chain

ROOT = Path(__file__).parents[2]
SITE = ROOT / "deploy" / "site"
WHOLE, SMALL = (
    tomllib.loads((it / "pyproject.toml").read_text())["project"] for it in (ROOT, SITE)
)
A_SITE_ALONE = """
import pkgutil, sys
sys.modules |= dict.fromkeys(sys.argv[1:])
import fedpc_sites
from fedpc.questions import question_names, question_type
from fedpc_sites.cli import program

list(map(question_type, question_names()))
for module in pkgutil.walk_packages(fedpc_sites.__path__, "fedpc_sites."):
    __import__(module.name)
program(["check", "rows.csv"])
"""


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def modules_of(distributions):
    return {
        module
        for module, owners in packages_distributions().items()
        if names(owners) & distributions
    }


def test_the_wheel_holds_every_file_of_the_three_packages(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    expected = {
        file.relative_to(package.parent).as_posix()
        for package in (ROOT / "fedpc", *ROOT.glob("*/fedpc_*"))
        for file in package.rglob("*.*")
        if "__pycache__" not in file.parts
    }
    assert "fedpc_coordinator/report/assets/report.html" in expected
    assert expected <= set(ZipFile(wheel).namelist())


def test_the_constraints_hold_names_and_versions_only():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert any(line.startswith("ray==") for line in lines)
    assert all(line.count("==") == 1 and "/" not in line for line in lines)


def test_what_is_imported_is_what_is_declared():
    imported = set()
    for package in (ROOT / "fedpc", *ROOT.glob("*/fedpc_*")):
        for file in package.rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    foreign = {it for it in imported - sys.stdlib_module_names if not it.startswith("fedpc")}
    owners = packages_distributions()
    declared = names(WHOLE["dependencies"] + WHOLE["optional-dependencies"]["fmri"])
    assert names(owners[module][0] for module in foreign) == declared


def test_the_constraints_pin_all_that_is_installed():
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines())
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    lines = sum(WHOLE["optional-dependencies"].values(), WHOLE["dependencies"])
    pending, seen = [it for it in map(Requirement, lines) if it.name != "fedpc"], set()
    for wanted in pending:
        assert wanted.specifier.contains(pins[canonicalize_name(wanted.name)], prereleases=True)
        if (key := (wanted.name, *wanted.extras)) not in seen:
            seen.add(key)
            # The pins are those of the oldest Python.
            places = [{"extra": it, "python_version": "3.11"} for it in ("", *wanted.extras)]
            needs = map(Requirement, requires(wanted.name) or ())
            pending += [it for it in needs if not it.marker or any(map(it.marker.evaluate, places))]


def test_the_sites_install_is_a_part_of_the_whole(tmp_path):
    assert SMALL["version"] == WHOLE["version"] + "+site"
    assert set(SMALL["dependencies"]) < set(WHOLE["dependencies"])
    assert set(SMALL["optional-dependencies"]["fmri"]) < set(WHOLE["optional-dependencies"]["fmri"])
    (wheel,) = WheelBuilder(str(SITE)).build(directory=str(tmp_path), versions=["standard"])
    held = ZipFile(wheel).namelist()
    assert {"fedpc/__init__.pyi", "fedpc_sites/cli.py"} <= set(held)
    assert not any("coordinator" in name or "__pycache__" in name for name in held)


def test_a_site_runs_without_the_solver_graphviz_or_the_reports_libraries(tmp_path):
    absent = modules_of(names(WHOLE["dependencies"]) - names(SMALL["dependencies"]))
    assert {"pysat", "pygraphviz", "jinja2", "vl_convert"} <= absent
    csv.write_csv(pa.table(chain()), tmp_path / "rows.csv")
    command = [sys.executable, "-c", A_SITE_ALONE, "fedpc_coordinator", *absent]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
