"""From wanted regressions to their effects: one number, one for each level, or none."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from msgspec.structs import asdict, replace

from fedpc.base.names import loose_key
from fedpc.effects.causal_graph import Sites
from fedpc.effects.codings import Codings
from fedpc.effects.meta_analysis import Outcome, Wanted, meta_analyse
from fedpc.queries.batches import Queries
from fedpc.questions.detail import Detail
from fedpc.questions.effect import EffectSize
from fedpc.records.effects import Effect

# The p-value below which sites that may code a variable differently are taken to do so.
_DISAGREEMENT = 0.01
# Intervals that differ by this factor in width are in different units.
_OTHER_UNITS = 30


def question_for(sites: Sites, *, standardised: bool, curves: bool) -> EffectSize:
    return EffectSize(
        test=sites.test_name,
        scale="standardised" if standardised else sites.effect_scale,
        curved=curves or sites.test_name == "flexible",
    )


def regress(sites: Sites, wanted: Sequence[Wanted], question: EffectSize) -> list[Outcome]:
    """Return for each regression its pooled effect, or the reason why it has none."""
    if not wanted:
        return []
    number = {name: at for at, name in enumerate(sites.variables)}
    queries = Queries.of(
        (number[x], number[y], map(number.__getitem__, z)) for x, y, z, *_ in wanted
    )
    first = sites.inquire(question, queries)
    declared = sites.dictionary.variables if sites.dictionary else ()
    entries = {loose_key(entry.name): entry for entry in declared}
    codings = [Codings.of(it.x, it.y, first.total, at, entries) for at, it in enumerate(wanted)]
    unsettled = [at for at, coding in enumerate(codings) if coding.needs_labels]
    if unsettled and sites.offers("detail"):
        total = sites.inquire(Detail(**asdict(question)), queries[np.array(unsettled)]).total
        for place, at in enumerate(unsettled):
            codings[at] = Codings.of(wanted[at].x, wanted[at].y, total, place, entries)

    batches: dict[EffectSize, list[int]] = defaultdict(list)
    for at, coding in enumerate(codings):
        if not coding.obstacle:
            # Log odds at some sites cannot be pooled with slopes at others, so all give slopes.
            slopes = coding.y.mixed and question.scale == "natural"
            asked = replace(question, scale="slope") if slopes else question
            for level in coding.x.contrasts:
                batches[Detail(**asdict(asked), level=level)].append(at)
            if not coding.x.nominal:
                batches[asked].append(at)
    found: list[list[Outcome]] = [[] for _ in wanted]
    for asked, places in batches.items():
        chosen = np.array(places)
        replies = first.of(chosen) if asked == question else sites.inquire(asked, queries[chosen])
        own = [wanted[at] for at in places], [codings[at] for at in places], queries[chosen]
        for at, outcome in zip(places, meta_analyse(sites, asked, *own, replies), strict=True):
            found[at].append(_explained(outcome, asked))
    return list(map(_as_one, codings, found))


def _explained(outcome: Outcome, question: EffectSize) -> Outcome:
    """Say what the effect's unit is, or withhold it if that differs between sites."""
    coding, effect = outcome.codings, outcome.effect
    if effect is None:
        return outcome
    if obstacle := _incomparable(coding, effect, in_units=question.scale != "standardised"):
        return Outcome(coding, None, obstacle)
    if isinstance(question, Detail) and question.level:
        effect.level = coding.x.contrasts[question.level]
    effect.meaning = f"{effect.meaning} {coding.units(effect)}".rstrip()
    return outcome


def _incomparable(codings: Codings, effect: Effect, *, in_units: bool) -> str | None:
    differs = effect.heterogeneity_q is not None and effect.heterogeneity_q < _DISAGREEMENT
    opposed = len({site.estimate > 0 for site in effect.sites if site.estimate}) != 1
    for coding in (it for it in codings if not it.entry):
        if coding.mixed and differs:
            return (
                f"{coding.name!r} has two values in some samples and more in others, and their "
                "slopes differ. Agree on its coding in a dictionary"
            )
        if coding.labels_unchecked and differs and opposed:
            return (
                f"the sites point opposite ways, and may put the labels of {coding.name!r} in "
                "another order. Fix the order in a dictionary"
            )
    widths = [(site.high or 0) - (site.low or 0) for site in effect.sites if site.weight]
    in_doubt = (
        in_units
        and not effect.one_stage
        and any(
            it.continuous and not it.entry and (it is codings.x or effect.scale == "slope")
            for it in codings
        )
    )
    if in_doubt and widths and max(widths) > _OTHER_UNITS * min(widths):
        return (
            f"one site's interval is over {_OTHER_UNITS} times as wide as another's, as if they "
            "used different units. Give the units in a dictionary, or use --standardised"
        )
    return None


def _as_one(coding: Codings, outcomes: list[Outcome]) -> Outcome:
    """Put the effects of x's levels under its trend, or else under the clearest of them."""
    levels = [it.effect for it in outcomes if it.effect and it.effect.level]
    if coding.x.nominal and levels:
        clearest = max(levels, key=lambda it: abs(it.estimate) / (it.high - it.low))
        penalised = any(it.penalised for it in outcomes)
        return Outcome(coding, replace(clearest, levels=levels), None, penalised)
    trends = (it for it in outcomes if it.effect and not it.effect.level)
    failures = (it for it in outcomes if it.obstacle)
    outcome = next(chain(trends, failures), Outcome(coding, None, coding.obstacle))
    return outcome._replace(effect=outcome.effect and replace(outcome.effect, levels=levels))
