"""The search from start to result."""

from typing import Unpack

from fedpc.queries.batches import Tester
from fedpc.results.result import Result
from fedpc.search.options import Options
from fedpc.search.pc.adjacencies import AdjacencySearch
from fedpc.search.pc.colliders import NO_TRIPLES, by_separating_sets, unshielded_triples
from fedpc.search.pc.orientation import orient
from fedpc.search.pc.refinements.adjacencies import RefinedAdjacencySearch
from fedpc.search.pc.refinements.collider_votes import by_majority
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.skeleton_result import conclude

TEXTBOOK_ALPHA = 0.05


def pc(
    tester: Tester,
    *,
    textbook: bool = False,
    colliders: bool | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a CPDAG: directed where the data and the knowledge decide, undirected elsewhere.

    Args:
        tester: A federation of sites, or an oracle.
        textbook: Run PC-stable with no refinement, by default at 0.05, to compare with other tools.
        colliders: With False, only the knowledge orients, as when arrows come from elsewhere.
            That is the default for time series.
        **options: fdr or alpha, the limits, the knowledge and the rest of `Options`.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    if textbook and options.get("fdr") is None and options.get("alpha") is None:
        options["alpha"] = TEXTBOOK_ALPHA
    run = SearchRun(tester, **options)
    run.settings["textbook"] = textbook
    if colliders is None:
        colliders = textbook or not getattr(tester, "serial", False)
    run.settings["colliders"] = colliders
    adjacency_search = AdjacencySearch if textbook else RefinedAdjacencySearch
    decide = by_separating_sets if textbook else by_majority

    skeleton = Skeleton(run, impossible=run.rules.forbidden & run.rules.forbidden.T)
    with run.until_cut_short():
        adjacency_search(run, skeleton).remove_edges()
    triples = decide(run, skeleton, unshielded_triples(run, skeleton) if colliders else NO_TRIPLES)
    graph = orient(run, skeleton, triples)
    return conclude("pc", "cpdag", run, skeleton, graph.edges())
