"""The votes of many runs, and the one graph that they agree on."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from fedpc.graphs.pag import PAG, End
from fedpc.graphs.pdag import PDAG
from fedpc.knowledge.background import EdgeRules
from fedpc.pooling.edge_evidence import strength
from fedpc.results.result import MARKS_OF_SYMBOL, Confidence, Edge, Mark, Result
from fedpc.search.fci.marks import follow_knowledge
from fedpc.search.skeleton_result import MarkedEdge

Pair = tuple[int, int]


def joined(run: Result) -> list[Edge]:
    """Return the edges that a run votes for. DCI's undecided pairs may have no test at all."""
    statuses = ("present",) if run.overlap else ("present", "undecided")
    return [edge for edge in run.edges if edge.status in statuses]


class EdgeVotes:
    """For each pair (a, b) with a < b, the runs that drew each symbol, or could not test it."""

    def __init__(self, variables: Sequence[str]) -> None:
        self.variables = variables
        self._position = {name: at for at, name in enumerate(variables)}
        self.runs = self.incomplete = 0
        self.symbols: defaultdict[Pair, Counter[str]] = defaultdict(Counter)
        self.untested: Counter[Pair] = Counter()

    def add(self, run: Result) -> None:
        self.runs += 1
        self.incomplete += not run.complete
        for pair, edge in self.by_pair(run.edges).items():
            self.untested[pair] += edge.status == "untested"
        for pair, edge in self.by_pair(joined(run)).items():
            self.symbols[pair][edge.symbol] += 1

    def pair(self, a: str, b: str) -> Pair:
        first, second = sorted((self._position[a], self._position[b]))
        return first, second

    def by_pair(self, edges: list[Edge]) -> dict[Pair, Edge]:
        """Index edges by pair, each written from the earlier variable to the later."""
        return {
            self.pair(e.a, e.b): e if self._position[e.a] < self._position[e.b] else e.reversed()
            for e in edges
        }

    def reaching(self, threshold: float) -> list[Pair]:
        return [
            pair for pair, seen in self.symbols.items() if seen.total() / self.runs >= threshold
        ]

    def shares(self, a: int, b: int, marks: tuple[Mark, Mark]) -> tuple[float | None, float | None]:
        """Return the share of all runs that had each of these marks. A circle has none."""

        def share(end: int, mark: Mark) -> float | None:
            seen = self.symbols[min(a, b), max(a, b)].items()
            runs = sum(count for symbol, count in seen if MARKS_OF_SYMBOL[symbol][end] == mark)
            return None if mark == "circle" else runs / self.runs

        return share(a > b, marks[0]), share(a < b, marks[1])

    def confidence(self) -> list[Confidence]:
        """List the pairs that any run joined."""
        return [
            Confidence(
                self.variables[a],
                self.variables[b],
                seen.total() / self.runs,
                {symbol: runs / self.runs for symbol, runs in sorted(seen.items())},
            )
            for (a, b), seen in sorted(self.symbols.items())
        ]


def consensus(
    votes: EdgeVotes, pairs: list[Pair], on_all_data: Result, rules: EdgeRules
) -> list[MarkedEdge]:
    """Give each pair its commonest marks, from the most votes down, unless they close a cycle.

    `on_all_data` is the search on all the data, which settles the order where votes are equal.
    """
    strengths = {
        pair: strength(edge) or 0 for pair, edge in votes.by_pair(on_all_data.present).items()
    }

    def surest_first(pair: Pair) -> tuple[int, int, float, list[str]]:
        seen, names = votes.symbols[pair], sorted(votes.variables[at] for at in pair)
        return -max(seen.values()), -seen.total(), -strengths.get(pair, 0), names

    marked = [(*pair, _commonest(votes.symbols[pair])) for pair in sorted(pairs, key=surest_first)]
    if on_all_data.kind == "undirected":
        return marked
    build = _ancestral if on_all_data.is_ancestral else _acyclic
    return list(build(len(votes.variables), marked, rules).edges())


def _commonest(seen: Counter[str]) -> tuple[Mark, Mark]:
    """Return the marks with the most votes. Where those tie and differ, a circle."""
    tied = [MARKS_OF_SYMBOL[symbol] for symbol, runs in seen.items() if runs == max(seen.values())]
    at_a, at_b = ({marks[end] for marks in tied} for end in (0, 1))
    return at_a.pop() if len(at_a) == 1 else "circle", at_b.pop() if len(at_b) == 1 else "circle"


def _acyclic(size: int, marked: list[MarkedEdge], rules: EdgeRules) -> PDAG:
    graph = PDAG(size, ((a, b) for a, b, _ in marked))
    ends = [end for a, b, marks in marked for end in ((a, b, marks), (b, a, marks[::-1]))]
    for one_way in (rules.required, rules.forbidden.T):
        for a, b, _ in ends:
            if one_way[a, b] and not graph.orient(a, b):
                graph.disconnect(a, b)
    for a, b, marks in ends:
        if marks == ("tail", "arrow"):
            graph.orient(a, b)
    return graph


def _ancestral(size: int, marked: list[MarkedEdge], rules: EdgeRules) -> PAG:
    graph = PAG(size, ((a, b) for a, b, _ in marked))
    follow_knowledge(graph, rules)
    for a, b, (at_a, at_b) in marked:
        if b in graph.marks[a]:
            ends = End(a, b, at_a), End(b, a, at_b)
            graph.orient(tuple(end for end in ends if end.mark != "circle"))
    return graph
