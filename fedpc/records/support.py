"""What stands behind an edge, in the terms that pictures and tables share."""

import math

from msgspec.structs import replace

import fedpc
from fedpc.records.edges import Confidence, Edge, SiteEvidence
from fedpc.records.record import Record
from fedpc.records.run import SiteSummary


def sole_site(result: Record, edge: Edge) -> str | None:
    """Name the site on which an edge rests, if the study has several and it rests on one.

    That is the only site to show the edge by itself, provided that the others do not show it
    even together. Nothing is claimed if a site has the pair, but lacks a conditioning variable
    of the one test that is on record: it may well show the edge in every test that it can answer.
    """
    if len(result.sites) < 2 or edge.status != "present":
        return None
    showing = [site for site in edge.evidence if _shows_edge(site, level(result))]
    if len(showing) != 1 or any(_lacks_only_a_condition(site, edge) for site in result.sites):
        return None
    others = [it.log_p for it in edge.evidence if it is not showing[0] and it.log_p is not None]
    if others:
        combiner = result.settings.get("combine") or "fisher"
        if fedpc.combine([math.exp(log_p) for log_p in others], combiner) <= level(result):
            return None
    return showing[0].name


def _shows_edge(site: SiteEvidence, alpha: float) -> bool:
    if site.gain is not None:
        return site.gain > 0
    return site.log_p is not None and site.log_p <= math.log(alpha)


def _lacks_only_a_condition(site: SiteSummary, edge: Edge) -> bool:
    held = site.variables.keys()
    return {edge.a, edge.b} <= held and not set(edge.given) <= held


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
    return result.settings.get("alpha") or 0.05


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
