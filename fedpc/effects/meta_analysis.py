"""Estimate a batch of effects in two rounds: one for tau², and one for weights that include it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.base.names import listed, loose_key
from fedpc.effects.causal_graph import Sites
from fedpc.effects.codings import Codings
from fedpc.effects.diagnostics import Outcome
from fedpc.effects.rare_events import common_fit, has_few_events, has_small_cells
from fedpc.pooling.random_effects import heterogeneity, margin, margin_of_common, margin_within
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies, Reply
from fedpc.questions import Respondent
from fedpc.questions.effect import AskedScale, EffectSize
from fedpc.records.effects import Effect, Kind, Scale, SiteEffect

_ENDLESS = (
    "events are few, and one exposure has none or nothing else in every sample, so the odds ratio "
    "has no finite estimate"
)


class Wanted(NamedTuple):
    """A regression of y on x and `given`, and what its coefficient will mean."""

    x: str
    y: str
    given: Sequence[str]
    kind: Kind
    proviso: str = ""


def meta_analyse(sites: Sites, wanted: Sequence[Wanted], scale: AskedScale) -> list[Outcome]:
    """Return for each regression its pooled effect, or the reason why it has none."""
    if not wanted:
        return []
    question = EffectSize(test=sites.test_name, scale=scale)
    number = {name: at for at, name in enumerate(sites.variables)}
    queries = Queries.of(
        (number[x], number[y], map(number.__getitem__, z)) for x, y, z, *_ in wanted
    )
    first = sites.inquire(question, queries)
    declared = sites.dictionary.variables if sites.dictionary else ()
    entries = {loose_key(entry.name): entry for entry in declared}
    codings = [Codings.of(it.x, it.y, first.total, at, entries) for at, it in enumerate(wanted)]
    comparable = np.array([coding.obstacle is None for coding in codings])
    # Log odds at some sites cannot be pooled with slopes at others, so all are asked for slopes.
    mixed = comparable & [scale == "natural" and coding.y.mixed for coding in codings]
    slopes = iter(meta_analyse(sites, list(compress(wanted, mixed)), "slope"))

    pooled, unweighted = comparable & ~mixed, question.finish(first.total)
    logistic = np.array([scale == "natural" and coding.y.two_valued for coding in codings])
    exposed = np.array([coding.x.two_valued and not coding.x.mixed for coding in codings])
    few_events = has_few_events(sites, queries, unweighted, pooled & logistic)
    rare = pooled & logistic & exposed & (few_events | has_small_cells(unweighted))
    tau2, i2 = heterogeneity(unweighted)
    second = _reweighted(sites, question, queries, first, tau2 * (pooled & ~rare))
    second, endless = common_fit(sites, queries, unweighted, second, rare)
    sums = question.finish(second.total)
    tau2, i2 = np.where(rare, heterogeneity(sums), (tau2, i2))
    means, margins = sums.mean, margin(sums, _dof(second.total, queries, logistic))
    margins = np.maximum(margins, margin_of_common(sums) * rare)
    by_site = _by_site(question, queries, first, second, logistic)

    def outcome(at: int) -> Outcome:
        asked, coding, mean = wanted[at], codings[at], means[at].item()
        penalised = bool(second.total.values["penalised"][at])
        if endless[at]:
            return Outcome(coding, None, _ENDLESS)
        if obstacle := coding.obstacle or _silence(second.total, at):
            return Outcome(coding, None, obstacle)
        linear: Scale = "standardised" if scale == "standardised" else "slope"
        given_in: Scale = "log odds" if logistic[at] else linear
        meaning = _meaning(asked), asked.proviso, coding.units(given_in)
        effect = Effect(
            x=asked.x,
            y=asked.y,
            estimate=mean,
            low=mean - margins[at].item(),
            high=mean + margins[at].item(),
            scale=given_in,
            i2=i2[at].item(),
            tau2=tau2[at].item(),
            samples=int(sums.samples[at]),
            given=list(asked.given),
            kind=asked.kind,
            one_stage=bool(rare[at]),
            meaning=" ".join(filter(None, meaning)),
            sites=[column[at] for column in by_site],
        )
        return Outcome(coding, effect, None, penalised, bool(few_events[at] & ~rare[at]))

    return [next(slopes) if mixed[at] else outcome(at) for at in range(len(wanted))]


def _reweighted(
    sites: Respondent, question: EffectSize, queries: Queries, first: Replies, tau2: Floats
) -> Replies:
    """Ask again where tau² changes the weights."""
    second = deepcopy(first)
    if len(again := np.flatnonzero(tau2)):
        replies = sites.inquire(question, replace(queries[again], argument=tau2[again]))
        second.total.fill(again, replies.total)
        for name, reply in replies.by_site.items():
            second.by_site[name].fill(again, reply)
    return second


def _dof(reply: Reply, queries: Queries, logistic: Bools) -> Floats:
    """A lone least-squares fit has Student's t, here from its coarse rows. The rest are normal."""
    spare = np.maximum(reply.rows - 2 - (queries.given != PAD).sum(axis=1), 1)
    return np.where((reply.samples == 1) & ~logistic, spare, np.inf)


def _by_site(
    question: EffectSize, queries: Queries, first: Replies, second: Replies, logistic: Bools
) -> list[list[SiteEffect]]:
    """Give each site the common effect of its own samples."""
    columns, totals = [], second.total.values["weight"].tolist()
    for name, reply in first.by_site.items():
        sums, last = question.finish(reply), second.by_site[name]
        means, margins = sums.mean, margin_within(sums, _dof(reply, queries, logistic))
        own = np.column_stack([means, means - margins, means + margins]).tolist()
        weights = last.values["weight"].tolist()
        columns.append(
            [
                SiteEffect(name, mean, low, high, weight / totals[at], int(last.samples[at]))
                if weight
                else SiteEffect(name, reason=Reason(last.reason[at]).explanation)
                for at, (weight, (mean, low, high)) in enumerate(zip(weights, own, strict=True))
            ]
        )
    return columns


def _silence(total: Reply, at: int) -> str | None:
    if total.values["weight"][at] > 0:
        return None
    reason = Reason(total.reason[at] or Reason.UNSTABLE)
    if reason == Reason.NOT_MEASURED:
        return "no site has data on all the variables that it needs"
    return f"no site could answer ({reason.explanation})"


def _meaning(asked: Wanted) -> str:
    adjusted = f"adjusted for {listed(asked.given, most=30)}" if asked.given else "unadjusted"
    if asked.kind == "association":
        return f"How {asked.y} differs with {asked.x}, {adjusted}."
    return f"The {asked.kind} effect of {asked.x} on {asked.y}, {adjusted}."
