"""The SVG elements of a picture: boxes, lines with their marks, and text."""

import re
import textwrap
import unicodedata
from xml.etree.ElementTree import Element, SubElement

from fedpc.drawing.layout import Point, Route
from fedpc.drawing.legend import Pen
from fedpc.records.edges import Mark
from fedpc.spelling import NOT_XML

FONT_SIZE = 13
INK = "#16202c"

_LINE_HEIGHT = 15
_LINE_LENGTH = 18
_MOST_LINES = 4


def canvas(size: Point, margin: float) -> Element:
    width, height = round(size.real + 2 * margin), round(size.imag + 2 * margin)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(width), height=str(height))
    svg.set("viewBox", f"{-margin} {-margin} {width} {height}")
    # A page that embeds the picture can scale it from these.
    svg.set("style", f"--width: {width}; --height: {height}")
    svg.set("font-family", "Helvetica, Arial, sans-serif")
    svg.set("font-size", str(FONT_SIZE))
    return svg


def add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    """Append an element. An underscore in an attribute's name stands for a hyphen."""
    element = SubElement(parent, tag)
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), f"{value:.1f}" if type(value) is float else str(value))
    element.text = re.sub(NOT_XML, "_", text)
    return element


def write(parent: Element, text: str, at: Point, **attributes: object) -> None:
    """Write one line of text, vertically centred on a point."""
    add(parent, "text", text, x=at.real, y=at.imag, dy="0.35em", **attributes)


def text_width(text: str) -> float:
    """Estimate a width, erring on the wide side: the reader's font is unknown."""
    return FONT_SIZE * sum(map(_ems, text))


def box_size(name: str) -> Point:
    lines = _lines(name)
    return complex(max(16, *map(text_width, lines)) + 16, len(lines) * _LINE_HEIGHT + 9)


def draw_box(parent: Element, name: str, centre: Point) -> None:
    size = box_size(name)
    corner = centre - size / 2
    place = {"x": corner.real, "y": corner.imag, "width": size.real, "height": size.imag}
    add(parent, "title", name)
    add(parent, "rect", "", **place, rx=8, fill="#eef3f9", stroke="#6f859d")
    lines = _lines(name)
    for row, line in enumerate(lines):
        offset = (row - (len(lines) - 1) / 2) * _LINE_HEIGHT
        write(parent, line, centre + offset * 1j, text_anchor="middle", fill=INK)


def draw_line(
    parent: Element, route: Route, marks: tuple[Mark, Mark], pen: Pen, width: float
) -> None:
    parent.set("color", pen.colour)
    stroke = {"stroke": "currentColor", "stroke_width": width, "stroke_dasharray": pen.dashes}
    add(parent, "path", "", d=path_of(route), fill="none", **stroke)
    bases = route.curve[0], route.curve[-1]
    for mark, base, tip in zip(marks, bases, route.tips, strict=True):
        along = tip - base
        if mark == "arrow":
            corners = tip, base + along * 0.42j, base - along * 0.42j
            add(parent, "polygon", points=" ".join(map(_pair, corners)), fill="currentColor")
        elif mark == "circle":
            centre = base + along * 0.45
            ring = {"fill": "white", "stroke": "currentColor", "stroke_width": 1.3}
            add(parent, "circle", "", cx=centre.real, cy=centre.imag, r=abs(along) * 0.42, **ring)


def path_of(route: Route) -> str:
    return f"M{_pair(route.curve[0])}C{' '.join(map(_pair, route.curve[1:]))}"


def midpoint(route: Route) -> Point:
    curves = len(route.curve) // 3
    a, b, c, d = route.curve[curves // 2 * 3 :][:4]
    return (a + 3 * b + 3 * c + d) / 8 if curves % 2 else a


def _pair(point: Point) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _lines(name: str) -> list[str]:
    """Wrap a name. One that is still too long loses its middle: names differ at their ends."""
    # Left as they are, words joined by underscores would break anywhere.
    marked = name.replace("_", "_ ")
    lines = [it.replace("_ ", "_") for it in textwrap.wrap(marked, _LINE_LENGTH)] or [name]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["…"]
    return lines


def _ems(character: str) -> float:
    if character in "MWm@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in "fijlrtI .,:;'|/()-":
        return 0.32
    return 0.73 if character.isupper() else 0.58
