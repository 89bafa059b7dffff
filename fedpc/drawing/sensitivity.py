"""A sensitivity analysis as one grid: a row for each edge, and a column for each repeat."""

from collections import Counter
from xml.etree.ElementTree import Element

from fedpc.base.errors import InputError
from fedpc.base.names import counted
from fedpc.drawing import svg
from fedpc.pooling.edge_evidence import shown_names
from fedpc.records.record import Record

_CELL, _GAP, _MOST_ROWS = 20, 10, 60
# For each fate, a colour, a sign that tells it apart in grey, and its meaning.
_LOOKS = {
    "kept": ("#35618f", "", "the same edge"),
    "other marks": ("#a9c6e4", "~", "the edge, with other marks"),
    "lost": ("#f0a35e", "\N{MULTIPLICATION SIGN}", "lost"),
    "undecided": ("#d9dee4", "?", "untested or undecided"),
    "gained": ("#9fd4b0", "+", "an edge that the result lacks"),
    "absent": ("#f6f8fa", "", "no edge, as in the result"),
}


def sensitivity_svg(result: Record) -> str:
    """Draw the result's edges, the least stable first, and then those that repeats gained."""
    if not (variants := result.sensitivity):
        raise InputError("This result has no sensitivity analysis. Learn it with --sensitivity.")
    label, fates = (
        shown_names(result),
        [{(c.a, c.b): c.fate for c in it.changes} for it in variants],
    )
    changed = Counter(pair for column in fates for pair in column)
    gone = Counter(pair for it in fates for pair in it if it[pair] != "other marks")
    edges = {(edge.a, edge.b): edge.pointing_right() for edge in result.present}
    pairs = sorted(edges | changed, key=lambda it: (it not in edges, -gone[it], -changed[it]))
    # In a long list, the edges that never change are the first to give way.
    kept = set(sorted(pairs, key=lambda pair: pair not in changed)[:_MOST_ROWS])

    def name(pair: tuple[str, str]) -> str:
        a, b, symbol = (it.a, it.b, it.symbol) if (it := edges.get(pair)) else (*pair, "and")
        return f"{svg.shortened(label[a], 28)} {symbol} {svg.shortened(label[b], 28)}"

    rows = {pair: name(pair) for pair in pairs if pair in kept}
    headings = [svg.shortened(it.name) + " (incomplete)" * (not it.complete) for it in variants]
    left = max(map(svg.text_width, rows.values()), default=0) + _GAP
    slant = 0.71 * max(map(svg.text_width, headings))
    drawing, y, shown = svg.group(), slant + _GAP, set()
    for column, heading in enumerate(headings):
        at = complex(left + (column + 0.5) * _CELL, y - _GAP)
        svg.write(drawing, heading, at, transform=f"rotate(-45 {svg.pair(at)})")
    for pair, text in rows.items():
        colour = svg.INK if pair in edges else svg.QUIET
        svg.write(
            drawing, text, complex(left - _GAP, y + _CELL / 2), text_anchor="end", fill=colour
        )
        for column, changes in enumerate(fates):
            shown.add(fate := changes.get(pair, "kept" if pair in edges else "absent"))
            _draw_cell(drawing, fate, complex(left + column * _CELL, y))
        y += _CELL
    if rest := [pair for pair in pairs if pair not in kept]:
        stable = sum(pair not in changed for pair in rest)
        text = f"Not shown: {counted(len(rest), 'pair')}, of which {stable:,} never change."
        y = svg.write_lines(drawing, text, complex(0, y + _GAP), 500, fill=svg.QUIET)
    y += _GAP
    for fate in filter(shown.__contains__, _LOOKS):
        _draw_cell(drawing, fate, complex(left, y))
        svg.write(
            drawing, _LOOKS[fate][2], complex(left + _CELL + 6, y + _CELL / 2), fill=svg.QUIET
        )
        y += _CELL
    return svg.document(complex(left + max(len(variants) * _CELL + slant, 240), y), drawing)


def _draw_cell(drawing: Element, fate: str, corner: complex) -> None:
    colour, sign, _ = _LOOKS[fate]
    svg.draw_rectangle(drawing, corner + 1 + 1j, (_CELL - 2) * (1 + 1j), rx=3, fill=colour)
    if sign:
        svg.write(drawing, sign, corner + _CELL / 2 * (1 + 1j), text_anchor="middle")
