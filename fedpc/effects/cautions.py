"""What a reader must know before trusting a batch of estimates."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fedpc.base.names import listed
from fedpc.effects.codings import Coding, Codings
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
    def pair(self) -> str:
        return f"{self.codings.x.name} - {self.codings.y.name}"


# A dictionary settles all of these.
_ABOUT_VARIABLES: dict[str, Callable[[Coding], bool]] = {
    "Taken as evenly spaced numbers, which is wrong for categories with no order: {}. A dictionary "
    "can declare those nominal.": lambda it: it.stepped,
    "Two values in some samples and more in others, so only slopes are pooled, and a unit may "
    "not mean the same everywhere: {}.": lambda it: it.mixed,
    "Labels count in alphabetical order, as no = 0 and yes = 1, and sites cannot compare theirs: "
    "{}. Unless all use the same labels, fix the order in a dictionary.": lambda it: it.labelled,
}


def cautions(outcomes: Sequence[Outcome]) -> list[str]:
    """Return one warning for each kind of doubt, naming the variables or pairs that it concerns."""
    concerned: dict[str, dict[str, None]] = defaultdict(dict)
    opposed: dict[str, dict[str, None]] = defaultdict(dict)
    for outcome in outcomes:
        if (effect := outcome.effect) is None:
            continue
        undeclared = [it for it in outcome.codings if not it.entry]
        for warning, applies in _ABOUT_VARIABLES.items():
            concerned[warning] |= {it.name: None for it in undeclared if applies(it)}
        for warning, holds in _about_a_pair(effect, outcome).items():
            concerned[warning] |= {outcome.pair: None} if holds else {}
        for site in _against_the_rest(effect):
            opposed[site][outcome.pair] = None
    return [warning.format(listed(names)) for warning, names in concerned.items() if names] + [
        f"Site {site!r} points clearly the other way from the rest on: {listed(pairs)}. Its "
        "people may differ, or it may code one of these variables backwards."
        for site, pairs in opposed.items()
    ]


def _about_a_pair(effect: Effect, outcome: Outcome) -> dict[str, bool]:
    return {
        "Some sample's outcome is perfectly predicted in part of its rows (separation), so it used "
        "Firth's penalised fit: {}.": outcome.penalised,
        "Most samples have only a few events, which biases their mean if the exposure is skewed: "
        "{}. A 0/1 exposure would be fitted to all samples at once.": outcome.few_events,
        "The samples have too few events for estimates of their own, so one odds ratio was fitted "
        "to all, and is no mean of theirs: {}.": effect.one_stage,
        "Some sites' intervals are vastly wider than others': {}. Unless their sizes explain "
        "that, check that they use the same units.": _widths_differ(effect),
        "Only one sample answered, so the interval allows for no difference between sites: {}.": (
            effect.samples == 1
        ),
        "Samples differ far more than by chance (I² above 90%), so their mean says little: {}. "
        "Check units and coding.": effect.i2 > _VAST_SPREAD,
    }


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
