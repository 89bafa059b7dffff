"""Filling in the report's template."""

import base64
import hashlib
import math
import statistics
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import jinja2
import msgspec
from markupsafe import Markup

from fedpc.base.names import counted, listed
from fedpc.base.p_values import stated
from fedpc.drawing.captions import has_i2
from fedpc.drawing.edge_styles import PENS, Looks, shades
from fedpc.drawing.legend import cut_off, note_on, swatch
from fedpc.drawing.matrix import cell_meanings, matrix_svg
from fedpc.drawing.networks import networks_of
from fedpc.drawing.picture import Picture, can_draw
from fedpc.drawing.sensitivity import sensitivity_svg
from fedpc.drawing.svg import shortened, signed
from fedpc.formats.writers.methods import false_edges, headline, methods_paragraph, stability
from fedpc.pooling.edge_evidence import effects_of, shown_names, sign
from fedpc.results.result import Result, SiteSummary
from fedpc_coordinator.report.script_data import script_data
from fedpc_coordinator.report.settings import settings_rows

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("page.css", "explorer.css", "print.css")
_SCRIPTS = (
    *("elements.js", "study.js", "evidence.js", "forest.js", "details.js", "filters.js"),
    *("edges.js", "viewport.js", "graph.js", "matrix.js", "saving.js", "explorer.js"),
)


class Connectome(NamedTuple):
    """The ring as SVG, and the glass brain as PNG."""

    ring: str | None
    brain: bytes | None


def render_page(result: Result, connectome: Connectome | None, *, site_evidence: bool) -> str:
    looks, effects = Looks(result), effects_of(result)
    edge_looks = list(map(looks.of, result.edges))
    picture = Picture(result) if can_draw(result) else None
    data = script_data(result)
    data["figures"] = {"matrix": matrix_svg(result), "graph": picture and picture.svg()}
    differing = [it for effect in effects for it in effect.each if it.differs]
    script = _joined(_SCRIPTS)
    return _template().render(
        result=result,
        labels=list(shown_names(result).values()),
        headline=headline(result),
        false_edges=false_edges(result),
        methods=methods_paragraph(result),
        settings=settings_rows(result),
        statuses=Counter(edge.status for edge in result.edges),
        signs=Counter(sign(result, effect) for effect in effects if effect.has_direction),
        lone=Counter(look.halo or look.name for look in edge_looks),
        cut_off=cut_off(result),
        doubted_edges=sum(bool(edge.doubt) for edge in result.edges),
        i2=[effect.i2 for effect in effects if has_i2(result, effect)],
        has_common=any(effect.common for effect in effects),
        differing=sorted(differing, key=lambda effect: effect.heterogeneity_q or 0),
        label=shown_names(result),
        sensitivity=result.sensitivity and sensitivity_svg(result),
        stability=stability(result),
        site_evidence=site_evidence,
        picture=picture,
        graph=picture and Markup(picture.bare_svg()),
        legend=[(Markup(swatch(it)), it.meaning) for it in (picture.legend if picture else [])],
        cell_legend=cell_meanings(result, looks, set(edge_looks)),
        shades=shades,
        matrix_note=note_on(result, looks, "Deeper colours"),
        networks=[network for network in networks_of(result) if network.name],
        pens=PENS,
        connectome=connectome,
        coverage=[_runs(site, result.variables) for site in result.sites],
        shifts=_shifts_by_site(result),
        origins=Counter(edge.origin for edge in result.edges if edge.origin),
        style=Markup(_joined(_STYLES)),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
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
    environment.filters |= {"counted": counted, "listed": listed, "signed": signed}
    environment.filters |= {"p_value": _p_value, "stated": stated, "base64": _base64}
    environment.filters |= {"median": statistics.median, "shortened": shortened}
    return environment.get_template("report.html")


def _joined(assets: Sequence[str]) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in assets)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _runs(site: SiteSummary, variables: Sequence[str]) -> list[tuple[int, int, str]]:
    """Return a site's stretches of variables of one kind, as (start, length, kind)."""
    runs = []
    for kind, group in groupby(enumerate(variables), lambda item: site.variables.get(item[1])):
        positions = [position for position, _ in group]
        if kind:
            runs.append((positions[0], len(positions), kind))
    return runs


def _shifts_by_site(result: Result) -> dict[str, list[tuple[int, bool]]]:
    """Return the position of each shifted variable, and whether it was a declared target."""
    cells: dict[str, list[tuple[int, bool]]] = {site.name: [] for site in result.sites}
    for shift in result.shifts or ():
        is_target = shift.variable in result.settings.get("targets", {}).get(shift.site, ())
        cells.setdefault(shift.site, []).append((result.variables.index(shift.variable), is_target))
    return cells


def _p_value(log_p: float | None) -> str:
    return "none" if log_p is None else stated(math.exp(log_p), sign="")
