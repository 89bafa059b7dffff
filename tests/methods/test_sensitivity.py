"""Each repeat must be what a fresh run would give, at a fraction of the questions."""

import numpy as np
import pytest

from fedpc import InputError, Result, boss, estimate, fci, pc, sensitivity
from fedpc.simulate import random_dag, simulate_sites
from tests.support import chain, drawn, here, pairs, run

TABLES = simulate_sites(random_dag(9, degree=3, seed=3), sites=4, rows=60, seed=3)


def after(result, variant):
    gone, gained = (
        {frozenset((it.a, it.b)) for it in variant.changes if it.fate == fate}
        for fate in ("lost", "gained")
    )
    return pairs(result) - gone | gained


@pytest.mark.parametrize(
    ("search", "option", "levels"),
    [(pc, "fdr", (0.02, 0.2)), (fci, "fdr", (0.02, 0.2)), (boss, "penalty", (2, 0.5))],
)
def test_each_repeat_is_the_run_that_it_stands_for(search, option, levels):
    with here(TABLES) as sites:
        result, plain = sensitivity(search, sites), search(sites)
        fresh = [search(sites, **{option: level}) for level in levels]
    for name in TABLES:
        with here({it: table for it, table in TABLES.items() if it != name}) as others:
            fresh.append(search(others))
    assert drawn(result) == drawn(plain) and any(it.changes for it in result.sensitivity)
    assert [after(result, it) for it in result.sensitivity] == list(map(pairs, fresh))
    for it in result.sensitivity:
        assert len({frozenset((c.a, c.b)) for c in it.changes}) == len(it.changes)
    assert result.sites[0].queries < sum(it.sites[0].queries for it in fresh) / 1.3


def test_the_command_shows_an_edge_that_rests_on_one_site(tmp_path):
    for seed in range(3):
        columns = chain(seed=seed)
        columns["w"] = np.random.default_rng(seed + 9).normal(columns["x"] * (seed == 0))
        np.savetxt(
            tmp_path / f"s{seed}.csv",
            np.array(list(columns.values())).T,
            delimiter=",",
            header="x,z,y,w",
            comments="",
        )
    words = ["learn", *sorted(tmp_path.iterdir()), "--runtime", "inprocess", "--sensitivity"]
    done = run(*words, "--out", tmp_path / "run")
    result = Result.load(tmp_path / "run")
    lost = [
        (it.left_out, c.a, c.b) for it in result.sensitivity for c in it.changes if c.fate == "lost"
    ]
    assert lost == [("s0", "w", "x")] and "2 of 3 edges stayed" in done.out
    assert "without s0" in result.export("svg", figure="sensitivity")
    assert "s0" not in result.without_site_evidence().export("svg", figure="sensitivity")
    assert run(*words, "--bootstrap", 5, "--out", tmp_path / "other").status == 2


def test_the_only_site_cannot_be_left_out():
    with here({"s": chain()}) as site:
        assert len(sensitivity(pc, site).sensitivity) == 2
        with pytest.raises(InputError, match="Cannot leave out"):
            site.without("s")


def test_an_effect_without_a_site_keeps_its_direction():
    with here(TABLES) as sites:
        others = sites.without("site1")
        there, back = (estimate(others, *it).estimates[0] for it in (("X1", "X2"), ("X2", "X1")))
    assert there.estimate != pytest.approx(back.estimate)
