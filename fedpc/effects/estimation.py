"""The effect of one variable on another: given a set, or in total according to a graph."""

from collections.abc import Sequence

import networkx as nx
from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, locate
from fedpc.effects.adjustment import Adjustment, adjustments
from fedpc.effects.causal_graph import Sites, assumptions, why_no_dag
from fedpc.effects.diagnostics import effect_diagnostics
from fedpc.effects.meta_analysis import Wanted, meta_analyse
from fedpc.effects.separators import Coverage
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnosed
from fedpc.records.effects import Effect
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Result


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
) -> Estimates:
    """Estimate how much y changes with x: a slope, or log odds if y is binary.

    Args:
        sites: An open federation.
        x: The exposure.
        y: The outcome.
        given: The variables to adjust for.
        graph: In place of `given`, a graph that says what to adjust for to get the total effect:
            a networkx graph, a result, or the path of a result or of Tetrad's or dagitty's text.
            Where its open edges allow several answers, each is listed.
        standardised: Measure x and y in each sample's standard deviations.

    Raises:
        InputError: A name is unknown or repeated, or the graph cannot be read.
    """
    names = [x, y, *([given] if isinstance(given, str) else given)]
    x, y, *given = (
        sites.variables[at] for at in locate(names, sites.variables, where="The estimate")
    )
    if len({x, y, *given}) < len(names):
        raise InputError(f"An estimate needs different variables; got {listed(names)}.")
    if graph is None:
        proviso = "It is an effect if that leaves no common cause open, and blocks no causal path."
        return _estimates(sites, [Wanted(x, y, given, "association", proviso)], standardised)
    if given:
        raise InputError("The graph says what to adjust for. Drop either it or the given set.")
    return _total_effects(sites, x, y, read_graph(graph, sites.variables), standardised)


def _total_effects(sites: Sites, x: str, y: str, graph: Result, standardised: bool) -> Estimates:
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
    found = _estimates(sites, wanted, standardised)
    scale = found.estimates[0].scale if found.estimates else None
    for case in cases:
        if not case.has_path:
            meaning = f"No path leads from {x} to {y}, so the effect is 0. {_proviso(case)}"
            found.estimates.append(
                Effect(
                    x=x,
                    y=y,
                    estimate=0.0,
                    low=0.0,
                    high=0.0,
                    scale=scale or ("standardised" if standardised else "slope"),
                    kind="none",
                    meaning=meaning,
                )
            )
        elif case.given is None:
            found.unanswered.append(
                f"The total effect of {x} on {y} is not identified: no set of measured variables "
                f"closes the paths through their common causes. {_proviso(case)}"
            )
    diagnostics = [*assumptions(graph, coverage), *found.diagnostics]
    if len(cases) > 1:
        diagnostics.append(Code.SEVERAL_ANSWERS(answers=len(cases), variables=(x, y)))
    return replace(found, diagnostics=diagnostics)


def _estimates(sites: Sites, wanted: list[Wanted], standardised: bool) -> Estimates:
    outcomes = meta_analyse(sites, wanted, "standardised" if standardised else "natural")
    unanswered = [
        f"No estimate for {asked.x} on {asked.y} given {listed(asked.given) or 'nothing'}: "
        f"{outcome.obstacle}."
        for asked, outcome in zip(wanted, outcomes, strict=True)
        if outcome.obstacle
    ]
    effects = [outcome.effect for outcome in outcomes if outcome.effect]
    return Estimates(effects, unanswered, diagnostics=list(effect_diagnostics(outcomes)))


def _proviso(case: Adjustment) -> str:
    ways = [" and ".join(map(str, way)) for way in case.assuming]
    if not ways:
        return "This holds if the graph is right."
    more = ", and in other cases" if len(ways) > 3 else ""
    return f"This holds if {', or if '.join(ways[:3])}{more}."
