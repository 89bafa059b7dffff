"""Fitted models against pgmpy and statsmodels, through the floors, and back into rows."""

import json
from contextlib import closing

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from fedpc import Dictionary, Entry, Fitted, InputError, fit
from fedpc.simulate import DiscreteNetwork, bif_text, read_bif
from fedpc_sites import Policy
from tests.effects.test_estimates import cohort
from tests.study.harness import WAIT, Consortium
from tests.support import here, run

DAG = nx.DiGraph(["ac", "bc", "cd"])
STATES = {"a": ["<5", "12+"], "b": ["p", "q", "r"], "c": ["no", "yes"], "d": ["1", "2", "4"]}
NETWORK = DiscreteNetwork.random(DAG, 1, states=STATES)
MIXED = nx.DiGraph([("z", "c"), ("z", "x"), ("c", "x"), ("x", "event"), ("c", "event")])
OPTED = Policy(questions=("fit",))


def drawn(rows, seed=0):
    return NETWORK.sample(rows, seed).to_pandas().astype(str)


def mixed(seed):
    table = cohort(300 + 100 * seed, 0.3 * seed, seed)[list(MIXED)]
    return table.assign(z=table.z + 1e4 + 5 * seed)


def fitted(tables, graph, **options):
    with here(tables, **options) as sites:
        return fit(sites, graph)


@pytest.mark.filterwarnings("ignore")
def test_pooled_tables_are_pgmpys_which_reads_the_export(tmp_path):
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import BIFReader

    tables = {"one": drawn(400), "two": drawn(300, 1).query("b != 'p'")}
    text = bif_text(fitted(tables, DAG).model().network())
    ours = BIFReader(string=text).get_model()
    theirs = DiscreteBayesianNetwork(DAG.edges).fit(pd.concat(tables.values(), ignore_index=True))
    assert all(ours.get_cpds(name) == theirs.get_cpds(name) for name in DAG)
    (tmp_path / "m.bif").write_text(text.replace("yes", "yes_"))
    assert read_bif(tmp_path / "m.bif").states["a"] == ["12+", "<5"]


def test_names_stay_apart_and_cannot_break_the_format(tmp_path):
    states = {"a b": ["x,y", "x_y"], "a_b": ["}; //", "ok"]}
    network = DiscreteNetwork.random(nx.DiGraph([tuple(states)]), states=states)
    (tmp_path / "m.bif").write_text(bif_text(network))
    assert read_bif(tmp_path / "m.bif").tables["a_b"] == pytest.approx(network.tables["a_b"])


def test_regressions_are_those_of_statsmodels_at_a_site_and_on_all_rows():
    tables = {f"s{seed}": mixed(seed) for seed in range(3)}
    found = fitted(tables, MIXED)
    for model, rows in (
        (found.sites["s1"], tables["s1"]),
        (found.pooled, pd.concat(tables.values())),
    ):
        linear, logistic = (
            smf.ols("x ~ c + z", rows).fit(),
            smf.logit("event ~ c + x", rows).fit(disp=0),
        )
        levels = sm.MNLogit(rows.c, sm.add_constant(rows.z - 1e4)).fit(disp=0)
        x, event, c = (model.families[name] for name in ("x", "event", "c"))
        assert x.columns == ["intercept", "c = q", "c = r", "z"]
        assert x.values[0] == pytest.approx(list(linear.params), rel=1e-5)
        assert x.noise == pytest.approx(np.sqrt(linear.ssr / len(rows)), rel=1e-5)
        assert event.values[0] == pytest.approx(list(logistic.params), abs=2e-3)
        assert np.array(c.values)[:, 1] == pytest.approx(levels.params.loc["z"], abs=1e-4)


def test_the_held_out_likelihood_is_the_entropy_and_charges_for_needless_edges():
    x, noise = np.random.default_rng(0).normal(size=(2, 4000))
    found = fitted({"s": {"x": x, "y": x + noise}}, nx.DiGraph(["xy"]))
    assert found.held_out == pytest.approx(-2 * stats.norm.entropy(), abs=0.04)
    assert found.held_out - found.held_out_without_edges == pytest.approx(np.log(2) / 2, abs=0.02)
    full = nx.DiGraph([*DAG.edges, "ab", "ad", "bd"])
    true, dense, empty = (fitted({"s": drawn(300)}, it) for it in (DAG, full, nx.DiGraph(["ab"])))
    assert true.held_out > dense.held_out > true.held_out_without_edges
    assert true.held_out_without_edges == pytest.approx(empty.held_out_without_edges)


