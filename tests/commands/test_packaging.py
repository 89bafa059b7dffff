from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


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
