"""A search by score, from its options to its result."""

import math
from itertools import cycle

import numpy as np

from fedpc.base.errors import InputError
from fedpc.graphs.equivalence import EquivalenceClass
from fedpc.queries.batches import Scorer
from fedpc.results.result import Result
from fedpc.search.options import Options, require_valid_options
from fedpc.search.run import SearchRun
from fedpc.search.score import cpdag_result
from fedpc.search.score.criteria import SummedBic
from fedpc.search.score.gains import Gains
from fedpc.search.score.moves import Backward, Forward, Phase, Turning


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
        penalty: float,
        max_parents: int | None,
        options: Options,
    ) -> None:
        _require_suitable(method.upper(), scorer, penalty, options)
        require_valid_options(max_parents=max_parents)
        self._method = method
        self.run = run = SearchRun(scorer, **options)
        del run.settings["max_depth"]
        run.settings |= {"penalty": penalty, "max_parents": max_parents}
        self.max_parents = len(run.variables) if max_parents is None else max_parents
        for at in np.flatnonzero(run.rules.required.sum(axis=0) > self.max_parents):
            raise InputError(
                f"Knowledge: {run.variables[at]!r} has more required parents than --max-parents "
                f"{max_parents} allows. Raise it."
            )
        self.gains = Gains(run, criterion(run, scorer, penalty))
        self.graph = EquivalenceClass(self.gains.required, self.gains.forbidden)

    def climb(self) -> None:
        """Take the phases in turn, until one comes to a graph that it has left behind before."""
        phases: list[type[Phase]] = [Forward, Backward, Turning]
        left_behind: set[object] = set()
        for phase in cycle(phases):
            if (phase, frozenset(self.graph.edges())) in left_behind:
                return
            phase(self.graph, self.gains, self.max_parents).climb(self.run)
            left_behind.add((phase, frozenset(self.graph.edges())))

    def result(self) -> Result:
        run, graph, gains = self.run, self.graph, self.gains
        names = [run.variables[at] for at in gains.order]
        edges = cpdag_result.found_edges(graph, gains, names)
        edges += cpdag_result.unscored_edges(graph, gains, names)
        cpdag_result.warn_of_limits(run, graph, names, self.max_parents)
        cpdag_result.warn_of_missing_gains(run, gains, names)
        position = {name: at for at, name in enumerate(run.variables)}
        in_order = (
            e.reversed() if e.symbol != "-->" and position[e.a] > position[e.b] else e
            for e in edges
        )
        return run.result(self._method, in_order, kind="cpdag", scored=True)


def _require_suitable(method: str, scorer: Scorer, penalty: float, options: Options) -> None:
    if not hasattr(scorer, "gains"):
        raise InputError(f"{method} needs scores, which only data can give. Pass a Federation.")
    if not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0; got {penalty}.")
    for name, instead in (("alpha", "penalty"), ("fdr", "penalty"), ("max_depth", "max_parents")):
        if options.get(name) is not None:
            raise InputError(f"{method} makes no tests, so it takes no {name}. Use {instead}.")
