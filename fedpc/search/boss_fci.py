"""A valid PAG, from an order search and few tests."""

import math
from typing import Unpack

from fedpc.base.errors import InputError
from fedpc.queries.batches import Scorer
from fedpc.results.result import Result
from fedpc.search.fci.guidance import SearchAfterGuide, try_guided_sets
from fedpc.search.fci.marks import MIN_CONFIDENCE, follow_knowledge, require_confidence
from fedpc.search.fci.possible_d_sep import limit_paths, seek_distant_separations
from fedpc.search.fci.search import pag_result
from fedpc.search.fci.triples import marking_of, weigh
from fedpc.search.fci.validity import made_valid
from fedpc.search.options import Options, require_valid_options
from fedpc.search.pc.colliders import unshielded_triples
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

__all__ = ["boss_fci"]


def boss_fci(
    tester: Scorer,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    penalty: float = 1.0,
    max_parents: int | None = None,
    max_path_length: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a PAG that some ancestral graph has. Hidden causes are allowed, selection bias is not.

    Args:
        tester: A federation of sites that all have every variable, or an oracle.
        min_confidence: A mark with less confidence stays a circle. At 0.5 none does.
        penalty: Multiplies the evidence that an edge of the guiding DAG needs.
        max_parents: The most parents that a variable may have in that DAG (no limit).
        max_path_length: How many edges away from a pair to look for its separators (no limit).
        **options: fdr or alpha, the limits, the knowledge and the rest of `Options`.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites cannot
            give one score.
    """
    require_valid_options(max_parents=max_parents)
    if not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0; got {penalty}.")
    run = SearchRun(tester, **options)
    require_confidence(run, min_confidence)
    limit_paths(run, max_path_length)
    run.settings |= {"penalty": penalty, "max_parents": max_parents}
    skeleton = Skeleton(run)
    with run.until_cut_short():
        # An oracle has no scores, and needs no guide.
        if hasattr(tester, "gains"):
            try_guided_sets(run, skeleton, tester, penalty, max_parents)
        SearchAfterGuide(run, skeleton).remove_edges()
        seek_distant_separations(run, skeleton, max_path_length, SearchAfterGuide)

    draft, triples = marking_of(run, skeleton), unshielded_triples(run, skeleton)
    follow_knowledge(draft.graph, run.rules)
    draft.orient(odds := weigh(run, skeleton, triples), 0.5)
    marking = made_valid(run, draft, odds, skeleton.rank, min_confidence)
    return pag_result("boss-fci", run, skeleton, marking)
