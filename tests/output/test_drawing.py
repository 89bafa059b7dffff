"""What a notebook shows of a result, and the picture's layout."""

import io
import re
from itertools import combinations, pairwise, product
from xml.etree import ElementTree

import numpy as np
import pytest

from fedpc import InputError, Oracle, pc
from fedpc.results.result import Confidence
from fedpc.simulate import random_dag
from tests.output.results import (
    HOSTILE,
    contrast,
    edge,
    effect,
    graph,
    hostile_chain,
    long_chain,
    overlapping_study,
    signed_study,
    study,
)


def figure(result, **options):
    return ElementTree.fromstring(result.export("svg", **options))


def nodes(result):
    return ElementTree.fromstring(result._repr_svg_()).findall(".//{*}g[@class='node']")


def lines(element):
    return [text.text for text in element.findall(".//{*}text")]


def box(node):
    x, y, width, height = (
        float(node.find("{*}rect").get(name)) for name in ("x", "y", "width", "height")
    )
    return x, y, x + width, y + height


def test_a_result_describes_and_draws_itself():
    assert repr(overlapping_study()) == "<Result of dci: 4 variables, 2 edges, incomplete>"
    assert str(study()) == "Result of pc: 4 variables, 2 edges\na --> b, b --> c"
    written = lines(ElementTree.fromstring(study()._repr_svg_()))
    assert {"a", "d", "A is a direct cause of B"} <= set(written)
    assert graph(variables=map(str, range(1000)))._repr_svg_() is None


def test_hostile_names_are_drawn_whole_as_text():
    drawn = ["".join(lines(node)).replace(" ", "") for node in nodes(hostile_chain())]
    assert drawn == [name.replace(" ", "") for name in HOSTILE]


def test_long_names_wrap_between_words_and_keep_their_ends():
    names = ["systolic_blood_pressure_at_rest", "start " + "filler " * 30 + "end"]
    wrapped, cut = map(lines, nodes(graph(variables=names)))
    assert wrapped == ["systolic_blood_", "pressure_at_rest"]
    assert (cut[0][:5], cut[2], cut[3][-3:]) == ("start", "…", "end")


def test_an_edge_shows_its_share_of_the_subsampled_runs():
    shares = [Confidence("a", "b", 0.85), Confidence("b", "c", 1.0)]
    svg = graph("a --> b", "b --> c", confidence=shares)._repr_svg_()
    assert [text for text in lines(ElementTree.fromstring(svg)) if "%" in text] == ["85%", "100%"]


def test_causes_come_before_effects():
    a, b, c = map(box, nodes(graph("a --> b", "b --> c")))
    assert a[0] < b[0] < c[0] or a[1] < b[1] < c[1]


@pytest.mark.parametrize(("variables", "degree"), [(30, 0), (40, 1), (25, 3), (120, 2)])
def test_boxes_lie_inside_the_picture_and_never_overlap(variables, degree):
    result = pc(Oracle(random_dag(variables, degree=degree, seed=1)), max_depth=2)
    x, y, width, height = map(
        float, ElementTree.fromstring(result._repr_svg_()).get("viewBox").split()
    )
    boxes = list(map(box, nodes(result)))
    assert len(boxes) == variables
    assert all(x <= a and y <= b and c <= x + width and d <= y + height for a, b, c, d in boxes)
    for first, second in combinations(boxes, 2):
        assert any(first[at] >= second[at + 2] or second[at] >= first[at + 2] for at in (0, 1))


@pytest.mark.parametrize(("variables", "degree"), [(12, 2), (70, 4)], ids=["layers", "dense"])
def test_tiers_lie_in_order_whatever_the_edges(variables, degree):
    dag = random_dag(variables, degree=degree, seed=2)
    tiers = [list(dag)[1:][at::3] for at in range(3)]
    links = (f"{a} --- {b}" for a, b in dag.edges)
    result = graph(*links, variables=dag, settings={"knowledge": {"tiers": tiers}})
    boxes = dict(zip(dag, map(box, nodes(result)), strict=True))
    assert any(
        all(
            boxes[a][axis + 2] < boxes[b][axis]
            for earlier, later in pairwise(tiers)
            for a, b in product(earlier, later)
        )
        for axis in (0, 1)
    )
    assert {"Tier 1", "Tier 3", "No tier"} <= set(lines(figure(result)))


def test_edges_are_coloured_by_sign_and_carry_their_estimates():
    drawn = figure(signed_study())
    assert [it.get("class") for it in drawn.findall(".//{*}g[@data-b]")] == [
        "edge negative",
        "edge positive",
        "edge unclear",
    ]
    assert {"\N{MINUS SIGN}210", "+0.10", "Birth weight"} <= set(lines(drawn))


def test_an_estimate_leaves_its_line_in_sight():
    links = [edge(f"{a} --> {b}", effect=effect(a, b, -0.25, 0.01)) for a, b in pairwise("abcde")]
    drawn = figure(graph(*links))
    number = float(drawn.find(".//{*}g[@class='amount']/{*}rect").get("width"))
    (_, top, right, bottom), (left, next_top, *_) = map(box, nodes(graph(*links))[:2])
    assert left - right > number + 20 if top == next_top else next_top - bottom > 40


