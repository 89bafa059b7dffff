"""What the report says, in a browser."""

import math
from functools import partial

import networkx as nx
import numpy as np
import pytest
from msgspec.structs import replace

from fedpc import Dictionary, Entry, Result, bootstrap, ges, pc, undirected, with_effects
from fedpc.records.effects import Interval
from fedpc.records.marginal_tests import pack_outright
from fedpc.results.result import Confidence, SiteEvidence
from fedpc.simulate import simulate_sites
from fedpc_coordinator import Federation
from tests.output.reader import click_cell, click_edge, rows, words
from tests.output.results import (
    HOSTILE,
    by_site,
    contrast,
    edge,
    effect,
    graph,
    hostile_chain,
    overlapping_study,
    scored_study,
    signed_study,
    sites,
    study,
)


def test_choosing_an_edge_shows_its_evidence_by_site(show):
    page = show(study())
    assert "south" not in words(page)
    click_edge(page, 1, 2)
    assert "north 0.61 south 3.7e-9 east no answer: constant All sites 1.0e-6" in words(page)
    assert "Only south shows this edge. The other sites do not" in words(page)
    assert "given a" in words(page)
    click_edge(page, 0, 1)
    assert "All sites 2.6e-869" in words(page)
    assert "Only" not in words(page)
    assert page.locator("#graph .edge.sole").count() == 1


def test_a_site_that_could_not_answer_is_told_by_the_variable_that_it_lacks(show):
    silent = SiteEvidence("south", None, 0, "a variable is not measured there")
    link = edge(
        "a --- b", log_p=-9.0, given=["c"], evidence=[SiteEvidence("north", -9.0, 1), silent]
    )
    page = show(graph(link, variables="abc", sites=[sites("abc")[0], sites("ab")[1]]))
    click_edge(page, 0, 1)
    assert "south no answer: it lacks c" in words(page)


def test_an_edge_that_one_test_would_remove_says_why_it_is_kept(show):
    kept = edge("a --> b", log_p=math.log(0.34), kept="the knowledge requires it")
    doubted = edge("b --> c", log_p=-9.0, doubt="Two sites refused a test.")
    page = show(graph(kept, doubted, in_doubt=[("a", "c")]))
    click_edge(page, 0, 1)
    assert "would remove it, because the knowledge requires it." in words(page)
    click_edge(page, 1, 2)
    assert "Kept although" not in words(page)
    assert "In doubt. Two sites refused a test." in words(page)
    page.fill("#first", "a")
    assert "In doubt. A site withheld its part" in words(page)


def test_an_edge_that_only_one_site_could_test_looks_unlike_one_that_the_others_lack(show):
    link = edge("a --> b", log_p=-7.0, given=["c"], evidence=by_site(0.001, None, None))
    page = show(graph(link, study().edges[1], sites=sites("abc")))
    lines = (page.locator(f"#graph .edge.{kind}") for kind in ("sole", "unconfirmed"))
    assert len({line.get_attribute("color") for line in lines}) == 2
    assert "the others do not A B Only one site could answer" in words(page, "#graph .legend")
    click_edge(page, 0, 1)
    assert "No site speaks against the edge, so nothing needs mending" in words(page)


def test_a_deeper_cell_has_stronger_evidence_also_on_a_single_site(show):
    links = [
        edge(text, log_p=log_p, evidence=by_site(1e-3, None, None))
        for text, log_p in (("a --> b", -7.0), ("b --> c", -70.0))
    ]
    page = show(graph(*links, sites=sites("abc")))
    page.click("[data-view=matrix]")
    weak, strong = (it.get_attribute("stroke") for it in page.locator(".sheet .found path").all())
    assert sum(bytes.fromhex(weak[1:])) > sum(bytes.fromhex(strong[1:])) + 100


def test_every_pair_that_is_independent_outright_has_its_p_value(show):
    first, second = np.triu_indices(4, 1)
    p_values = [0.91, 0.37, 0.052, 1, 0.18, 0.66]
    page = show(graph(variables="abcd", outright=pack_outright(4, first, second, np.log(p_values))))
    for a, b, p in zip(first, second, p_values, strict=True):
        page.fill("#first", "abcd"[b])
        page.fill("#second", "abcd"[a])
        assert f"outright, given no other variable (p = {p:#.2g})" in words(page)


