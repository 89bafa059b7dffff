"""Finding one's way in the report: by name, address, keyboard, finger and on paper."""

import math

from msgspec.structs import replace

from fedpc.results.result import Confidence
from tests.output.reader import click_cell, click_edge, label_pixels, rows, words
from tests.output.results import (
    by_site,
    contrast,
    edge,
    graph,
    long_chain,
    signed_study,
    sites,
    study,
)

FOCUS = "document.activeElement.getAttribute('aria-label') ?? document.activeElement.id"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_names_are_matched_as_everywhere_else(show):
    page = show(signed_study())
    for spelling in (
        "Weight",
        " weight ",
        "birth  WEIGHT",
        "\N{FULLWIDTH LATIN SMALL LETTER W}eight",
    ):
        page.fill("#first", spelling)
        assert words(page).startswith("Birth weight weight, in g")
    page.fill("#second", "smok")
    assert "no such variable as “smok”. Names that contain it: smoking." in words(page)


def test_the_filter_takes_a_name_of_a_variable_or_a_site_or_part_of_one(show):
    links = [
        edge("age --> x", log_p=-9.0, evidence=by_site(0.001, 0.5, 0.001)),
        edge("stage --> northing", log_p=-8.0, evidence=by_site(0.5, 0.001, 0.001), doubt="Why."),
    ]
    page = show(graph(*links, sites=sites("x")))
    first, second = both = rows(page)
    expected = {
        "AGE": [first],
        "north": [first],
        "South": [second],
        "east": both,
        "ag": both,
        "sout": [second],
        "In doubt": [second],
        "single site": [],
        "q": [],
    }
    for text, found in expected.items():
        page.fill("#edges input", text)
        assert rows(page) == found, text
    assert "No variable, site or filter is called “q”" in words(page, "#edges")


def test_every_filter_on_offer_lists_what_it_counts(show):
    result = study()
    result.edges.append(
        edge("c --> d", log_p=math.log(0.49), kept="why", evidence=by_site(0.49, None, None))
    )
    page, found = show(result), {}
    for button in page.locator("#filters button").all():
        button.click()
        name, count = button.inner_text().rstrip(")").split(" (")
        found[name] = rows(page)
        assert len(found[name]) == int(count)
    assert found["absent"] == ["a · c", "b · d"]
    assert found["kept"] == found["others cannot say"] == ["c → d"]
    assert found["others disagree"] == ["b → c"] and found["north"] == ["a → b"]


def test_in_a_contrast_a_site_lists_the_differences_that_it_shows(show):
    page = show(replace(contrast(), sites=sites("a")))
    page.fill("#edges input", "north")
    assert rows(page) == ["LH_Vis_1 — RH_Vis_1"]


def test_stable_edges_are_labelled_sorted_and_parted_from_the_rest(show):
    shares = [Confidence(*pair, it) for pair, it in (("ab", 0.6), ("bc", 1.0), ("ac", 0.2))]
    links = edge("a --> b", log_p=-90.0), edge("b --> c", log_p=-9.0)
    page = show(graph(*links, confidence=shares, settings={"bootstrap": 5, "threshold": 0.5}))
    assert page.locator("#graph .amount").all_text_contents() == ["60%", "100%"]
    assert rows(page) == ["b → c", "a → b", "a · c"]
    assert "60% Below here, fewer than 50% of the runs had an edge. a" in words(page, "#edges")
    page.click("th :text('Largest p')")
    assert rows(page)[:2] == ["a → b", "b → c"]
    page.click("th :text('Largest p')")
    assert rows(page)[:2] == ["b → c", "a → b"]


def test_a_typed_name_and_a_section_link_are_one_step_each(show):
    page = show(long_chain(30))
    page.locator("#first").press_sequentially("v12")
    page.click("nav :text('Settings')")
    page.go_back()
    page.wait_for_function("() => scrollY === 0")
    assert page.input_value("#first") == "v12"
    page.go_back()
    assert page.input_value("#first") == ""


def test_the_methods_are_copied(show):
    page = show(study())
    page.click("#copy")
    page.wait_for_selector("#copy:text-is('Copied')")
    page.press("#first", "ControlOrMeta+v")
    assert page.input_value("#first") == study().export("methods").strip()


def test_back_and_reload_restore_the_choice(show):
    page = show(study())
    click_edge(page, 0, 1)
    click_edge(page, 1, 2)
    page.go_back()
    assert (page.input_value("#first"), words(page)[:5]) == ("a", "a → b")
    page.go_forward()
    page.click("[data-view=matrix]")
    page.fill("#edges input", "c")
    page.reload()
    assert (page.input_value("#second"), words(page)[:5], rows(page)) == ("c", "b → c", ["b → c"])
    assert page.is_visible("#matrix")


def test_a_link_within_the_page_keeps_the_choice(show):
    page = show(replace(study(), warnings=["Mind."]))
    click_edge(page, 0, 1)
    page.click("header a")
    assert (page.evaluate(FOCUS), page.url.partition("#")[2]) == ("warnings", "a=a&b=b")


