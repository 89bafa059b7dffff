"""PC against the truth: brute force with an oracle, and causal-learn on data."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.peers import causal_learn
from fedpc import Oracle, compare, pc
from fedpc.queries.batches import Queries
from fedpc.simulate import LinearGaussian, random_dag, simulate_sites
from tests.support import drawn, here, learn, pairs

NODES = "abcde"
SMALL_DAGS = st.builds(
    lambda arcs, order: nx.compose(nx.empty_graph(order, nx.DiGraph), nx.DiGraph(list(arcs))),
    st.sets(st.sampled_from(list(combinations(NODES, 2))), max_size=8),
    st.permutations(NODES),
)


def colliders(dag):
    joined = dag.to_undirected().has_edge
    return {
        (frozenset(ends), b)
        for b in dag
        for ends in combinations(dag.pred[b], 2)
        if not joined(*ends)
    }


def arcs_in_class(dag):
    """Return every arc of every DAG with the same skeleton and colliders."""
    turned = (nx.DiGraph(list(arcs)) for arcs in product(*(((a, b), (b, a)) for a, b in dag.edges)))
    members = (
        g for g in turned if nx.is_directed_acyclic_graph(g) and colliders(g) == colliders(dag)
    )
    return {arc for member in members for arc in member.edges}


@given(dag=SMALL_DAGS)
def test_an_oracle_gives_the_equivalence_class_found_by_brute_force(dag):
    assert set(pc(Oracle(dag)).to_networkx().edges) == arcs_in_class(dag)


@given(dag=SMALL_DAGS)
def test_the_oracle_is_d_separation(dag):
    names = (oracle := Oracle(dag)).variables
    triples = [
        (x, y, z)
        for x, y in combinations(range(5), 2)
        for size in range(4)
        for z in combinations(set(range(5)) - {x, y}, size)
    ]
    expected = [
        nx.is_d_separator(dag, names[x], names[y], {names[k] for k in z}) for x, y, z in triples
    ]
    assert (oracle.ask(Queries.of(triples)).log_p == 0).tolist() == expected


@pytest.mark.parametrize("textbook", [True, False])
def test_larger_graphs_are_recovered(textbook):
    for seed in range(25):
        dag = random_dag(12, degree=1.5 + seed % 3, seed=seed)
        result = pc(Oracle(dag), textbook=textbook)
        assert result.complete
        assert compare(result, dag).shd == 0
        for found in result.separating_sets:
            assert nx.is_d_separator(dag, found.a, found.b, set(found.given))


@pytest.mark.parametrize("seed", range(4))
def test_the_textbook_skeleton_equals_that_of_causal_learn(seed):
    table = LinearGaussian.random(random_dag(16, degree=3, seed=seed), seed).sample(300, seed)
    assert pairs(learn({"one": table}, {"textbook": True}, test="fisher-z")) == pairs(
        causal_learn(table)
    )


def test_so_does_the_skeleton_of_a_table_of_categories():
    (table,) = simulate_sites(random_dag(12, 3), sites=1, rows=3000, kind="discrete").values()
    assert pairs(learn([table], {"textbook": True}, test="chi2")) == pairs(causal_learn(table))


def test_without_colliders_only_the_knowledge_orients():
    result = pc(Oracle(nx.DiGraph(["ac", "bc"])), colliders=False)
    assert [edge.symbol for edge in result.edges] == ["---", "---"]


@pytest.mark.parametrize("kind", ["continuous", "discrete"])
@pytest.mark.parametrize("seed", range(5))
def test_neither_order_nor_names_change_the_graph(kind, seed):
    dag = random_dag(14, degree=3.5, seed=seed)
    tables = simulate_sites(dag, sites=3, rows=150, kind=kind, seed=seed)
    rng = np.random.default_rng(seed)
    alias = dict(zip(dag, (f"v{at}" for at in rng.permutation(len(dag))), strict=True))
    shuffled = {
        f"other{-at % 3}": table.select(rng.permutation(len(dag)).tolist()).rename_columns(alias)
        for at, table in enumerate(tables.values())
    }
    assert drawn(learn(tables), alias) == drawn(learn(shuffled))


def test_the_size_of_batches_changes_nothing(monkeypatch):
    with here(simulate_sites(random_dag(15, degree=4), rows=200, kind="discrete")) as sites:
        usual = pc(sites)
        monkeypatch.setattr("fedpc.search.pc.adjacencies.SMALLEST_WAVE", 1)
        monkeypatch.setattr("fedpc.search.run.MAX_BATCH", 37)
        piecemeal = pc(sites)
    assert piecemeal.stats.rounds > 1.5 * usual.stats.rounds
    assert (piecemeal.edges, piecemeal.separating_sets) == (usual.edges, usual.separating_sets)


def test_noisy_tests_close_no_cycle_and_conflicts_are_reported():
    warnings = []
    for seed in range(30):
        tables = simulate_sites(random_dag(15, degree=5, seed=seed), sites=2, rows=40, seed=seed)
        result = learn(tables, {"alpha": 0.3}, test="fisher-z")
        arcs = [(edge.a, edge.b) for edge in result.edges if edge.symbol == "-->"]
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs))
        warnings += result.warnings
    assert any("surer finding stands" in warning for warning in warnings)


def test_federation_beats_one_site_and_the_concatenation():
    errors = np.zeros(3)
    for seed in range(5):
        dag = random_dag(15, degree=3, seed=seed)
        tables = simulate_sites(dag, sites=4, rows=200, seed=seed)
        ways = tables, [tables["site1"]], [pa.concat_tables(tables.values())]
        errors += [compare(learn(sources), dag).shd for sources in ways]
    assert 2 * errors[0] < min(errors[1:])
