"""Forest plots: each site's estimate of an effect, and the pooled one beneath.

The report shows these same drawings, so they are kept narrow enough for its side panel.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from fedpc.drawing import svg
from fedpc.drawing.captions import decimals, in_units, is_ratio, number, ratio, remarks
from fedpc.drawing.edge_styles import PENS
from fedpc.pooling.edge_evidence import shown_names, sign
from fedpc.records.effects import RATIOS, Effect, Interval, SiteEffect
from fedpc.records.record import Record

_ROW = 22
_PLOT = 160
_GAP = 12
_TICK_FONT = 11.5


class _Row(NamedTuple):
    """`cells` stand under the headings. A pooled row has a `colour`, for its diamond.

    A prediction has none, and is a dashed line.
    """

    name: str
    interval: Effect | Interval | SiteEffect
    cells: tuple[str, ...]
    colour: str = ""


class _Axis(NamedTuple):
    left: float
    ticks: list[float]

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.left + _PLOT * min(max(share, 0), 1)


def forest_svg(result: Record, effects: Sequence[Effect]) -> str:
    """Draw a plot for each effect, one under another."""
    drawing, width, top = svg.group(), 0.0, 0.0
    for effect in effects:
        size = _draw(svg.add(drawing, "g", transform=f"translate(0,{top:.0f})"), result, effect)
        width, top = max(width, size.real), top + size.imag + _ROW
    return svg.document(complex(width, top - _ROW), drawing, margin=6)


def _rows(result: Record, effect: Effect) -> list[_Row]:
    digits, by_subject = decimals(effect), _by_subject(result)

    def figures(of: Effect | Interval | SiteEffect) -> list[str]:
        values = of.estimate, of.low, of.high
        if is_ratio(effect):
            return [ratio(it, digits) for it in values]
        return [number(it, digits) for it in values]

    def row(name: str, of: Effect | Interval | SiteEffect, sites: list[SiteEffect]) -> _Row:
        # Sites round their counts of rows down.
        size = sum(it.samples if by_subject else it.rows for it in sites)
        count = f"{'' if by_subject else '≥'}{size:,}" if size else ""
        is_weighed = isinstance(of, SiteEffect) and not effect.one_stage
        weight = f"{sites[0].weight:.0%}" if is_weighed else ""
        return _Row(name, of, (count, "{} ({} to {})".format(*figures(of)), weight))

    rows = [
        _Row(it.name, it, ()) if it.estimate is None else row(it.name + " *" * it.apart, it, [it])
        for it in effect.sites
    ]
    pooled: dict[str, Effect | Interval] = {"All sites": effect}
    if effect.common and effect.heterogeneity_q is not None:
        pooled = {"Common": effect.common, "Widened" if effect.one_stage else "Mean": effect}
    for name, of in pooled.items():
        is_clear = not effect.common or of.low > 0 or of.high < 0
        pen = PENS[("unclear", "positive", "negative")[is_clear * sign(result, effect)]]
        rows.append(row(name, of, effect.sites)._replace(colour=pen.colour))
    if new := effect.prediction:
        rows.append(_Row("New site", new, ("", "({1} to {2})".format(*figures(new)), "")))
    return rows


def _by_subject(result: Record) -> bool:
    return result.settings.get("combine") == "subjects" or "contrast" in result.settings


def _ticks(rows: Sequence[_Row], of_ratios: bool) -> list[float]:
    """Return round numbers that span 0, the pooled interval and the sites' estimates.

    A site's interval may run off the axis, since a tiny site's would squeeze all the others.
    """
    core, ends = [0.0], []
    for row in rows:
        bounds = [it for it in (row.interval.low, row.interval.high) if it is not None]
        core += bounds if row.colour else [row.interval.estimate or 0]
        ends += bounds
    span = max(core) - min(core) or 1
    low = max(min(core + ends), min(core) - span / 2)
    high = min(max(core + ends), max(core) + span / 2)
    if not of_ratios:
        return _round_numbers(low, high)
    if high - low < 1:
        return [math.log(it) for it in _round_numbers(math.exp(low), math.exp(high))]
    base = math.log(2 if high - low < 4 else 10)
    return [at * base for at in range(math.floor(low / base), math.ceil(high / base) + 1)]


def _round_numbers(low: float, high: float) -> list[float]:
    power = 10 ** math.floor(math.log10((high - low or 1) / 6))
    step = next(power * it for it in (1, 2, 5, 10) if 6 * power * it >= high - low)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return [float(f"{at * step:.12g}") for at in range(first, last + 1)]


def _draw(plot: Element, result: Record, effect: Effect) -> complex:
    """Draw one plot, and return its size."""
    rows, label = _rows(result, effect), shown_names(result)
    names = (line for row in rows for line in svg.name_lines(row.name))
    axis = _Axis(max(map(svg.text_width, names)) + _GAP, _ticks(rows, is_ratio(effect)))
    width, rights = axis.left + _PLOT + _GAP / 2, []
    columns = list(zip(*(row.cells for row in rows if row.cells), strict=True))
    measure = RATIOS[effect.scale].capitalize() if is_ratio(effect) else "Estimate"
    headings = ["Subjects" if _by_subject(result) else "Rows", f"{measure} (95% CI)", "Weight"]
    for heading, cells in zip(headings, columns, strict=True):
        width += any(cells) * (_GAP + max(map(svg.text_width, (heading, *cells))))
        rights.append(width)

    title = f"{label[effect.x]} and {label[effect.y]}"
    y = svg.write_lines(plot, title, 0j, 0.9 * width, font_weight="bold")
    top = y = svg.write_lines(plot, effect.meaning, y * 1j, width, fill=svg.QUIET) + _ROW
    headings = [it * any(cells) for it, cells in zip(headings, columns, strict=True)]
    _write_cells(plot, headings, rights, y - _ROW / 2, fill=svg.QUIET)
    beneath = svg.add(plot, "g")
    for row in rows:
        y += _draw_row(plot, row, axis, rights, y)
    svg.draw_path(beneath, *(complex(axis.place(0), it) for it in (top, y)), stroke=svg.RULE)
    _draw_axis(plot, axis, y, is_ratio(effect))
    y = svg.write_lines(
        plot,
        in_units(result, effect, as_ratio=is_ratio(effect)),
        complex(axis.left, y + 24),
        width - axis.left,
    )
    for caption in (remarks(result, effect), _key(effect)):
        y = svg.write_lines(plot, caption, y * 1j, width, fill=svg.QUIET)
    return complex(width, y)


def _key(effect: Effect) -> str:
    sentences = []
    if effect.one_stage:
        sentences.append("Events are few, so one model was fitted to all rows.")
        sentences += ["The sites' own estimates are rough, and were not averaged."] * bool(
            effect.sites
        )
    if effect.heterogeneity_q is not None:
        sentences += [
            "Common: if all sites share one effect.",
            "Widened: allowing for differences between them."
            if effect.one_stage
            else "Mean: over sites like these, by random effects.",
        ]
    sentences += ["New site: the prediction interval."] * bool(effect.prediction)
    return " ".join(sentences + ["* Stands apart from the rest."] * bool(effect.apart))


def _write_cells(
    plot: Element, cells: Sequence[str], rights: Sequence[float], y: float, **look: str
) -> None:
    for text, right in zip(cells, rights, strict=True):
        if text:
            svg.write(plot, text, complex(right, y), text_anchor="end", **look)


def _draw_row(plot: Element, row: _Row, axis: _Axis, rights: list[float], top: float) -> float:
    """Draw a row, and return its height."""
    of, lines, y = row.interval, svg.name_lines(row.name), top + _ROW / 2
    look = {"font_weight": "bold"} if row.colour else {}
    for at, line in enumerate(lines):
        svg.write(plot, line, (y + at * svg.LINE_HEIGHT) * 1j, **look)
    height = _ROW + (len(lines) - 1) * svg.LINE_HEIGHT
    if not isinstance(of, SiteEffect):
        low, middle, high = (complex(axis.place(it), y) for it in (of.low, of.estimate, of.high))
        outline = {"fill": row.colour, "stroke": row.colour, "class": "diamond"}
        if row.colour:
            svg.draw_path(plot, low, middle + 6j, high, middle - 6j, low, **outline)
        else:
            _draw_whiskers(plot, of, axis, middle, stroke_dasharray="3 2")
    elif of.estimate is not None:
        _draw_site(plot, of, axis, complex(axis.place(of.estimate), y))
    else:
        corner, why = complex(axis.left + _PLOT + _GAP, top + 2), f"no estimate: {of.reason}"
        end = svg.write_lines(plot, why, corner, rights[-1] - corner.real, fill=svg.QUIET)
        return max(height, end + 2 - top)
    _write_cells(plot, row.cells, rights, y, **look)
    return height


def _draw_whiskers(
    plot: Element, of: Effect | Interval | SiteEffect, axis: _Axis, centre: complex, **look: str
) -> None:
    for end in (of.low, of.high):
        if end is not None:
            tip = complex(axis.place(end), centre.imag)
            svg.draw_path(plot, centre, tip, stroke=svg.INK, **look)
            if not axis.ticks[0] <= end <= axis.ticks[-1]:
                back = 6 if end < axis.ticks[0] else -6
                svg.draw_path(plot, tip + back + 3j, tip, tip + back - 3j)


def _draw_site(plot: Element, site: SiteEffect, axis: _Axis, centre: complex) -> None:
    _draw_whiskers(plot, site, axis, centre)
    side = (4 + 11 * math.sqrt(site.weight)) * (1 + 1j)
    look = {"fill": PENS["present"].colour, "class": "square"}
    svg.draw_rectangle(plot, centre - side / 2, side, **look)


def _draw_axis(plot: Element, axis: _Axis, y: float, of_ratios: bool) -> None:
    """Label as many ticks as have room, counting from the one at 0."""
    values = map(math.exp, axis.ticks) if of_ratios else axis.ticks
    labels = [number(float(f"{it:.5g}"), None) for it in values]
    needed = max(map(svg.text_width, labels)) * _TICK_FONT / svg.FONT_SIZE + 6
    every = math.ceil(needed / min(b - a for a, b in pairwise(map(axis.place, axis.ticks))))
    for steps, (tick, label) in enumerate(
        zip(axis.ticks, labels, strict=True), -axis.ticks.index(0)
    ):
        at = complex(axis.place(tick), y)
        svg.draw_path(plot, complex(axis.left, y), at, at + 4j, stroke=svg.INK, fill="none")
        if steps % every == 0:
            svg.write(plot, label, at + 13j, text_anchor="middle", font_size=_TICK_FONT)
