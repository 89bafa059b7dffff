"""What all consistent structures have in common, found by asking for the exceptions.

For a pair there are few things that can be: no edge, an edge, and at each end an arrowhead or a
tail. Every structure that is found shows many of them, and each one left takes a question.
"""

from contextlib import suppress
from enum import IntEnum

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.graphs.ancestral import AncestralGraph
from fedpc.results.result import Mark, Status
from fedpc.search.dci.constraints import Problem
from fedpc.search.dci.structures import Structures, TooHard
from fedpc.search.run import SearchRun

# Easy questions go first: their answers often settle the hard ones, and a limit then costs less.
WORK_PER_QUESTION = (2e6, 2e7, float("inf"))


class Feature(IntEnum):
    """What a structure can have between a and b."""

    EDGE = 0
    GAP = 1
    ARROW_AT_A = 2
    TAIL_AT_A = 3


_NEED_EDGE = [Feature.EDGE, Feature.ARROW_AT_A, Feature.TAIL_AT_A]


class Summary:
    """For each feature and pair, whether some structure has it (`seen`) or none (`refuted`)."""

    def __init__(self, problem: Problem) -> None:
        self._tested = problem.tested
        self.seen = np.zeros((len(Feature), *problem.tested.shape), bool)
        self.refuted = np.zeros_like(self.seen)
        self.refuted[_NEED_EDGE] = ~problem.candidates()
        self.confidence: dict[tuple[int, int], float] = {}
        self._grade, self._is_final = 1.0, False
        self._may_be_apart = np.zeros_like(problem.tested)

    def settle_marks(self, run: SearchRun, structures: Structures, confidence: float) -> None:
        """Find the marks that the constraints so far imply, and give the new ones a confidence.

        Raises:
            CutShort: Here and below, a limit was reached. What was settled until then is kept.
        """
        self._grade = confidence
        self._settle(run, structures, [Feature.ARROW_AT_A, Feature.TAIL_AT_A])

    def settle_untested_gaps(self, run: SearchRun, structures: Structures) -> None:
        """Decide which untested pairs must be joined, before the doubtful constraints are in.

        Those force such an edge more often through a path too weak to see than through the truth.
        """
        self._settle(run, structures, [Feature.GAP], among=~self._tested)
        self._may_be_apart = self.seen[Feature.GAP] & ~self._tested

    def settle_edges(self, run: SearchRun, structures: Structures) -> None:
        """Find each pair's status, once all constraints are in."""
        self._is_final = True
        self._settle(run, structures, [Feature.EDGE, Feature.GAP])

    def status(self, a: int, b: int) -> Status | None:
        """Return the status of a pair, or None if no structure joins it."""
        if self.refuted[Feature.EDGE, a, b]:
            return None
        if self.refuted[Feature.GAP, a, b]:
            return "present"
        return (
            "possible"
            if self._is_final and self.seen[[Feature.EDGE, Feature.GAP], a, b].all()
            else "undecided"
        )

    def mark(self, a: int, b: int) -> Mark:
        """Return the mark at a on which all structures that join a and b agree."""
        if self.refuted[Feature.TAIL_AT_A, a, b]:
            return "arrow"
        return "tail" if self.refuted[Feature.ARROW_AT_A, a, b] else "circle"

    def _settle(
        self,
        run: SearchRun,
        structures: Structures,
        features: list[Feature],
        among: Bools | bool = True,
    ) -> None:
        encoding = structures.encoding
        literals = np.array([encoding.edge, -encoding.edge, encoding.head.T, encoding.arc])
        # The structures that were seen before may not meet the constraints that came since.
        self.seen[:] = False
        self.seen[Feature.GAP] = self._may_be_apart
        self._witness(structures.example)
        for most_work in WORK_PER_QUESTION:
            for feature, a, b in self._questions(features, among):
                if self.seen[feature, a, b] or self.refuted[feature, a, b]:
                    continue
                run.announce("the summary", edges=self.edges_left(), tests_left=0)
                with suppress(TooHard):
                    if graph := structures.find([literals[feature, a, b]], most_work):
                        self._witness(graph)
                    else:
                        structures.formula.add([-literals[feature, a, b]])
                        self._refute(feature, a, b)

    def _questions(self, features: list[Feature], among: Bools | bool) -> list[list[int]]:
        """List the open features, starting with the pairs that were tested."""
        questions = np.argwhere(~(self.seen | self.refuted) & among)
        questions = questions[np.isin(questions[:, 0], features)]
        untested = ~self._tested[questions[:, 1], questions[:, 2]]
        return questions[np.argsort(untested, kind="stable")].tolist()

    def edges_left(self) -> int:
        """Count the pairs that have not been ruled out."""
        return int(np.count_nonzero(~self.refuted[Feature.EDGE])) // 2

    def _witness(self, graph: AncestralGraph) -> None:
        head = graph.head
        self.seen |= np.array([head | head.T, ~(head | head.T), head.T, head & ~head.T])

    def _refute(self, feature: int, a: int, b: int) -> None:
        self.refuted[feature, a, b] = True
        if feature >= Feature.ARROW_AT_A:
            self.confidence.setdefault((a, b), self._grade)
        if feature == Feature.GAP:
            self.refuted[feature, b, a] = True
        if feature == Feature.EDGE:
            self.refuted[_NEED_EDGE, a, b] = self.refuted[_NEED_EDGE, b, a] = True
