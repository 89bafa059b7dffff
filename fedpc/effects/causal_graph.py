"""What it takes to read a graph as a DAG, or a class of DAGs, over what the sites measure."""

from typing import Protocol

from fedpc.base.names import counted, listed
from fedpc.effects.separators import Coverage
from fedpc.knowledge.dictionary import Dictionary
from fedpc.queries.batches import Tester
from fedpc.questions import Respondent
from fedpc.results.result import Result


class Sites(Tester, Respondent, Protocol):
    """Whatever tests, and takes other questions too: a federation."""

    @property
    def dictionary(self) -> Dictionary | None:
        """The variables that the sites are held to, if any were agreed."""


def why_no_dag(graph: Result) -> str | None:
    """Return the end of a sentence that starts with "The graph", or None if nothing is amiss."""
    if graph.is_ancestral:
        return "is an ancestral graph (PAG or MAG), which allows hidden common causes"
    if graph.selected:
        return f"says that the rows were selected on {listed(graph.selected)}"
    return {"undirected": "has no directions", "cyclic": "allows feedback loops"}.get(graph.kind)


def doubts(graph: Result, coverage: Coverage) -> list[str]:
    """Warn of what is taken for granted about a graph."""
    warnings = []
    accounted_for = coverage.measured.union(graph.latent)
    if hidden := [name for name in graph.variables if name not in accounted_for]:
        warnings.append(f"No site measures these nodes, so they count as hidden: {listed(hidden)}.")
    if unsure := [f"{edge.a} - {edge.b}" for edge in graph.edges if edge.status != "present"]:
        warnings.append(
            f"The graph does not settle {counted(len(unsure), 'pair')}, taken here as not "
            f"joined: {listed(unsure)}."
        )
    if not graph.complete:
        warnings.append("The graph comes from a search that is incomplete.")
    if graph.settings:
        warnings.append(
            "The graph comes from a search. If that used these data, tests of the graph are too "
            "lenient, and intervals too narrow."
        )
    return warnings
