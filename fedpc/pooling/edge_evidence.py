"""What stands behind an edge, in the terms that pictures and tables share."""

import math
from collections import Counter, defaultdict

from msgspec.structs import replace

from fedpc.base.choices import COMBINERS
from fedpc.base.errors import InputError
from fedpc.base.p_values import stated
from fedpc.pooling.combiners import combine
from fedpc.records.edges import Confidence, Edge, SiteEvidence
from fedpc.records.effects import Effect
from fedpc.records.record import Record

DEFAULT_LEVEL = 0.05


def sole_site(result: Record, edge: Edge) -> str | None:
    """Name the site on which an edge's closest test rests, if the study has several.

    That is the only site to answer it, or else the only one to show the edge by itself, provided
    that the others are known not to show it even together.
    """
    if len(result.sites) < 2 or edge.status != "present":
        return None
    sites = answering(edge)
    if len(sites) == 1:
        return sites[0].name
    showing = [site for site in sites if _shows_edge(site, level(result))]
    if len(showing) != 1 or _combiner(result) not in COMBINERS:
        return None
    others = [math.exp(it.log_p) for it in sites if it is not showing[0] and it.log_p is not None]
    if others and combine(others, _combiner(result)) <= level(result):
        return None
    return showing[0].name


def answering(edge: Edge) -> list[SiteEvidence]:
    return [it for it in edge.evidence if it.log_p is not None or it.gain is not None]


def sites_showing(result: Record, edge: Edge) -> list[str]:
    """Name the sites that show an edge by themselves, or in a contrast its difference."""
    if "contrast" in result.settings:
        own = edge.effect.sites if edge.effect else []
        return [it.name for it in own if (it.low or 0) > 0 or (it.high or 0) < 0]
    return [site.name for site in edge.evidence if _shows_edge(site, level(result))]


def _combiner(result: Record) -> str:
    return result.settings.get("combine") or "fisher"


def _shows_edge(site: SiteEvidence, alpha: float) -> bool:
    if site.gain is not None:
        return site.gain > 0
    return site.log_p is not None and site.log_p <= math.log(alpha)


def arrows_apart(result: Record) -> list[Edge]:
    """Return the edges pointing right, with a pair that is joined both ways as two arrows."""
    edges = []
    for edge in result.edges:
        if result.kind == "cyclic" and edge.symbol == "<->":
            edges += [replace(it, marks=("tail", "arrow")) for it in (edge, edge.reversed())]
        else:
            edges.append(edge.pointing_right())
    return edges


def level(result: Record) -> float:
    """Return the p-value up to which a test shows dependence."""
    return result.settings.get("alpha") or DEFAULT_LEVEL


def strength(edge: Edge) -> float | None:
    """Return the gain in score, or else -log10 of the edge's largest p-value."""
    if edge.gain is not None or edge.log_p is None:
        return edge.gain
    return abs(edge.log_p) / math.log(10)


def confidence_by_pair(result: Record) -> dict[tuple[str, str], Confidence]:
    """Index the shares of subsampled runs by pair, both ways round."""
    return {
        pair: entry
        for entry in result.confidence or ()
        for pair in ((entry.a, entry.b), (entry.b, entry.a))
    }


def sign(result: Record, effect: Effect) -> int:
    """Return 1 or -1, or 0 if the effect may be nothing: by its q-value, or its intervals."""
    if effect.q is not None:
        is_clear = effect.q <= (DEFAULT_LEVEL if result.settings.get("fdr") else level(result))
    else:
        # A few sites leave the mean over sites vague, however sure each of them is of the sign.
        signs = {site.estimate > 0 for site in effect.sites if site.estimate is not None}
        agreed = len(signs) == 1 or not effect.differs
        common = (agreed and effect.common) or effect
        is_clear = max(effect.low, common.low) > 0 or min(effect.high, common.high) < 0
    return is_clear * (1 if effect.estimate > 0 else -1)


def effects_of(result: Record) -> list[Effect]:
    return [edge.effect for edge in result.edges if edge.effect]


def require_effects(result: Record) -> list[Effect]:
    if effects := effects_of(result):
        return effects
    raise InputError("This result has no effects. Learn it with --effects.")


def spread(effect: Effect, *, with_i2: bool = True) -> str:
    """Say how much sites differ, how many subjects show the edge, and its q-value, if known."""
    parts = [f"I² {effect.i2:.0%}"] * (with_i2 and effect.samples > 1)
    if effect.prevalence is not None:
        parts.append(f"prevalence {effect.prevalence:.0%}")
    if effect.q is not None:
        parts.append(f"q {stated(effect.q, sign='')}")
    return ", ".join(parts)


def shown_names(result: Record) -> dict[str, str]:
    """Map each variable to its label, or its name. A label that two would share gets the name."""
    label = {name: result.labels.get(name) or name for name in result.variables}
    uses = Counter(label.values())
    return {
        name: text if uses[text] == 1 or text == name else f"{text} ({name})"
        for name, text in label.items()
    }


def tiers_of(result: Record) -> dict[str, list[str]]:
    """Name the tiers that have variables, if at least two do. Those in none come last."""
    tiers = (result.settings.get("knowledge") or {}).get("tiers")
    if not tiers:
        return {}
    from fedpc.knowledge.background import Knowledge

    later = Knowledge(tiers=tiers).rules(result.variables).later
    members: dict[int, list[str]] = defaultdict(list)
    others: list[str] = []
    for name, earlier, after in zip(result.variables, later.sum(1), later.sum(0), strict=True):
        (members[earlier] if earlier or after else others).append(name)
    named = {f"Tier {at}": members[earlier] for at, earlier in enumerate(sorted(members), start=1)}
    return named | ({"No tier": others} if named and others else {})


def origin_in_words(edge: Edge) -> str | None:
    return edge.origin and ("by knowledge" if edge.origin == "knowledge" else f"by a {edge.origin}")
