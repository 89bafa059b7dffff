"""Searches by score on data that are not linear, Gaussian, complete and independent."""

import numpy as np
import pyarrow as pa
import pytest

from fedpc import InputError, boss, compare, ges
from fedpc_sites.boundary.policy import Policy
from tests.methods.helpers import federation, study
from tests.support import here, pairs

pytestmark = pytest.mark.parametrize("search", [ges, boss])


def blanked(table, name, where):
    column = pa.array(np.array(table[name].to_pylist()), mask=where)
    return table.set_column(table.column_names.index(name), name, column)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def joined(*edges):
    return set(map(frozenset, edges))


def test_logistic_children_are_joined_to_their_cause_alone(search):
    cause, *errors = noise(7, 8000)
    table = {"x": cause} | {name: 2 * cause > it for name, it in zip("abcdef", errors, strict=True)}
    assert pairs(search(here([table]))) == {frozenset(("x", name)) for name in "abcdef"}
    assert len(search(here([table], test="mixed")).edges) > 15


def test_log_normal_markers_give_the_true_class(search):
    dag, tables = study(8, 2)
    tables = [{v: np.exp(it[v] / np.std(it[v])) for v in dag} for it in tables.values()]
    assert compare(search(here(tables)), dag).shd == 0


def test_edges_that_no_straight_line_shows_are_found_and_oriented(search):
    x, w, a, b = noise(4, 2000)
    table = {"x": x, "w": w, "a": a + x**2, "b": b + x**2 + w}
    result = search(here([table]))
    assert pairs(result) == joined("xa", "xb", "wb")
    assert min(edge.log_p for edge in result.edges if edge.gain is None) < -50
    assert {str(edge) for edge in result.edges} >= {"w --> b", "x --> b"}


@pytest.mark.parametrize("kind", ["continuous", "discrete"])
def test_no_row_need_be_complete(search, kind):
    dag, tables = study(6, 2, kind=kind, rows=3000)
    tables = list(tables.values())
    for at, name in enumerate(dag):
        tables = [blanked(it, name, np.arange(3000) % 6 == at) for it in tables]
    result = search(federation(tables))
    assert (compare(result, dag).shd, result.warnings) == (0, [])


def test_variables_that_are_mostly_missing_get_no_false_edges(search):
    values = np.where(noise(15, 3000, seed=1) > 0.3, noise(15, 3000), np.nan)
    values[:2] = noise(2, 3000, seed=2)
    assert len(search(here([{f"v{at}": it for at, it in enumerate(values)}])).edges) <= 1


def test_a_pair_that_is_never_seen_together_is_untested(search):
    (table,), early = study(4, sites=1)[1].values(), np.arange(500) < 250
    result = search(federation([blanked(blanked(table, "X1", early), "X2", ~early)]))
    assert [(e.a, e.b) for e in result.edges if e.status == "untested"] == [("X1", "X2")]


def test_a_named_test_scores_the_complete_rows_and_says_what_they_cost(search):
    tables = [blanked(table, "X1", np.arange(500) % 10 == 0) for table in study(6)[1].values()]
    result = search(federation(tables, "fisher-z"))
    assert result.edges == search(federation([it.drop_null() for it in tables], "fisher-z")).edges
    (warning,) = result.warnings
    assert "leaves out 150 rows" in warning
    with pytest.raises(InputError, match="policy asks for more rows"):
        search(federation(tables, "fisher-z", policy=Policy(min_rows=460)))


@pytest.mark.parametrize("constant", [1, 0.37])
def test_a_site_at_which_a_variable_is_constant_still_counts(search, constant):
    def site(rows, sex, seed):
        x, y = noise(2, rows, seed=seed)
        return {"sex": sex + np.zeros(rows), "x": x + 2 * sex, "y": y + 0.06 * x}

    sex = noise(80, seed=5) > 0 if constant == 1 else noise(80, seed=5)
    result = search(here([site(20_000, constant, 1), site(80, sex, 2)]))
    assert pairs(result) == {frozenset(("sex", "x")), frozenset("xy")}


def designed(design):
    """Return a table in which only a and b are joined, and the option that declares its design."""
    rng, names = np.random.default_rng(0), "abcdefgh"
    values, group = noise(8, 1200), np.arange(1200) // 20
    if design == "cluster":
        values = values / 2 + noise(8, 60, seed=1)[:, group]
    values[1] += values[0]
    table = dict(zip(names, values, strict=True))
    if design == "cluster":
        return table | {"school": group}, {"cluster": "school"}
    if design == "weights":
        chance = np.where(values[2] * values[3] > 0, 1, 0.3)
        kept = rng.random(1200) < chance
        return {k: v[kept] for k, v in (table | {"w": 1 / chance}).items()}, {"weights": "w"}
    if design == "imputation":
        stacked = {name: np.tile(it, 5) for name, it in table.items()}
        for name in "cde":
            stacked[name] = np.where(np.arange(6000) % 3, stacked[name], rng.normal(size=6000))
        return stacked | {"m": np.arange(6000) // 1200 + 1}, {"imputation": "m"}
    watched, onset = np.exp(values[2]), rng.exponential(size=1200)
    event = {"event": 1 * (onset < watched), "days": np.minimum(onset, watched)}
    return table | event, {"follow_up": {"event": "days"}}


@pytest.mark.parametrize("design", ["cluster", "weights", "imputation", "follow-up"])
def test_a_declared_design_is_honoured_or_refused(search, design):
    table, declared = designed(design)
    assert pairs(search(here([table], **declared), penalty=1.5)) == joined("ab")
    with pytest.raises(InputError, match="cannot allow for the design"):
        search(here([table], test="mixed", **declared))


def test_nothing_causes_a_randomised_variable(search):
    arm, outcome = noise(2, 500)
    result = search(here([{"outcome": outcome + (arm > 0), "arm": arm > 0}], randomised=["arm"]))
    assert str(result.edges[0]) == "arm --> outcome"
