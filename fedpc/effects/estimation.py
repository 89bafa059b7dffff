"""The effect of one variable on another: given a set, or in total according to a graph."""

from collections.abc import Sequence

import networkx as nx
from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, locate
from fedpc.effects.adjustment import Adjustment, adjustments
from fedpc.effects.causal_graph import Sites, assumptions, why_no_dag
from fedpc.effects.diagnostics import correct_checks, effect_diagnostics
from fedpc.effects.meta_analysis import Wanted
from fedpc.effects.regressions import question_for, regress
from fedpc.effects.separators import Coverage
from fedpc.questions.effect import EffectSize
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnosed
from fedpc.records.effects import Effect, Interval
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Result

_IF_ADJUSTED = "It is an effect if that leaves no common cause open, and blocks no causal path."
# An estimate of so many times its margin has a p-value of 0.01.
_CLEAR = 1.31


class Estimates(Diagnosed):
    """An effect for each possibility that has a number, and a sentence for each that has none."""

    estimates: list[Effect]
    unanswered: list[str]


def estimate(
    sites: Sites,
    x: str,
    y: str,
    given: Sequence[str] = (),
    *,
    graph: nx.Graph | Result | StrPath | None = None,
    standardised: bool = False,
    curves: bool = False,
) -> Estimates:
    """Estimate how much y changes with x: a slope, log odds or a log hazard ratio.

    Args:
        sites: An open federation.
        x: The exposure.
        y: The outcome.
        given: The variables to adjust for.
        graph: In place of `given`, a graph that says what to adjust for to get the total effect:
            a networkx graph, a result, or the path of a result or of Tetrad's or dagitty's text.
            Where its open edges allow several answers, each is listed.
        standardised: Measure x and y in each sample's standard deviations.
        curves: Adjust for continuous covariates by splines, and not by straight lines.

    Raises:
        InputError: A name is unknown or repeated, or the graph cannot be read.
    """
    names = [x, y, *([given] if isinstance(given, str) else given)]
    x, y, *given = (
        sites.variables[at] for at in locate(names, sites.variables, where="The estimate")
    )
    if len({x, y, *given}) < len(names):
        raise InputError(f"An estimate needs different variables; got {listed(names)}.")
    question = question_for(sites, standardised=standardised, curves=curves)
    if graph is None:
        return _estimates(sites, [Wanted(x, y, given, "association", _IF_ADJUSTED)], question)
    if given:
        raise InputError("The graph says what to adjust for. Drop either it or the given set.")
    return _total_effects(sites, x, y, read_graph(graph, sites.variables), question)


def _total_effects(sites: Sites, x: str, y: str, graph: Result, question: EffectSize) -> Estimates:
    locate([x, y], graph.variables, where="The graph")
    if reason := why_no_dag(graph):
        advice = "Give a DAG, or name the variables to adjust for."
        return Estimates([], [f"No total effect is identified: the graph {reason}. {advice}"])
    coverage = Coverage(sites.variables, sites.coverage, hidden=graph.latent)
    cases = adjustments(graph, x, y, coverage)
    wanted = [
        Wanted(x, y, case.given, "total", _proviso(case))
        for case in cases
        if case.has_path and case.given is not None
    ]
    found = _estimates(sites, wanted, question)
    for case in cases:
        if not case.has_path:
            _add_without_path(found, sites, x, y, case, question, learned=bool(graph.settings))
        elif case.given is None:
            found.unanswered.append(
                f"The total effect of {x} on {y} is not identified: no set of measured variables "
                f"closes the paths through their common causes. {_proviso(case)}"
            )
    diagnostics = [*assumptions(graph, coverage), *found.diagnostics]
    if len(cases) > 1:
        diagnostics.append(Code.SEVERAL_ANSWERS(answers=len(cases), variables=(x, y)))
    return replace(found, diagnostics=diagnostics)


def _add_without_path(
    found: Estimates,
    sites: Sites,
    x: str,
    y: str,
    case: Adjustment,
    question: EffectSize,
    *,
    learned: bool,
) -> None:
    """Add an effect of 0, unless x and y are linked given x's other causes.

    A person who draws an arrow from y to x explains such a link. A search's arrow is too unsure.
    """
    given = [name for name in case.given or () if name != y]
    link = _estimates(sites, [Wanted(x, y, given, "association", _IF_ADJUSTED)], question)
    if any(map(_is_clear, link.estimates)) and (learned or y not in (case.given or ())):
        advice = "`fedpc validate` names the edges that the graph lacks."
        if learned:
            advice = f"If {x} comes first, learn again with --knowledge or --randomised."
        allows = "allows that" if case.assuming else "says that"
        found.unanswered.append(
            f"The graph {allows} no path leads from {x} to {y}, yet the data link them, so an "
            f"effect of 0 is not given. {advice}"
        )
        if not found.estimates:
            found.estimates += link.estimates
            found.diagnostics = [*found.diagnostics, *link.diagnostics]
        return
    scales = (effect.scale for effect in (*found.estimates, *link.estimates))
    found.estimates.append(
        Effect(
            x=x,
            y=y,
            estimate=0.0,
            low=0.0,
            high=0.0,
            common=Interval(0.0, 0.0, 0.0),
            scale=next(scales, "standardised" if question.scale == "standardised" else "slope"),
            kind="none",
            meaning=f"No path leads from {x} to {y}, so the effect is 0. {_proviso(case)}",
        )
    )


def _is_clear(effect: Effect) -> bool:
    common = effect.common or effect
    return effect.differs or abs(common.estimate) > _CLEAR * (common.high - common.estimate)


def _estimates(sites: Sites, wanted: list[Wanted], question: EffectSize) -> Estimates:
    outcomes = regress(sites, wanted, question)
    correct_checks(outcomes)
    unanswered = [
        f"No estimate for {asked.x} on {asked.y} given {listed(asked.given) or 'nothing'}: "
        f"{outcome.obstacle}."
        for asked, outcome in zip(wanted, outcomes, strict=True)
        if outcome.obstacle
    ]
    heads = [outcome.effect for outcome in outcomes if outcome.effect]
    effects = [it for head in heads for it in (head.levels if head.level else [head])]
    return Estimates(effects, unanswered, diagnostics=list(effect_diagnostics(outcomes)))


def _proviso(case: Adjustment) -> str:
    ways = [" and ".join(map(str, way)) for way in case.assuming]
    if not ways:
        return "This holds if the graph is right."
    more = ", and in other cases" if len(ways) > 3 else ""
    return f"This holds if {', or if '.join(ways[:3])}{more}."
