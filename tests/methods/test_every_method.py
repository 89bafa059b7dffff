"""What the undirected search, GES, BOSS and model averaging all promise."""

import threading
from functools import partial

import networkx as nx
import numpy as np
import pytest

from fedpc import Knowledge, Result, bootstrap, boss, fci, ges, pc, undirected
from fedpc_sites.boundary.policy import Policy
from tests.methods.helpers import arrows, federation, study
from tests.support import drawn

SEARCHES = {"undirected": undirected, "ges": ges, "boss": boss}
SEARCHES |= {
    f"averaged {it.__name__}": partial(bootstrap, it, runs=5) for it in (pc, fci, ges, boss)
}

pytestmark = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


@pytest.mark.parametrize(("kind", "seed"), [("continuous", 0), ("discrete", 1)])
def test_the_order_and_names_of_columns_and_sites_do_not_matter(search, kind, seed):
    dag, tables = study(9, 3, seed, kind=kind, rows=150)
    rng = np.random.default_rng(seed)
    alias = {name: f"v{number}" for name, number in zip(dag, rng.permutation(9), strict=True)}
    disguised = {
        f"clinic{9 - at}": table.rename_columns(alias).select(rng.permutation(9).tolist())
        for at, table in enumerate(tables.values())
    }
    assert drawn(search(federation(tables)), alias) == drawn(search(federation(disguised)))


@pytest.mark.parametrize("seed", range(2))
def test_knowledge_holds_even_against_the_data(search, seed):
    dag, tables = study(9, 3, seed)
    order, (cause, effect) = list(nx.topological_sort(dag)), next(iter(dag.edges))
    # The tiers are the wrong way round.
    early, late = order[5:], order[:3]
    a, b = next((a, b) for a in early for b in late if not dag.has_edge(b, a))
    knowledge = Knowledge([early, late], [(cause, effect), (effect, cause)], [(a, b)])
    result = search(federation(tables), knowledge=knowledge)
    required, banned = result.edge(a, b), result.edge(cause, effect)
    assert banned is None or banned.symbol == "<->"
    if result.method == "undirected":
        assert required.status == "present"
        return
    assert str(required) == f"{a} --> {b}"
    assert nx.is_directed_acyclic_graph(arrows(result))
    for edge in [*result.edges, *(edge.reversed() for edge in result.edges)]:
        assert edge.marks[1] == "arrow" or not (edge.a in early and edge.b in late)


def test_a_policy_on_depth_is_obeyed_and_makes_the_result_incomplete(search):
    result = search(federation(study(degree=4)[1], policy=Policy(max_depth=1)))
    assert result.present
    assert max(len(edge.given) for edge in result.present) == 1
    assert not result.complete
    assert "policy limits the size" in result.warnings[0]


def test_each_limit_leaves_a_labelled_result_that_can_be_stored(search, tmp_path):
    sites, stop = federation(study()[1]), threading.Event()
    stop.set()
    for limit, word in (
        ({"time_limit": 0}, "--time-limit"),
        ({"max_tests": 40}, "--max-tests"),
        ({"stop": stop}, "Interrupted"),
    ):
        result = search(sites, **limit)
        assert not result.complete
        assert any(word in warning for warning in result.warnings)
        assert Result.load(result.save(tmp_path)) == result


def test_progress_counts_upwards(search):
    seen = []
    result = search(federation(study()[1]), progress=seen.append)
    tests = [progress.tests for progress in seen]
    assert tests == sorted(tests)
    assert 0 < tests[-1] <= result.stats.tests
