"""From a graph of circles and the odds of its triples to marks, each with a confidence.

A mark is as sure as the least sure triple that it needs. So the triples go in by grades, from the
surest down, and after each grade Zhang's rules find the marks that follow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from fedpc.base.errors import InputError
from fedpc.graphs.pag import PAG, Orientation, arrow, collider, directed
from fedpc.graphs.zhang import Rule, Triple, apply_rules, zhang_rules
from fedpc.knowledge.background import EdgeRules
from fedpc.records.codes import Code
from fedpc.search.run import SearchRun

# Log odds that triples were read rightly, signed: positive for a collider, negative for none.
Odds = dict[Triple, float]

GRADES = (1.0, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)
MIN_CONFIDENCE = 0.8
# Added to log odds where tests make no errors. It keeps their order, and makes each confidence 1.
CERTAIN = 100.0
# Each discriminating path costs a vote. Only an unfinished, dense skeleton has more.
MAX_PATHS = 12_000


def require_confidence(run: SearchRun, least: float) -> None:
    """Check the option, and record it among the settings."""
    if not 0.5 <= least <= 1:
        raise InputError(f"min_confidence must lie between 0.5 and 1; got {least}.")
    run.settings["min_confidence"] = least


def grades_down_to(least: float) -> list[float]:
    return [*(grade for grade in GRADES if grade > least), least]


class Marking:
    """A PAG in the making.

    Args:
        run: Whose limits to heed.
        graph: The edges, with any marks that are known beforehand.
        judge: Gives the odds of the triples (d, b, c) of discriminating paths.
        precedence: Orders the orientations that together would close a cycle.

    Attributes:
        confidence: For each (a, b), that of the tail or arrowhead at a on its edge to b.
        overruled: Triples that contradict a surer one or the knowledge.
        refused: What the rules implied, but the graph could not take.
        discriminated: What the judge has said, with 0 where it could not tell.
    """

    def __init__(
        self,
        run: SearchRun,
        graph: PAG,
        judge: Callable[[list[Triple]], Odds],
        precedence: Callable[[Orientation], Any] | None = None,
    ) -> None:
        self._run, self.graph, self.judge, self._precedence = run, graph, judge, precedence
        self._grade = 0.0
        self.confidence: dict[tuple[int, int], float] = {}
        self.overruled: Odds = {}
        self.refused: set[Orientation] = set()
        self.discriminated: Odds = {}

    def orient(self, triples: Odds, least: float) -> None:
        """Set all marks that have at least this confidence, for as long as there is time."""
        for self._grade in grades_down_to(least):
            reached = {nodes: odds for nodes, odds in triples.items() if self._reaches(odds)}
            triples = {nodes: odds for nodes, odds in triples.items() if nodes not in reached}
            self.add_triples(reached)
            self.apply(zhang_rules(self._discriminate))
            for end in (*self.graph.ends("arrow"), *self.graph.ends("tail")):
                self.confidence.setdefault(end, self._grade)

    def add_triples(self, triples: Odds) -> None:
        """Add colliders and non-colliders in this order, for as long as there is time."""
        with self._run.until_cut_short():
            for (a, b, c), odds in triples.items():
                self._run.check_time()
                if not self.graph.marks[b].keys() >= {a, c}:  # The knowledge removed an edge.
                    continue
                if not (
                    self.graph.orient(collider(a, b, c))
                    if odds > 0
                    else self.graph.add_non_collider(a, b, c)
                ):
                    self.overruled[a, b, c] = odds

    def apply(self, rules: list[Rule]) -> None:
        """Apply these rules, for as long as there is time."""
        with self._run.until_cut_short():
            self.refused |= apply_rules(self.graph, rules, self._precedence, self._run.check_time)

    def _reaches(self, odds: float) -> bool:
        return bool(odds) and expit(abs(odds)) >= self._grade

    def _discriminate(self, triples: set[Triple]) -> dict[Triple, bool]:
        fresh = sorted(triples - self.discriminated.keys())
        if len(self.discriminated) + len(fresh) > MAX_PATHS:
            self._run.warn(Code.TOO_MANY_PATHS())
        elif fresh:
            self.discriminated |= dict.fromkeys(fresh, 0.0) | self.judge(fresh)
        return {it: odds > 0 for it, odds in self.discriminated.items() if self._reaches(odds)}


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
