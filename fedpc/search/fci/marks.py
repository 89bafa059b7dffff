"""From a skeleton and its triples to the marks of a PAG."""

from functools import partial
from typing import Any

import numpy as np

from fedpc.graphs.pag import PAG, Orientation, arrow, collider, directed
from fedpc.graphs.zhang import Rule, Triple, apply_rules, zhang_rules
from fedpc.knowledge.background import EdgeRules
from fedpc.records.codes import Code
from fedpc.search.pc.colliders import Triples
from fedpc.search.pc.refinements.collider_votes import by_unanimity
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

# Each discriminating path costs a vote. Only an unfinished, dense skeleton has more.
MAX_PATHS = 12_000


class Marking:
    """A PAG in the making, which starts with circles only.

    Attributes:
        overruled: Triples, with their margins, that contradict a surer one or the knowledge.
        refused: What the rules implied, but the graph could not take.
        discriminated: The margin of each (d, b, c) for which a discriminating path was tested.
    """

    def __init__(self, run: SearchRun, skeleton: Skeleton) -> None:
        self._run, self._skeleton = run, skeleton
        self.graph = PAG(len(skeleton.rank), np.argwhere(np.triu(skeleton.adjacency())).tolist())
        self.overruled: dict[Triple, float] = {}
        self.refused: set[Orientation] = set()
        self.discriminated: dict[Triple, float] = {}

    def add_triples(self, triples: Triples) -> None:
        """Add colliders and non-colliders from the surest down, for as long as there is time."""
        with self._run.until_cut_short():
            for (a, b, c), margin in zip(*(column.tolist() for column in triples), strict=True):
                self._run.check_time()
                self._add_triple(a, b, c, margin)

    def apply(self, rules: list[Rule] | None = None) -> None:
        """Apply these rules, by default all of Zhang's, for as long as there is time."""
        with self._run.until_cut_short():
            self.refused |= apply_rules(
                self.graph,
                rules or zhang_rules(self._judge),
                partial(_strongest_first, self._skeleton),
                self._run.check_time,
            )

    def _add_triple(self, a: int, b: int, c: int, margin: float) -> None:
        if not self.graph.marks[b].keys() >= {a, c}:  # The knowledge removed an edge.
            return
        if margin > 0:
            taken = self.graph.orient(collider(a, b, c))
        else:
            taken = self.graph.add_non_collider(a, b, c)
        if not taken:
            self.overruled[a, b, c] = margin

    def _judge(self, triples: set[Triple]) -> dict[Triple, bool]:
        fresh = sorted(triples - self.discriminated.keys())
        if len(self.discriminated) + len(fresh) > MAX_PATHS:
            self._run.warn(Code.TOO_MANY_PATHS())
        elif fresh:
            paths = np.array(fresh, np.int32)
            separated = self._skeleton.separations(paths[:, 0], paths[:, 2])[1]
            nodes, margin = by_unanimity(self._run, self._skeleton, paths[separated])
            self.discriminated |= dict.fromkeys(fresh, 0.0)
            self.discriminated |= zip(map(tuple, nodes.tolist()), margin.tolist(), strict=True)
        return {triple: margin > 0 for triple, margin in self.discriminated.items() if margin}


def follow_knowledge(graph: PAG, rules: EdgeRules) -> None:
    """Mark a graph of circles. To forbid a --> b is to put an arrowhead at a: a <-> b may stay."""
    graph.barred = [set(np.flatnonzero(row).tolist()) for row in rules.later]
    for a, b in np.argwhere(rules.required).tolist():
        graph.orient(directed(a, b))
    for a, b in list(graph.ends("circle")):
        # Where required edges lead from a to b, the arrowhead is refused, and so is the edge.
        if rules.forbidden[a, b] and b in graph.marks[a] and not graph.orient(arrow(b, a)):
            del graph.marks[a][b], graph.marks[b][a]
    for a in np.flatnonzero(rules.randomised).tolist():
        for b in list(graph.marks[a]):
            if rules.forbidden[a, b] or not graph.orient(directed(a, b)):
                del graph.marks[a][b], graph.marks[b][a]


def _strongest_first(skeleton: Skeleton, orientation: Orientation) -> Any:
    rank = skeleton.rank
    return [(-skeleton.strength[a, b], rank[a], rank[b], mark) for a, b, mark in orientation]
