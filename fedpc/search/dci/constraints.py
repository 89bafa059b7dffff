"""What the views demand of a graph over all variables.

A view's equivalence class is fixed by its adjacencies, its unshielded triples and its
discriminating paths. The last two say the same kind of thing: that b is, or is not, an ancestor
of one of two separated variables a and c.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.graphs.ancestral import ancestral_graph, inseparable
from fedpc.knowledge.background import EdgeRules
from fedpc.search.dci.views import View
from fedpc.search.fci.marks import Marking
from fedpc.search.pc.colliders import unshielded_triples
from fedpc.search.pc.refinements.collider_votes import by_unanimity
from fedpc.search.run import SearchRun

Kind = Literal["adjacency", "non-adjacency", "collider", "non-collider"]


@dataclass(frozen=True)
class Constraint:
    """A finding of one view, about a pair (x, y) or a triple (a, b, c).

    `confidence` is in units of log p: how far the closest test stayed from separating a pair, or
    the margin of a triple's vote.
    """

    kind: Kind
    nodes: tuple[int, ...]
    view: int
    confidence: float = 0.0


@dataclass(frozen=True)
class Problem:
    """The constraints, with the variables renumbered in an order that comes from the data.

    The solver thus gets the same formula, whatever the order or the names of the columns. A
    variable that nobody could test is left out: it could explain away any edge.

    Attributes:
        variables: For each node, its position among the tester's variables.
        observed: For each view, which nodes it holds.
        separated: For each view, the table of pairs that no inducing path may join.
        tested: The table of pairs that some view tested.
        rules: The knowledge.
        soft: The constraints that may be dropped, the most confident first.
        overruled: The non-adjacencies that required edges contradict.
    """

    variables: Ints
    observed: Bools
    separated: Bools
    tested: Bools
    rules: EdgeRules
    soft: list[Constraint]
    overruled: list[Constraint]

    @classmethod
    def of(cls, run: SearchRun, views: list[View], found: list[Constraint]) -> Self:
        """Gather the views' non-adjacencies, their other findings, and the knowledge."""
        variables = _strongest_first(run, views)
        node = {variable: at for at, variable in enumerate(variables.tolist())}
        pairs = np.ix_(variables, variables)
        known = run.rules
        rules = EdgeRules(
            known.forbidden[pairs],
            known.required[pairs],
            known.later[pairs],
            known.randomised[variables],
        )
        observed = np.ascontiguousarray([view.observed[variables] for view in views])
        separated = np.array([view.separated()[pairs] for view in views])
        overruled = list(_joined_by_required_edges(rules, observed, separated))
        for lost in overruled:
            x, y = lost.nodes
            separated[lost.view, x, y] = separated[lost.view, y, x] = False
        tested = np.any([view.tested()[pairs] for view in views], axis=0)
        soft = _by_confidence([_renumbered(each, node) for each in found], separated)
        return cls(variables, observed, separated, tested, rules, soft, overruled)

    def candidates(self) -> Bools:
        """Return the table of the pairs that may be adjacent: no view separates them."""
        return ~self.separated.any(axis=0) & ~np.eye(len(self.variables), dtype=bool)

    def adjacent_in_some_view(self) -> Bools:
        """Return the table of the pairs that some view holds and does not separate."""
        held = self.observed[:, :, None] & self.observed[:, None, :]
        return (held & ~self.separated).any(axis=0) & ~np.eye(len(self.variables), dtype=bool)


def findings(run: SearchRun, view: View, number: int) -> Iterator[Constraint]:
    """Yield the adjacencies, colliders and non-colliders of the view with this number."""
    skeleton, ledger = view.skeleton, view.skeleton.ledger
    for at in skeleton.open_pairs().tolist():
        closest = max(ledger.log_p[at], ledger.weak_log_p[at])
        yield Constraint("adjacency", (int(ledger.x[at]), int(ledger.y[at])), number, -closest)

    triples = by_unanimity(run, skeleton, unshielded_triples(run, skeleton))
    marking = Marking(run, skeleton)
    marking.add_triples(triples)
    marking.apply()
    unshielded = zip(map(tuple, triples.nodes.tolist()), triples.margin.tolist(), strict=True)
    for nodes, margin in [*unshielded, *marking.discriminated.items()]:
        if margin:
            yield Constraint(
                "collider" if margin > 0 else "non-collider", nodes, number, abs(margin)
            )


def _strongest_first(run: SearchRun, views: list[View]) -> Ints:
    strength = np.max([view.skeleton.strength for view in views], axis=0)
    order = np.lexsort((np.array(run.variables), -strength.sum(axis=1, dtype=np.float64)))
    required = run.rules.required | run.rules.required.T
    usable = np.any([required.any(axis=0), *(view.observed for view in views)], axis=0)
    return order[usable[order]]


def _joined_by_required_edges(
    rules: EdgeRules, observed: Bools, separated: Bools
) -> Iterator[Constraint]:
    """More edges never undo an inducing path, so the required ones alone decide what must go."""
    graph = ancestral_graph(rules.required)
    for view, apart in enumerate(separated):
        x, y = np.argwhere(np.triu(apart)).T.copy()
        for at in np.flatnonzero(inseparable(graph, observed[view], x, y)):
            yield Constraint("non-adjacency", (int(x[at]), int(y[at])), view)


def _renumbered(constraint: Constraint, node: dict[int, int]) -> Constraint:
    nodes = tuple(node[variable] for variable in constraint.nodes)
    confidence = float(np.float32(constraint.confidence))
    return Constraint(constraint.kind, min(nodes, nodes[::-1]), constraint.view, confidence)


def _by_confidence(constraints: list[Constraint], separated: Bools) -> list[Constraint]:
    """Sort, and keep one of each. Ancestry, unlike adjacency, means the same in every view.

    Adjacencies of pairs that another view separates come last. Each demands a detour through
    hidden variables, which forces many marks, and wrong ones if either view missed a weak edge.
    """

    def precedence(each: Constraint) -> tuple[bool, float, Kind, tuple[int, ...], int]:
        is_detour = each.kind == "adjacency" and any(apart[each.nodes] for apart in separated)
        return is_detour, -each.confidence, each.kind, each.nodes, each.view

    distinct: dict[object, Constraint] = {}
    for each in sorted(constraints, key=precedence):
        distinct.setdefault((each.kind, each.nodes, each.kind == "adjacency" and each.view), each)
    return list(distinct.values())
