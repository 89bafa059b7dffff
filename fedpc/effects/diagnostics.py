"""What a reader must know before trusting a batch of estimates."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from fedpc.base.names import listed
from fedpc.base.p_values import stated
from fedpc.effects.meta_analysis import Outcome
from fedpc.pooling.false_discoveries import q_values
from fedpc.pooling.random_effects import NORMAL_QUANTILE
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc.records.effects import CHECK_LEVEL, Effect


def correct_checks(outcomes: Sequence[Outcome]) -> None:
    """Turn the effects' p-values into q-values over them all, and mark the sites that differ."""
    heads = [outcome.effect for outcome in outcomes if outcome.effect]
    effects = [effect for head in heads for effect in head.each]
    for name in ("heterogeneity_q", "proportional_q"):
        checked = [effect for effect in effects if getattr(effect, name) is not None]
        q = q_values(np.array([getattr(effect, name) for effect in checked]))
        for effect, value in zip(checked, q.tolist(), strict=True):
            setattr(effect, name, value)
    for effect in effects:
        if effect.differs:
            _set_apart(effect)
    for head in heads:
        for twin in (it for it in head.levels if it.level == head.level):
            head.heterogeneity_q, head.proportional_q = twin.heterogeneity_q, twin.proportional_q


def _set_apart(effect: Effect) -> None:
    """Leave out the site that is furthest from the median, until the rest agree."""
    sites = [site for site in effect.sites if site.weight and site.high != site.low]
    estimates = np.array([site.estimate for site in sites])
    weights = (
        np.array([2 * NORMAL_QUANTILE / ((it.high or 0) - (it.low or 0)) for it in sites]) ** 2
    )
    order = np.argsort(-weights * (estimates - np.median(estimates if sites else 0)) ** 2)
    for count in range(1, (len(sites) + 1) // 2):
        rest = order[count:]
        deviations = estimates[rest] - np.average(estimates[rest], weights=weights[rest])
        if special.chdtrc(len(rest) - 1, weights[rest] @ deviations**2) > CHECK_LEVEL / 5:
            for at in order[:count]:
                sites[at].apart = True
            return


def effect_diagnostics(outcomes: Sequence[Outcome]) -> Iterator[Diagnostic]:
    """Yield one diagnostic for each kind of doubt, with the variables or pairs that it concerns."""
    found = [(outcome, outcome.effect) for outcome in outcomes if outcome.effect]
    stepped = [it.codings.y for it, _ in found] + [it.codings.x for it, e in found if not e.levels]
    unchecked = [coding for it, _ in found for coding in it.codings if coding.labels_unchecked]
    for code, codings in (
        (Code.EVENLY_SPACED, [it for it in stepped if it.stepped and not it.entry]),
        (Code.ALPHABETICAL_LABELS, unchecked),
    ):
        if codings:
            yield code(variables=[coding.name for coding in codings])
    for code, pairs in (
        (Code.SEPARATION, [it.pair for it, _ in found if it.penalised]),
        (Code.ONE_STAGE, [it.pair for it, effect in found if effect.one_stage]),
        (Code.ONE_SITE, [it.pair for it, effect in found if effect.heterogeneity_q is None]),
    ):
        if pairs:
            yield code(pairs=dict.fromkeys(pairs))
    effects = [effect for _, head in found for effect in head.each]
    differing = [effect for effect in effects if effect.differs]
    changing = [effect for effect in effects if effect.changes]
    for code, cases in (
        (Code.HETEROGENEITY, [(it, it.apart and f"at {listed(it.apart)}") for it in differing]),
        (
            Code.HAZARDS_NOT_PROPORTIONAL,
            [(it, f"q {stated(it.proportional_q or 0)}") for it in changing],
        ),
        (
            Code.CURVED_COVARIATES,
            [(e, f"{it.with_curves:+.3g}") for it, e in found if it.with_curves is not None],
        ),
    ):
        if cases:
            yield code(
                pairs=[(effect.x, effect.y) for effect, _ in cases],
                sites=[site for it, _ in cases for site in it.apart if code is Code.HETEROGENEITY],
                cases=[_case(effect, remark or None) for effect, remark in cases],
            )


def _case(effect: Effect, remark: str | None) -> str:
    remarks = ", ".join(filter(None, (effect.level, remark)))
    return f"{effect.x} - {effect.y}" + f" ({remarks})" * bool(remarks)
