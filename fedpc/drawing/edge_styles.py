"""How an edge looks, in every figure and in the report's matrix."""

import math
from typing import NamedTuple

from fedpc.pooling.edge_evidence import answering, effects_of, sign, sole_site, strength
from fedpc.records.edges import Edge
from fedpc.records.record import Record


class Pen(NamedTuple):
    colour: str
    dashes: str = "none"
    halo: str | None = None


# The colours stay apart for colour-blind readers.
PENS = {
    "present": Pen("#27384b"),
    "positive": Pen("#b2182b"),
    "negative": Pen("#2166ac"),
    "unclear": Pen("#98a2ad"),
    "sole": Pen("#d55e00"),
    "unconfirmed": Pen("#00876c"),
    "possible": Pen("#7f9cc0", "5 4"),
    "undecided": Pen("#b07aa1", "1.5 3.5"),
    "untested": Pen("#e3d9b4", "1.5 3.5"),
}
# An edge on one site is "sole" if the others do not show it, and "unconfirmed" if they cannot say.
HALOS = {"sole": "#fbc088", "unconfirmed": "#9fdfcb"}
_GRADED = ("present", "positive", "negative", *HALOS)

_OF_A_SIGN = {1: "positive", -1: "negative", 0: "unclear"}
# Sizes on these scales have no units, and so compare between edges.
SIZE_NAMES = {
    "standardised": "standardised effect",
    "partial correlation": "mean partial correlation",
    "difference": "difference",
}


class Look(NamedTuple):
    """`name` is a key of `PENS`, `weight` runs from 0 to 1, and `halo` is a key of `HALOS`."""

    name: str
    weight: float
    halo: str = ""

    @property
    def pen(self) -> Pen:
        return PENS[self.name]._replace(halo=HALOS.get(self.halo))


class Looks:
    """An edge weighs by its size where sizes compare, up to `ceiling`, and else by its evidence."""

    def __init__(self, result: Record) -> None:
        self._result = result
        effects = effects_of(result)
        self.is_signed = bool(effects)
        scales = {effect.scale for effect in effects}
        self.size_name = SIZE_NAMES.get(scales.pop()) if len(scales) == 1 else None
        # A few huge values would otherwise wash out the rest.
        sizes = sorted(abs(it.estimate) for it in effects if it.q is None or sign(result, it))
        self.ceiling = float(f"{sizes[int(0.98 * len(sizes))] if sizes else 0:.2g}") or 1.0
        self.is_weighted = bool(sizes if self.is_signed else result.present)

    def of(self, edge: Edge) -> Look:
        if edge.status != "present":
            return Look(edge.status, 0)
        lone = ""
        if sole_site(self._result, edge) is not None:
            lone = "sole" if len(answering(edge)) > 1 else "unconfirmed"
        # Where colour tells the sign, it cannot tell that too.
        name, halo = ("present", lone) if self.is_signed else (lone or "present", "")
        if edge.effect and edge.effect.has_direction:
            name = _OF_A_SIGN[sign(self._result, edge.effect)]
        if name == "unclear" and edge.effect and edge.effect.q is not None:
            return Look(name, 0, halo)
        if self.size_name:
            size = abs(edge.effect.estimate) if edge.effect else 0
            return Look(name, min(size / self.ceiling, 1), halo)
        # Slowly: p-values span hundreds of orders of magnitude.
        return Look(name, min(math.log10(max(strength(edge) or 1, 1)) / 2, 1), halo)

    @property
    def weight_name(self) -> str:
        if self.size_name:
            return f"a larger {self.size_name} (the scale ends at ±{self.ceiling:g})"
        return "stronger evidence"


def shade(look: Look) -> str:
    """Return the colour of a matrix's cell, which is paler for less weight."""
    depth = 0.65 if look.name == "unclear" else 1.0
    if look.name in _GRADED:
        depth = 0.25 + 0.75 * look.weight
    channels = bytes.fromhex(PENS[look.name].colour[1:])
    return "#" + bytes(round(255 - depth * (255 - value)) for value in channels).hex()


def shades(name: str) -> list[str]:
    """Return the range of a pen's shades, for a legend."""
    return [shade(Look(name, weight)) for weight in (0, 0.5, 1)]
