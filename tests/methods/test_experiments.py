"""Arrows and shifts from experiments, against brute force and least squares."""

import json
from itertools import combinations, product

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

from fedpc import InputError, Knowledge, Result, bootstrap, boss, sensitivity
from fedpc.search.experiments.criterion import SharedMechanisms
from fedpc.search.experiments.moments import gather
from fedpc.search.run import SearchRun
from fedpc.simulate import random_dag
from fedpc_sites import summarise
from fedpc_sites.boundary.policy import Policy
from tests.methods.helpers import colliders
from tests.support import here, run

CHAIN = nx.DiGraph(["ab", "bc", "cd"])


def experiments(dag, targets, rows=1000, seed=0, exact=False, bend=np.positive):
    """Return a table for each list of targets, which get another mean, noise and slopes."""
    rng, tables = np.random.default_rng(seed), {}
    weights = {edge: rng.choice([-1, 1]) * rng.uniform(0.5, 1) for edge in dag.edges}
    for at, own in enumerate(targets):
        noise = rng.normal(size=(rows, len(dag)))
        if exact:
            noise = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(rows)
        columns = dict(zip(dag, noise.T, strict=True))
        for node in nx.topological_sort(dag):
            signal = sum(weights[it, node] * bend(columns[it]) for it in dag.pred[node])
            slope, spread, mean = (
                rng.uniform([0.3, 1.3, 1], [0.7, 2, 2]) if node in own else (1, 1, 0)
            )
            columns[node] = slope * signal + spread * columns[node] + mean
        tables[f"site{at}"] = columns
    return tables


def learned(tables, policy=None, **options):
    return boss(here(tables, policy=policy), experiments=True, **options)


def drawn(result):
    return {(str(edge), edge.origin) for edge in result.edges}


def shifts(result):
    return {(it.site, it.variable) for it in result.shifts}


def interventional_class(dag, targets):
    """Try every orientation: with a node for each experiment, the colliders must stay the same."""
    arcs, acting = list(dag.edges), [(at, it) for at, own in enumerate(targets) for it in own]
    wanted = colliders(arcs + acting)
    return [
        turned
        for turned in product(*((arc, arc[::-1]) for arc in arcs))
        if colliders([*turned, *acting]) == wanted
        and nx.is_directed_acyclic_graph(nx.DiGraph(turned))
    ]


@pytest.mark.parametrize("seed", range(30))
def test_exact_covariances_give_the_interventional_class(seed, monkeypatch):
    def without_powers(*arguments):
        """Only the covariances are exact. Squares and cubes would still fit noise."""
        names, data = gather(*arguments)
        line = np.arange(data.means.shape[1]) % 3 == 0
        exact = {"means": data.means * line, "covariances": data.covariances * np.outer(line, line)}
        return names, data._replace(**exact)

    monkeypatch.setattr("fedpc.search.experiments.search.gather", without_powers)
    rng, size = np.random.default_rng(seed), 3 + seed % 3
    dag = random_dag(size, rng.uniform(1.4, size - 1), seed)
    sizes = rng.integers(0, 3, 1 + seed % 4)
    targets = [[], *(rng.permutation(list(dag))[:it].tolist() for it in sizes)]
    # A small penalty stands for huge samples.
    result = learned(experiments(dag, targets, 100, seed, exact=True), penalty=1e-4)
    members = interventional_class(dag, targets)
    found = {(e.a, e.b) for e in result.edges} | {(e.b, e.a) for e in result.edges if not e.origin}
    assert found == set().union(*members)
    for (i, one), (j, other) in combinations(enumerate(targets), 2):
        differing = {name for site, name in shifts(result) if site in (f"site{i}", f"site{j}")}
        assert differing == {*one, *other}


