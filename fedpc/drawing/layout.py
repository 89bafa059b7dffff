"""Where boxes and lines go, according to the Graphviz that pygraphviz carries.

Graphviz is given numbers and sizes only. It never sees a name, and needs no font.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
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
    is_rightwards: bool = False


def layered(
    boxes: Sequence[Point],
    links: Sequence[Link],
    tiers: Sequence[Sequence[int]] = (),
    *,
    is_numbered: bool = False,
) -> Layout:
    """Put causes before effects, downwards or rightwards, whichever suits a page better.

    With `tiers`, which must hold every box, each comes wholly before the next. Links that are
    numbered get room for it.
    """
    # More links run flatter between two layers, and need more room to stay apart.
    gap = 0.45 + min(len(links), 200) / 130
    rows = _in_rows([row for it in tiers for row in _generations(it, links)]) if tiers else ""

    def running(direction: str, along: float, across: float) -> Layout:
        along, across = (max(gap, along), max(0.34, across)) if is_numbered else (gap, 0.28)
        settings = f"rankdir={direction}; nodesep={across:.2f}; ranksep={along:.2f}{rows}"
        layout = _run("dot", settings, boxes, links, shelve=not tiers)
        return layout._replace(is_rightwards=direction == "LR")

    # A number is wider than it is high, and wider than a small box.
    width = _mean_width(boxes) / _POINTS_PER_INCH
    candidates = running("TB", 0.7, 1.3 - width), running("LR", 1.15, 0)
    return min(candidates, key=lambda it: max(it.size.real / _PREFERRED_SHAPE, it.size.imag))


def stacked(
    boxes: Sequence[Point], links: Sequence[Link], tiers: Sequence[Sequence[int]]
) -> Layout:
    """Put each tier in a block under the last, for graphs that are too dense for layers."""
    step = complex(max(box.real for box in boxes), max(box.imag for box in boxes)) + 30 + 50j
    columns = math.ceil(math.sqrt(len(boxes) * _PREFERRED_SHAPE * step.imag / step.real))
    near = springy(boxes, links).centres
    places, top = [], 0.0
    for tier in tiers:
        rows = math.ceil(len(tier) / columns)
        for order, at in enumerate(sorted(tier, key=lambda at: near[at].real)):
            row, column = order % rows, order // rows + (columns - len(tier) // rows) // 2
            # Staggered, so that a link between two boxes of a row does not run through the others.
            x, y = (column + row % 2 / 2) * step.real, top + (row + column % 3 / 4) * step.imag
            places.append(f'{at} [pos="{x:.0f},{-y:.0f}"]')
        top += (rows + 1) * step.imag
    return _run("nop", " ".join(places), boxes, links, shelve=False)


def springy(boxes: Sequence[Point], links: Sequence[Link]) -> Layout:
    """Put neighbours near each other, for graphs that are undirected or too dense for layers."""
    length = (45 + 1.7 * _mean_width(boxes)) / _POINTS_PER_INCH
    return _run("neato", f'overlap=vpsc; sep="+10"; edge [len={length:.2f}]', boxes, links)


def _mean_width(boxes: Sequence[Point]) -> float:
    return sum(box.real for box in boxes) / max(len(boxes), 1)


def _generations(tier: Sequence[int], links: Sequence[Link]) -> Iterator[list[int]]:
    """Split a tier into rows, each box after those that point at it, as far as cycles allow."""
    earlier = {at: {link.a for link in links if link.b == at and link.a in tier} for at in tier}
    while earlier:
        fewest = min(earlier, key=lambda at: len(earlier[at]))
        row = [at for at, others in earlier.items() if not others] or [fewest]
        earlier = {at: others.difference(row) for at, others in earlier.items() if at not in row}
        yield row


def _in_rows(rows: Sequence[Sequence[int]]) -> str:
    """Tie each row to one knot of an invisible string."""
    knots = [f"knot{number}" for number in range(len(rows))]
    lines = [f"{knot} [width=0, height=0, style=invis]" for knot in knots]
    lines += (
        f"{{ rank=same {knot} {' '.join(map(str, row))} }}"
        for knot, row in zip(knots, rows, strict=True)
    )
    return "\n".join(["", *lines, f"{' -> '.join(knots)} [style=invis]"])


def _run(
    engine: str,
    settings: str,
    boxes: Sequence[Point],
    links: Sequence[Link],
    *,
    shelve: bool = True,
) -> Layout:
    ends = {end for link in links for end in link[:2]}
    linked = {at: box for at, box in enumerate(boxes) if at in ends or not shelve}
    settings += "; pack=18" * shelve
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

    centres = {
        int(node["name"]): point(node["pos"])
        for node in placed.get("objects", [])
        if node["name"].isdigit()
    }
    routes = {
        int(edge["id"]): route(edge["pos"]) for edge in placed.get("edges", []) if "id" in edge
    }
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
        "digraph {",
        'node [label="", shape=box, style=rounded, fixedsize=true]',
        f"edge [dir=both, arrowsize={MARK_LENGTH / 11.5:.2f}]",
        settings,
    ]
    for at, box in boxes.items():
        inches = box / _POINTS_PER_INCH
        lines.append(f"{at} [width={inches.real:.3f}, height={inches.imag:.3f}]")
    for at, link in enumerate(links):
        tail, head = ("normal" if marked else "none" for marked in link.marked)
        pull = f"weight={4 if link.firm else 1}"
        lines.append(f"{link.a} -> {link.b} [id={at}, arrowtail={tail}, arrowhead={head}, {pull}]")
    return "\n".join([*lines, "}"])
