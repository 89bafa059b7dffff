"""How each kind of edge looks, and what it means in plain words."""

from collections.abc import Collection
from typing import NamedTuple

from fedpc.records.edges import MARKS_OF_SYMBOL, Edge, Mark
from fedpc.records.record import Record


class Pen(NamedTuple):
    colour: str
    dashes: str = "none"


# The colours stay apart for colour-blind readers.
PENS = {
    "present": Pen("#27384b"),
    "sole": Pen("#d55e00"),
    "possible": Pen("#7f9cc0", "5 4"),
    "undecided": Pen("#b07aa1", "1.5 3.5"),
    "untested": Pen("#b9bfc7", "1.5 3.5"),
}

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
_OF_A_PEN = {
    "sole": "Rests on a single site: the others do not show it, or cannot test it",
    "possible": "Possible: in some of the structures that fit all sites",
    "undecided": "Undecided: time ran out",
}


class Entry(NamedTuple):
    marks: tuple[Mark, Mark]
    pen: Pen
    meaning: str


def meanings(result: Record) -> dict[str, str]:
    """Tell what each symbol says of an edge from A to B, in this kind of graph."""
    return _MEANINGS[result.kind]


def legend(result: Record, edges: Collection[Edge], pens: Collection[str]) -> list[Entry]:
    """Explain the symbols and pens that a picture uses, and no others."""
    symbols = {edge.symbol for edge in edges}
    return [
        Entry(MARKS_OF_SYMBOL[symbol], PENS["present"], meaning)
        for symbol, meaning in meanings(result).items()
        if symbol in symbols
    ] + [
        Entry(("tail", "tail"), PENS[pen], meaning)
        for pen, meaning in _OF_A_PEN.items()
        if pen in pens
    ]
