"""A result's graph as a picture, for the report, a notebook or a paper."""

from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from fedpc.drawing import svg
from fedpc.drawing.captions import signed_estimate
from fedpc.drawing.edge_styles import Look, Looks
from fedpc.drawing.layout import Layout, Link, Point, Route, layered, springy, stacked
from fedpc.drawing.legend import cut_off, legend, note_on, with_legend
from fedpc.pooling.edge_evidence import confidence_by_pair, effects_of, shown_names, tiers_of
from fedpc.records.edges import Edge
from fedpc.records.record import Record

# Beyond these a picture is a hairball, and its layout takes seconds.
MAX_VARIABLES = 250
MAX_EDGES = 1200

_MAX_EDGES_IN_LAYERS = 100
_MAX_UNCERTAIN_EDGES = 60
_BAND_PADDING = 10
_BAND_HEADING = 24
_PLACES_ON_A_LINE = (0.5, 0.42, 0.58, 0.35, 0.65, 0.27, 0.73, 0.2, 0.8, 0.12)
_DOT = 5


def can_draw(result: Record) -> bool:
    return len(result.variables) <= MAX_VARIABLES and len(result.present) <= MAX_EDGES


class Picture:
    """The present edges, and the possible and undecided ones unless they would bury the rest.

    Each box and line carries its variables' positions as ``data-`` attributes, for the report.
    """

    def __init__(self, result: Record) -> None:
        self._result = result
        self._labels = list(shown_names(result).values())
        self._boxes = [svg.box_size(label) for label in self._labels]
        self._position = {name: at for at, name in enumerate(result.variables)}
        self._confidence = confidence_by_pair(result)
        uncertain = [edge for edge in result.edges if edge.status in ("possible", "undecided")]
        self.left_out = len(uncertain) if len(uncertain) > _MAX_UNCERTAIN_EDGES else 0
        drawn = result.present if self.left_out else uncertain + result.present
        self._edges = [edge.pointing_right() for edge in drawn]
        self._is_dense = len(drawn) > _MAX_EDGES_IN_LAYERS
        self._tiers = {
            tier: [self._position[name] for name in members]
            for tier, members in tiers_of(result).items()
        }
        looks = Looks(result)
        self._looks = [looks.of(edge) for edge in self._edges]
        self.legend = legend(result, self._edges, self._looks)
        self.note = f"{note_on(result, looks, 'Thicker lines')} {self._of_numbers()}".strip()
        self._drawing, self._size = self._draw(self._arrange())

    def svg(self) -> str:
        """Return the graph with its legend."""
        return with_legend(self._drawing, self._size, self.legend, self.note)

    def bare_svg(self) -> str:
        return svg.document(self._size, self._drawing)

    def _arrange(self) -> Layout:
        links, tiers = [self._link(edge) for edge in self._edges], list(self._tiers.values())
        if tiers and self._is_dense:
            return stacked(self._boxes, links, tiers)
        if self._is_dense or (self._result.kind == "undirected" and not tiers):
            return springy(self._boxes, links)
        return layered(self._boxes, links, tiers, is_numbered=any(map(self._numbers, self._edges)))

    def _link(self, edge: Edge) -> Link:
        marked = edge.marks[0] != "tail", edge.marks[1] != "tail"
        return Link(
            self._position[edge.a], self._position[edge.b], marked, edge.status == "present"
        )

    def _draw(self, layout: Layout) -> tuple[Element, Point]:
        drawing = svg.group()
        size, offset = self._draw_bands(drawing, layout) if self._tiers else (layout.size, 0j)
        graph = svg.add(drawing, "g", transform=f"translate({svg.pair(offset)})")
        for edge, look, route in zip(self._edges, self._looks, layout.routes, strict=True):
            self._draw_edge(graph, edge, look, route)
        taken: list[tuple[Point, Point]] = list(zip(layout.centres, self._boxes, strict=True))
        lines = [] if self._is_dense else [(it, _dots_along(it)) for it in layout.routes]
        for edge, look, route in zip(self._edges, self._looks, layout.routes, strict=True):
            if lines and (text := self._numbers(edge)):
                others = [dots for it, dots in lines if it is not route]
                _write_on(graph, route, text, look, taken, np.hstack([[], *others]))
        for at, centre in enumerate(layout.centres):
            node = svg.add(graph, "g", "", **{"class": "node"}, data_a=at)
            svg.draw_box(node, self._labels[at], centre)
        return drawing, size

    def _draw_bands(self, drawing: Element, layout: Layout) -> tuple[Point, Point]:
        """Tint a band behind each tier. Returns the size of the whole, and the graph's offset."""
        along = 1 if layout.is_rightwards else 1j
        across = 1 + 1j - along
        offset = _BAND_PADDING * (1 + 1j) + _BAND_HEADING * across
        size = layout.size + offset + _BAND_PADDING * (1 + 1j)

        def reach(at: int, side: int) -> float:
            return ((offset + layout.centres[at] + side * self._boxes[at] / 2) / along).real

        borders = [
            (max(reach(at, 1) for at in earlier) + min(reach(at, -1) for at in later)) / 2
            for earlier, later in pairwise(self._tiers.values())
        ]
        bounds = pairwise([0, *borders, (size / along).real])
        for name, (start, end) in zip(self._tiers, bounds, strict=True):
            extent = (end - start - 4) * along + (size / across).real * across
            svg.draw_rectangle(drawing, (start + 2) * along, extent, rx=6, fill="#f6f5f1")
            at = (start + end) / 2 * along + 0.6 * _BAND_HEADING * across
            turn = f"rotate({0 if layout.is_rightwards else -90} {svg.pair(at)})"
            svg.write(drawing, name, at, text_anchor="middle", fill=svg.QUIET, transform=turn)
        return size, offset

    def _draw_edge(self, parent: Element, edge: Edge, look: Look, route: Route) -> None:
        a, b = self._position[edge.a], self._position[edge.b]
        classes = f"edge {look.name} {look.halo}".strip()
        group = svg.add(parent, "g", "", **{"class": classes}, data_a=a, data_b=b)
        svg.add(group, "title", f"{self._labels[a]} {edge.symbol} {self._labels[b]}")
        thinnest = 0.5 if self._is_dense and edge.status == "present" else 1.0
        svg.draw_line(group, route, edge.marks, look.pen, thinnest + 1.8 * look.weight)
        # A wide, invisible line is easier to hit with a pointer.
        target = {"stroke": "white", "stroke_opacity": 0, "stroke_width": 9}
        svg.add(group, "path", "", d=svg.path_of(route), fill="none", **target)

    def _numbers(self, edge: Edge) -> str:
        """Return an edge's estimate, and its share of subsampled runs."""
        numbers = [signed_estimate(it)] if (it := edge.effect) and it.has_direction else []
        entry = self._confidence.get((edge.a, edge.b))
        if entry:
            numbers.append("100%" if entry.adjacent == 1 else f"{min(entry.adjacent, 0.99):.0%}")
        return ", ".join(numbers)

    def _of_numbers(self) -> str:
        if self._is_dense:
            return ""
        scales = {effect.scale for effect in effects_of(self._result)}
        sentences = [f"Numbers are estimates ({' or '.join(sorted(scales))})."] * bool(scales)
        if scales & {"slope", "log odds"} and any(it.symbol != "-->" for it in self._edges):
            sentences.append("For an edge with no direction, its forest plot names the outcome.")
        if self._confidence:
            sentences.append("A percentage is the share of subsampled runs with the edge.")
            sentences.append(cut_off(self._result))
        return " ".join(sentences).strip()


