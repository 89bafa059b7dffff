"""Greedy equivalence search on the sum of the samples' BIC scores.

Chickering (2002), "Optimal structure identification with greedy search", followed by the turning
of arrows from Hauser and Buhlmann (2012).
"""

from typing import Unpack

from fedpc.queries.batches import Scorer
from fedpc.results.result import Result
from fedpc.search.options import Options
from fedpc.search.score.criteria import SummedBic
from fedpc.search.score.search import ScoreSearch

__all__ = ["ges"]


def ges(
    tester: Scorer,
    *,
    score: str = "bic",
    penalty: float = 1.0,
    max_parents: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a CPDAG that no insertion, deletion or turning of one edge would improve.

    Args:
        tester: A federation of sites that all have every variable.
        score: "bic", or "bayesian" for the marginal likelihood (BDeu or BGe).
        penalty: Multiplies BIC's charge for each parameter. More gives fewer edges.
        max_parents: The most parents that a variable may have (no limit).
        **options: time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites cannot
            give one score.
    """
    search = ScoreSearch("ges", tester, SummedBic, score, penalty, max_parents, options)
    with search.run.until_cut_short():
        search.climb()
    return search.result()