def test_the_default_policy_hides_small_cells_and_moves_little_else():
    table = drawn(500).query("not (a == '<5' and b == 'p')")
    table = pd.concat([table, pd.DataFrame({"a": "<5", "b": "p", "c": ["yes"] * 2, "d": "1"})])
    exact, floored = (fitted({"s": table}, DAG, policy=it).pooled.network() for it in (None, OPTED))
    assert (exact.tables["c"][1, 0, 1], floored.tables["c"][1, 0, 1]) == (1, 0.5)
    assert 0 < np.abs(exact.tables["d"] - floored.tables["d"]).max() < 0.03
    errors = smf.ols("x ~ c + z", mixed(1)).fit().bse
    exact, floored = (fitted({"s": mixed(1)}, MIXED, policy=it).pooled for it in (None, OPTED))
    shifts = np.subtract(exact.families["x"].values[0], floored.families["x"].values[0]) / errors
    assert 0 < np.abs(shifts).max() < 0.1
    with pytest.raises(InputError, match="opt-in"):
        fitted({"s": table}, DAG, policy=Policy())


@pytest.mark.parametrize("named", [True, False])
def test_in_a_study_only_a_dictionary_names_levels_and_pools_them(tmp_path, monkeypatch, named):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    entries = [Entry(name, "nominal", levels=tuple(it[::-1])) for name, it in STATES.items()]
    (graph := tmp_path / "graph.txt").write_text("dag { a -> c  b -> c  c -> d }")
    options = {"dictionary": Dictionary(tuple(entries))} if named else {}
    with closing(Consortium(tmp_path, **options)) as study:
        study.serve_all({f"s{seed}": drawn(900, seed) for seed in range(2)}, OPTED)
        words = "--study", study.study.folder, "--wait", WAIT, "--out", tmp_path / "model"
        done = run("fit", *words, "--graph", graph, "--json")
    found = Fitted.load(tmp_path / "model")
    assert (found.pooled is not None, '"yes"' in done.out) == (named, named)
    chances = found.model("s0").families["b"].values[0]
    assert chances[:: -1 if named else 1] == pytest.approx(NETWORK.tables["b"], abs=0.05)


def test_under_masks_there_is_only_the_pooled_model_which_is_that_of_a_local_run(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    tables = {f"s{seed}": mixed(seed) for seed in range(6)}
    entries = (
        *(Entry(name, "continuous") for name in "xz"),
        Entry("c", "nominal", levels=tuple("pqr")),
        Entry("event", "binary", levels=("0", "1")),
    )
    with closing(Consortium(tmp_path, masked=True, dictionary=Dictionary(entries))) as study:
        study.serve_all(tables, Policy(questions=("fit",), rounding=0))
        masked = study.run(lambda sites: fit(sites, MIXED))
    assert masked.sites == {}
    for name, family in fitted(tables, MIXED).pooled.families.items():
        np.testing.assert_allclose(masked.pooled.families[name].values, family.values, rtol=1e-3)


def test_rows_drawn_from_a_model_give_the_model_again(tmp_path):
    mixed(2).to_csv(tmp_path / "s.csv", index=False)
    (graph := tmp_path / "g.txt").write_text(
        "dag { " + " ".join(map(" -> ".join, MIXED.edges)) + " }"
    )

    def fit_of(source, out):
        words = "--runtime", "inprocess", "--graph", graph, "--out", tmp_path / out, "--json"
        return json.loads(run("fit", source, *words).out)["pooled"]["families"]

    first, model = fit_of(tmp_path / "s.csv", "model"), tmp_path / "model"
    run("simulate", "--model", model, "--sites", 1, "--rows", 20_000, "--out", tmp_path / "new")
    again = fit_of(tmp_path / "new" / "site1.csv", "again")
    for name in ("x", "event"):
        assert again[name]["values"][0][1:] == pytest.approx(first[name]["values"][0][1:], abs=0.1)
    refused = run("export", model, "--format", "bif")
    assert (refused.status, "only discrete" in refused.err) == (2, True)
    (model / "model.json").write_text((model / "model.json").read_text().replace('["z"]', '["w"]'))
    assert run("simulate", "--model", model, "--out", tmp_path / "other").status == 2


def test_a_model_of_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text('{"format": 99, "pooled": []}')
    with pytest.raises(InputError, match=r"has format 99, .* Upgrade fedpc"):
        Fitted.load(tmp_path)
