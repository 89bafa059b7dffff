"""One ancestral graph over all variables, as literals and clauses.

There are far too many paths to give each its clause. So the formula starts with what makes a graph
ancestral, and the methods here add the clause that a given solution is found to break.
"""

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.graphs.ancestral import UNREACHED, AncestralGraph, inducing_tree
from fedpc.search.dci.constraints import Problem
from fedpc.search.dci.formula import FALSE, TRUE, Formula


class Encoding:
    """Tables of literals, whose entry [a, b] is `FALSE` where it is out of the question.

    Attributes:
        edge: a and b are adjacent.
        head: Their edge has an arrowhead at b.
        arc: Their edge is a --> b.
        ancestor: a is b, or an ancestor of b.
        separated: No literals, but for each view the pairs that no inducing path may join so far.
    """

    def __init__(self, formula: Formula, problem: Problem) -> None:
        candidates, rules = problem.candidates(), problem.rules
        self._problem = problem
        self._formula = formula
        self._neighbours = [np.flatnonzero(row).tolist() for row in candidates]
        self._supported: set[tuple[int, int]] = set()
        self.separated = np.zeros_like(problem.separated)
        self.ancestor = self._table(~np.eye(len(candidates), dtype=bool) & ~rules.later)
        np.fill_diagonal(self.ancestor, TRUE)
        self.arc = self._table(candidates & ~rules.forbidden)
        self.head = self._table(candidates)
        upper = self._table(np.triu(candidates))
        self.edge = np.maximum(upper, upper.T)
        self.literals = int(max(self.ancestor.max(initial=TRUE), self.edge.max(initial=TRUE)))

        a, b = np.nonzero(candidates)
        edge, arc = self.edge[a, b], self.arc[a, b]
        head_at_a, head_at_b = self.head[b, a], self.head[a, b]
        formula.add_each(-head_at_a, edge)
        formula.add_each(-arc, head_at_b)
        formula.add_each(-edge, arc, head_at_a)
        formula.add_each(-head_at_a, -self.ancestor[a, b])
        above = np.triu_indices(len(candidates), 1)
        formula.add_each(-self.ancestor[above], -self.ancestor.T[above])
        formula.add_each(self.arc[rules.required])
        formula.add_each(-head_at_a[rules.randomised[a]])
        formula.add_each(-arc, self.ancestor[a, b])
        # Ancestry is passed on along every edge. Saying so of each view's edges too is implied,
        # and lets the solver refute a cycle without knowing the routes through hidden nodes.
        a, b = np.nonzero(candidates | problem.adjacent_in_some_view())
        for below in self.ancestor.T:
            formula.add_each(-self.ancestor[a, b], -below[b], below[a])

    def between(self, a: int, b: int, c: int) -> int:
        """Return the literal which says that b is an ancestor of a or c."""
        return self._formula.any_of(self.ancestor[b, a], self.ancestor[b, c])

    def joined(self, observed: Bools, x: int, y: int) -> int:
        """Return a fresh literal for "x and y are adjacent in this view", to `demand_path` with.

        In a maximal graph that takes an edge, or else a hidden ancestor of x or y.
        """
        literal = int(self._formula.variables(1)[0])
        hidden = self.ancestor[:, [x, y]][~observed]
        self._formula.add([-literal, self.edge[x, y], *hidden.flat])
        return literal

    def support_ancestor(self, a: int, c: int) -> None:
        """Demand that a is an ancestor of c only through one of its children."""
        if (a, c) not in self._supported:
            self._supported.add((a, c))
            all_of = self._formula.all_of
            ways = [all_of(self.arc[a, b], self.ancestor[b, c]) for b in self._neighbours[a]]
            self._formula.add([-self.ancestor[a, c], *ways])
            # Implied, but it spares the solver from trying every route through hidden nodes.
            for observed, separated in zip(self._problem.observed, self.separated, strict=True):
                if separated[a, c]:
                    nexts = [b for b in np.flatnonzero(observed & ~separated[a]) if b != a]
                    ways = [all_of(self.ancestor[a, b], self.ancestor[b, c]) for b in nexts]
                    self._formula.add([-self.ancestor[a, c], *ways])

    def forbid_path(
        self, graph: AncestralGraph, observed: Bools, x: int, y: int, when: int = TRUE
    ) -> None:
        """Forbid the graph's inducing path from x to y, unless it comes with an edge."""
        previous = inducing_tree(graph, observed, x, y).tolist()
        needs, b = [], y
        while b != x:
            needs += self._step(previous[b], b, observed, x, y)
            b = previous[b]
        self._formula.add([-when, self.edge[x, y], *(-need for need in needs)])

    def demand_path(
        self, graph: AncestralGraph, observed: Bools, x: int, y: int, when: int
    ) -> None:
        """Demand, if `when` is true, a step beyond where the inducing paths from x now end."""
        reached = inducing_tree(graph, observed, x, y) != UNREACHED
        ways = [
            self._formula.all_of(*self._step(a, b, observed, x, y))
            for a in np.flatnonzero(reached).tolist()
            for b in self._neighbours[a]
            if not reached[b]
        ]
        self._formula.add([-when, *ways])

    def _step(self, a: int, b: int, observed: Bools, x: int, y: int) -> list[int]:
        """Return what it takes for an inducing path from x to y to go from a to b."""
        heads = [self.head[b, a]] if observed[a] and a != x else []
        heads += [self.head[a, b]] if observed[b] and b != y else []
        return [*(heads or [self.edge[a, b]]), self.between(x, b, y)]

    def _table(self, possible: Bools) -> Ints:
        table = np.full(possible.shape, FALSE)
        table[possible] = self._formula.variables(int(possible.sum()))
        return table
