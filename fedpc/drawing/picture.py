"""A result's graph as a picture, for the report, a notebook or a paper."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

from fedpc.drawing import shapes
from fedpc.drawing.layout import MARK_LENGTH, Link, Point, Route, layered, springy
from fedpc.drawing.legend import PENS, Entry, legend
from fedpc.records.edges import Edge
from fedpc.records.record import Record
from fedpc.records.support import confidence_by_pair, sole_site, strength

# Beyond these a picture is a hairball, and its layout takes seconds.
MAX_VARIABLES = 250
MAX_EDGES = 1200

_MAX_EDGES_IN_LAYERS = 100
_MAX_UNCERTAIN_EDGES = 60
_MARGIN = 10
_LEGEND_ROW = 21
_SWATCH = 66


def can_draw(result: Record) -> bool:
    return len(result.variables) <= MAX_VARIABLES and len(result.present) <= MAX_EDGES


class Picture:
    """The present edges, and the possible and undecided ones unless they would bury the rest.

    Each box and line carries its variables' positions as ``data-`` attributes, for the report.
    """

    def __init__(self, result: Record, labels: Sequence[str] | None = None) -> None:
        self._result = result
        self._labels = labels or result.variables
        self._position = {name: at for at, name in enumerate(result.variables)}
        self._confidence = confidence_by_pair(result)
        uncertain = [edge for edge in result.edges if edge.status in ("possible", "undecided")]
        self.left_out = len(uncertain) if len(uncertain) > _MAX_UNCERTAIN_EDGES else 0
        drawn = result.present if self.left_out else uncertain + result.present
        self._edges = [edge.pointing_right() for edge in drawn]
        self._pens = ["sole" if sole_site(result, edge) else edge.status for edge in self._edges]
        self._is_dense = len(drawn) > _MAX_EDGES_IN_LAYERS
        arrange = springy if self._is_dense or result.kind == "undirected" else layered
        boxes = [shapes.box_size(label) for label in self._labels]
        self._layout = arrange(boxes, [self._link(edge) for edge in self._edges])
        self.legend = legend(result, self._edges, self._pens)

    def svg(self, *, with_legend: bool = True) -> str:
        size = self._layout.size
        entries = self.legend if with_legend else []
        widths = [_SWATCH + 10 + shapes.text_width(entry.meaning) for entry in entries]
        height = size.imag + (len(entries) + bool(entries) / 2) * _LEGEND_ROW
        svg = shapes.canvas(complex(max([size.real, *widths]), height), _MARGIN)
        shapes.add(svg, "rect", x=-_MARGIN, y=-_MARGIN, width="100%", height="100%", fill="white")
        for edge, pen, route in zip(self._edges, self._pens, self._layout.routes, strict=True):
            self._draw_edge(svg, edge, pen, route)
        if not self._is_dense:
            for edge, route in zip(self._edges, self._layout.routes, strict=True):
                self._write_share(svg, edge, route)
        for at, centre in enumerate(self._layout.centres):
            node = shapes.add(svg, "g", "", **{"class": "node"}, data_a=at)
            shapes.draw_box(node, self._labels[at], centre)
        for row, entry in enumerate(entries, start=1):
            left = complex(0, size.imag + (row + 0.25) * _LEGEND_ROW)
            _draw_swatch(svg, entry, left)
            shapes.write(svg, entry.meaning, left + _SWATCH + 10, fill=shapes.INK)
        return tostring(svg, encoding="unicode")

    def _link(self, edge: Edge) -> Link:
        marked = edge.marks[0] != "tail", edge.marks[1] != "tail"
        return Link(
            self._position[edge.a], self._position[edge.b], marked, edge.status == "present"
        )

    def _draw_edge(self, svg: Element, edge: Edge, pen: str, route: Route) -> None:
        a, b = self._position[edge.a], self._position[edge.b]
        group = shapes.add(svg, "g", "", **{"class": f"edge {pen}"}, data_a=a, data_b=b)
        shapes.add(group, "title", f"{self._labels[a]} {edge.symbol} {self._labels[b]}")
        shapes.draw_line(group, route, edge.marks, PENS[pen], _width(edge, self._is_dense))
        # A wide, invisible line is easier to hit with a pointer.
        target = {"stroke": "white", "stroke_opacity": 0, "stroke_width": 9}
        shapes.add(group, "path", "", d=shapes.path_of(route), fill="none", **target)

    def _write_share(self, svg: Element, edge: Edge, route: Route) -> None:
        """Label an edge that some subsampled runs lacked."""
        entry = self._confidence.get((edge.a, edge.b))
        if entry and entry.adjacent < 1:
            halo = {"stroke": "white", "stroke_width": 4, "paint_order": "stroke"}
            look = {"font_size": 10, "text_anchor": "middle", "pointer_events": "none"}
            share = f"{min(entry.adjacent, 0.99):.0%}"
            shapes.write(svg, share, shapes.midpoint(route), fill=shapes.INK, **look, **halo)


def swatch(entry: Entry) -> str:
    """Draw a legend entry's sample edge by itself."""
    svg = shapes.canvas(complex(_SWATCH, 14), margin=1)
    _draw_swatch(svg, entry, 7j)
    return tostring(svg, encoding="unicode")


def _draw_swatch(svg: Element, entry: Entry, left: Point) -> None:
    tips = left + 12, left + _SWATCH - 12
    start = tips[0] + MARK_LENGTH * (entry.marks[0] != "tail")
    end = tips[1] - MARK_LENGTH * (entry.marks[1] != "tail")
    route = Route([start, start, end, end], tips)
    shapes.draw_line(shapes.add(svg, "g"), route, entry.marks, entry.pen, 1.6)
    for letter, at in (("A", left + 4), ("B", left + _SWATCH - 4)):
        shapes.write(svg, letter, at, text_anchor="middle", font_size=11, fill=shapes.INK)


def _width(edge: Edge, is_dense: bool) -> float:
    """Thicken a line with its evidence, slowly: p-values span hundreds of orders of magnitude."""
    if edge.status != "present":
        return 1.1
    growth = min(math.log10(max(strength(edge) or 1, 1)), 2)
    return (0.5 if is_dense else 1.0) + 0.9 * growth
