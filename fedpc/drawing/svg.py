"""The SVG elements of a picture: boxes, lines with their marks, and text."""

import re
import textwrap
import unicodedata
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from fedpc.base.escaping import NOT_XML
from fedpc.drawing.edge_styles import Pen
from fedpc.drawing.layout import Point, Route
from fedpc.records.edges import Mark

FONT_SIZE = 13
INK = "#16202c"
QUIET = "#5a6878"
RULE = "#b9c3cf"
LINE_HEIGHT = 15

_LINE_LENGTH = 18
_MOST_LINES = 4


def group() -> Element:
    return Element("g")


def document(size: Point, *parts: Element, margin: int = 10) -> str:
    """Return the text of an SVG that shows these parts on white."""
    width, height = round(size.real + 2 * margin), round(size.imag + 2 * margin)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(width), height=str(height))
    svg.set("viewBox", f"{-margin} {-margin} {width} {height}")
    svg.set("font-family", "Helvetica, Arial, sans-serif")
    svg.set("font-size", str(FONT_SIZE))
    svg.set("fill", INK)
    draw_rectangle(svg, -margin * (1 + 1j), complex(width, height), fill="white")
    svg.extend(parts)
    return tostring(svg, encoding="unicode")


def size_of(svg: str) -> Point:
    root = fromstring(svg)
    return complex(float(root.attrib["width"]), float(root.attrib["height"]))


def add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    """Append an element. An underscore in an attribute's name stands for a hyphen."""
    element = SubElement(parent, tag)
    for name, value in attributes.items():
        element.set(
            name.replace("_", "-"), f"{round(value, 2):g}" if type(value) is float else str(value)
        )
    element.text = re.sub(NOT_XML, "_", text)
    return element


def write(parent: Element, text: str, at: Point, **attributes: object) -> None:
    """Write one line of text, vertically centred on a point."""
    add(parent, "text", text, x=at.real, y=at.imag, dy="0.35em", **attributes)


def write_lines(parent: Element, text: str, corner: Point, width: float, **look: object) -> float:
    """Write wrapped text down from a corner, and return where it ends."""
    for line in textwrap.wrap(text, int(width / (0.54 * FONT_SIZE))):
        write(parent, line, corner + 9j, **look)
        corner += 18j
    return corner.imag


def text_width(text: str) -> float:
    """Estimate a width, erring on the wide side: the reader's font is unknown."""
    return FONT_SIZE * sum(map(_ems, text))


def signed(number: float) -> str:
    """Write a number with its sign, as print has it."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:+,g}".replace("-", "\N{MINUS SIGN}")


def shortened(name: str, most: int = 40) -> str:
    """Cut the middle out of a long name, since names tend to differ at their ends."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def box_size(name: str) -> Point:
    lines = name_lines(name)
    return complex(max(16, *map(text_width, lines)) + 16, len(lines) * LINE_HEIGHT + 9)


def draw_rectangle(parent: Element, corner: Point, size: Point, **attributes: object) -> None:
    place = {"x": corner.real, "y": corner.imag, "width": size.real, "height": size.imag}
    add(parent, "rect", "", **place, **attributes)


def draw_path(parent: Element, *points: Point, **attributes: object) -> None:
    """Join points by straight lines."""
    add(parent, "path", "", d=f"M{'L'.join(map(pair, points))}", **attributes)


def draw_box(parent: Element, name: str, centre: Point) -> None:
    size = box_size(name)
    add(parent, "title", name)
    draw_rectangle(parent, centre - size / 2, size, rx=8, fill="#eef3f9", stroke="#6f859d")
    lines = name_lines(name)
    for row, line in enumerate(lines):
        offset = (row - (len(lines) - 1) / 2) * LINE_HEIGHT
        write(parent, line, centre + offset * 1j, text_anchor="middle")


def draw_line(
    parent: Element, route: Route, marks: tuple[Mark, Mark], pen: Pen, width: float
) -> None:
    parent.set("color", pen.colour)
    if pen.halo:
        add(
            parent,
            "path",
            "",
            d=path_of(route),
            fill="none",
            stroke=pen.halo,
            stroke_width=width + 5,
        )
    stroke = {"stroke": "currentColor", "stroke_width": width, "stroke_dasharray": pen.dashes}
    add(parent, "path", "", d=path_of(route), fill="none", **stroke)
    bases = route.curve[0], route.curve[-1]
    for mark, base, tip in zip(marks, bases, route.tips, strict=True):
        along = tip - base
        if mark == "arrow":
            corners = tip, base + along * 0.42j, base - along * 0.42j
            add(parent, "polygon", points=" ".join(map(pair, corners)), fill="currentColor")
        elif mark == "circle":
            centre = base + along * 0.45
            ring = {"fill": "white", "stroke": "currentColor", "stroke_width": 1.3}
            add(parent, "circle", "", cx=centre.real, cy=centre.imag, r=abs(along) * 0.42, **ring)


def path_of(route: Route) -> str:
    return f"M{pair(route.curve[0])}C{' '.join(map(pair, route.curve[1:]))}"


def point_on(route: Route, share: float) -> Point:
    """Return the point that lies this share of the way through a route's curves."""
    curve, t = divmod(share * (len(route.curve) // 3), 1)
    a, b, c, d = route.curve[3 * int(curve) :][:4]
    return (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d


def pair(point: Point) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def name_lines(name: str) -> list[str]:
    """Wrap a name. One that is still too long loses its middle: names differ at their ends."""
    # Left as they are, words joined by underscores or dots would break anywhere.
    marked = re.sub(r"(_|\.(?=[^\W\d]))", "\\1\t", name)
    wrapped = textwrap.wrap(marked, _LINE_LENGTH, expand_tabs=False, replace_whitespace=False)
    lines = [it.replace("\t", "") for it in wrapped] or [name]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["…"]
    return lines


def _ems(character: str) -> float:
    if character in "MWm@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in "fijlrtI .,:;'|/()-":
        return 0.32
    return 0.73 if character.isupper() else 0.58