def _dots_along(route: Route) -> NDArray[np.complex128]:
    count = 1 + int(sum(abs(b - a) for a, b in pairwise(route.curve)) / _DOT)
    return np.array([svg.point_on(route, at / count) for at in range(count)])


def _write_on(
    parent: Element,
    route: Route,
    text: str,
    look: Look,
    taken: list[tuple[Point, Point]],
    others: NDArray[np.complex128],
) -> None:
    """Write on a line, near its middle, clear of the `taken` boxes and of `others`, as dots."""
    size = complex(0.9 * svg.text_width(text), 14)
    places = [svg.point_on(route, share) for share in _PLACES_ON_A_LINE]

    def covered(at: Point) -> float:
        apart = others - at
        crossed = (abs(apart.real) < size.real / 2 + 2) & (abs(apart.imag) < size.imag / 2 + 2)
        return _DOT**2 * crossed.sum() + sum(
            max((size + other).real / 2 - abs((at - centre).real), 0)
            * max((size + other).imag / 2 - abs((at - centre).imag), 0)
            for centre, other in taken
        )

    at = min(places, key=covered)
    taken.append((at, size))
    label = svg.add(parent, "g", "", **{"class": "amount"}, pointer_events="none")
    svg.draw_rectangle(label, at - size / 2, size, rx=4, fill="white", fill_opacity=0.9)
    colour = look.pen.colour if look.name in ("positive", "negative") else svg.INK
    svg.write(label, text, at, font_size=11.5, text_anchor="middle", fill=colour)
