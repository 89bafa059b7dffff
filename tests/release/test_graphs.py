import pytest

from tests.release.graphs import CASES, FOLDER, learned


@pytest.mark.parametrize("case", CASES)
def test_a_method_gives_its_recorded_graphs(case):
    recorded = (FOLDER / f"{case}.txt").read_text().splitlines()
    assert learned(case) == recorded, f"If that is meant: python tests/release/graphs.py {case}"
