from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import chi2

from fedpc import InputError, Knowledge, Oracle, boss, compare, ges
from fedpc.queries.batches import Queries
from fedpc.search.bootstrap.runs import SharedTester
from fedpc.search.run import SearchRun
from fedpc.search.score.criteria import ChiSquareCharge
from fedpc.simulate import LinearGaussian, random_dag
from tests.methods.helpers import cut, exact_table, federation, gaussian_bic, study

KINDS = {"gaussian": (), "mixed": ("X1", "X2", "X4"), "multinomial": ("X1", "X2", "X3", "X4", "X5")}


def criterion(sites):
    return ChiSquareCharge(SearchRun(sites), sites, 1.0)


def five_variables(kind):
    tables = study(5, sites=3, rows=400)[1].values()
    return [cut(table, *KINDS[kind]) for table in tables]


def total(score, arcs):
    """Add the arcs one by one, in the sequence given."""
    queries = [(x, y, [a for a, b in arcs[:at] if b == y]) for at, (x, y) in enumerate(arcs)]
    return score.gains(Queries.of(queries), timed=False).sum()


@pytest.mark.parametrize("kind", KINDS)
def test_the_gains_are_those_of_one_score_under_which_equivalent_dags_tie(kind):
    score = criterion(federation(five_variables(kind)))
    # All complete DAGs are equivalent.
    complete = [list(combinations(order, 2)) for order in permutations(range(4))]
    totals = [total(score, arcs[::way]) for arcs in complete for way in (1, -1)]
    assert totals == pytest.approx([totals[0]] * len(totals))
    assert total(score, [(0, 1), (2, 1)]) != pytest.approx(total(score, [(0, 1), (1, 2)]))


