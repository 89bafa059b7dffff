"""Pool a batch of regressions in two rounds: one for tau², and one for weights that include it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import special

from fedpc.base.arrays import Bools, Floats
from fedpc.base.names import listed
from fedpc.effects.causal_graph import Sites
from fedpc.effects.codings import Codings
from fedpc.effects.rare_events import in_one_stage
from fedpc.pooling import random_effects
from fedpc.pooling.random_effects import Sums, heterogeneity, margin_within
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies
from fedpc.questions.effect import EffectSize
from fedpc.records.effects import Effect, Interval, Kind, SiteEffect


class Wanted(NamedTuple):
    """A regression of y on x and `given`, and what its coefficient will mean."""

    x: str
    y: str
    given: Sequence[str]
    kind: Kind
    proviso: str = ""

    @property
    def meaning(self) -> str:
        adjusted = f"adjusted for {listed(self.given, most=30)}" if self.given else "unadjusted"
        what = f"The {self.kind} effect of {self.x} on {self.y}"
        if self.kind == "association":
            what = f"How {self.y} differs with {self.x}"
        return f"{what}, {adjusted}. {self.proviso}".rstrip()


class Outcome(NamedTuple):
    """An effect, or the `obstacle` to one.

    Attributes:
        penalised: Some sample needed a prior.
        with_curves: The common estimate when covariates get curves, if that is clearly another.
    """

    codings: Codings
    effect: Effect | None
    obstacle: str | None = None
    penalised: bool = False
    with_curves: float | None = None

    @property
    def pair(self) -> tuple[str, str]:
        return self.codings.x.name, self.codings.y.name


def meta_analyse(
    sites: Sites,
    question: EffectSize,
    wanted: Sequence[Wanted],
    codings: Sequence[Codings],
    queries: Queries,
    first: Replies,
) -> list[Outcome]:
    """Return each pooled effect, from the `first` replies on. Its checks are not yet corrected."""
    scales = [coding.scale(question) for coding in codings]
    plain, ratios = question.finish(first.total), np.char.startswith(scales, "log")
    binary = np.array([it.x.nominal or (it.x.two_valued and not it.x.mixed) for it in codings])
    binary |= bool(getattr(question, "level", None))
    first_or_step, rare, obstacles = in_one_stage(sites, question, queries, first, ratios, binary)
    common = question.finish(first_or_step.total)
    tau2, i2 = heterogeneity(common)
    second = deepcopy(first_or_step)
    if len(again := np.flatnonzero(tau2 * ~rare)):
        second.fill(again, sites.inquire(question, replace(queries[again], argument=tau2[again])))
    sums = question.finish(second.total)
    margins = np.maximum(random_effects.margin(sums), random_effects.margin_of_common(sums) * rare)
    means, commons = _intervals(sums, margins), _intervals(common, margin_within(common))
    predictions = _intervals(sums, random_effects.margin_of_prediction(sums, tau2))
    by_site, agreement = _by_site(question, first, second), common.agreement
    trends = _variant(sites, question, queries, np.equal(scales, "log hazard"), over_time=True)
    trend_p = 2 * special.ndtr(-np.abs(trends.mean) * np.sqrt(trends.weight))
    # Under masks, sums so like the first would be further equations for each site's own.
    may_bend = (~sites.tabulated[queries.given] & (queries.given != PAD)).any(axis=1) & ~rare
    may_bend &= bool(first.by_site) and not question.curved
    curves = _variant(sites, question, queries, may_bend, curved=True)
    bent = (curves.parts == plain.parts) & (np.abs(curves.mean - plain.mean) > margin_within(plain))

    def outcome(at: int) -> Outcome:
        asked, coding, scale = wanted[at], codings[at], scales[at]
        if obstacle := obstacles.get(at) or _silence(second, at):
            return Outcome(coding, None, obstacle)
        effect = Effect(
            x=asked.x,
            y=asked.y,
            **msgspec.structs.asdict(means[at]),
            scale=scale,
            common=commons[at],
            prediction=predictions[at] if sums.parts[at] > 2 else None,
            i2=i2[at].item(),
            tau2=tau2[at].item(),
            heterogeneity_q=agreement[at].item() if sums.parts[at] > 1 else None,
            proportional_q=trend_p[at].item() if trends.parts[at] else None,
            samples=int(second.total.samples[at]),
            given=list(asked.given),
            kind=asked.kind,
            one_stage=bool(rare[at]),
            meaning=asked.meaning,
            sites=[column[at] for column in by_site],
        )
        penalised = bool(second.total.values["penalised"][at])
        return Outcome(coding, effect, None, penalised, curves.mean[at] if bent[at] else None)

    return list(map(outcome, range(len(wanted))))


def _variant(
    sites: Sites, question: EffectSize, queries: Queries, chosen: Bools, **changes: bool
) -> Sums:
    """Return the sums of the `chosen` regressions, asked in another way."""
    sums = Sums(*np.zeros((len(Sums._fields), len(queries))))
    if chosen.any():
        total = sites.inquire(msgspec.structs.replace(question, **changes), queries[chosen]).total
        for column, values in zip(sums, question.finish(total), strict=True):
            column[chosen] = values
    return sums


def _intervals(sums: Sums, margins: Floats) -> list[Interval]:
    pairs = zip(sums.mean.tolist(), margins.tolist(), strict=True)
    return [Interval(mean, mean - margin, mean + margin) for mean, margin in pairs]


def _by_site(question: EffectSize, first: Replies, second: Replies) -> list[list[SiteEffect]]:
    columns, totals = [], second.total.values["weight"].tolist()
    for name, reply in first.by_site.items():
        sums, last = question.finish(reply), second.by_site[name]
        own, weights = _intervals(sums, margin_within(sums)), last.values["weight"].tolist()
        columns.append(
            [
                SiteEffect(
                    name, it.estimate, it.low, it.high, weight / total, int(samples), rows=int(rows)
                )
                if weight
                else SiteEffect(name, reason=Reason(reason or Reason.WRONG_KIND).explanation)
                for it, weight, total, samples, rows, reason in zip(
                    own, weights, totals, last.samples, last.rows, last.reason, strict=True
                )
            ]
        )
    return columns


def _silence(replies: Replies, at: int) -> str | None:
    if replies.total.values["weight"][at] > 0:
        return None
    reason = Reason(replies.total.reason[at] or Reason.UNSTABLE)
    if reason == Reason.NOT_MEASURED:
        return "no site has data on all the variables that it needs"
    return f"no site could answer ({reason.explanation})"
