"""Forest plots: each site's estimate of an effect, and the pooled one beneath."""

import math
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

from fedpc.drawing import svg
from fedpc.drawing.captions import decimals, in_units, remarks
from fedpc.drawing.edge_styles import PENS
from fedpc.records.edge_evidence import shown_names
from fedpc.records.effects import Effect, SiteEffect
from fedpc.records.record import Record

_ROW = 22
_PLOT = 260
_NUMBERS = 215
_WEIGHT = 60
_GAP = 16


def forest_svg(result: Record, effects: Sequence[Effect]) -> str:
    """Draw a plot for each effect, one under another."""
    sites = ["All sites", *(site.name for effect in effects for site in effect.sites)]
    left = max(svg.text_width(svg.shortened(name)) for name in sites) + _GAP
    width = left + _PLOT + _NUMBERS + _WEIGHT
    drawing, top, label = svg.group(), 0.0, shown_names(result)
    for effect in effects:
        plot = svg.add(drawing, "g", transform=f"translate(0,{top:.0f})")
        title = f"{label[effect.x]} and {label[effect.y]}"
        top += _draw(plot, result, effect, title, left, width) + _ROW
    return svg.document(complex(width, top - _ROW), drawing)


def axis_ticks(effect: Effect) -> list[float]:
    """Return round numbers that span 0, the pooled interval and the sites' estimates.

    A site's interval may run off the axis, since a tiny site's would squeeze all the others.
    """
    estimates = [site.estimate for site in effect.sites if site.estimate is not None]
    core = [0, effect.low, effect.high, *estimates]
    span = max(core) - min(core) or 1
    ends = [end for site in effect.sites for end in (site.low, site.high) if end is not None]
    low, high = min(core + ends), max(core + ends)
    low, high = max(low, min(core) - span / 2), min(high, max(core) + span / 2)
    rough = (high - low or 1) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough)
    first = math.floor(low / step)
    return [
        float(f"{at * step:.3g}") for at in range(first, max(math.ceil(high / step), first + 1) + 1)
    ]


def _draw(
    plot: Element, result: Record, effect: Effect, title: str, left: float, width: float
) -> float:
    """Draw one plot, and return its height."""
    ticks = axis_ticks(effect)

    def place(value: float) -> float:
        return left + _PLOT * min(max((value - ticks[0]) / (ticks[-1] - ticks[0]), 0), 1)

    y = svg.write_lines(plot, title, 0j, width, font_weight="bold")
    top = y = svg.write_lines(plot, effect.meaning, y * 1j, width, fill=svg.QUIET) + _ROW
    heading = {"text_anchor": "end", "fill": svg.QUIET}
    svg.write(plot, "Estimate (95% interval)", complex(width - _WEIGHT, y - _ROW / 2), **heading)
    svg.write(plot, "Weight" * bool(effect.sites), complex(width, y - _ROW / 2), **heading)
    bottom = top + _ROW * (len(effect.sites) + 1.25)
    svg.draw_path(plot, complex(place(0), top), complex(place(0), bottom), stroke=svg.RULE)
    for row, site in enumerate(effect.sites):
        _draw_site(plot, site, top + (row + 0.5) * _ROW, place, width, decimals(effect))
    _draw_pooled(plot, effect, bottom - 0.6 * _ROW, place, width)
    for tick in ticks:
        at = complex(place(tick), bottom)
        svg.draw_path(plot, complex(left, bottom), at, at + 4j, stroke=svg.INK, fill="none")
        svg.write(
            plot,
            svg.signed(tick).removeprefix("+"),
            at + 14j,
            text_anchor="middle",
            font_size=11.5,
        )
    y = svg.write_lines(plot, in_units(result, effect), complex(left, bottom + 26), width - left)
    return svg.write_lines(
        plot, remarks(result, effect), complex(left, y), width - left, fill=svg.QUIET
    )


def _draw_site(
    plot: Element,
    site: SiteEffect,
    y: float,
    place: Callable[[float], float],
    width: float,
    digits: int,
) -> None:
    svg.write(plot, svg.shortened(site.name), y * 1j)
    if site.estimate is None:
        at = complex(width, y)
        svg.write(plot, f"no estimate: {site.reason}", at, text_anchor="end", fill=svg.QUIET)
        return
    for end in (site.low, site.high):
        if end is not None:
            tip = complex(place(end), y)
            svg.draw_path(plot, complex(place(site.estimate), y), tip, stroke=svg.INK)
            if place(end) == place(math.copysign(math.inf, end)) and end:
                back = math.copysign(6, -end)
                svg.draw_path(plot, tip + back + 3j, tip, tip + back - 3j)
    side = (4 + 12 * math.sqrt(site.weight)) * (1 + 1j)
    centre = complex(place(site.estimate), y)
    svg.draw_rectangle(plot, centre - side / 2, side, fill=PENS["present"].colour)
    svg.write(plot, _interval(site, digits), complex(width - _WEIGHT, y), text_anchor="end")
    svg.write(plot, f"{site.weight:.0%}", complex(width, y), text_anchor="end")


def _draw_pooled(
    plot: Element, effect: Effect, y: float, place: Callable[[float], float], width: float
) -> None:
    low, middle, high = (complex(place(it), y) for it in (effect.low, effect.estimate, effect.high))
    svg.draw_path(plot, low, middle + 7j, high, middle - 7j, fill=PENS["present"].colour)
    svg.write(plot, "All sites", y * 1j, font_weight="bold")
    at = complex(width - _WEIGHT, y)
    svg.write(plot, _interval(effect, decimals(effect)), at, text_anchor="end", font_weight="bold")


def _interval(of: Effect | SiteEffect, digits: int) -> str:
    numbers = ("?" if it is None else f"{it:,.{digits}f}" for it in (of.estimate, of.low, of.high))
    return "{} ({} to {})".format(*numbers).replace("-", "\N{MINUS SIGN}")
