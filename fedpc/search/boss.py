"""Search over orders of the variables, on a score that gains power with every site.

Andrews and others (2023), "Fast scalable and accurate discovery of DAGs using the best order score
search and grow shrink trees", with the warm starts and restarts of Wienöbst and others (2025),
"Embracing discrete search". The moves of GES finish the work.
"""

from typing import Unpack

from fedpc.base.errors import InputError
from fedpc.queries.batches import Scorer
from fedpc.results.result import Result
from fedpc.search.experiments.search import Targets, learn_from_experiments
from fedpc.search.options import Options
from fedpc.search.score.criteria import ChiSquareCharge
from fedpc.search.score.orders import OrderSearch
from fedpc.search.score.search import ScoreSearch, start_run

__all__ = ["boss"]


def boss(
    tester: Scorer,
    *,
    score: str = "bic",
    penalty: float = 1.0,
    max_parents: int | None = None,
    experiments: bool = False,
    targets: Targets | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a CPDAG from the best order of the variables that can be found.

    Args:
        tester: A federation of sites that all have every variable.
        score: "bic", or "bayesian" for the marginal likelihood (BDeu or BGe).
        penalty: Multiplies the evidence that an edge needs. More gives fewer edges.
        max_parents: The most parents that a variable may have (no limit).
        experiments: Each site is an experiment on one system. Shifts in the variables' mechanisms
            then orient edges. Sites must opt in to the question `moments`.
        targets: By site, the variables on which its experiment is known to act.
        **options: time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites cannot
            give one score.
    """
    if experiments:
        if score != "bic":
            raise InputError("--experiments has a score of its own. Drop --score.")
        run, bound = start_run("boss", tester, penalty, max_parents, options)
        return learn_from_experiments(run, targets or {}, penalty, bound)
    if targets is not None:
        raise InputError("--targets is for experiments. Add --experiments, or drop it.")
    search = ScoreSearch("boss", tester, ChiSquareCharge, score, penalty, max_parents, options)
    orders = OrderSearch(search.run, search.gains, search.max_parents)
    with search.run.until_cut_short():
        try:
            orders.explore()
        finally:
            search.graph.add_dag(orders.best_dag())
        search.climb()
    return search.result()
