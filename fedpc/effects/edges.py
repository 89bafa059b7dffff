"""A sign and a size for each edge of a learned graph."""

import time
from collections import defaultdict

from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.base.names import listed, natural_key
from fedpc.effects.causal_graph import Sites
from fedpc.effects.diagnostics import correct_checks, effect_diagnostics
from fedpc.effects.meta_analysis import Outcome, Wanted
from fedpc.effects.regressions import question_for, regress
from fedpc.records.codes import Code
from fedpc.records.effects import Effect
from fedpc.results.provenance import amended
from fedpc.results.result import Edge, Result


def with_effects(
    result: Result, sites: Sites, *, standardised: bool = False, curves: bool = False
) -> Result:
    """Return a copy of a result whose present edges have an `effect`, where the sites give one.

    Each edge's head is regressed on its tail and on its other causes in the graph.

    Args:
        result: What a search learned.
        sites: An open federation with the result's variables.
        standardised: Measure each variable in its sample's standard deviations, so that edges
            can be compared. Otherwise effects are slopes, log odds or log hazards.
        curves: Adjust for continuous covariates by splines, and not by straight lines.
    """
    started = time.perf_counter()
    if unknown := [name for name in result.variables if name not in sites.variables]:
        raise InputError(f"The sites lack these variables of the result: {listed(unknown)}.")
    around = _Neighbours(result)
    edges = [edge.pointing_right() for edge in result.present]
    question = question_for(sites, standardised=standardised, curves=curves)
    try:
        outcomes = regress(sites, [around.regression(edge) for edge in edges], question)
        turned = [at for at, it in enumerate(outcomes) if _is_better_turned(edges[at], it)]
        again = regress(sites, [around.regression(edges[at].reversed()) for at in turned], question)
    except InputError as refusal:
        # The search has spent the sites' time and budget, so its graph is kept.
        refused = Code.EFFECTS_REFUSED(refusal=refusal)
        return replace(result, complete=False, diagnostics=[*result.diagnostics, refused])
    for at, outcome in zip(turned, again, strict=True):
        outcomes[at] = outcome
    correct_checks(outcomes)
    effects = {frozenset((e.a, e.b)): it.effect for e, it in zip(edges, outcomes, strict=True)}

    lacking = defaultdict(list)
    for outcome in outcomes:
        if outcome.obstacle:
            lacking[outcome.obstacle].append(outcome.pair)
    diagnostics = [Code.NO_EFFECT(pairs=pairs, reason=why) for why, pairs in lacking.items()]
    diagnostics += effect_diagnostics(outcomes)
    if any(effects.values()):
        diagnostics.append(Code.SELECTED_EFFECTS())
    seconds = result.stats.seconds | {"effects": time.perf_counter() - started}
    return amended(
        result,
        sites.take_provenance(),
        diagnostics,
        edges=[_with(it, effects.get(frozenset((it.a, it.b)))) for it in result.edges],
        settings=result.settings | {"effects": question.scale, "curves": question.curved},
        stats=replace(result.stats, seconds=seconds),
    )


def _is_better_turned(edge: Edge, outcome: Outcome) -> bool:
    """With no direction, a timed event is best taken as the outcome, and labels as the exposure."""
    x, y = outcome.codings
    return edge.marks[0] == edge.marks[1] and (x.timed > y.timed or y.nominal > x.nominal)


def _with(edge: Edge, effect: Effect | None) -> Edge:
    """Replace an edge's effect, but keep the share of subjects that have the edge."""
    if effect and edge.effect:
        effect = replace(effect, prevalence=edge.effect.prevalence)
    return replace(edge, effect=effect)


class _Neighbours:
    """Each variable's neighbours: all, those that point at it, and those that may."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._all, self._parents, self._open = (defaultdict[str, set[str]](set) for _ in range(3))
        for edge in (*result.present, *map(Edge.reversed, result.present)):
            self._all[edge.b].add(edge.a)
            if edge.symbol in ("-->", "o->") or (edge.symbol, result.kind) == ("<->", "cyclic"):
                self._parents[edge.b].add(edge.a)
            elif "arrow" not in edge.marks:
                self._open[edge.b].add(edge.a)

    def regression(self, edge: Edge) -> Wanted:
        """Adjust for y's other parents, and for what may lie on another path between the two."""
        x, y, kind = edge.a, edge.b, self._result.kind
        chosen = self._parents[y] | (self._open[y] & self._all[x])
        if kind == "undirected":
            chosen = self._all[y]
        elif edge.symbol != "-->":
            chosen |= self._parents[x] & self._all[y]
        given = sorted(chosen - {x}, key=natural_key)
        if self._result.is_ancestral:
            doubt = "The graph allows hidden common causes, so this may be no effect."
        elif edge.symbol == "---":
            doubt = f"The edge has no direction, so this is an effect only if {x} is the cause."
        elif kind == "cyclic":
            doubt = "The graph allows feedback, so this may be no effect."
        elif unsettled := sorted(self._open[y] & self._all[x], key=natural_key):
            doubt = f"It is the direct effect only if {y} does not cause {listed(unsettled)}."
        else:
            return Wanted(x, y, given, "direct", "This holds if the graph is right.")
        return Wanted(x, y, given, "association", doubt)