def test_a_forest_plot_places_each_site_on_its_axis():
    plot = figure(signed_study(), edge=("weight", "AGE"))
    ticks = {it.text: float(it.get("x")) for it in plot.findall(".//{*}text")}
    squares = [
        float(it.get("x")) + float(it.get("width")) / 2 for it in plot.findall(".//{*}g/{*}rect")
    ]
    estimates = [10 * (x - ticks["0"]) / (ticks["10"] - ticks["0"]) for x in squares]
    assert estimates == pytest.approx([10.5, 14.5], abs=0.01)
    assert {"12.5 (8.6 to 16.4)", "70%", "no estimate: no events"} <= ticks.keys()


@pytest.mark.parametrize("size", [3e-9, 0.02, 4e6])
def test_a_forest_plots_numbers_keep_a_digit_and_its_ticks_stay_apart(size):
    found = effect("a", "b", size, size / 1.9599)
    plot = figure(graph(edge("a --> b", effect=found)), figure="forest")
    assert not any(re.search(r"\N{MINUS SIGN}0(\.0*)? ", line) for line in lines(plot))
    ticks = plot.findall(".//{*}text[@text-anchor='middle']")
    assert len(ticks) > 1
    for left, right in pairwise(ticks):
        assert float(right.get("x")) - float(left.get("x")) > 3.2 * len(left.text + right.text)


@pytest.mark.parametrize("size", [0.05, 0.7, 2.2])
def test_odds_are_drawn_as_ratios_on_a_log_axis_with_the_rows_behind_them(size):
    found = effect("a", "b", size, size / 4, "log odds")
    found.sites[0].rows, found.sites[1].rows = 96, 1024
    plot = figure(graph(edge("a --> b", effect=found)), figure="forest")
    assert {"Odds ratio (95% CI)", "≥96", "≥1,120", "70%"} <= set(lines(plot))
    ticks = plot.findall(".//{*}text[@text-anchor='middle']")
    at = np.polyfit(
        [np.log(float(it.text.replace(",", ""))) for it in ticks],
        [float(it.get("x")) for it in ticks],
        1,
    )
    north = plot.find(".//{*}rect[@class='square']")
    centre = float(north.get("x")) + float(north.get("width")) / 2
    assert centre == pytest.approx(np.polyval(at, 0.75 * size), abs=0.1)


def test_a_one_stage_estimate_is_not_drawn_as_a_weighted_mean():
    found = effect("a", "b", 0.7, 0.2, "log odds", one_stage=True)
    written = " ".join(lines(figure(graph(edge("a --> b", effect=found)), figure="forest")))
    assert "Weight" not in written and "were not averaged" in written


def test_a_number_is_not_written_where_lines_cross():
    links = [edge(f"{a} --> {b}", effect=effect(a, b, 1.0, 0.1)) for a in "ab" for b in "cd"]
    drawn = figure(graph(*links))
    ends = [
        [complex(*map(float, it.split(","))) for it in re.findall(r"[\d.]+,[\d.]+", line.get("d"))]
        for line in drawn.findall(".//{*}g[@data-b]/{*}path[@stroke='currentColor']")
    ]
    for own, label in enumerate(drawn.findall(".//{*}g[@class='amount']/{*}text")):
        at = complex(float(label.get("x")), float(label.get("y")))
        for start, *_, end in ends[:own] + ends[own + 1 :]:
            assert min(abs(start + (end - start) * it / 50 - at) for it in range(51)) > 7


@pytest.mark.parametrize("name", ["matrix", "ring"])
def test_regions_are_grouped_by_network(name):
    written = list(dict.fromkeys(lines(figure(contrast(), figure=name))))
    assert written[:3] == ["LH_Vis_1", "RH_Vis_1", "LH_Default_1"]
    assert {"Vis", "Default", "Lower in patient than in control"} <= set(written)


def test_a_matrix_without_networks_keeps_the_tiers_in_order():
    written = list(dict.fromkeys(lines(figure(signed_study(), figure="matrix"))))
    assert written[:4] == ["age", "smoking", "stage", "Birth weight"]


@pytest.mark.parametrize("name", ["matrix", "ring"])
@pytest.mark.parametrize("result", [hostile_chain(), overlapping_study(), graph(variables="a")])
def test_any_result_has_a_matrix_and_a_ring(result, name):
    assert result.variables[-1] in lines(figure(result, figure=name))


def test_a_result_too_large_for_a_graph_exports_its_matrix():
    assert long_chain(300).export("svg") == long_chain(300).export("svg", figure="matrix")


def test_pdf_and_png_hold_the_drawing():
    from PIL import Image

    assert signed_study().export("pdf").startswith(b"%PDF")
    image = Image.open(io.BytesIO(signed_study().export("png"))).convert("RGB")
    assert image.width == 3 * int(figure(signed_study()).get("width"))
    assert {"#b2182b", "#2166ac", "#16202c"} <= {
        f"#{bytes(it).hex()}" for _, it in image.getcolors(10**5)
    }


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        (study(), {"figure": "forest"}, "--effects"),
        (study(), {"figure": "pie"}, "graph, matrix"),
        (signed_study(), {"edge": ("age", "stage")}, "no edge between"),
        (signed_study(), {"figure": "ring", "edge": ("age", "weight")}, "--edge is for"),
        (long_chain(300), {"figure": "graph"}, "--figure matrix"),
    ],
)
def test_a_figure_that_cannot_be_says_why(result, options, message):
    with pytest.raises(InputError, match=message):
        result.export("svg", **options)
