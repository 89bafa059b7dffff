"""Test the independencies that a DAG implies.

A DAG says of each pair without an edge that some set separates them. One test for each pair
checks that, and Holm's (1979) correction keeps the chance of any false alarm below alpha.
"""

from collections.abc import Iterator
from itertools import combinations, compress, islice

import networkx as nx
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, natural_key
from fedpc.effects.causal_graph import assumptions, why_no_dag
from fedpc.effects.separators import Coverage
from fedpc.queries.batches import Queries, Tester
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnosed
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Result
from fedpc.search.options import require_valid_options

MOST_NODES = 300
# Bounds on the search for another separator of a violated pair, for each of its ends.
_LARGEST_SET, _MOST_SETS = 5, 100

Claim = tuple[str, str, tuple[str, ...]]


class ImpliedTest(Struct):
    """The test that x and y are independent given a set. `p` is None if no site could answer."""

    x: str
    y: str
    given: list[str]
    p: float | None
    adjusted_p: float | None
    violated: bool


class Validation(Diagnosed):
    """The tests of a graph, the most violated first.

    `missing_edges` holds the violated pairs that no nearby set separates either. The other
    violations follow from those edges, or from an arrow that points the wrong way.
    """

    tests: list[ImpliedTest]
    violations: int
    missing_edges: list[tuple[str, str]]
    alpha: float


def validate(
    sites: Tester, graph: nx.Graph | Result | StrPath, *, alpha: float = 0.05
) -> Validation:
    """Test a DAG, or an equivalence class of DAGs, against the sites' data.

    Args:
        sites: An open federation.
        graph: A networkx graph, a result, or the path of a result or of Tetrad's or dagitty's
            text. Nodes that no site measures are hidden.
        alpha: The chance that a true graph is found to have any violation.

    Raises:
        InputError: The graph cannot be read, stands for no DAG, or has under two measured nodes.

    >>> from fedpc import Oracle
    >>> truth, drawn = nx.DiGraph(["ab", "bc", "ac"]), nx.DiGraph(["ab", "bc"])
    >>> validate(Oracle(truth), drawn).missing_edges
    [('a', 'c')]
    """
    require_valid_options(alpha=alpha)
    read = read_graph(graph, sites.variables)
    coverage = Coverage(sites.variables, sites.coverage, hidden=read.latent)
    dag = _testable_dag(read, coverage)
    claims = list(_implied(dag, coverage))
    _require_matching_names(read, coverage, testable=bool(claims))
    log_p = _log_p(sites, claims)
    p, tests = np.exp(log_p), []
    adjusted = holm(p)
    for at in np.argsort(log_p, kind="stable"):
        x, y, given = claims[at]
        own, corrected = (None, None) if np.isnan(p[at]) else (p[at].item(), adjusted[at].item())
        tests.append(ImpliedTest(x, y, list(given), own, corrected, bool(adjusted[at] <= alpha)))
    violated = [test for test in tests if test.violated]

    diagnostics = list(assumptions(read, coverage))
    if untested := [(test.x, test.y) for test in tests if test.p is None]:
        diagnostics.append(Code.UNCHECKED(pairs=untested, tests=len(tests)))
    if not tests:
        diagnostics.append(Code.NOTHING_IMPLIED())
    missing = _missing_edges(sites, dag, violated, coverage, alpha)
    return Validation(tests, len(violated), missing, alpha, diagnostics=diagnostics)


def holm(p: Floats) -> Floats:
    """Adjust p-values for their number. NaN stays, and does not count."""
    order = np.argsort(p)
    left = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * left), 1)
    return adjusted


def _testable_dag(graph: Result, coverage: Coverage) -> nx.DiGraph:
    if reason := why_no_dag(graph):
        raise InputError(f"The graph {reason}. Give a DAG, or a result of pc, ges or boss.")
    if len(graph.variables) > MOST_NODES:
        raise InputError(
            f"The graph has {len(graph.variables):,} nodes; the limit is {MOST_NODES}."
        )
    if len(coverage.measured.intersection(graph.variables)) < 2:
        raise InputError(
            f"The sites measure fewer than two of the graph's nodes ({listed(graph.variables)}). "
            f"They have {listed(sorted(coverage.measured, key=natural_key))}."
        )
    return replace(graph, settings={}).to_dag()


def _require_matching_names(graph: Result, coverage: Coverage, *, testable: bool) -> None:
    """Misspelt nodes would count as hidden causes, and those can explain any data."""
    nodes = set(graph.variables).difference(graph.latent)
    unmatched, unused = nodes - coverage.measured, coverage.measured - nodes
    if unmatched and unused and (not testable or 2 * len(unmatched) >= len(nodes)):
        raise InputError(
            f"Too little of the graph can be tested, because no site measures "
            f"{listed(sorted(unmatched))}. The sites also have {listed(sorted(unused))}. Spell "
            "the nodes as the sites do, or mark hidden ones [latent] in dagitty's text."
        )


def _implied(dag: nx.DiGraph, coverage: Coverage) -> Iterator[Claim]:
    """Give each pair that measured variables can separate a small set that does."""
    above = {node: {node, *nx.ancestors(dag, node)} for node in dag}
    for x, y in combinations(sorted(coverage.measured.intersection(dag), key=natural_key), 2):
        if above[x].isdisjoint(above[y]):
            yield x, y, ()
        elif y not in dag.succ[x] and y not in dag.pred[x]:
            near = (nx.find_minimal_d_separator(dag, *pair) for pair in ((x, y), (y, x)))
            if (given := coverage.most_held(dag, x, y, min(near, key=len))) is not None:
                yield x, y, given


def _missing_edges(
    sites: Tester, dag: nx.DiGraph, violated: list[ImpliedTest], coverage: Coverage, alpha: float
) -> list[tuple[str, str]]:
    """One missing edge violates many tests. Thin the violated pairs as PC thins a skeleton."""
    pairs = [(test.x, test.y) for test in violated]
    for size in range(_LARGEST_SET + 1):
        joined = nx.Graph(dag.subgraph(coverage.measured))
        joined.add_edges_from(pairs)
        claims = sorted(
            {
                (x, y, given)
                for x, y in pairs
                for end in (x, y)
                for given in islice(combinations(sorted({*joined[end]} - {x, y}), size), _MOST_SETS)
            }
        )
        separating = _log_p(sites, claims) > np.log(alpha / max(len(violated), 1))
        explained = {(x, y) for x, y, _ in compress(claims, separating)}
        pairs = [pair for pair in pairs if pair not in explained]
    return pairs


def _log_p(sites: Tester, claims: list[Claim]) -> Floats:
    if not claims:
        return np.empty(0)
    number = {name: at for at, name in enumerate(sites.variables)}
    numbered = ((number[x], number[y], map(number.__getitem__, given)) for x, y, given in claims)
    return sites.ask(Queries.of(numbered)).log_p
