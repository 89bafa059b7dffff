"""From DCI's summary and its dropped constraints to the parts of a result."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from fedpc.base.arrays import Bools
from fedpc.graphs.pag import PAG, pointing_right
from fedpc.queries.batches import Queries
from fedpc.records.codes import Code
from fedpc.results.result import DroppedConstraint, Edge, Mark, Separation
from fedpc.search.dci.constraints import Constraint, Problem
from fedpc.search.dci.summary import Summary
from fedpc.search.dci.views import View
from fedpc.search.run import SearchRun
from fedpc.search.skeleton_result import MarkedEdge, edges_with_evidence, separating_sets

_CLAIMS = {
    "adjacency": "No set separated {0} and {1}; the test given {given} came closest",
    "non-adjacency": "No path seemed to join {0} and {1}, as they were independent given {given}",
    "collider": "{1} seemed to cause neither {0} nor {2}, as they became dependent given {given}",
    "non-collider": "{1} seemed to cause {0} or {2}, as they stayed dependent given {given}",
}


class Report:
    """Translates the nodes of a problem back to named variables."""

    def __init__(self, run: SearchRun, views: list[View], problem: Problem) -> None:
        self._run, self._views, self._problem = run, views, problem
        self._names = run.variables
        self._variable: list[int] = problem.variables.tolist()
        self._together = run.tester.coverage.T @ run.tester.coverage

    def edges(self, summary: Summary) -> list[Edge]:
        """List the pairs that some structure may join, and those that nobody could test."""
        edges = []
        by_view: list[dict[MarkedEdge, Edge]] = [{} for _ in self._views]
        for a, b in np.argwhere(np.triu(self._problem.candidates())).tolist():
            if status := summary.status(a, b):
                x, y, marks = self._turned(a, b, (summary.mark(a, b), summary.mark(b, a)))
                if status == "possible" and self._together[x, y] and not self._problem.tested[a, b]:
                    status = "untested"
                ends = [(a, b), (b, a)][:: 1 if self._variable[a] == x else -1]
                at_x, at_y = map(summary.confidence.get, ends)
                edge = Edge(
                    self._names[x], self._names[y], marks, status, mark_confidence=(at_x, at_y)
                )
                if (closest := self._closest_view(x, y)) is None:
                    edges.append(edge)
                else:
                    by_view[closest][x, y, marks] = edge
        for view, found in zip(self._views, by_view, strict=True):
            tested = edges_with_evidence(self._run, view.skeleton, list(found))
            edges += [
                replace(edge, status=plain.status, mark_confidence=plain.mark_confidence)
                for edge, plain in zip(tested, found.values(), strict=True)
            ]
        return edges

    def unusable_pairs(self) -> list[Edge]:
        """List the pairs of the variables that nobody could test at all, and warn of those."""
        unusable = sorted(set(range(len(self._names))) - set(self._variable))
        pairs = np.zeros_like(self._together)
        pairs[unusable, :] = pairs[:, unusable] = True
        if named := self._named(pairs):
            self._run.warn(Code.UNTESTED(pairs=named))
        return [Edge(a, b, ("circle", "circle"), "untested", unanswered=1) for a, b in named]

    def never_together(self) -> list[tuple[str, str]]:
        return self._named(~self._together)

    def ruled_out(self, summary: Summary) -> list[tuple[str, str]]:
        """List the pairs that no structure joins, although no separation says so."""
        pairs = np.zeros_like(self._together)
        for a, b in np.argwhere(self._problem.candidates()).tolist():
            pairs[self._variable[a], self._variable[b]] = summary.status(a, b) is None
        return self._named(pairs)

    def separating_sets(self) -> list[Separation]:
        """List, for each separated pair, the set with the largest p-value in any view."""
        found = [s for view in self._views for s in separating_sets(self._run, view.skeleton)]
        best = {(s.a, s.b): s for s in sorted(found, key=lambda s: s.log_p or 0)}
        pairs = np.zeros_like(self._together)
        pairs[np.ix_(self._variable, self._variable)] = ~self._problem.candidates()
        return [best[pair] for pair in self._named(pairs) if pair in best]

    def edges_of_class(self, pag: PAG) -> list[Edge]:
        turned = sorted(self._turned(*edge) for edge in pag.edges())
        return [Edge(self._names[x], self._names[y], marks) for x, y, marks in turned]

    def dropped(self, constraints: Iterable[Constraint]) -> list[DroppedConstraint]:
        """Describe each constraint by the test that it rests on, with each site's answer."""
        # Views that rest an adjacency on the same test have lost the same finding.
        tests = list(dict.fromkeys((c.kind, c.nodes, self._test_of(c)) for c in constraints))
        queries = Queries.of(test for _, _, test in tests)
        log_p = self._run.ask_regardless(queries).log_p.tolist()
        evidence = self._run.evidence(queries)
        dropped = []
        for (kind, nodes, (_, _, given)), pooled, sites in zip(tests, log_p, evidence, strict=True):
            variables = [self._variable[node] for node in nodes]
            names = [self._names[at] for at in min(variables, variables[::-1])]
            conditions = " + ".join(self._names[z] for z in given) or "nothing"
            dropped.append(
                DroppedConstraint(
                    kind=kind,
                    variables=names,
                    description=_CLAIMS[kind].format(*names, given=conditions) + ".",
                    sites=[site.name for site in sites if site.log_p is not None],
                    log_p=None if math.isnan(pooled) else pooled,
                    evidence=sites,
                )
            )
        return dropped

    def _test_of(self, constraint: Constraint) -> tuple[int, int, tuple[int, ...]]:
        x, *middle, y = (self._variable[node] for node in constraint.nodes)
        skeleton = self._views[constraint.view].skeleton
        ((_, _, best),) = skeleton.separations(np.array([x]), np.array([y]))[0].triples()
        given = {*best, *middle} if constraint.kind == "collider" else {*best} - {*middle}
        return x, y, tuple(sorted(given))

    def _closest_view(self, x: int, y: int) -> int | None:
        """Return the view whose tests came closest to separating a pair, if any tested it."""
        log_p = {
            at: view.skeleton.ledger.log_p[entry]
            for at, view in enumerate(self._views)
            if (entry := view.skeleton.entry[x, y]) >= 0
        }
        return max(log_p, key=log_p.__getitem__, default=None)

    def _turned(self, a: int, b: int, marks: tuple[Mark, Mark]) -> MarkedEdge:
        return pointing_right(self._variable[a], self._variable[b], marks)

    def _named(self, pairs: Bools) -> list[tuple[str, str]]:
        found = np.argwhere(np.triu(pairs, 1)).tolist()
        return [(self._names[a], self._names[b]) for a, b in found]
