"""The confidence in marks, the order search that guides FCI, and DCI on random halves."""

import csv
import io
import math

import networkx as nx
import pytest
from pyarrow import csv as arrow_csv

from benchmarks.marks import hidden_causes, marks_of, overlapping
from fedpc import InputError, Oracle, Result, bootstrap, boss_fci, dci, fci
from fedpc.formats.writers.languages import dot_text
from fedpc.formats.writers.tables import edges_csv
from fedpc.simulate import random_dag
from tests.overlap.brute_force import is_ancestral, is_valid_class, true_pag
from tests.overlap.studies import confounded, simulated
from tests.support import drawn, here, pairs, run


def test_marks_are_true_more_often_where_their_confidence_is_high():
    truths = {True: [], False: []}
    for seed in range(8):
        dag, tables = hidden_causes(seed, degree=3)
        with here(tables, test="fisher-z") as sites:
            marks = marks_of(fci(sites, min_confidence=0.5))
        for (a, b, mark), confidence in marks.items():
            truths[confidence >= 0.8].append(nx.has_path(dag, a, b) == (mark == "tail"))
    sure, doubtful = (sum(it) / len(it) for it in truths.values())
    assert sure > 0.9 > doubtful


@pytest.mark.parametrize("search", [fci, dci, boss_fci])
def test_the_default_leaves_circles_for_the_doubtful_marks_alone(search):
    tables = simulated(2, size=12, degree=4, rows=80, hide=0.2 * (search is dci))
    with here(tables, test="fisher-z") as sites:
        usual, every = marks_of(search(sites)), marks_of(search(sites, min_confidence=0.5))
    least = 0.9 if search is dci else 0.8
    assert usual == {mark: sure for mark, sure in every.items() if sure >= least} != every


@pytest.mark.parametrize("search", [fci, dci, boss_fci])
def test_a_confidence_below_even_odds_is_refused(search):
    with pytest.raises(InputError, match="min_confidence"):
        search(Oracle(nx.DiGraph(["ab"])), min_confidence=0.3)


def test_doubtful_findings_join_no_pair_that_was_never_measured_together():
    forced = 0
    for seed in range(4):
        with here(overlapping(seed, sites=2)[1], test="fisher-z") as sites:
            usual, every = (dci(sites, guide=False, min_confidence=it) for it in (0.9, 0.5))
        joined = pairs(every) & {*map(frozenset, every.overlap.never_together)}
        assert all(usual.edge(*pair).status == "possible" for pair in joined)
        assert pairs(usual) == pairs(every) - joined
        forced += len(joined)
    assert forced


def test_marks_that_a_limit_left_untested_have_the_least_confidence():
    with here(simulated(0, hide=0), test="fisher-z") as sites:
        result = fci(sites, max_tests=20, min_confidence=0.5)
    assert not result.complete
    assert {*marks_of(result).values()} == {0.5}


@pytest.mark.parametrize("seed", [0, 3, 27, 44])
def test_no_mark_rests_on_a_pair_whose_finding_was_dropped(seed):
    """In these studies, such marks would contradict DCI's own class."""
    with here(simulated(seed, size=10, degree=2, rows=1000), test="fisher-z") as sites:
        result = dci(sites, guide=False, classes=1)
    ends = (end for edge in result.overlap.classes[0] for end in (edge, edge.reversed()))
    assert result.overlap.dropped
    assert marks_of(result).keys() <= {(end.a, end.b, end.marks[0]) for end in ends}


def test_no_q_value_is_below_its_p_value():
    for seed in range(5):
        with here(simulated(seed, size=10, rows=1000), test="fisher-z") as sites:
            edges = [it for it in dci(sites).present if it.log_p and not it.kept]
        assert all(it.q >= 0.999 * math.exp(it.log_p) for it in edges)


def test_boss_fci_is_exact_against_the_oracle():
    for seed in range(20):
        dag, observed = confounded(seed, size=8)
        assert drawn(boss_fci(Oracle(dag, [observed]))) == drawn(true_pag(dag, observed))


@pytest.mark.parametrize("seed", range(3))
def test_boss_fci_gives_a_valid_pag_on_few_rows(seed):
    tables = simulated(seed, size=9, degree=4, rows=60, hide=0)
    with here(tables, test="fisher-z") as sites:
        result = boss_fci(sites, min_confidence=0.5)
    assert result.present
    assert is_valid_class(result, result)


def test_the_guide_misses_fewer_edges():
    tables = simulated(0, size=12, degree=5, rows=500, hide=0)
    true = set(map(frozenset, random_dag(12, 5, 0).edges))
    with here(tables, test="fisher-z") as sites:
        plain, guided = (len(true - pairs(search(sites))) for search in (fci, boss_fci))
    assert guided < plain


def test_dci_runs_on_halves_and_votes_only_for_present_edges():
    with here(simulated(0, size=8, sites=2, rows=1000), test="fisher-z") as sites:
        whole, result = dci(sites, guide=False), bootstrap(dci, sites, runs=4, guide=False)
    assert is_ancestral(result)
    assert result.overlap.never_together == whole.overlap.never_together != []
    assert {
        result.edge(*pair).status for pair in result.overlap.never_together if result.edge(*pair)
    } == {"possible"}
    assert {*marks_of(result).values()} <= {0.25, 0.5, 0.75, 1}
    assert len(result.present) >= len(whole.present) - 3


def test_the_command_and_the_exports_give_the_confidence(tmp_path):
    for name, table in simulated(0, hide=0).items():
        arrow_csv.write_csv(table, tmp_path / f"{name}.csv")
    options = "--method", "boss-fci", "--min-confidence", "0.7", "--runtime", "inprocess"
    assert run("learn", *tmp_path.glob("*.csv"), *options, "--out", tmp_path / "run")[0] == 0
    result = Result.load(tmp_path / "run")
    marks, graph = marks_of(result), result.to_networkx()
    assert min(marks.values()) >= 0.7
    for row in csv.DictReader(io.StringIO(edges_csv(result))):
        written = float(row["mark_b_confidence"] or 0)
        assert written == marks.get((row["b"], row["a"], row["mark_b"]), 0)
    assert dot_text(result).count("label=") == len(marks)
    for a, b, sure in graph.edges(data="mark_b_confidence", default=0):
        assert sure == max(marks.get((b, a, mark), 0) for mark in ("tail", "arrow"))
