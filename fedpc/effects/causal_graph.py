"""What it takes to read a graph as a DAG, or a class of DAGs, over what the sites measure."""

from collections.abc import Iterator
from typing import Protocol

from fedpc.base.names import listed
from fedpc.effects.separators import Coverage
from fedpc.knowledge.dictionary import Dictionary
from fedpc.queries.batches import Tester
from fedpc.questions import Respondent
from fedpc.questions.effect import AskedScale
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc.results.result import Result


class Sites(Tester, Respondent, Protocol):
    """Whatever tests, and takes other questions too: a federation."""

    @property
    def dictionary(self) -> Dictionary | None:
        """The variables that the sites are held to, if any were agreed."""

    @property
    def effect_scale(self) -> AskedScale:
        """The most natural scale on which all sites can give an effect."""

    def offers(self, question: str) -> bool:
        """Tell whether the sites have opted in to a question."""


def why_no_dag(graph: Result) -> str | None:
    """Return the end of a sentence that starts with "The graph", or None if nothing is amiss."""
    if graph.is_ancestral:
        return "is an ancestral graph (PAG or MAG), which allows hidden common causes"
    if graph.selected:
        return f"says that the rows were selected on {listed(graph.selected)}"
    return {"undirected": "has no directions", "cyclic": "allows feedback loops"}.get(graph.kind)


def assumptions(graph: Result, coverage: Coverage) -> Iterator[Diagnostic]:
    """Warn of what is taken for granted about a graph."""
    accounted_for = coverage.measured.union(graph.latent)
    if hidden := [name for name in graph.variables if name not in accounted_for]:
        yield Code.HIDDEN_NODES(variables=hidden)
    if unsure := [(edge.a, edge.b) for edge in graph.edges if edge.status != "present"]:
        yield Code.UNSETTLED_PAIRS(pairs=unsure)
    if not graph.complete:
        yield Code.INCOMPLETE_GRAPH()
    if graph.settings:
        yield Code.LEARNED_GRAPH()
