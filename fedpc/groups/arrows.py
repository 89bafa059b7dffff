"""Arrows from skew. Each edge is judged by itself, so the graph may have cycles."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from msgspec.structs import replace

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.effects.causal_graph import Sites
from fedpc.groups.edge_queries import pairs, queries_of, why_silent
from fedpc.knowledge.background import Knowledge
from fedpc.pooling.false_discoveries import q_values
from fedpc.pooling.means import Studentised
from fedpc.queries.replies import Reply
from fedpc.questions.skew import Skew
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc.results.provenance import amended
from fedpc.results.result import MARKS_OF_SYMBOL, Edge, Result
from fedpc.search.options import require_valid_options

# A mean skewness this many standard errors from 0 is plain.
_PLAIN = 3


def orient_by_skew(result: Result, sites: Sites, *, alpha: float = 0.05) -> Result:
    """Return a copy of a result whose arrows come from skew and its knowledge, and nothing else.

    The rule assumes that what drives a variable is skewed to the right, as neural input is.

    Args:
        result: What PC or a score-based search learned.
        sites: An open federation of subjects, with the result's variables.
        alpha: The false discovery rate among the arrows.

    Raises:
        InputError: The result's edges need not be direct, as those of FCI and DCI need not.
    """
    require_valid_options(alpha=alpha)
    if result.is_ancestral or result.kind == "undirected":
        raise InputError(f"Skew cannot orient a result of {result.method}. Learn with PC.")
    edges, diagnostics = result.present, list[Diagnostic]()
    symbols = arrows_from_knowledge(result)
    if free := [replace(edge, given=[]) for edge in edges if (edge.a, edge.b) not in symbols]:
        question = Skew(test=sites.test_name)
        total = sites.inquire(question, queries_of(free, sites.variables)).total
        direction, skewness = question.finish(total)
        found, doubted = q_values(np.exp(direction.log_p())) <= alpha, _skewed_left(skewness)
        for at in np.flatnonzero(found & ~doubted):
            symbols[free[at].a, free[at].b] = "-->" if direction.value[at] > 0 else "<--"
        diagnostics += _diagnostics(free, total, found, doubted)

    def oriented(edge: Edge) -> Edge:
        marks = MARKS_OF_SYMBOL[symbols.get((edge.a, edge.b), "---")]
        return replace(edge, marks=marks).pointing_right() if edge.status == "present" else edge

    return amended(
        result,
        sites.take_provenance(),
        diagnostics,
        kind="cyclic",
        edges=list(map(oriented, result.edges)),
        # A bootstrap's shares of each orientation are those of the colliders.
        confidence=result.confidence and [replace(it, orientations={}) for it in result.confidence],
        settings=result.settings | {"orient": "skew"},
    )


def arrows_from_knowledge(result: Result) -> dict[tuple[str, str], str]:
    """Return the symbol of each edge whose direction the result's knowledge settles."""
    rules = Knowledge(**result.settings.get("knowledge") or {}).rules(result.variables)
    must = rules.required | (rules.forbidden.T & ~rules.forbidden)
    number = {name: at for at, name in enumerate(result.variables)}
    ends = ((edge, number[edge.a], number[edge.b]) for edge in result.present)
    return {
        (edge.a, edge.b): "-->" if must[a, b] else "<--"
        for edge, a, b in ends
        if must[a, b] or must[b, a]
    }


def _skewed_left(skewness: Studentised) -> Bools:
    """Flag the edges that the rule would turn backwards: all, if most skew is to the left."""
    t = skewness.value / skewness.error
    return (t < -_PLAIN) | (np.sum(t < -_PLAIN) > np.sum(t > _PLAIN))


def _diagnostics(
    edges: list[Edge], total: Reply, found: Bools, doubted: Bools
) -> Iterator[Diagnostic]:
    if len(silent := np.flatnonzero(total.samples < 2)):
        reason = why_silent(total, silent[0])
        yield Code.SKEW_UNTESTED(pairs=pairs(edges[at] for at in silent), reason=reason)
    if withheld := pairs(compress(edges, found & doubted)):
        yield Code.LEFT_SKEW(pairs=withheld)
    elif not found.any() and len(silent) < len(edges):
        yield Code.TOO_LITTLE_SKEW()
