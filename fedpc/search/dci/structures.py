"""The set of maximal ancestral graphs that agree with the views, held by a SAT solver.

To find a member, solve the formula, check the graph that comes out, add a clause for each fault,
and solve again.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.graphs.ancestral import AncestralGraph, ancestral_graph, inseparable
from fedpc.search.dci.constraints import Constraint, Problem
from fedpc.search.dci.encoding import Encoding
from fedpc.search.dci.formula import FALSE, TRUE, Formula
from fedpc.search.run import SearchRun

WORK_PER_CHECK = 5_000


class TooHard(Exception):
    """One question took more work than it was allowed."""


class Structures:
    """At first, all graphs that respect the knowledge and join no pair that a view separates.

    Args:
        patience: The most work to spend on a way to meet a constraint.

    Attributes:
        example: The member that was found last.

    Raises:
        CutShort: Here and in any method, a limit was reached.
    """

    def __init__(self, run: SearchRun, problem: Problem, patience: float = math.inf) -> None:
        self.formula, self._patience = Formula(run), patience
        self.encoding = Encoding(self.formula, problem)
        self.example = ancestral_graph(problem.rules.required)
        self._observed = problem.observed
        self._untested_gaps = set((-self.encoding.edge[~problem.tested]).tolist())
        self._candidates = problem.candidates()
        self._on_trial: dict[tuple[int, ...], int] = {}
        self._adjacent: list[dict[tuple[int, ...], int]] = [{} for _ in problem.observed]

    def impose(self, constraint: Constraint) -> bool:
        """Keep only the members that meet a constraint, unless none does, and tell which it was."""
        if constraint.kind == "non-adjacency":
            return self._separate(constraint.view, *constraint.nodes)
        if constraint.kind == "adjacency":
            (x, y), observed = constraint.nodes, self._observed[constraint.view]
            met = inseparable(self.example, observed, np.array([x]), np.array([y]))[0]
            literal = self.encoding.joined(observed, x, y)
            easy_ways = [self.encoding.edge[x, y]]
            self._adjacent[constraint.view][constraint.nodes] = literal
        else:
            a, b, c = constraint.nodes
            is_collider = constraint.kind == "collider"
            met = self.example.ancestor[b, [a, c]].any() != is_collider
            literal = self.encoding.between(a, b, c) * (-1 if is_collider else 1)
            easy_ways = [] if is_collider else self.encoding.arc[b, [a, c]].tolist()
        # An edge usually does it. Asked in general, the solver would try every detour first.
        if met or any(self._fits([literal, way]) for way in (*easy_ways, TRUE) if way != FALSE):
            self.formula.add([literal])
            return True
        self._adjacent[constraint.view].pop(constraint.nodes, None)
        return False

    def find(self, assumed: Sequence[int], most_work: float = math.inf) -> AncestralGraph | None:
        """Return a member in which these literals are true, or None if there is none.

        Raises:
            TooHard: That was still open after `most_work`.
        """
        limit = self.formula.work + most_work
        # Left free, the solver builds long detours with many faults. So the pairs that the example
        # does not join are held apart, and let go only when they are found to stand in the way:
        # first those that some view tested, since the others offer far more detours.
        held = dict.fromkeys((-self.encoding.edge[self._gaps(self.example)]).tolist())
        while self.formula.work <= limit:
            solved = self.formula.solve([*assumed, *held])
            if solved and self._accept_solution():
                return self.example
            if solved is False:
                culprits = held.keys() & self.formula.culprits() - set(assumed)
                if not culprits:
                    return None
                for literal in culprits - self._untested_gaps or culprits:
                    del held[literal]
        raise TooHard

    def _fits(self, assumed: Sequence[int]) -> bool:
        with suppress(TooHard):
            return self.find(assumed, self._patience) is not None
        return False

    def _separate(self, view: int, x: int, y: int) -> bool:
        apart = self.encoding.separated[view]
        if inseparable(self.example, self._observed[view], np.array([x]), np.array([y]))[0]:
            literal = int(self.formula.variables(1)[0])
            self._on_trial = {(view, x, y): literal}
            found = self._fits([literal])
            self._on_trial = {}
            self.formula.add([literal if found else -literal])
            if not found:
                return False
        apart[x, y] = apart[y, x] = True
        return True

    def _accept_solution(self) -> bool:
        values = self.formula.values(self.encoding.literals)
        graph = ancestral_graph(values[self.encoding.head])
        self.formula.spend(WORK_PER_CHECK)
        if self._correct(graph, values[self.encoding.ancestor]):
            return False
        self.example = graph
        self.formula.stay_near_solution()
        return True

    def _gaps(self, graph: AncestralGraph) -> Bools:
        return np.triu(self._candidates & ~graph.head & ~graph.head.T)

    def _correct(self, graph: AncestralGraph, claimed: Bools) -> int:
        """Add clauses against the faults of a solution, and return how many it had."""
        unfounded = np.argwhere(claimed & ~graph.ancestor).tolist()
        for a, c in unfounded:
            self.encoding.support_ancestor(a, c)
        faults = len(unfounded)
        for view, observed in enumerate(self._observed):
            faults += self._keep_apart(graph, observed, self.encoding.separated[view])
            faults += self._keep_joined(graph, observed, self._adjacent[view])
        for (view, x, y), literal in self._on_trial.items():
            if inseparable(graph, self._observed[view], np.array([x]), np.array([y]))[0]:
                self.encoding.forbid_path(graph, self._observed[view], x, y, when=literal)
                faults += 1
        # A graph is maximal if, with nothing hidden, inducing paths join only adjacent pairs.
        gaps = ~graph.head & ~graph.head.T
        return faults + self._keep_apart(graph, np.ones(len(claimed), bool), gaps)

    def _keep_apart(self, graph: AncestralGraph, observed: Bools, pairs: Bools) -> int:
        x, y = np.argwhere(np.triu(pairs, 1)).T.copy()
        faults = np.flatnonzero(inseparable(graph, observed, x, y))
        for at in faults:
            self.encoding.forbid_path(graph, observed, x[at], y[at])
        return len(faults)

    def _keep_joined(
        self, graph: AncestralGraph, observed: Bools, demands: dict[tuple[int, ...], int]
    ) -> int:
        pairs = list(demands)
        x, y = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
        faults = np.flatnonzero(~inseparable(graph, observed, x, y))
        for at in faults:
            self.encoding.demand_path(graph, observed, x[at], y[at], when=demands[pairs[at]])
            self.encoding.demand_path(graph, observed, y[at], x[at], when=demands[pairs[at]])
        return len(faults)