def test_choosing_a_missing_edge_shows_why(show):
    page = show(study())
    page.click('#graph .node[data-a="0"]')
    page.click('#graph .node[data-a="2"]')
    assert "independent given b (p = 0.42)" in words(page)
    page.fill("#second", "d")
    assert "no site could test" in words(page)
    page.click("[data-view=matrix]")
    click_cell(page, 1, 3, size=4)
    assert words(page).startswith("b and d No edge: they were found independent outright")


def test_coverage_disclosure_and_settings_are_shown(show):
    page = show(study())
    assert "south 4 of 4" in words(page, "#coverage")
    assert "south 1 ≥500 321 4.5 kB" in words(page, "#disclosure")
    assert "combine fisher" in words(page, "#settings")


def test_dci_shows_what_is_possible_dropped_and_ruled_out(show):
    page = show(overlapping_study())
    assert "share a hidden cause" in words(page, "#graph .legend")
    assert "a and c are adjacent" in words(page, "#dropped")
    assert "c o-o d" in words(page, "#classes")
    assert page.is_visible("#incomplete")
    click_edge(page, 2, 3)
    assert "Possible" in words(page)
    page.click("#never-together tr:has-text('ruled out') .link")
    assert words(page).startswith("a and d No edge: no structure")


def test_gains_and_confidence_are_shown(show):
    page = show(scored_study())
    click_edge(page, 0, 1)
    assert "north 41.5 south -3.0 east -2.0 All sites 36.5" in words(page)
    assert "a ← b 25% With any edge 85%" in words(page)
    assert "absent 15%" in words(page, "#edges")


def test_a_consensus_explains_where_it_departs_from_all_the_data(show):
    shares = [Confidence("a", "b", 0.6), Confidence("b", "c", 0.4)]
    doubted = edge("a --> b", log_p=math.log(0.2))
    page = show(graph(doubted, variables="abc", confidence=shares, ruled_out=[("b", "c")]))
    click_edge(page, 0, 1)
    assert "enough of the subsampled runs had the edge" in words(page)
    page.fill("#first", "c")
    assert "although no test on all the data separated them." in words(page)
    assert "With any edge 40%" in words(page)


@pytest.mark.parametrize(
    ("search", "figure"),
    [
        (ges, "gain in score"),
        (undirected, "p-values"),
        (partial(bootstrap, ges, runs=3), "Share of subsampled runs"),
    ],
    ids=["ges", "undirected", "bootstrap"],
)
def test_other_searches_load_back_export_and_show_their_evidence(search, figure, show, tmp_path):
    tables = simulate_sites(nx.DiGraph(["ac", "bc"]), sites=2, rows=600, seed=1)
    with Federation.open(tables, runtime="inprocess") as sites:
        result = search(sites)
    assert Result.load(result.save(tmp_path)) == result
    assert result.to_networkx().to_undirected().has_edge("a", "c")
    assert "n/a" not in result.export("evidence-matrix")
    page = show(result)
    page.click("#edges .link")
    assert figure in words(page)
    assert "site1" in words(page)


def test_a_real_run_shows_its_dictionary_its_effects_and_why_a_pair_is_apart(show):
    tables = simulate_sites(nx.DiGraph(["ac", "bc"]), sites=2, rows=600, seed=1)
    entries = [Entry(name, "continuous", label=f"Dose {name}", unit="mg") for name in "abc"]
    with Federation.open(tables, runtime="inprocess", dictionary=Dictionary((*entries,))) as sites:
        result, apart = with_effects(pc(sites), sites), sites.test("a", "b").p
    page = show(result)
    click_edge(page, 0, 2)
    assert "Dose c (mg) per unit of Dose a (mg)" in words(page)
    assert page.locator("#details .square").count() == 2
    page.fill("#second", "b")
    assert f"outright, given no other variable (p = {apart:#.2g})" in words(page)


