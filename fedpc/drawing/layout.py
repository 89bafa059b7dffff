"""Where boxes and lines go, according to the Graphviz that pygraphviz carries.

Graphviz is given numbers and sizes only. It never sees a name, and needs no font.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pygraphviz

# A point is a complex number, x + yj, in points from the top left corner.
Point = complex

MARK_LENGTH = 9.0

_GAP = 10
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
    # More links run flatter between two layers, and need more room to stay apart.
    gap = 0.45 + len(links) / 130
    candidates = (
        _run("dot", f"rankdir={direction}; nodesep=0.28; ranksep={gap:.2f}", boxes, links)
        for direction in ("TB", "LR")
    )
    return min(candidates, key=lambda it: max(it.size.real / _PREFERRED_SHAPE, it.size.imag))


def springy(boxes: Sequence[Point], links: Sequence[Link]) -> Layout:
    """Put neighbours near each other, for graphs that are undirected or too dense for layers."""
    width = sum(box.real for box in boxes) / max(len(boxes), 1)
    length = (45 + 1.7 * width) / _POINTS_PER_INCH
    return _run("neato", f'overlap=vpsc; sep="+10"; edge [len={length:.2f}]', boxes, links)


def _run(engine: str, settings: str, boxes: Sequence[Point], links: Sequence[Link]) -> Layout:
    linked = {at: boxes[at] for at in sorted({end for link in links for end in link[:2]})}
    source = _source(settings, linked, links)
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
    alone = {at: box for at, box in enumerate(boxes) if at not in linked}
    size, shelved = _shelve(alone, below=complex(right - left, top - bottom))
    centres |= shelved
    return Layout(
        size, [centres[at] for at in range(len(boxes))], [routes[at] for at in range(len(links))]
    )


def _shelve(boxes: Mapping[int, Point], below: Point) -> tuple[Point, dict[int, Point]]:
    """Line up the boxes that have no link under the rest, which Graphviz would scatter them over.

    Returns the size of the whole, and their centres.
    """
    area = sum((box.real + _GAP) * (box.imag + _GAP) for box in boxes.values())
    limit = max(below.real, 2 * math.sqrt(area))
    width, height = below.real, below.imag
    corner = complex(0, height and height + 2 * _GAP)
    centres = {}
    for at, box in boxes.items():
        if corner.real and corner.real + box.real > limit:
            corner = complex(0, height + _GAP)
        centres[at] = corner + box / 2
        width, height = max(width, corner.real + box.real), corner.imag + box.imag
        corner += box.real + _GAP
    return complex(width, height), centres


def _source(settings: str, boxes: Mapping[int, Point], links: Sequence[Link]) -> str:
    lines = [
        f"digraph {{ pack=18; {settings}",
        'node [label="", shape=box, style=rounded, fixedsize=true]',
        f"edge [dir=both, arrowsize={MARK_LENGTH / 11.5:.2f}]",
    ]
    for at, box in boxes.items():
        inches = box / _POINTS_PER_INCH
        lines.append(f"{at} [width={inches.real:.3f}, height={inches.imag:.3f}]")
    for at, link in enumerate(links):
        tail, head = ("normal" if marked else "none" for marked in link.marked)
        pull = f"weight={4 if link.firm else 1}"
        lines.append(f"{link.a} -> {link.b} [id={at}, arrowtail={tail}, arrowhead={head}, {pull}]")
    return "\n".join([*lines, "}"])