def test_a_family_is_scored_by_least_squares_on_the_rows():
    tables = experiments(CHAIN, ["", "a", "b"], 300, bend=np.square)
    sites = here(tables)
    search = SearchRun(sites)
    score = SharedMechanisms(
        search, gather(search, sites)[1], np.zeros((3, 4), bool), 1, curves=True
    )

    def likelihood(names, degree):
        a, b = (np.hstack([tables[it][v] for it in names]) for v in "ab")
        spread = np.hstack([it["b"] for it in tables.values()]).std()
        return -len(a) * np.log((b - np.polyval(np.polyfit(a, b, degree), a)).std() / spread)

    (found,), (apart,), _ = score.fit(np.array([1]), np.array([[0]]))
    charges = score.charges
    charge = charges.edge + charges.curve + 3 * charges.slope + charges.shift[2, 1]
    expected = likelihood(["site0", "site1"], 3) + likelihood(["site2"], 3) - charge
    assert apart.tolist() == [False, False, True]
    assert found == pytest.approx(expected, abs=0.05)


def test_each_arrow_has_its_origin():
    dag = nx.DiGraph(["ac", "bc", "de", "fg", "hi"])
    knowledge = Knowledge(forbidden=[("g", "f")])
    assert drawn(learned(experiments(dag, ["", "e"], exact=True), knowledge=knowledge)) == {
        ("a --> c", "collider"),
        ("b --> c", "collider"),
        ("d --> e", "shift"),
        ("f --> g", "knowledge"),
        ("h --- i", None),
    }


def test_an_experiment_refutes_the_edge_that_a_hidden_cause_makes():
    tables = experiments(nx.DiGraph({"w": "y", "x": "", "h": ""}), ["", "", "y", "w"], exact=True)
    seen = {
        site: {"w": it["w"], "x": it["x"] + it["h"] * 2, "y": it["y"] + it["h"] * 2}
        for site, it in tables.items()
    }
    seen["site1"]["x"] += 3
    result = learned(seen)
    assert drawn(result) == {("w --> y", "shift")}
    assert shifts(result) == {("site1", "x"), ("site2", "y"), ("site3", "w")}
    assert [(it.code, it.variables) for it in result.diagnostics] == [("refuted", ["x", "y"])]
    assert learned(seen, knowledge=Knowledge(required=[("x", "y")])).edge("x", "y")


def test_a_true_cause_is_not_refuted_along_with_the_sensor_that_stood_in_for_it():
    rng, tables = np.random.default_rng(0), {}
    for site, push, gain in ("plain", 0, 1), ("same", 0, 1), ("pushed", 4, 1), ("gained", 0, 2):
        lamp, flicker, *noise = rng.normal(size=(4, 1000)) + np.array([[push], [0], [0], [0]])
        near, far = lamp + flicker + 0.1 * np.array(noise)
        tables[site] = {"lamp": lamp, "near": gain * near, "far": far + 0.5 * lamp}
    tables["offset"] = tables["same"] | {"far": tables["same"]["far"] + 5}
    del tables["same"]
    assert {str(it) for it in learned(tables).edges} == {"lamp --> near", "lamp --> far"}


@pytest.mark.parametrize(("slope", "drift"), [(0, 0.2), (0.05, 0)])
def test_drift_is_no_edge_and_a_weak_effect_is_one(slope, drift):
    tables = experiments(nx.empty_graph("xy", nx.DiGraph), [""] * 8, exact=True)
    tables["site7"]["x"] += 10
    tables["site7"]["y"] += drift
    for table in tables.values():
        table["y"] += slope * table["x"]
    assert drawn(learned(tables)) == ({("x --> y", "shift")} if slope else set())


def test_of_two_sites_the_one_without_targets_is_the_reference():
    tables = experiments(CHAIN, ["b", ""])
    assert shifts(learned(tables, targets={"site1": []})) == {("site0", "b")}


def test_a_curve_is_no_shift():
    result = learned(experiments(CHAIN, ["", "", "a"], bend=lambda x: x + 0.2 * x**2))
    assert shifts(result) == {("site2", "a")}
    assert drawn(result) == {(f"{a} --> {b}", "shift") for a, b in CHAIN.edges}


