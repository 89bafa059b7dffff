"""Where boxes and lines go, according to the Graphviz that pygraphviz carries.

Graphviz is given numbers and sizes only. It never sees a name, and needs no font.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pygraphviz

# A point is a complex number, x + yj, in points from the top left corner.
Point = complex

MARK_LENGTH = 9.0

_POINTS_PER_INCH = 72
_PREFERRED_SHAPE = 4 / 3


class Link(NamedTuple):
    """A line to place. `marked` tells which ends need room for a mark."""

    a: int
    b: int
    marked: tuple[bool, bool]
    firm: bool


class Route(NamedTuple):
    """A line as the control points of cubic Bezier curves, and the tips of its two marks."""

    curve: list[Point]
    tips: tuple[Point, Point]


class Layout(NamedTuple):
    size: Point
    centres: list[Point]
    routes: list[Route]


def layered(boxes: Sequence[Point], links: Sequence[Link]) -> Layout:
    """Put causes before effects, downwards or rightwards, whichever suits a page better."""
    candidates = (
        _run("dot", f"rankdir={direction}; nodesep=0.28; ranksep={gap}", boxes, links)
        for direction, gap in (("TB", 0.5), ("LR", 0.6))
    )
    return min(candidates, key=lambda it: max(it.size.real / _PREFERRED_SHAPE, it.size.imag))


def springy(boxes: Sequence[Point], links: Sequence[Link]) -> Layout:
    """Put neighbours near each other, for graphs that are undirected or too dense for layers."""
    return _run("neato", 'overlap=vpsc; sep="+9"; edge [len=1.35]', boxes, links)


def _run(engine: str, settings: str, boxes: Sequence[Point], links: Sequence[Link]) -> Layout:
    source = _source(settings, boxes, links)
    placed = json.loads(pygraphviz.AGraph(string=source).draw(format="json0", prog=engine))
    left, bottom, right, top = map(float, placed["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return complex(x - left, top - y)

    def route(text: str) -> Route:
        words = text.split()
        curve = [point(word) for word in words if word[0] not in "se"]
        tips = {word[0]: point(word) for word in words if word[0] in "se"}
        return Route(curve, (tips.get("s", curve[0]), tips.get("e", curve[-1])))

    centres = {int(node["name"]): point(node["pos"]) for node in placed.get("objects", [])}
    routes = {int(edge["id"]): route(edge["pos"]) for edge in placed.get("edges", [])}
    return Layout(
        complex(right - left, top - bottom),
        [centres[at] for at in range(len(boxes))],
        [routes[at] for at in range(len(links))],
    )


def _source(settings: str, boxes: Sequence[Point], links: Sequence[Link]) -> str:
    lines = [
        f"digraph {{ pack=18; {settings}",
        'node [label="", shape=box, style=rounded, fixedsize=true]',
        f"edge [dir=both, arrowsize={MARK_LENGTH / 11.5:.2f}]",
    ]
    for at, box in enumerate(boxes):
        inches = box / _POINTS_PER_INCH
        lines.append(f"{at} [width={inches.real:.3f}, height={inches.imag:.3f}]")
    for at, link in enumerate(links):
        tail, head = ("normal" if marked else "none" for marked in link.marked)
        pull = f"weight={4 if link.firm else 1}"
        lines.append(f"{link.a} -> {link.b} [id={at}, arrowtail={tail}, arrowhead={head}, {pull}]")
    return "\n".join([*lines, "}"])
