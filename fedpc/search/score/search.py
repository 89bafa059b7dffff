"""A search by score, from its options to its result."""

import math
from itertools import cycle

import numpy as np

from fedpc.base.choices import SCORES, require_choice
from fedpc.base.errors import InputError
from fedpc.graphs.equivalence import EquivalenceClass
from fedpc.queries.batches import Scorer
from fedpc.results.result import Result
from fedpc.search.options import Options, require_valid_options
from fedpc.search.run import SearchRun
from fedpc.search.score import cpdag_result
from fedpc.search.score.criteria import SummedBic, SummedEvidence
from fedpc.search.score.gains import Gains
from fedpc.search.score.moves import Backward, Forward, Phase, Turning
from fedpc.search.score.review import Review


class ScoreSearch:
    """An equivalence class that starts with the required edges, and the score that judges it.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites cannot
            give one score.
    """

    def __init__(
        self,
        method: str,
        scorer: Scorer,
        criterion: type[SummedBic],
        score: str,
        penalty: float,
        max_parents: int | None,
        options: Options,
    ) -> None:
        require_choice("score", score, SCORES)
        self._method = method
        run, self.max_parents = start_run(method, scorer, penalty, max_parents, options)
        run.settings |= {"score": score, "checked_by_tests": scorer.checks_scores}
        self.run = run
        chosen = SummedEvidence if score == "bayesian" else criterion
        self.gains = gains = Gains(run, chosen(run, scorer, penalty))
        self._review = (
            Review(run, scorer, gains, self.max_parents) if scorer.checks_scores else None
        )
        self.graph = EquivalenceClass(gains.required, gains.forbidden)

    def climb(self) -> None:
        """Climb to a summit, and take from it the edges that the test refutes."""
        self._climb([Forward, Backward, Turning])
        # A fresh search would make up for those edges with other false ones.
        while self._review and (refuted := self._review.refuted(self.graph)):
            dag = self.graph.member()
            self.graph = EquivalenceClass(self.gains.required, self.gains.forbidden)
            self.graph.add_dag(
                (y, tuple(x for x in parents if (min(x, y), max(x, y)) not in refuted))
                for y, parents in dag.items()
            )
            self._climb([Turning, Backward])

    def _climb(self, phases: list[type[Phase]]) -> None:
        """Take the phases in turn, until one comes to a graph that it has left behind before."""
        left_behind: set[object] = set()
        for phase in cycle(phases):
            if (phase, frozenset(self.graph.edges())) in left_behind:
                return
            phase(self.graph, self.gains, self.max_parents).climb(self.run)
            left_behind.add((phase, frozenset(self.graph.edges())))

    def result(self) -> Result:
        run, graph, gains, review = self.run, self.graph, self.gains, self._review
        names = [run.variables[at] for at in gains.order]
        edges = cpdag_result.found_edges(graph, gains, names)
        if review and review.missed:
            edges = cpdag_result.with_missed(edges, review, graph, names)
        edges += cpdag_result.unscored_edges(graph, gains, names, review)
        cpdag_result.warn_of_limits(run, graph, names, self.max_parents)
        if not review:
            cpdag_result.warn_of_missing_gains(run, gains, names)
        return cpdag_result.closed(run, self._method, edges)


def start_run(
    method: str, scorer: Scorer, penalty: float, max_parents: int | None, options: Options
) -> tuple[SearchRun, int]:
    """Check the options, and return the run and the most parents that a variable may have."""
    _require_suitable(method.upper(), scorer, penalty, options)
    require_valid_options(max_parents=max_parents)
    run = SearchRun(scorer, **options)
    del run.settings["max_depth"]
    run.settings |= {"penalty": penalty, "max_parents": max_parents}
    bound = len(run.variables) if max_parents is None else max_parents
    for at in np.flatnonzero(run.rules.required.sum(axis=0) > bound):
        raise InputError(
            f"Knowledge: {run.variables[at]!r} has more required parents than --max-parents "
            f"{max_parents} allows. Raise it."
        )
    return run, bound


def _require_suitable(method: str, scorer: Scorer, penalty: float, options: Options) -> None:
    if not hasattr(scorer, "gains"):
        raise InputError(f"{method} needs scores, which only data can give. Pass a Federation.")
    if not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0; got {penalty}.")
    for name, instead in (("alpha", "penalty"), ("fdr", "penalty"), ("max_depth", "max_parents")):
        if options.get(name) is not None:
            raise InputError(f"{method} goes by a score, so it takes no {name}. Use {instead}.")
