"""How strong each edge is in the population, how common, and how much sites differ on it."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import counted, listed
from fedpc.effects.causal_graph import Sites
from fedpc.groups.arrows import arrows_from_knowledge
from fedpc.groups.cleaning import cleaning_diagnostics
from fedpc.groups.edge_queries import queries_of, site_effects
from fedpc.pooling.between_sites import between_sites, site_count
from fedpc.pooling.means import mean_of
from fedpc.queries.replies import Reply
from fedpc.questions.subjects import OWN_LEVEL, Subjects
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc.records.effects import Effect
from fedpc.results.provenance import amended
from fedpc.results.result import Edge, Result

# With fewer subjects, Student's test misses edges of ordinary strength.
_FEW_SUBJECTS = 10


def with_strengths(result: Result, sites: Sites) -> Result:
    """Return a copy of a result whose edges have the subjects' mean partial correlation.

    It is each edge's `effect`, with a 95% interval, a `prevalence` and the `i2` between sites.
    It is taken given the set that came closest to removing the edge, as the edge's p-value is.

    Args:
        result: What a search learned, usually with ``combine="subjects"``.
        sites: An open federation with the result's variables.

    Raises:
        InputError: There is only one subject.
    """
    # An empty graph, too, has to say how few subjects it rests on.
    first, second = result.variables[:2]
    edges = result.present or [Edge(first, second, ("tail", "tail"))]
    question = Subjects(test=sites.test_name, in_detail=True)
    replies = sites.inquire(question, queries_of(edges, sites.variables))
    total = replies.total
    if (subjects := int(total.samples.max())) == 1:
        raise InputError(
            "--combine subjects needs two subjects or more. Give a folder with a file for each, "
            "or split a table with --sample-column or --sample-length."
        )
    intervals = np.tanh(mean_of(total, "z").intervals())
    tau2, i2 = between_sites(total, _variance_within_sites(total))
    prevalence = _prevalence(total)
    by_site = site_effects(replies, lambda reply: mean_of(reply, "z"), np.tanh)

    def effect(at: int, edge: Edge) -> Effect:
        (estimate, low, high), count = intervals[at].tolist(), int(total.samples[at])
        given = f", given {listed(edge.given, most=30)}" if edge.given else ""
        return Effect(
            x=edge.a,
            y=edge.b,
            estimate=estimate,
            low=low,
            high=high,
            scale="partial correlation",
            i2=i2[at].item(),
            tau2=tau2[at].item(),
            samples=count,
            given=list(edge.given),
            meaning=f"The mean correlation in {counted(count, 'subject')}{given}.",
            sites=by_site[at],
            prevalence=prevalence[at].item(),
        )

    known = np.flatnonzero(~np.isnan(intervals[: len(result.present), 0])).tolist()
    effects = {(edges[at].a, edges[at].b): effect(at, edges[at]) for at in known}
    described = [replace(edge, effect=effects.get((edge.a, edge.b))) for edge in result.edges]
    return amended(result, sites.take_provenance(), _diagnostics(result, subjects), edges=described)


def _diagnostics(result: Result, subjects: int) -> Iterator[Diagnostic]:
    if 0 < subjects < _FEW_SUBJECTS:
        yield Code.FEW_SUBJECTS(subjects=subjects)
    yield from cleaning_diagnostics(result.settings)
    arrows = {(edge.a, edge.b) for edge in result.present if "arrow" in edge.marks}
    if result.kind != "cyclic" and arrows - arrows_from_knowledge(result).keys():
        yield Code.ARROWS_IN_BOLD()


def _variance_within_sites(total: Reply) -> Floats:
    squares = total.values["z_squared"] - total.values["weighted_squares"]
    dof = total.samples - site_count(total)
    return np.divide(squares, dof, out=np.zeros(len(dof)), where=dof > 0)


def _prevalence(total: Reply) -> Floats:
    """Discount the subjects who show an edge by chance (Ince et al. 2021, eLife 10:e62461)."""
    showing = np.rint(total.values["showing"]) / np.maximum(total.samples, 1)
    return np.maximum(showing - OWN_LEVEL, 0) / (1 - OWN_LEVEL)
