"""A result's variables on a ring, network by network, with the edges as chords."""

import cmath
import math
from xml.etree.ElementTree import Element

from fedpc.drawing import svg
from fedpc.drawing.edge_styles import Looks
from fedpc.drawing.layout import MARK_LENGTH, Point, Route
from fedpc.drawing.legend import legend, note_on, with_legend
from fedpc.drawing.networks import Network, in_order, networks_of
from fedpc.pooling.edge_evidence import shown_names
from fedpc.records.edges import Mark
from fedpc.records.record import Record

_LINE = 14
_MIN_RADIUS = 150
_UNLABELLED_RADIUS = 300
_STRIPE = 10
_MAX_LABELLED = 130
_ROOMY_CHORDS = 300


def ring_svg(result: Record) -> str:
    """Only a graph with cycles shows its arrows: other arrows from BOLD data are weak evidence."""
    networks, looks = networks_of(result), Looks(result)
    angle, step = _angles(networks)
    is_labelled = len(angle) <= _MAX_LABELLED
    radius = max(_LINE / step, _MIN_RADIUS) if is_labelled else _UNLABELLED_RADIUS
    drawing = svg.group()

    marked = result.present if result.kind == "cyclic" else []
    chords = [(edge, looks.of(edge)) for edge in result.present]
    thickest = 2.4 * _ROOMY_CHORDS / max(len(chords), _ROOMY_CHORDS)
    for edge, look in sorted(chords, key=lambda it: (it[1].name != "unclear", it[1].weight)):
        marks: tuple[Mark, Mark] = edge.marks if marked else ("tail", "tail")
        route = _chord(cmath.rect(radius, angle[edge.a]), cmath.rect(radius, angle[edge.b]), marks)
        is_faint = look.name == "unclear"
        chord = svg.add(drawing, "g", opacity=0.35 if is_faint else 0.45 + 0.5 * look.weight)
        width = 0.6 if is_faint else 0.6 + thickest * look.weight
        svg.draw_line(chord, route, marks, look.pen, width)

    for network in networks:
        first, last = angle[network.members[0]] - step / 2, angle[network.members[-1]] + step / 2
        arc = (cmath.rect(radius + 7, first + (last - first) * at / 90) for at in range(91))
        width = _STRIPE if network.name else 2
        svg.draw_path(drawing, *arc, stroke=network.colour, stroke_width=width, fill="none")
    label, order = shown_names(result), in_order(networks)
    every = 1 if is_labelled else math.ceil(1.5 * _LINE / (step * radius))
    spokes = {angle[name]: label[name] for name in order[: len(order) - every // 2 : every]}
    if len(networks) > 1 and not is_labelled:
        spokes = {(angle[it.members[0]] + angle[it.members[-1]]) / 2: it.name for it in networks}
    ends = [_write_spoke(drawing, text, at, radius + 18) for at, text in spokes.items()]
    ends += [(radius + 2 * _STRIPE) * way for way in (1 + 1j, -1 - 1j)]
    corner = complex(min(end.real for end in ends), min(end.imag for end in ends) - _LINE / 2)
    far = complex(max(end.real for end in ends), max(end.imag for end in ends) + _LINE / 2)
    if len(networks) > 1 and is_labelled:
        far = _draw_key(drawing, networks, corner, far)
    drawing.set("transform", f"translate({svg.pair(-corner)})")

    entries = legend(result, [edge.pointing_right() for edge in marked], [it for _, it in chords])
    return with_legend(drawing, far - corner, entries, note_on(result, looks, "Thicker lines"))


def _angles(networks: list[Network]) -> tuple[dict[str, float], float]:
    """Go clockwise from the top, with a gap after each network. Also returns one step."""
    count = len(in_order(networks))
    gap = max(count / 130, 0.5) if len(networks) > 1 else 0
    step = math.tau / max(count + gap * len(networks), 1)
    angle: dict[str, float] = {}
    turned = gap / 2 + 0.5
    for network in networks:
        angle |= {
            name: (turned + at) * step - math.pi / 2 for at, name in enumerate(network.members)
        }
        turned += len(network.members) + gap
    return angle, step


def _chord(a: Point, b: Point, marks: tuple[Mark, Mark]) -> Route:
    """Bend towards the centre, the further the more distant the ends are."""
    pull = 0.92 - 0.4 * abs(a - b) / abs(a)
    room = [1 - MARK_LENGTH / abs(a) * (mark != "tail") for mark in marks]
    return Route([a * room[0], a * pull, b * pull, b * room[1]], (a, b))


def _write_spoke(drawing: Element, text: str, angle: float, radius: float) -> Point:
    """Write outwards from the ring, never upside down, and return where the text ends."""
    text, is_left = svg.shortened(text), math.cos(angle) < 0
    svg.write(
        drawing,
        text,
        complex(-radius if is_left else radius),
        text_anchor="end" if is_left else "start",
        transform=f"rotate({math.degrees(angle) + 180 * is_left:.1f})",
    )
    return cmath.rect(radius + svg.text_width(text), angle)


def _draw_key(drawing: Element, networks: list[Network], corner: Point, far: Point) -> Point:
    """Name the networks' colours under the ring, and return the new far corner."""
    at = complex(corner.real, far.imag + _LINE)
    for network in networks:
        width = 34 + svg.text_width(network.name)
        if at.real + width > far.real:
            at = complex(corner.real, at.imag + 1.4 * _LINE)
        svg.draw_rectangle(drawing, at - 6j, 12 + 12j, fill=network.colour)
        svg.write(drawing, network.name, at + 18)
        at += width
    return complex(far.real, at.imag + _LINE / 2)
