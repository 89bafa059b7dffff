"""A result as a variable-by-variable matrix, for a paper."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from xml.etree.ElementTree import Element

from fedpc.drawing import svg
from fedpc.drawing.edge_styles import PENS, Look, Looks, shade, shades
from fedpc.drawing.layout import Point
from fedpc.drawing.legend import NOTE_WIDTH, note_on, pen_meanings
from fedpc.drawing.networks import Network, in_order, networks_of
from fedpc.pooling.edge_evidence import shown_names
from fedpc.records.record import Record

_LINE = 14
_SIDE = 700
_MAX_CELL = 30
_LEAST_CELL = 2
_STRIPE = 9
# Beyond these counts, labels shrink past reading on a page.
_MAX_LABELLED = 120
_MAX_LABELLED_IN_NETWORKS = 60


def matrix_svg(result: Record) -> str:
    """Draw each edge in both of its cells. Where names do not fit, networks or some names do."""
    networks, looks = networks_of(result), Looks(result)
    order, is_grouped = in_order(networks), len(networks) > 1
    is_labelled = len(order) <= (_MAX_LABELLED_IN_NETWORKS if is_grouped else _MAX_LABELLED)
    cell = min(_SIDE / max(len(order), 1), _MAX_CELL)
    cell = max(cell, _LINE) if is_labelled else cell
    label, side = shown_names(result), cell * len(order)
    every = 1 if is_labelled else math.ceil(2 * _LINE / cell)
    ticks = {(at + 0.5) * cell: label[order[at]] for at in range(0, len(order), every)}
    if is_grouped and not is_labelled:
        ticks = _middles(networks, cell)
    ticks = {at: svg.shortened(name) for at, name in ticks.items()}
    gap = 5 + _STRIPE * is_grouped
    margin = gap + max(map(svg.text_width, ticks.values()), default=0)

    drawing = svg.group()
    drawing.set("transform", f"translate({margin:.0f},{margin:.0f})")
    position = {name: at for at, name in enumerate(order)}
    cells = [(position[edge.a], position[edge.b], looks.of(edge)) for edge in result.edges]
    svg.draw_rectangle(drawing, 0j, side * (1 + 1j), fill="white", stroke=svg.RULE)
    # In here a cell is 1 wide. The report shows this group at any scale, under its own labels.
    scaled = svg.add(drawing, "g", transform=f"scale({cell:.5f})")
    inside = svg.add(scaled, "g", "", **{"class": "cells"}, fill="none")
    _draw_cells(inside, cells, max(1, _LEAST_CELL / cell))
    _draw_lines(inside, "grid", range(1, len(order)), len(order), is_labelled / cell)
    if is_grouped:
        starts = [position[network.members[0]] for network in networks]
        _draw_lines(inside, "borders", starts, len(order), 0.8 / cell)
        _draw_stripes(drawing, networks, cell)
    for at, name in ticks.items():
        svg.write(drawing, name, complex(-gap, at), text_anchor="end")
        svg.write(drawing, name, complex(gap, at), transform="rotate(-90)")

    explained = cell_meanings(result, looks, (look for _, _, look in cells))
    keys = [(shades(name), meaning) for name, meaning in explained.items()]
    keys += [([it.colour] * 3, it.name) for it in networks if is_grouped and is_labelled]
    has_scale = looks.size_name and looks.is_weighted
    bottom = _draw_scale(drawing, looks, side + _LINE) if has_scale else side
    width = max(side, NOTE_WIDTH)
    for colours, meaning in keys:
        bottom += 1.4 * _LINE
        for at, colour in enumerate(colours):
            svg.draw_rectangle(drawing, complex(8 * at, bottom - 6), 8.3 + 12j, fill=colour)
        svg.write(drawing, meaning, complex(32, bottom))
        width = max(width, 32 + svg.text_width(meaning))
    note = note_on(result, looks, "Deeper colours")
    bottom = svg.write_lines(drawing, note, (bottom + _LINE) * 1j, width, fill=svg.QUIET)
    return svg.document(complex(margin + width, margin + bottom), drawing)


def _middles(networks: list[Network], cell: float) -> dict[float, str]:
    """Place each network's name at its middle, or a line after the name before it."""
    names, start, last = {}, 0.0, -math.inf
    for network in networks:
        length = cell * len(network.members)
        last = max(start + length / 2, last + _LINE)
        names[last] = network.name
        start += length
    return names


