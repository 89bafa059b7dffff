"""Filling in the report's template."""

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from fedpc.drawing.legend import PENS, meanings
from fedpc.drawing.picture import Picture, can_draw, swatch
from fedpc.names import counted, listed
from fedpc.records.support import level, sole_site
from fedpc.result import Edge, Result, SiteEvidence, SiteSummary

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("study.js", "details.js", "matrix.js", "edges.js", "explorer.js")

_METHODS = {
    "pc": "The PC algorithm, which assumes that there are no hidden common causes.",
    "fci": "The FCI algorithm, which allows hidden common causes.",
    "dci": "DCI: what all structures that fit every site have in common. Hidden common causes "
    "are allowed, selection bias is not.",
    "undirected": "A Markov network, which shows direct dependence and claims nothing of causes.",
    "ges": "Greedy equivalence search on the sum of the sites' BIC scores, which assumes that "
    "there are no hidden common causes.",
}


def render_page(
    result: Result, labels: Sequence[str], brain: bytes | None, *, site_evidence: bool
) -> str:
    """Return the report, in which `labels` stand for the variables."""
    if not site_evidence:
        result = result.without_site_evidence()
    picture = Picture(result, labels) if can_draw(result) else None
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    data = _study(result, labels)
    return _template().render(
        result=result,
        labels=labels,
        method=_METHODS.get(result.method, result.method),
        statuses=Counter(edge.status for edge in result.edges),
        sole_edges=sum("sole" in edge for edge in data["edges"]),
        site_evidence=site_evidence,
        picture=picture,
        graph=picture and Markup(picture.svg(with_legend=False)),
        legend=[(Markup(swatch(it)), it.meaning) for it in (picture.legend if picture else [])],
        pens=PENS,
        brain=brain and base64.b64encode(brain).decode(),
        coverage=[_runs(site, result.variables) for site in result.sites],
        style=Markup((_ASSETS / "report.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, no name can end the element that holds the data.
        study=Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c")),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "listed": listed, "p_value": _p_value}
    return environment.get_template("report.html")


def _study(result: Result, labels: Sequence[str]) -> dict[str, Any]:
    """What the page's script needs, with variables as positions to keep large pages small."""
    at = {name: position for position, name in enumerate(result.variables)}

    def described(edge: Edge) -> dict[str, Any]:
        edge = edge.pointing_right()
        fields = {
            "a": at[edge.a],
            "b": at[edge.b],
            "symbol": edge.symbol,
            "status": edge.status,
            "logP": edge.log_p,
            "gain": edge.gain,
            "given": [at[name] for name in edge.given],
            "evidence": [_rounded(site) for site in edge.evidence] or None,
            "unanswered": edge.unanswered or None,
            "sole": sole_site(result, edge),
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
        "complete": result.complete,
        "alpha": level(result),
        "labels": list(labels),
        "meanings": meanings(result),
        "edges": [described(edge) for edge in result.edges if edge.status != "untested"],
        "untested": untested,
        "separations": [
            (at[it.a], at[it.b], round(it.log_p, 3), *[at[name] for name in it.given])
            for it in result.separating_sets
        ],
        "ruledOut": [(at[a], at[b]) for a, b in result.ruled_out],
        "neverTogether": [(at[a], at[b]) for a, b in never_together],
        "confidence": result.confidence
        and [(at[it.a], at[it.b], it.adjacent, it.orientations) for it in result.confidence],
    }


def _rounded(site: SiteEvidence) -> tuple[str, float | None, int, str | None]:
    value = site.log_p if site.gain is None else site.gain
    return site.name, None if value is None else round(value, 4), site.samples, site.reason


def _runs(site: SiteSummary, variables: Sequence[str]) -> list[tuple[int, int, str]]:
    """Return a site's stretches of variables of one kind, as (start, length, kind)."""
    runs = []
    for kind, group in groupby(enumerate(variables), lambda item: site.variables.get(item[1])):
        positions = [position for position, _ in group]
        if kind:
            runs.append((positions[0], len(positions), kind))
    return runs


def _p_value(log_p: float | None) -> str:
    if log_p is None:
        return "none"
    return f"{math.exp(log_p):.2g}" if log_p > -690 else "< 1e-299"
