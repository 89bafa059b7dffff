"""Data that leaves tests unanswered: constants, duplicates, unshared columns and too few rows."""

import numpy as np

from tests.core.helpers import noisy
from tests.support import chain, learn, pairs


def test_a_pair_never_measured_together_is_untested_and_orients_nothing():
    a, b = chain(seed=1), chain(seed=2)
    result = learn([{"x": a["x"], "z": a["z"]}, {"z": b["z"], "y": b["y"]}])
    assert result.edge("x", "y").status == "untested"
    assert [edge.symbol for edge in result.present] == ["---", "---"]
    assert any("dci" in warning for warning in result.warnings)


def test_constant_columns_cost_no_conditional_tests():
    constants = {f"c{at}": np.ones(300) for at in range(6)}
    result = learn([chain() | constants])
    assert pairs(result) == {frozenset("xz"), frozenset("zy")}
    assert result.stats.tests < 50
    assert any("constant" in warning and "c5" in warning for warning in result.warnings)


def test_duplicate_columns_are_named_and_one_keeps_the_edges():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=500)
    for table in (chain(), {"z": codes, "y": noisy(codes, 3, rng)}):
        result = learn([table | {"twin": table["z"]}])
        assert result.edge("twin", "z")
        assert bool(result.edge("z", "y")) != bool(result.edge("twin", "y"))
        assert any("copies" in warning and "twin" in warning for warning in result.warnings)


def test_more_variables_than_rows():
    wide = np.random.default_rng(0).standard_normal((6, 30)).cumsum(axis=1)
    result = learn([wide], test="fisher-z", rows_are="independent")
    assert result.present
    assert all(np.isfinite(edge.log_p) for edge in result.present)
    assert any("more columns than rows" in warning for warning in result.warnings)
