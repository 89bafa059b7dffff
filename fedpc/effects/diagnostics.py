"""What a reader must know before trusting a batch of estimates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fedpc.effects.codings import Codings
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc.records.effects import Effect

# Shares of I² from which opposite signs are no accident, and from which a mean says little.
_CLEAR_SPREAD, _VAST_SPREAD = 0.5, 0.9
_OTHER_UNITS = 30


class Outcome(NamedTuple):
    """An effect, or the `obstacle` to one.

    Attributes:
        penalised: Some sample needed Firth's penalty.
        few_events: Most of the estimates that were averaged rest on a handful of events.
    """

    codings: Codings
    effect: Effect | None
    obstacle: str | None = None
    penalised: bool = False
    few_events: bool = False

    @property
    def pair(self) -> tuple[str, str]:
        return self.codings.x.name, self.codings.y.name


def effect_diagnostics(outcomes: Sequence[Outcome]) -> Iterator[Diagnostic]:
    """Yield one diagnostic for each kind of doubt, with the variables or pairs that it concerns."""
    found = [(outcome, outcome.effect) for outcome in outcomes if outcome.effect]
    undeclared = [it for outcome, _ in found for it in outcome.codings if not it.entry]
    for code, names in (
        (Code.EVENLY_SPACED, [it.name for it in undeclared if it.stepped]),
        (Code.PARTLY_BINARY, [it.name for it in undeclared if it.mixed]),
        (Code.ALPHABETICAL_LABELS, [it.name for it in undeclared if it.labelled]),
    ):
        if names:
            yield code(variables=names)
    for code, pairs in (
        (Code.SEPARATION, [it.pair for it, _ in found if it.penalised]),
        (Code.FEW_EVENTS, [it.pair for it, _ in found if it.few_events]),
        (Code.ONE_STAGE, [it.pair for it, effect in found if effect.one_stage]),
        (Code.UNEQUAL_INTERVALS, [it.pair for it, effect in found if _widths_differ(effect)]),
        (Code.ONE_SAMPLE, [it.pair for it, effect in found if effect.samples == 1]),
        (Code.HETEROGENEITY, [it.pair for it, effect in found if effect.i2 > _VAST_SPREAD]),
    ):
        if pairs:
            yield code(pairs=dict.fromkeys(pairs))
    opposed = defaultdict(list)
    for outcome, effect in found:
        for site in _against_the_rest(effect):
            opposed[site].append(outcome.pair)
    for site, pairs in opposed.items():
        yield Code.OPPOSITE_EFFECT(sites=[site], pairs=dict.fromkeys(pairs))


def _widths_differ(effect: Effect) -> bool:
    """A site in other units can take all the weight or none, and leave I² unremarkable."""
    widths = [(site.high or 0) - (site.low or 0) for site in effect.sites if site.weight]
    return bool(widths) and max(widths) > _OTHER_UNITS * min(widths)


def _against_the_rest(effect: Effect) -> list[str]:
    """Name the sites whose interval lies on the other side of 0 from most that exclude it."""
    above = [site.name for site in effect.sites if (site.low or 0) > 0]
    below = [site.name for site in effect.sites if (site.high or 0) < 0]
    if effect.i2 < _CLEAR_SPREAD or len(above) == len(below):
        return []
    return min(above, below, key=len)
