import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from fedpc import InputError, Knowledge, Oracle, compare, ges
from fedpc.search.bootstrap.runs import SharedTester
from fedpc.simulate import random_dag
from fedpc_sites.boundary.policy import Policy
from tests.methods.helpers import exact_table, federation, gaussian_bic, one_factor, score, study


@pytest.mark.parametrize("seed", range(12))
def test_the_exact_covariance_gives_the_true_cpdag(seed):
    dag = random_dag(6 + seed, 2 + seed % 3, seed)
    # A small penalty stands for a huge sample: what is independent here gains exactly nothing.
    result = ges(federation([exact_table(dag, 100, seed)], "fisher-z"), penalty=1e-7)
    assert compare(result, dag).shd == 0
    assert result.complete


@pytest.mark.parametrize("seed", range(3))
def test_the_score_is_at_least_that_of_causal_learn(seed):
    peer = pytest.importorskip("causallearn.search.ScoreBased.GES")
    from causallearn.utils.PDAG2DAG import pdag2dag

    (table,) = study(8, 3.5, seed, sites=1, rows=300)[1].values()
    marks = pdag2dag(peer.ges(np.column_stack(table.columns))["G"]).graph
    theirs = nx.from_numpy_array(marks == -1, create_using=nx.DiGraph, nodelist=table.column_names)
    assert score(ges(federation([table])).to_dag(), [table]) >= score(theirs, [table]) - 1e-6


def test_an_edge_carries_the_cost_of_deleting_it_site_by_site():
    dag, tables = study(rows=1000)
    result = ges(federation(tables), penalty=2)
    assert compare(result, dag).shd == 0
    assert result.settings["penalty"] == 2
    assert "alpha" not in result.settings
    for edge in result.edges:
        parts = [
            gaussian_bic(it, edge.b, [edge.a, *edge.given], 2)
            - gaussian_bic(it, edge.b, edge.given, 2)
            for it in tables.values()
        ]
        assert [site.gain for site in edge.evidence] == pytest.approx(parts)
        assert edge.gain == pytest.approx(sum(parts))
        assert edge.gain > 0


def test_discrete_data_gives_the_true_cpdag():
    dag, tables = study(8, 2, kind="discrete", rows=10_000)
    assert compare(ges(federation(tables)), dag).shd == 0


def test_a_higher_penalty_gives_fewer_edges():
    sites = federation(study(rows=100)[1])
    low, usual, high = (len(ges(sites, penalty=it).edges) for it in (0.2, 1, 10))
    assert low > usual > high


@pytest.mark.parametrize("bound", [0, 1, 2])
def test_the_bound_on_parents_holds_and_is_reported(bound):
    result = ges(federation(study(degree=4)[1]), max_parents=bound)
    assert max(degree for _, degree in result.to_dag().in_degree) == bound
    assert not result.complete
    assert "--max-parents" in result.warnings[0]


def test_no_gain_is_asked_twice_and_a_step_takes_a_round_at_most():
    asked = []

    class Listening(SharedTester):
        def gains(self, queries, penalty):
            asked.extend(queries.triples())
            return self._tester.gains(queries, penalty)

    result = ges(Listening(federation(study(30, 2)[1])))
    assert len(asked) - len(set(asked)) <= 3 * len(result.edges)
    assert result.stats.rounds < 1.5 * len(result.edges)


def test_gains_that_fit_no_score_cannot_make_it_circle():
    class Erratic(SharedTester):
        def gains(self, queries, penalty):
            return np.random.default_rng(len(queries)).normal(size=len(queries))

    assert nx.is_directed_acyclic_graph(ges(Erratic(federation(study(8)[1]))).to_dag())


def test_a_complete_graph_ends_and_says_what_was_skipped():
    result = ges(federation([one_factor(13, 20_000)]))
    assert len(result.edges) == 13 * 12 // 2
    assert not result.complete
    assert "so dense" in result.warnings[0]


def test_a_copied_column_is_joined_to_its_original_and_named():
    dag, tables = study()
    tables = {name: it.append_column("copy", it["X1"]) for name, it in tables.items()}
    result = ges(federation(tables))
    assert result.edge("X1", "copy")
    assert len(result.present) == len(dag.edges) + 1
    assert any("copy" in warning and "--exclude" in warning for warning in result.warnings)


def test_sites_that_cannot_give_one_score_are_refused_with_the_cause():
    tables = study()[1]
    table = tables["site2"]
    for changed, cause in (
        (table.drop_columns("X3"), "'site2'.*not measure these: X3"),
        ([table, table[:200].drop_columns("X3")], "'site2', too few complete.*in some samples.*X3"),
        ([table, table[:3]], "'site2', too few complete rows"),
    ):
        with pytest.raises(InputError, match=cause):
            ges(federation(tables | {"site2": changed}, "mixed"))
    with pytest.raises(InputError, match="'site1', the site's policy"):
        ges(federation(tables, policy=Policy(scores=False)))


def test_a_pair_that_policy_keeps_from_being_scored_is_untested():
    tables = study(5, kind="discrete")[1]
    many = pa.array([f"level {row % 6}" for row in range(500)])
    tables = {name: table.append_column("many", many) for name, table in tables.items()}
    result = ges(federation(tables, policy=Policy(max_levels=5)))
    assert [e.status for e in result.edges if "many" in (e.a, e.b)] == ["untested"] * 5
    assert result.present
    assert not result.complete


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalty": 0}, "penalty"),
        ({"penalty": float("nan")}, "penalty"),
        ({"max_parents": -1}, "max_parents"),
        ({"alpha": 0.01}, "no alpha. Use penalty"),
        ({"max_parents": 0, "knowledge": Knowledge(required=[("X1", "X2")])}, "'X2' has more"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        ges(federation(study(4)[1]), **options)


def test_an_oracle_has_no_score():
    with pytest.raises(InputError, match="needs scores"):
        ges(Oracle(nx.DiGraph(["ab"])))
