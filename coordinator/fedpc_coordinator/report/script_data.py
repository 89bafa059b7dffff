"""What the report's script needs, with variables as positions to keep large pages small."""

from statistics import median_high
from typing import Any

from fedpc.base.names import listed
from fedpc.base.p_values import SMALLEST_P
from fedpc.drawing.captions import decimals, has_i2, in_units, number, signed_number
from fedpc.drawing.edge_styles import Looks
from fedpc.drawing.forest import forest_svg
from fedpc.drawing.legend import meanings
from fedpc.drawing.networks import networks_of
from fedpc.pooling.edge_evidence import (
    effects_of,
    level,
    origin_in_words,
    shown_names,
    sites_showing,
    sole_site,
    strength,
)
from fedpc.queries.reasons import Reason
from fedpc.records.effects import Effect, Interval
from fedpc.results.result import Edge, Result, SiteEvidence

_FOREST_BYTES = 4_000_000


def script_data(result: Result) -> dict[str, Any]:
    at = {name: position for position, name in enumerate(result.variables)}
    looks, forests = Looks(result), _forest_plots(result)
    # Estimates on one scale line up in their column.
    digits = median_high(map(decimals, effects_of(result))) if looks.size_name else None

    held = {site.name: site.variables for site in result.sites}

    def evidence(site: SiteEvidence, edge: Edge) -> tuple[str, float | None, int, str | None]:
        value, reason = site.log_p if site.gain is None else site.gain, site.reason
        if reason == Reason.NOT_MEASURED.explanation and site.name in held:
            lacking = [it for it in (edge.a, edge.b, *edge.given) if it not in held[site.name]]
            reason = f"it lacks {listed(lacking)}" if lacking else reason
        return site.name, None if value is None else round(value, 4), site.samples, reason

    def described(edge: Edge) -> dict[str, Any]:
        edge, look = edge.pointing_right(), looks.of(edge)
        fields = {
            "a": at[edge.a],
            "b": at[edge.b],
            "symbol": edge.symbol,
            "status": edge.status,
            "pen": look.name,
            "logP": edge.log_p,
            "q": edge.q,
            "sure": edge.mark_confidence if any(edge.mark_confidence or ()) else None,
            "gain": edge.gain,
            "given": [at[name] for name in edge.given],
            "evidence": [evidence(site, edge) for site in edge.evidence] or None,
            "unanswered": edge.unanswered or None,
            "sole": sole_site(result, edge),
            "shownBy": sites_showing(result, edge) or None,
            "kept": edge.kept,
            "origin": origin_in_words(edge),
            "doubt": edge.doubt,
            "effect": edge.effect and _effect(result, edge.effect, digits),
            "forests": forests.get(frozenset((edge.a, edge.b))),
        }
        return {name: value for name, value in fields.items() if value is not None}

    # Sites that differ in a tenth of their variables can leave a million of these.
    untested: list[list[int]] = [[] for _ in at]
    for edge in result.edges:
        if edge.status == "untested":
            untested[at[edge.a]].append(at[edge.b])
    never_together = result.overlap.never_together if result.overlap else []
    return {
        "kind": result.kind,
        "scored": result.scored,
        "masked": bool(result.settings.get("masked")),
        "contrast": "contrast" in result.settings,
        "sample": "subject" if result.settings.get("combine") == "subjects" else "sample",
        "effectsBySite": any(effect.sites for effect in effects_of(result)),
        "alpha": level(result),
        "smallestP": SMALLEST_P,
        "threshold": result.settings.get("threshold"),
        "names": result.variables,
        "labels": list(shown_names(result).values()),
        "units": [result.units.get(name, "") for name in at],
        "sites": [site.name for site in result.sites],
        "networks": [
            {"name": it.name, "colour": it.colour, "members": [at[name] for name in it.members]}
            for it in networks_of(result)
        ],
        "meanings": meanings(result),
        "edges": [described(edge) for edge in result.edges if edge.status != "untested"],
        "untested": untested,
        "separations": [
            (at[it.a], at[it.b], it.log_p and round(it.log_p, 3), *[at[name] for name in it.given])
            for it in result.separating_sets
        ],
        "outright": result.outright,
        "ruledOut": [(at[a], at[b]) for a, b in result.ruled_out],
        "inDoubt": [(at[a], at[b]) for a, b in result.in_doubt],
        "neverTogether": [(at[a], at[b]) for a, b in never_together],
        "confidence": result.confidence
        and [(at[it.a], at[it.b], it.adjacent, it.orientations) for it in result.confidence],
    }


def _effect(result: Result, effect: Effect, shared_digits: int | None) -> dict[str, Any]:
    digits = decimals(effect) if shared_digits is None else shared_digits

    def written(of: Effect | Interval) -> dict[str, Any]:
        interval = f"{number(of.low, digits)} to {number(of.high, digits)}"
        return {
            "estimate": of.estimate,
            "written": signed_number(of.estimate, digits),
            "interval": interval,
        }

    return written(effect) | {
        "common": written(effect.common) if effect.common and has_i2(result, effect) else None,
        "scale": effect.scale,
        "units": in_units(result, effect),
        "i2": round(effect.i2, 2) if has_i2(result, effect) else None,
        "prevalence": effect.prevalence,
        "q": effect.q,
    }


def _forest_plots(result: Result) -> dict[frozenset[str], list[str]]:
    """Draw the edges' plots, the best supported first, while the page has room for them."""
    plots, room = {}, _FOREST_BYTES
    for edge in sorted(result.edges, key=lambda it: -(strength(it) or 0)):
        if edge.effect and room > 0:
            plots[frozenset((edge.a, edge.b))] = own = [
                forest_svg(result, [it]) for it in edge.effect.each
            ]
            room -= sum(map(len, own))
    return plots
