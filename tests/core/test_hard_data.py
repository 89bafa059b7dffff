"""Data on which a textbook PC goes wrong: rare variables, copies, hubs and unshared columns."""

import networkx as nx
import numpy as np

from fedpc import compare
from fedpc.simulate import DiscreteNetwork
from tests.support import chain, learn, pairs


def noisy(codes, levels, rng, flip=0.3):
    return np.where(rng.random(len(codes)) < flip, rng.integers(levels, size=len(codes)), codes)


def test_a_rarely_recorded_variable_does_not_delete_a_strong_edge():
    rng = np.random.default_rng(3)
    x, noise, error = rng.standard_normal((3, 3000))
    rare = np.where(np.arange(3000) < 12, x + 0.2 * error, np.nan)
    result = learn([{"x": x, "y": 0.3 * x + noise, "rare": rare}])
    assert result.edge("x", "y").status == "present"
    assert any("far fewer rows" in warning and "rare" in warning for warning in result.warnings)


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


def test_duplicate_columns_are_named_and_keep_their_edges():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=500)
    for table in (chain(), {"z": codes, "y": noisy(codes, 3, rng)}):
        result = learn([table | {"twin": table["z"]}])
        assert {frozenset(("twin", "z")), frozenset("zy")} <= pairs(result)
        assert any("determine" in warning and "twin" in warning for warning in result.warnings)


def test_a_function_of_a_variable_keeps_only_its_own_edges():
    rng = np.random.default_rng(0)
    age = rng.integers(6, size=3000)
    table = {"age": age, "group": age // 3, "height": noisy(age, 6, rng)}
    table["fare"] = noisy(table["group"], 2, rng)
    expected = [("age", "group"), ("age", "height"), ("group", "fare")]
    found = pairs(learn([table]))
    assert found - {frozenset(("age", "fare"))} == set(map(frozenset, expected))


def test_a_hub_with_17_neighbours_needs_few_tests():
    dag = nx.DiGraph(("hub", f"leaf{at}") for at in range(17))
    result = learn(
        [DiscreteNetwork.random(dag, seed, states=3).sample(2500, seed) for seed in (0, 1)]
    )
    assert result.complete
    assert result.stats.tests < 10_000
    assert compare(result, dag).omissions == 0


def test_a_close_copy_does_not_cut_a_variable_off_from_both():
    kept = {"auto": 0, "chi2": 0}
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.integers(3, size=1000)
        table = {"x": x, "copy": noisy(x, 3, rng, flip=0.03), "y": noisy(x, 3, rng, flip=0.75)}
        for test in kept:
            kept[test] += any("y" in pair for pair in pairs(learn([table], test=test)))
    assert kept["chi2"] < kept["auto"] == 10


def test_more_variables_than_rows():
    wide = np.random.default_rng(0).standard_normal((6, 30)).cumsum(axis=1)
    result = learn([wide])
    assert result.present
    assert all(np.isfinite(edge.log_p) for edge in result.present)
    assert any("more columns than rows" in warning for warning in result.warnings)
