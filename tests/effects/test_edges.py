import networkx as nx
import pyarrow as pa
import pytest

from fedpc import Oracle, Result, fci, pc, undirected, with_effects
from fedpc.simulate import LinearGaussian, random_dag
from fedpc_sites import Policy
from tests.support import here, run


def learned(dag, search=pc):
    """Return a model, and its exact graph with the effects that three large sites give."""
    model = LinearGaussian.random(dag)
    with here({f"s{seed}": model.sample(5000, seed) for seed in range(3)}) as sites:
        return model, with_effects(search(Oracle(dag)), sites)


def test_direct_effects_are_the_models_weights():
    model, result = learned(random_dag(15, degree=3, seed=2))
    direct = [edge.effect for edge in result.edges if edge.effect.kind == "direct"]
    assert len(direct) > 10
    for effect in direct:
        assert set(effect.given) == set(model.dag.pred[effect.y]) - {effect.x}
        assert effect.estimate == pytest.approx(model.weights[effect.x, effect.y], abs=0.05)


def test_an_edge_with_no_direction_is_an_association_given_the_other_paths():
    _, result = learned(nx.DiGraph(["ab", "bc", "ac", "cd"]))
    effects = {(edge.a, edge.b): edge.effect for edge in result.edges}
    assert (effects["a", "b"].given, effects["c", "d"].given) == (["c"], [])
    assert {effect.kind for effect in effects.values()} == {"association"}
    assert "only if c is the cause" in effects["c", "d"].meaning


@pytest.mark.parametrize("search", [fci, undirected])
def test_graphs_that_promise_no_direct_causes_get_associations(search):
    _, result = learned(nx.DiGraph(["ac", "bc", "cd"]), search)
    assert {edge.effect.kind for edge in result.edges} == {"association"}
    assert "b" in result.edge("a", "c").effect.given


def test_the_graph_is_kept_where_no_site_has_opted_in():
    table = LinearGaussian.random(nx.DiGraph(["ab", "bc"])).sample(300)
    with here({"s": table}, policy=Policy()) as sites:
        graph = pc(sites)
        result = with_effects(graph, sites)
    assert (result.edges, graph.complete, result.complete) == (graph.edges, True, False)
    assert "opt-in" in result.warnings[-1]


def test_the_command_stores_effects_and_takes_labels_as_the_exposure(tmp_path):
    table = LinearGaussian.random(nx.DiGraph(["ab", "bc"])).sample(900)
    band = pa.array(
        ["low" if c < -1 else "high" if c > 1 else "mid" for c in table["c"].to_numpy()]
    )
    table.drop_columns("c").append_column("c", band).to_pandas().to_csv(
        tmp_path / "s.csv", index=False
    )
    words = ["learn", tmp_path / "s.csv", "--runtime", "inprocess", "--out", tmp_path / "run"]
    assert run(*words, "--standardised").status == 2
    done = run(*words, "--effects", "--standardised")
    result = Result.load(tmp_path / "run")
    assert result.edge("a", "b").effect.scale == result.settings["effects"] == "standardised"
    of_levels = result.edge("b", "c").effect
    assert (done.status, of_levels.x, len(of_levels.levels)) == (0, "c", 2)