def _draw_lines(parent: Element, kind: str, places: Iterable[int], side: int, width: float) -> None:
    lines = "".join(f"M0 {at}H{side}M{at} 0V{side}" for at in places)
    colour, diagonal = ("#e6ebf1", f"M0 0L{side} {side}") if kind == "grid" else (svg.RULE, "")
    look = {"class": kind, "stroke": colour, "stroke_width": f"{width:.3f}"}
    svg.add(parent, "path", d=diagonal + lines, **look)


def _draw_cells(parent: Element, cells: Iterable[tuple[int, int, Look]], size: float) -> None:
    """Draw one path for each colour, the heaviest last.

    A cell is a square-ended stroke. So its size is one attribute, and a row of untested pairs,
    of which there may be a million, is one stroke.
    """
    untested, colours = set(), defaultdict(list)
    for a, b, look in sorted(cells, key=lambda it: (it[2].name != "unclear", it[2].weight)):
        if look.name == "untested":
            untested |= {(a, b), (b, a)}
        else:
            colours[shade(look)].append(f"M{a}.5 {b}.5h.01M{b}.5 {a}.5h.01")
    runs = []
    for (row, _), run in groupby(
        enumerate(sorted(untested)), lambda it: (it[1][0], it[1][1] - it[0])
    ):
        columns = [column for _, (_, column) in run]
        runs.append(f"M{columns[0]} {row}.5h{len(columns)}")
    svg.add(parent, "path", d="".join(runs), stroke=PENS["untested"].colour)
    look_of_all = {"class": "found", "stroke_width": size, "stroke_linecap": "square"}
    found = svg.add(parent, "g", "", **look_of_all)
    for colour, strokes in colours.items():
        svg.add(found, "path", d="".join(strokes), stroke=colour)


def _draw_stripes(drawing: Element, networks: list[Network], cell: float) -> None:
    start = 0.0
    for network in networks:
        length = cell * len(network.members)
        for along, across in ((1, 1j), (1j, 1)):
            corner: Point = start * along - _STRIPE * across
            size = length * along + (_STRIPE - 2) * across
            svg.draw_rectangle(drawing, corner, size, fill=network.colour)
        start += length


def _draw_scale(drawing: Element, looks: Looks, top: float) -> float:
    """Draw the colours of sizes, and return where they end."""
    steps, width = 10, 12
    for step in range(-steps, steps):
        look = Look("negative" if step < 0 else "positive", abs(step + 0.5) / steps)
        corner = complex(20 + (step + steps) * width, top)
        svg.draw_rectangle(drawing, corner, complex(width + 0.3, 12), fill=shade(look))
    for side in (-1, 0, 1):
        text = f"{'≥' if side > 0 else '≤'} {svg.signed(side * looks.ceiling)}" if side else "0"
        at = complex(20 + (side + 1) * steps * width, top + 22)
        svg.write(drawing, text, at, text_anchor="middle")
    at = complex(20 + steps * width, top + 40)
    svg.write(drawing, str(looks.size_name).capitalize(), at, text_anchor="middle")
    return top + 44


def cell_meanings(result: Record, looks: Looks, used: Iterable[Look]) -> dict[str, str]:
    """Explain the colours of cells, which have no room for a halo."""
    explained = pen_meanings(result, [look._replace(halo="") for look in used])
    return explained if looks.is_signed else {"present": "An edge"} | explained
