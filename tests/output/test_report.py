"""The report in headless Chromium. Every test also fails on a console error or a request."""

import math
import shutil
from functools import partial

import networkx as nx
import pytest

from fedpc import Result, bootstrap, ges, undirected
from fedpc.result import Confidence, Separation
from fedpc.simulate import simulate_sites
from fedpc_coordinator import Federation
from fedpc_coordinator.report import write_outputs
from tests.output.results import (
    HOSTILE,
    edge,
    graph,
    hostile_chain,
    overlapping_study,
    scored_study,
    study,
)

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1280, "height": 1100}, offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    address = (tmp_path / "report.html").as_uri()

    def open_report(result, **options):
        write_outputs(result, tmp_path, **options)
        page.goto(address)
        return page

    yield open_report
    page.close()
    assert complaints == []
    assert requests == [address]


def click_edge(page, a, b):
    """Click the middle of a line with the mouse, as a reader would."""
    line = page.locator(f'#graph .edge[data-a="{a}"][data-b="{b}"] path').first
    middle = """path => {
        const at = path.getPointAtLength(path.getTotalLength() / 2);
        const { x, y } = at.matrixTransform(path.getScreenCTM());
        return [x, y];
    }"""
    page.mouse.click(*line.evaluate(middle))


def click_cell(page, row, column, size):
    box = page.locator("#matrix .frame").bounding_box()
    cell = box["width"] / size
    page.mouse.click(box["x"] + (column + 0.5) * cell, box["y"] + (row + 0.5) * cell)


def words(page, selector="#details"):
    return " ".join(page.inner_text(selector).split())


def test_choosing_an_edge_shows_its_evidence_by_site(show):
    page = show(study())
    assert "south" not in words(page)
    click_edge(page, 1, 2)
    assert "north 0.61 south 3.7e-9 east no answer: constant All sites 1.0e-6" in words(page)
    assert "Rests on a single site, south" in words(page)
    assert "given a" in words(page)
    click_edge(page, 0, 1)
    assert "All sites 2.6e-869" in words(page)
    assert "single site" not in words(page)
    assert page.locator("#graph .edge.sole").count() == 1


def test_an_edge_that_one_test_would_remove_says_why_it_is_kept(show):
    page = show(graph(edge("a --> b", log_p=math.log(0.34)), edge("b --> c", log_p=-9.0)))
    click_edge(page, 0, 1)
    assert "Kept although" in words(page)
    click_edge(page, 1, 2)
    assert "Kept although" not in words(page)


def test_a_drawing_can_be_enlarged(show):
    page = show(study())
    before = page.locator("#graph .node").first.bounding_box()["width"]
    page.check("#enlarge")
    assert page.locator("#graph .node").first.bounding_box()["width"] > 1.5 * before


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
    assert "south 1 500 321 4.5 kB" in words(page, "#disclosure")
    assert "combine fisher" in words(page, "#settings")
    page.fill("#edges input", "south")
    assert page.locator("#edges .link").all_inner_texts() == ["b → c"]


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


def test_hostile_names_stay_text(show):
    page = show(hostile_chain())
    assert page.locator("#graph .node title").all_text_contents() == HOSTILE
    assert page.locator("#warnings li").all_text_contents() == HOSTILE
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


def test_a_large_graph_opens_block_by_block(show):
    names = [f"v{at}" for at in range(1000)]
    edges = [edge(f"v{at} --> v{at + 1}", log_p=-8.0) for at in range(999)]
    separation = Separation("v0", "v2", ["v1"], math.log(0.3))
    page = show(graph(*edges, variables=names, separating_sets=[separation]))
    assert page.locator("#graph").count() == 0
    click_cell(page, 5, 5, size=1000)
    click_cell(page, 0, 2, size=50)
    assert "independent given v1" in words(page)
    page.fill("#first", "v700")
    page.fill("#second", "v701")
    assert words(page).startswith("v700 → v701")
    assert "v700" in page.locator("#matrix text").all_text_contents()
