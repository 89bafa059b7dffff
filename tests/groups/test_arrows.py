"""Arrows from skew: right where its assumption holds, and absent where it does not."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from fedpc import Knowledge, Result, orient_by_skew, pc, read_graph
from tests.groups.cohorts import dealt, known_networks, marked, subject, write_sites
from tests.support import here, run


def oriented(subjects, **options):
    with here(dealt(subjects), combine="subjects", min_effect=0.05) as sites:
        return orient_by_skew(pc(sites, colliders=False, **options), sites)


def cohort(noise="standard_exponential", weight=0.5):
    rng = np.random.default_rng(0)
    return [subject(rng, weight, rows=300, noise=noise) for _ in range(15)]


def edges(result):
    return sorted(map(str, result.edges))


@pytest.mark.parametrize("weight", [0.5, -0.5])
@pytest.mark.parametrize("order", ["abcd", "dcba"])
def test_a_chain_is_oriented_though_it_has_no_collider(weight, order):
    subjects = [it[list(order)] for it in cohort(weight=weight)]
    subjects[0].iloc[:20, 1] = np.nan
    assert edges(oriented(subjects)) == ["a --> b", "b --> c"]


def test_without_skew_there_is_no_arrow():
    result = oriented(cohort("standard_normal"))
    assert edges(result) == ["a --- b", "b --- c"]
    assert "oriented no edge" in result.warnings[-1]


def test_skew_to_the_left_gives_a_warning_and_no_reversed_arrow():
    result = oriented([-it for it in cohort()])
    assert edges(result) == ["a --- b", "b --- c"]
    assert "skewed to the left" in result.warnings[-1]


def test_many_edges_without_skew_get_no_arrow_by_chance():
    rng = np.random.default_rng(0)
    subjects = list(rng.standard_normal((20, 100, 20)) + rng.standard_normal((20, 100, 1)))
    with here(dealt(subjects)) as sites:
        graph = read_graph(nx.DiGraph(nx.complete_graph(sites.variables)))
        assert {edge.symbol for edge in orient_by_skew(graph, sites).edges} == {"---"}


def test_knowledge_outranks_skew():
    known = Knowledge(forbidden=[("a", "b")])
    assert edges(oriented(cohort(), knowledge=known)) == ["b --> a", "b --> c"]


def test_the_command_stores_a_cycle(tmp_path):
    rng = np.random.default_rng(0)
    mixing = np.linalg.inv(np.eye(3) - 0.4 * np.roll(np.eye(3), 1, axis=1))
    runs = [
        pd.DataFrame(rng.exponential(size=(400, 3)) @ mixing, columns=[*"abc"]) for _ in range(12)
    ]
    folders = write_sites(tmp_path, runs, pd.DataFrame({"site": ["north", "south"] * 6}))
    options = ["--combine", "subjects", "--orient", "skew", "--runtime", "inprocess", "--out"]
    assert run("learn", *folders, *options, tmp_path / "out").status == 0
    result = Result.load(tmp_path / "out")
    assert (result.kind, edges(result)) == ("cyclic", ["a --> b", "b --> c", "c --> a"])
    assert all((edge.effect.x, edge.effect.y) == (edge.a, edge.b) for edge in result.edges)


@pytest.mark.parametrize(
    ("collection", "errors", "right"), [("netsim", 5, 50), ("feedbacks", 12, 22)]
)
def test_public_simulations(public_data, collection, errors, right):
    networks = known_networks(public_data, collection)
    total = sum((marked(oriented(subjects), arcs) for _, subjects, arcs in networks), Counter())
    assert total["missed"] + total["false"] <= errors
    assert total["right"] >= right
    assert total["reversed"] <= 1
