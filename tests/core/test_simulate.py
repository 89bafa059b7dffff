from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from fedpc import InputError, Knowledge
from fedpc.simulate import LinearGaussian, random_dag, read_bif, simulate_consortium, simulate_sites
from tests.support import run

BIF = """network tiny {}
variable rain { type discrete [ 2 ] { yes, None }; }
variable lawn { type discrete [ 2 ] { <5, >=5 }; }  // odd states
probability ( rain ) { table 0.2, 0.8; }
probability ( lawn | rain ) { (None) 0.7, 0.3; (yes) 0.1, 0.9; }
"""


@pytest.mark.parametrize(("degree", "dags"), [(None, 25), (4 / 3, 12)])
def test_every_dag_on_three_nodes_is_equally_likely(degree, dags):
    counts = Counter(frozenset(random_dag(3, degree, seed).edges) for seed in range(600))
    assert len(counts) == dags
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_the_density_is_as_asked():
    dag = random_dag(30, degree=3, seed=1)
    assert nx.is_directed_acyclic_graph(dag)
    assert dag.number_of_edges() == 45


def test_regression_recovers_the_weights():
    model = LinearGaussian.random(nx.DiGraph(["ac", "bc"]))
    a, c, b = (column.to_numpy() for column in model.sample(20_000).columns)
    slopes = np.linalg.lstsq(np.column_stack([a, b]), c)[0]
    assert slopes == pytest.approx([model.weights["a", "c"], model.weights["b", "c"]], abs=0.03)


def test_hiding_leaves_every_variable_at_some_site_and_is_seeded():
    tables = simulate_sites(random_dag(10), sites=2, rows=5, hide=0.2, seed=4)
    assert [table.num_columns for table in tables.values()] == [8, 8]
    assert len({name for table in tables.values() for name in table.column_names}) == 10
    assert tables == simulate_sites(random_dag(10), sites=2, rows=5, hide=0.2, seed=4)


def test_a_network_is_sampled_from_its_own_tables(tmp_path):
    (file := tmp_path / "tiny.bif").write_text(BIF)
    rows = read_bif(file).sample(20_000).to_pylist()
    shares = Counter((row["rain"], row["lawn"]) for row in rows)
    assert shares["yes", ">=5"] / len(rows) == pytest.approx(0.18, abs=0.01)
    assert shares["None", "<5"] / len(rows) == pytest.approx(0.56, abs=0.01)


@pytest.mark.parametrize(
    "text", ["", BIF.replace("(yes) 0.1, 0.9;", ""), BIF.replace("0.8", "0.3")]
)
def test_a_broken_network_is_refused(tmp_path, text):
    (file := tmp_path / "tiny.bif").write_text(text)
    with pytest.raises(InputError, match=r"tiny\.bif"):
        read_bif(file)


def test_the_benchmark_networks_have_their_known_sizes(public_data):
    sizes = {"asia": (8, 8), "child": (20, 25), "insurance": (27, 52), "hailfinder": (56, 66)}
    for name, size in sizes.items():
        dag = read_bif(public_data / "networks" / f"{name}.bif").dag
        assert (len(dag), dag.number_of_edges()) == size


def test_the_consortium_follows_its_graph_and_loses_families_for_good():
    tables, dag, knowledge = simulate_consortium([20_000], seed=1)
    rows = tables["site1"].to_pandas()
    later = knowledge.rules(list(dag)).later
    assert not (nx.to_numpy_array(dag, dtype=bool) & later).any()
    related = rows.corr("spearman")
    assert all(abs(related.loc[edge]) > 0.04 for edge in dag.edges)
    assert abs(related.loc["mother_height", "income"]) < 0.02
    assert stats.skew(rows["income"]) > 1
    gone = rows.isna()
    assert not gone["birth_weight"].any()
    assert gone["asthma"][gone["infections"]].all()
    assert gone["asthma"].groupby(rows["education"]).mean().is_monotonic_decreasing


def test_the_command_writes_the_consortium_with_its_tiers(tmp_path):
    assert run("simulate", "--kind", "consortium", "--sites", 2, "--out", tmp_path).status == 0
    assert Knowledge.read(tmp_path / "tiers.txt").tiers == simulate_consortium([1]).knowledge.tiers
    assert (tmp_path / "site2.csv").read_text().count("\n") == 501
    refused = run("simulate", "--kind", "consortium", "--variables", 5, "--out", tmp_path)
    assert (refused.status, "--variables" in refused.err) == (2, True)
