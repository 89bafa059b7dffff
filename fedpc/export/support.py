"""What stands behind an edge, in the terms that pictures and tables share."""

import math

from fedpc.combiners import combine
from fedpc.result import Confidence, Edge, Result


def sole_site(result: Result, edge: Edge) -> str | None:
    """Name the site on which an edge rests, if the study has several and it rests on one.

    That is the only site to show the edge by itself, provided that the others do not show it
    even together.
    """
    if len(result.sites) < 2 or edge.status != "present":
        return None
    if edge.gain is not None:
        showing = [site.name for site in edge.evidence if (site.gain or 0) > 0]
        return showing[0] if len(showing) == 1 else None
    alpha = result.settings.get("alpha", 0.05)
    p = {site.name: math.exp(site.log_p) for site in edge.evidence if site.log_p is not None}
    showing = [name for name in p if p[name] <= alpha]
    if len(showing) != 1:
        return None
    others = [p[name] for name in p if name != showing[0]]
    together = combine(others, result.settings.get("combine", "fisher")) if others else 1.0
    return showing[0] if together > alpha else None


def strength(edge: Edge) -> float | None:
    """Return the gain in score, or else -log10 of the edge's largest p-value."""
    if edge.gain is not None or edge.log_p is None:
        return edge.gain
    return abs(edge.log_p) / math.log(10)


def confidence_by_pair(result: Result) -> dict[tuple[str, str], Confidence]:
    """Index the shares of subsampled runs by pair, both ways round."""
    return {
        pair: entry
        for entry in result.confidence or ()
        for pair in ((entry.a, entry.b), (entry.b, entry.a))
    }