def test_skewed_noise_turns_no_arrow():
    rng, tables = np.random.default_rng(0), {}
    for site, mean in (("plain", 0), ("other", 0), ("raised", 0.5)):
        noise = rng.exponential(size=(4, 2000)) + np.array([[mean], [0], [0], [0]])
        tables[site] = dict(zip(CHAIN, noise.cumsum(axis=0), strict=True))
    result = learned(tables)
    assert (set(result.to_dag().edges), shifts(result)) == (set(CHAIN.edges), {("raised", "a")})


@pytest.mark.parametrize("level", [2.5, 8])
def test_a_variable_that_is_held_constant_shifts_and_its_child_does_not(level):
    tables = experiments(CHAIN, ["", "", ""])
    held = experiments(nx.DiGraph(["cd"]), [""], seed=1)["site0"]
    slope = np.polyfit(tables["site0"]["c"], tables["site0"]["d"], 1)[0]
    tables["site2"] |= {"c": np.full(1000, level), "d": level * slope + held["c"]}
    result = learned(tables, targets={"site2": ["c"]} if level % 1 else {})
    assert shifts(result) == {("site2", "c")}
    assert drawn(result) == {("a --- b", None), ("b --> c", "shift"), ("c --> d", "shift")}


@pytest.mark.parametrize("constant_at", [["site1"], ["site0", "site1", "site2"]])
def test_a_constant_that_causes_nothing_explains_no_shift(constant_at):
    tables, rng = experiments(CHAIN, ["", "c", ""]), np.random.default_rng(2)
    plain = learned(tables)
    for site, table in tables.items():
        table["flag"] = rng.integers(2, size=1000) * (site not in constant_at)
    result = learned(tables)
    assert drawn(result) == drawn(plain)
    assert shifts(result) - {("site1", "flag")} == {("site1", "c")}


def test_a_declared_target_adds_to_the_shifts_and_orients_only_if_it_acted():
    dag = nx.DiGraph(["ab", "cd"])
    result = learned(experiments(dag, ["", "a", ""], exact=True), targets={"site2": ["C"]})
    assert shifts(result) == {("site1", "a"), ("site2", "c")}
    assert drawn(result) == {("a --> b", "shift"), ("c --- d", None)}
    assert [(it.code, it.variables) for it in result.diagnostics] == [("idle-targets", ["c"])]


def test_knowledge_that_forbids_the_true_arrow_is_no_refutation():
    tables = experiments(nx.DiGraph(["ab"]), ["", "", ""])
    tables["site2"]["b"] += 3
    result = learned(tables, knowledge=Knowledge(forbidden=[("a", "b")]))
    assert (result.edges, result.diagnostics) == ([], [])


def test_instruments_that_differ_everywhere_give_no_arrow():
    rng = np.random.default_rng(0)
    tables = {
        site: {name: it * rng.uniform(0.5, 2) + 3 * rng.normal() for name, it in table.items()}
        for site, table in experiments(CHAIN, [""] * 4).items()
    }
    result = learned(tables)
    assert drawn(result) == {(f"{a} --- {b}", None) for a, b in CHAIN.edges}
    assert [it.code for it in result.diagnostics] == ["everything-shifts"]


def test_units_gaps_labels_and_rounding_change_nothing():
    tables, rng = experiments(CHAIN, ["", "b", ""]), np.random.default_rng(0)
    plain = learned(tables)
    for table in tables.values():
        table["a"], table["b"] = 1e9 + table["a"], 1e-12 * table["b"]
        table["c"] = np.where(rng.random(1000) < 0.1, np.nan, table["c"])
        table["d"] = np.where(table["d"] > 0, "yes", "no")
    result = learned(dict(reversed(tables.items())), Policy(questions=("moments",)))
    assert (drawn(result), result.shifts) == (drawn(plain), plain.shifts)


