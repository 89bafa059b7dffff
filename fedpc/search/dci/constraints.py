"""What the views demand of a graph over all variables.

A view's equivalence class is fixed by its adjacencies, its unshielded triples and its
discriminating paths. The last two say the same kind of thing: that b is, or is not, an ancestor
of one of two separated variables a and c.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, Self

import numpy as np
from scipy.special import expit

from fedpc.base.arrays import Bools, Ints
from fedpc.knowledge.background import EdgeRules
from fedpc.search.dci.views import View
from fedpc.search.fci.triples import marking_of, weigh
from fedpc.search.pc.colliders import unshielded_triples
from fedpc.search.run import SearchRun

Kind = Literal["adjacency", "non-adjacency", "collider", "non-collider"]


class _Stage(IntEnum):
    """The order in which kinds of constraint are imposed.

    That a view separates a pair always rules out their edge. As a constraint it also rules out
    every path through the variables that the view lacks, and such paths are often too weak to
    see. A detour, the adjacency of a pair that another view separates, demands such a path. Marks
    that need either are little better than guesses.
    """

    EDGE, TRIPLE, SEPARATION, DETOUR = range(4)


@dataclass(frozen=True)
class Constraint:
    """A finding of one view, about a pair (x, y) or a triple (a, b, c).

    `evidence` orders the constraints of one kind: a triple's log odds, how far an adjacency's
    closest test stayed from separating the pair, or a non-adjacency's log p-value.
    """

    kind: Kind
    nodes: tuple[int, ...]
    view: int
    evidence: float


@dataclass(frozen=True)
class Problem:
    """The constraints, with the variables renumbered in an order that comes from the data.

    The solver thus gets the same formula, whatever the order or the names of the columns. A
    variable that nobody could test is left out: it could explain away any edge.

    Attributes:
        variables: For each node, its position among the tester's variables.
        observed: For each view, which nodes it holds.
        separated: For each view, the table of pairs that some set separates.
        tested: The table of pairs that some view tested.
        rules: The knowledge.
        soft: The constraints that may be dropped, in the order in which to impose them.
        exact: The tests make no errors.
    """

    variables: Ints
    observed: Bools
    separated: Bools
    tested: Bools
    rules: EdgeRules
    soft: list[Constraint]
    exact: bool

    @classmethod
    def of(cls, run: SearchRun, views: list[View], found: list[Constraint]) -> Self:
        """Gather the views' findings and the knowledge."""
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
        tested = np.any([view.tested()[pairs] for view in views], axis=0)
        soft = _in_order([_renumbered(each, node) for each in found], separated)
        return cls(variables, observed, separated, tested, rules, soft, run.is_exact)

    def confidence(self, constraint: Constraint) -> float:
        """Return the most that a mark can be trusted which needs this constraint."""
        if self.exact or _stage(constraint, self.separated) == _Stage.EDGE:
            return 1.0
        return float(expit(constraint.evidence)) if len(constraint.nodes) == 3 else 0.5

    def candidates(self) -> Bools:
        """Return the table of the pairs that may be adjacent: no view separates them."""
        return ~self.separated.any(axis=0) & ~np.eye(len(self.variables), dtype=bool)

    def adjacent_in_some_view(self) -> Bools:
        """Return the table of the pairs that some view holds and does not separate."""
        held = self.observed[:, :, None] & self.observed[:, None, :]
        return (held & ~self.separated).any(axis=0) & ~np.eye(len(self.variables), dtype=bool)


def findings(run: SearchRun, view: View, number: int) -> Iterator[Constraint]:
    """Yield the constraints of the view with this number."""
    skeleton, ledger = view.skeleton, view.skeleton.ledger
    for at in skeleton.open_pairs().tolist():
        closest = max(ledger.log_p[at], ledger.weak_log_p[at])
        yield Constraint("adjacency", (int(ledger.x[at]), int(ledger.y[at])), number, -closest)

    x, y = np.nonzero(np.triu(view.separated()))
    for *pair, log_p in zip(x.tolist(), y.tolist(), skeleton.separating_log_p(x, y), strict=True):
        yield Constraint("non-adjacency", tuple(pair), number, log_p)

    triples = weigh(run, skeleton, unshielded_triples(run, skeleton))
    marking = marking_of(run, skeleton)
    marking.orient(triples, 0.5)
    for nodes, odds in (triples | marking.discriminated).items():
        if odds:
            yield Constraint("collider" if odds > 0 else "non-collider", nodes, number, abs(odds))


def _strongest_first(run: SearchRun, views: list[View]) -> Ints:
    strength = np.max([view.skeleton.strength for view in views], axis=0)
    order = np.lexsort((np.array(run.variables), -strength.sum(axis=1, dtype=np.float64)))
    required = run.rules.required | run.rules.required.T
    usable = np.any([required.any(axis=0), *(view.observed for view in views)], axis=0)
    return order[usable[order]]


def _renumbered(constraint: Constraint, node: dict[int, int]) -> Constraint:
    nodes = tuple(node[variable] for variable in constraint.nodes)
    evidence = float(np.float32(constraint.evidence))
    return Constraint(constraint.kind, min(nodes, nodes[::-1]), constraint.view, evidence)


def _stage(constraint: Constraint, separated: Bools) -> _Stage:
    if constraint.kind == "adjacency":
        return _Stage.DETOUR if any(apart[constraint.nodes] for apart in separated) else _Stage.EDGE
    return _Stage.SEPARATION if constraint.kind == "non-adjacency" else _Stage.TRIPLE


def _in_order(constraints: list[Constraint], separated: Bools) -> list[Constraint]:
    """Sort, and keep one of each. Ancestry, unlike adjacency, means the same in every view."""

    def precedence(each: Constraint) -> tuple[int, float, Kind, tuple[int, ...], int]:
        return _stage(each, separated), -each.evidence, each.kind, each.nodes, each.view

    distinct: dict[object, Constraint] = {}
    for each in sorted(constraints, key=precedence):
        distinct.setdefault((each.kind, each.nodes, len(each.nodes) == 2 and each.view), each)
    return list(distinct.values())
