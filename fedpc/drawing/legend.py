"""What each mark and colour means in plain words, and drawing that beneath a figure."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from fedpc.drawing import svg
from fedpc.drawing.edge_styles import HALOS, PENS, Look, Looks, Pen
from fedpc.drawing.layout import MARK_LENGTH, Point, Route
from fedpc.pooling.edge_evidence import effects_of, level
from fedpc.records.edges import MARKS_OF_SYMBOL, Edge, Mark
from fedpc.records.record import Record

NOTE_WIDTH = 440

_ROW = 21
_SWATCH = 66

_IN_A_CPDAG = {
    "-->": "A is a direct cause of B",
    "---": "One is a direct cause of the other; the data do not say which",
}
_IN_A_PAG = {
    "-->": "A is a cause of B",
    "o->": "B is not a cause of A: A causes B, or they share a hidden cause, or both",
    "<->": "Neither causes the other: they share a hidden cause",
    "o-o": "Either may cause the other, or they share a hidden cause",
    "---": "Both bear on which rows were selected",
    "--o": "A is a cause of B, or bears on which rows were selected",
}
_IN_A_MARKOV_NETWORK = {"---": "Dependent even when all other variables are held fixed"}
_WITH_CYCLES = {
    "-->": "A drives B",
    "<->": "A and B drive each other",
    "---": "Directly connected; the data do not say which way",
}
_MEANINGS = {
    "cpdag": _IN_A_CPDAG,
    "dag": _IN_A_CPDAG,
    "pag": _IN_A_PAG,
    "pag summary": _IN_A_PAG,
    "undirected": _IN_A_MARKOV_NETWORK,
    "cyclic": _WITH_CYCLES,
}


class Entry(NamedTuple):
    marks: tuple[Mark, Mark]
    pen: Pen
    meaning: str


def meanings(result: Record) -> dict[str, str]:
    """Tell what each symbol says of an edge from A to B, in this kind of graph."""
    return {} if "contrast" in result.settings else _MEANINGS[result.kind]


def pen_meanings(result: Record, looks: Collection[Look]) -> dict[str, str]:
    """Explain the pens that these looks use, and no others."""
    known = _of_signs(result) | {
        "sole": "One site shows it, and the others do not",
        "unconfirmed": "Only one site could answer its closest test",
        "possible": "Possible: in some of the structures that fit all sites",
        "undecided": "Undecided: the search could not settle it",
        "untested": "Untested: no site could test the pair",
    }
    used = {name for look in looks for name in (look.name, look.halo)}
    return {name: meaning for name, meaning in known.items() if name in used}


def legend(result: Record, edges: Collection[Edge], looks: Collection[Look]) -> list[Entry]:
    """Explain the symbols of these edges, and the pens of these looks."""
    symbols = {edge.symbol for edge in edges}
    pens = PENS | {it.halo: Pen(HALOS[it.halo], halo=HALOS[it.halo]) for it in looks if it.halo}
    return [
        Entry(MARKS_OF_SYMBOL[symbol], PENS["present"], meaning)
        for symbol, meaning in meanings(result).items()
        if symbol in symbols
    ] + [
        Entry(("tail", "tail"), pens[name], meaning)
        for name, meaning in pen_meanings(result, looks).items()
    ]


def with_legend(figure: Element, size: Point, entries: Sequence[Entry], note: str = "") -> str:
    """Return the SVG of a drawn figure, with its legend and a note beneath."""
    below = svg.group()
    width, middle = size.real, size.imag + _ROW / 4
    for entry in entries:
        middle += _ROW
        _draw_swatch(below, entry, middle * 1j)
        svg.write(below, entry.meaning, complex(_SWATCH + 10, middle))
        width = max(width, _SWATCH + 10 + svg.text_width(entry.meaning))
    width = max(width, min(svg.text_width(note), NOTE_WIDTH))
    bottom = svg.write_lines(below, note, (middle + 0.6 * _ROW) * 1j, width, fill=svg.QUIET)
    centred = Element("g", transform=f"translate({(width - size.real) / 2:.0f},0)")
    centred.append(figure)
    return svg.document(complex(width, bottom), centred, below)


def note_on(result: Record, looks: Looks, heavier: str) -> str:
    """Say what `heavier` lines or cells stand for, and what a contrast compares."""
    sentences = [f"{heavier} have {looks.weight_name}."] * looks.is_weighted
    if "contrast" in result.settings:
        sentences += [effect.meaning for effect in effects_of(result)[:1]]
    return " ".join(sentences)


def cut_off(result: Record) -> str:
    """Say how stable an edge of a consensus has to be."""
    share, runs = result.settings.get("threshold"), result.settings.get("bootstrap")
    return f"An edge needs {100 * share:g}% of the {runs:,} runs." if share and runs else ""


def swatch(entry: Entry) -> str:
    """Draw a legend entry's sample edge by itself."""
    sample = svg.group()
    _draw_swatch(sample, entry, 7j)
    return svg.document(complex(_SWATCH, 14), sample, margin=1)


def _of_signs(result: Record) -> dict[str, str]:
    effects = effects_of(result)
    if not effects:
        return {}
    if "contrast" in result.settings:
        groups = result.settings.get("groups")
        where = "in {} than in {}".format(*groups) if groups else ""
        return {
            "positive": f"Higher {where}" if groups else "Positive difference",
            "negative": f"Lower {where}" if groups else "Negative difference",
            "unclear": f"No difference found, at a false discovery rate of {level(result):g}",
            "present": "Could not be compared",
        }
    return {
        "positive": "Positive: they rise together",
        "negative": "Negative: one falls as the other rises",
        "unclear": "Sign unclear: the 95% interval includes 0",
        "present": "No estimate, or one for each level of a category",
    }


def _draw_swatch(parent: Element, entry: Entry, left: Point) -> None:
    tips = left + 12, left + _SWATCH - 12
    start = tips[0] + MARK_LENGTH * (entry.marks[0] != "tail")
    end = tips[1] - MARK_LENGTH * (entry.marks[1] != "tail")
    route = Route([start, start, end, end], tips)
    svg.draw_line(svg.add(parent, "g"), route, entry.marks, entry.pen, 1.8)
    for letter, at in (("A", left + 4), ("B", left + _SWATCH - 4)):
        svg.write(parent, letter, at, text_anchor="middle", font_size=11)