def test_the_keyboard_reaches_graph_matrix_and_table_and_never_loses_its_place(show):
    page = show(study())
    page.focus("[data-save=png]")
    press(page, "Tab", "Enter")
    assert (page.evaluate(FOCUS), page.input_value("#first")) == ("a", "a")
    press(page, "ArrowRight", "Enter")
    assert words(page).startswith("a → b")
    press(page, "Escape", "Enter", "Tab", "Tab", "Tab", "Enter")
    assert (page.evaluate(FOCUS), words(page)[:5]) == ("details", "a → b")

    page.locator("#edges .link").nth(1).press("Enter")
    assert (page.evaluate(FOCUS), words(page)[:5]) == ("details", "b → c")
    press(page, "Escape")
    assert page.evaluate("document.activeElement.textContent") == "b → c"

    page.press("[data-view=matrix]", "Enter")
    page.focus("[data-save=png]")
    press(page, "Tab", "ArrowUp", "Enter")
    assert words(page).startswith("a and c")


def test_a_phone_shows_legible_labels_and_zooms_and_pans(show):
    page = show(
        graph(*(f"hub --> variable_{at}" for at in range(9)), *long_chain(25).edges), on_phone=True
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    legible = label_pixels(page, "#graph .node text")
    assert legible > 11
    box, fingers = page.locator("#graph .drawing"), page.context.new_cdp_session(page)
    x, y = 195, box.bounding_box()["y"] + 200

    def touch(*steps):
        for kind, points in zip(
            ["Start", *["Move"] * (len(steps) - 1), "End"], [*steps, []], strict=True
        ):
            spots = [{"x": x + dx, "y": y + dy} for dx, dy in points]
            fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": spots})

    touch(*([(-apart, 0), (apart, 0)] for apart in (30, 50, 70, 100)))
    assert label_pixels(page, "#graph .node text") > 1.3 * legible
    top = box.evaluate("box => box.scrollTop")
    touch(*([(0, -up)] for up in (0, 50, 100, 150)))
    page.wait_for_function(
        f"() => document.querySelector('#graph .drawing').scrollTop > {top + 50}"
    )
    page.click("[data-zoom=fit]")  # While the graph still glides, a tap would only stop it.
    assert box.evaluate("box => box.scrollHeight <= box.clientHeight + 1")


def test_the_matrix_of_a_large_result_is_legible_whole_and_in_part(show):
    page = show(long_chain(1000))
    assert page.locator("#graph").count() == 0
    labels = "#matrix .sheet text"
    assert label_pixels(page, labels) > 10.9
    assert page.locator(labels).count() < 80
    click_cell(page, 700, 700, size=1000)
    row, column = (
        page.locator(labels, has_text="v700").first,
        page.locator(labels, has_text="v701").last,
    )
    page.mouse.click(column.bounding_box()["x"] + 6, row.bounding_box()["y"] + 6)
    assert words(page).startswith("v700 → v701")
    page.fill("#first", "v0")
    page.fill("#second", "v2")
    assert "independent given v1" in words(page)
    assert {"v0", "v1", "v2"} <= set(page.locator(labels).all_text_contents())
    assert label_pixels(page, labels) > 10.9


def test_paper_gets_every_row_and_names_the_filter(show):
    page = show(long_chain(400))
    assert len(rows(page)) == 300
    page.pdf()
    assert len(rows(page)) == 399
    page.fill("#edges input", "v39")
    page.set_viewport_size({"width": 690, "height": 1000})
    page.emulate_media(media="print")
    assert "Filtered to 2 of 399 pairs: those of v39." in words(page, "#edges")
    assert page.is_visible("#printed-matrix > svg")
    assert page.evaluate("document.documentElement.scrollWidth") <= 690


def test_the_figure_is_saved_as_the_command_exports_it(show):
    page = show(signed_study())
    saved = {}
    for format in ("svg", "png"):
        with page.expect_download() as download:
            page.click(f"[data-save={format}]")
        saved[format] = download.value.path().read_bytes()
    assert saved["svg"].decode() == signed_study().export("svg").strip()
    assert saved["png"].startswith(b"\x89PNG")
    click_edge(page, 3, 0)
    with page.expect_download() as download:
        page.click("#details [data-save=svg]")
    forest = signed_study().export("svg", edge=("age", "weight"))
    assert download.value.path().read_text("utf-8") == forest.strip()
    page.evaluate("() => { window.print = () => {}; }")
    page.click("[data-save=pdf]")
    page.emulate_media(media="print")
    page.wait_for_selector("#figure-alone")
    assert not page.is_visible("#edges")


def test_in_landscape_the_graph_shares_the_first_page_with_the_header(show):
    page = show(long_chain(40))
    # An A4 sheet within its margins.
    page.set_viewport_size({"width": 1016, "height": 688})
    page.emulate_media(media="print")
    box = page.locator("#graph").bounding_box()
    assert box["y"] + box["height"] < 688