def test_hostile_names_stay_text(show):
    page = show(hostile_chain())
    assert page.locator("#graph .node title").all_text_contents() == HOSTILE
    assert page.locator("#warnings .message").all_text_contents() == HOSTILE
    click_edge(page, 2, 3)
    assert f"{HOSTILE[2]} is a direct cause of {HOSTILE[3]}" in words(page)
    page.click("[data-view=matrix]")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_a_cause_stays_left_of_its_arrow_in_a_right_to_left_script(show):
    page = show(graph("גיל --> لحم"))
    left_of = """(link, name) => {
        const range = new Range(), text = link.firstChild;
        range.setStart(text, text.data.indexOf(name));
        range.setEnd(text, range.startOffset + name.length);
        return range.getBoundingClientRect().left;
    }"""
    link = page.locator("#edges .link")
    assert link.evaluate(left_of, "גיל") < link.evaluate(left_of, "لحم")


def test_a_report_for_publishing_shows_the_combined_evidence_only(show):
    page = show(study(), site_evidence=False)
    click_edge(page, 1, 2)
    assert "All sites 1.0e-6" in words(page)
    assert "south" not in words(page) + words(page, "#edges")


def test_an_effect_has_a_forest_plot_with_its_units(show):
    page = show(signed_study())
    assert "smoking → Birth weight \N{MINUS SIGN}210" in words(page, "#edges")
    assert "weight Birth weight g" in words(page, "#variables")
    assert "tier 1 AGE tier 3 s*" in words(page, "#settings")
    assert page.locator("#forests figure").count() == 3
    click_edge(page, 3, 0)
    assert "north 10.5 (2.7 to 18.3) 70% south 14.5 (6.7 to 22.3) 30% east no est" in words(page)
    assert "Birth weight (g) per unit of age (year) I² 12%" in words(page)
    assert "All sites 1.11 (0.75 to 1.64)" in words(page, "#forests")
    north, south, pooled = (
        (box := mark.bounding_box())["x"] + box["width"] / 2
        for mark in page.locator("#details :is(.square, .diamond)").all()
    )
    assert north < pooled == pytest.approx((north + south) / 2, abs=1)


def test_the_table_gives_the_common_effect_and_a_bound_for_a_tiny_q(show):
    pooled = effect("a", "b", 12.5, 2, common=Interval(11.9, 10.3, 13.5), heterogeneity_q=1e-300)
    alone = effect("b", "c", 7.5, 2, common=Interval(7.5, 3.6, 11.4))
    page = show(graph(edge("a --> b", effect=pooled, q=1e-300), edge("b --> c", effect=alone)))
    assert "+12.5 8.6 to 16.4 +11.9 (10.3 to 13.5)" in words(page, "#edges")
    assert words(page, "#edges").count("3.6 to 11.4") == 1
    assert "< 1e-300" in words(page, "#edges") and "< 1e-300" in words(page, "#differences")


def test_a_masked_study_says_why_no_site_is_shown_and_how_much_they_differ(show):
    result = signed_study().without_site_evidence()
    page = show(
        replace(result, settings=result.settings | {"masked": True, "disclosed": ["A sum."]})
    )
    click_edge(page, 3, 0)
    assert "only their sums" in words(page, "#masked")
    assert "the median is 12%" in words(page, "#masked")
    assert "I² 12%" in words(page)
    assert "north" not in words(page) + words(page, "#edges")
    assert "A sum." in words(page, "#disclosure")


def test_a_contrast_shows_which_edges_differ(show):
    page = show(contrast())
    assert "2 edges 1 negative" in words(page, "header")
    assert len(rows(page)) == 2
    assert "Lower in patient than in control" in words(page, "#graph .legend")
    assert page.locator("#forests figure").count() == 1
    assert "kept" not in words(page, "#edges")
    assert (
        page.locator("#graph .edge.negative").count()
        == page.locator("#graph .edge.unclear").count()
        == 1
    )
    assert page.is_visible("#brain img")