@pytest.mark.parametrize(("kind", "dof"), [("gaussian", 1), ("multinomial", 4)])
def test_an_edge_is_charged_the_quantile_that_matches_bic_on_one_table(kind, dof):
    sites, pair = federation(five_variables(kind)), Queries.of([(0, 1, ())])
    charge = sites.gains(pair, 0) - criterion(sites).gains(pair, timed=False)
    assert 2 * charge == pytest.approx(chi2.isf(chi2.sf(np.log(1200), 1), 3 * dof), rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_no_dag_scores_higher_by_a_quarter_of_an_edge(seed):
    sites = federation(study(6, 3.5, seed, sites=1, rows=200)[1])
    score = criterion(sites)

    def subsets(nodes):
        return [it for size in range(len(nodes) + 1) for it in combinations(nodes, size)]

    local = {
        (y, parents): total(score, [(x, y) for x in parents])
        for y in range(6)
        for parents in subsets([x for x in range(6) if x != y])
    }
    best = {(): 0}
    for nodes in subsets(range(6))[1:]:
        splits = [(y, tuple(x for x in nodes if x != y)) for y in nodes]
        best[nodes] = max(
            best[rest] + max(local[y, it] for it in subsets(rest)) for y, rest in splits
        )
    found = [tuple(map(sites.variables.index, arc)) for arc in boss(sites).to_dag().edges]
    assert total(score, found) == pytest.approx(best[tuple(range(6))], abs=score.edge_cost / 4)


def test_a_dense_graph_that_traps_ges_is_found_in_few_rounds():
    dag = random_dag(22, 6, seed=1)
    sites = federation([exact_table(dag, 20_000, seed=1)])
    result = boss(sites)
    assert compare(result, dag).shd == 0
    assert compare(ges(sites), dag).shd > 20
    assert result.stats.rounds <= 300
    assert (result.method, result.kind, result.scored, result.complete) == (
        "boss",
        "cpdag",
        True,
        True,
    )


def test_an_edge_too_weak_for_any_one_site_is_found():
    dag = nx.DiGraph(["ab", "bc"])
    rng = np.random.default_rng(0)
    weights = ({edge: rng.choice([-0.15, 0.15]) for edge in dag.edges} for _ in range(20))
    sites = federation(
        [LinearGaussian(dag, it, dict.fromkeys(dag, 1)).sample(100, rng) for it in weights]
    )
    assert compare(boss(sites), dag).shd == 0
    assert not ges(sites).edges


def test_many_tiny_samples_of_noise_give_no_edge():
    rng = np.random.default_rng(0)
    samples = [
        pa.table(dict(zip("abcd", rng.normal(size=(4, 12)), strict=True))) for _ in range(200)
    ]
    assert not boss(federation({"site": samples})).edges


def test_discrete_data_give_the_true_cpdag():
    dag, tables = study(8, 2, kind="discrete", rows=3000)
    assert compare(boss(federation(tables)), dag).shd == 0


@pytest.mark.parametrize("test", ["auto", "timeseries"])
def test_autocorrelation_buys_no_edges(test):
    dag = random_dag(8, 2, seed=0)
    subjects = [LinearGaussian.random(dag, s).sample(300, s, autocorrelation=0.8) for s in range(6)]
    found = compare(boss(federation({"site": subjects}, test)), dag)
    # Each of the 20 absent edges has a chance of 1 or 2% of passing BIC's threshold.
    assert found.omissions == 0
    assert found.commissions <= 1
    assert compare(boss(federation({"site": subjects}, "fisher-z")), dag).commissions > 3


def test_the_sites_parts_add_up_to_an_edges_gain():
    tables = study()[1]
    for edge in boss(federation(tables)).edges:
        ratios = [
            gaussian_bic(it, edge.b, [edge.a, *edge.given], 0)
            - gaussian_bic(it, edge.b, edge.given, 0)
            for it in tables.values()
        ]
        charge = (sum(ratios) - edge.gain) / 3
        parts = [site.gain for site in edge.evidence]
        assert parts == pytest.approx(np.subtract(ratios, charge), abs=1e-3)


def test_penalty_and_the_bound_on_parents_thin_the_graph():
    sites = federation(study(degree=4, rows=100)[1])
    sizes = [len(boss(sites, penalty=it).edges) for it in (0.05, 1, 10, 1e6)]
    assert sizes[0] > sizes[1] > sizes[2] > sizes[3] == 0
    for bound in (0, 2):
        result = boss(sites, max_parents=bound)
        assert max(degree for _, degree in result.to_dag().in_degree) == bound
        assert not result.complete


@pytest.mark.parametrize("seed", range(6))
def test_random_knowledge_holds(seed):
    dag, tables = study(8, 3, seed)
    rng = np.random.default_rng(seed)
    pairs = list(combinations(rng.permutation(list(dag)).tolist(), 2))
    chosen = [pairs[at] for at in rng.permutation(len(pairs))]
    required, forbidden = chosen[:4], [pair[:: rng.choice([1, -1])] for pair in chosen[4:16]]
    found = boss(federation(tables), knowledge=Knowledge((), forbidden, required)).to_dag()
    assert all(found.has_edge(*arc) for arc in required)
    assert not any(found.has_edge(*arc) for arc in forbidden)


def test_a_search_that_is_cut_short_keeps_its_best_graph():
    dag, tables = study(15, 3)
    sites = federation(tables)
    result = boss(sites, max_tests=boss(sites).stats.tests // 2)
    assert not result.complete
    assert compare(result, dag).omissions <= 2


def test_gains_that_fit_no_score_cannot_make_it_circle():
    class Erratic(SharedTester):
        def gains(self, queries, penalty):
            return np.random.default_rng(len(queries)).normal(0, 30, len(queries))

    assert nx.is_directed_acyclic_graph(boss(Erratic(federation(study(6)[1]))).to_dag())


def test_a_copied_column_is_joined_to_its_original_and_named():
    dag, tables = study()
    result = boss(
        federation({name: it.append_column("copy", it["X1"]) for name, it in tables.items()})
    )
    assert result.edge("X1", "copy")
    assert len(result.present) == len(dag.edges) + 1
    assert any("copy" in warning and "--exclude" in warning for warning in result.warnings)


def test_an_oracle_has_no_score():
    with pytest.raises(InputError, match="BOSS needs scores"):
        boss(Oracle(nx.DiGraph(["ab"])))
