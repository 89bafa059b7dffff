"""What a notebook shows of a result, and the picture's layout."""

from itertools import combinations
from xml.etree import ElementTree

import pytest

from fedpc import Oracle, pc
from fedpc.result import Confidence
from fedpc.simulate import random_dag
from tests.output.results import HOSTILE, graph, hostile_chain, overlapping_study, study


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


def test_an_edge_that_some_subsampled_runs_lacked_shows_its_share():
    shares = [Confidence("a", "b", 0.85), Confidence("b", "c", 1.0)]
    svg = graph("a --> b", "b --> c", confidence=shares)._repr_svg_()
    assert [text for text in lines(ElementTree.fromstring(svg)) if "%" in text] == ["85%"]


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