def test_summaries_stand_for_sites_if_their_policy_gives_means(tmp_path):
    tables = experiments(CHAIN, ["", "b", ""])
    files = {site: tmp_path / f"{site}.summary" for site in ("site0", "site1")}
    for site, file in files.items():
        summarise(tables[site], file, policy=Policy(questions=("moments",)), state=tmp_path)
    result, live = learned(tables | files), learned(tables)
    assert (drawn(result), shifts(result)) == (drawn(live), {("site1", "b")})
    summarise(tables["site0"], files["site0"], state=tmp_path)
    with pytest.raises(InputError, match="has no means"):
        learned(tables | files)


def test_without_its_experiment_an_arrow_is_open():
    sites = here(experiments(nx.DiGraph(["ab"]), ["", "", "a"]))
    result = sensitivity(boss, sites, experiments=True, targets={"site2": ["a"]})
    assert [it.left_out for it in result.sensitivity if it.changes] == ["site2"]


def test_a_sensitivity_analysis_of_two_sites_keeps_its_result():
    result = sensitivity(boss, here(experiments(CHAIN, ["", "a"])), experiments=True)
    assert [it.left_out for it in result.sensitivity] == [None, None]
    assert [(it.code, len(it.sites)) for it in result.diagnostics] == [("site-needed", 2)]


def test_what_cannot_be_compared_is_refused_with_the_cause():
    tables = experiments(CHAIN, ["", "b"], 100)
    ward = {"ward": np.tile(list("wxyz"), 25)}
    lacking = {"site1": {name: tables["site1"][name] for name in "abc"}}
    scarce = {"e": np.where(np.arange(100) < 12, np.sin(np.arange(100)), np.nan)}
    empty = {"site1": tables["site1"] | {"b": np.full(100, np.nan)}}
    policies = {"site0": Policy(questions=("moments",)), "site1": Policy()}
    for sources, options, cause in (
        (tables, {"policy": policies}, "'site1' has not opted in to the question 'moments'"),
        ({site: it | scarce for site, it in tables.items()}, {}, "few values of e that"),
        (
            {site: it | {"e": it["a"] + it["d"]} for site, it in tables.items()},
            {},
            "other: a, d, e",
        ),
        (tables | empty, {}, "constant or empty at site 'site1': b"),
        (tables, {"policy": Policy()}, "opt-in"),
        ({"both": list(tables.values())}, {}, "SOURCE of its own"),
        ({site: it | ward for site, it in tables.items()}, {}, "cannot give ward"),
        (tables | lacking, {}, "'site1' cannot give d"),
        (tables, {"targets": {"site9": ["a"]}}, "no site 'site9'"),
        (tables, {"targets": {"site1": ["e"]}}, "'e'"),
        (tables, {"score": "bayesian"}, "score of its own"),
    ):
        with pytest.raises(InputError, match=cause):
            learned(sources, **options)
    with pytest.raises(InputError, match="--experiments"):
        boss(here(tables), targets={"site1": ["b"]})
    with pytest.raises(InputError, match="no --bootstrap"):
        bootstrap(boss, here(tables), runs=2, experiments=True)


def test_the_command_writes_shifts_and_origins(tmp_path):
    for site, table in experiments(CHAIN, ["", "a", "d"]).items():
        csv.write_csv(pa.table(table), tmp_path / f"{site}.csv")
    (targets := tmp_path / "targets.txt").write_text("Site;Target\r\nsite0;\r\nsite1;a\r\n")
    sources, out = sorted(tmp_path.glob("site*")), tmp_path / "run"
    options = "--runtime", "inprocess", "--method", "boss", "--targets", targets, "--out", out
    assert "--experiments" in run("learn", *sources, *options).err
    done = run("learn", *sources, *options, "--experiments")
    assert done.status == 0, done.err
    assert "a --> b  by a shift" in done.out
    assert json.loads((out / "result.json").read_text())["shifts"] == [
        {"site": "site1", "variable": "a"},
        {"site": "site2", "variable": "d"},
    ]
    assert Result.load(out).to_networkx().edges["a", "b"]["origin"] == "shift"
    assert 'id="shifts"' in (out / "report.html").read_text()
