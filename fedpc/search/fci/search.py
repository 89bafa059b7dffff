"""The search from start to result."""

from typing import Unpack

import numpy as np

from fedpc.queries.batches import Tester
from fedpc.records.codes import Code
from fedpc.results.result import Result
from fedpc.search.fci.marks import MIN_CONFIDENCE, Marking, follow_knowledge, require_confidence
from fedpc.search.fci.possible_d_sep import limit_paths, seek_distant_separations
from fedpc.search.fci.triples import marking_of, weigh
from fedpc.search.options import Options
from fedpc.search.pc.colliders import unshielded_triples
from fedpc.search.pc.orientation import warn_of_conflicts
from fedpc.search.pc.refinements.adjacencies import RefinedAdjacencySearch
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.skeleton_result import conclude


def fci(
    tester: Tester,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    max_path_length: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn a PAG: a tail marks an ancestor, an arrowhead a non-ancestor, a circle either.

    Args:
        tester: A federation of sites, or an oracle.
        min_confidence: A mark with less confidence stays a circle. At 0.5 none does.
        max_path_length: How many edges away from a pair to look for its separators (no limit).
        **options: fdr or alpha, the limits, the knowledge and the rest of `Options`.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    run = SearchRun(tester, **options)
    require_confidence(run, min_confidence)
    limit_paths(run, max_path_length)
    skeleton = Skeleton(run)
    with run.until_cut_short():
        RefinedAdjacencySearch(run, skeleton).remove_edges()
        seek_distant_separations(run, skeleton, max_path_length)

    marking = marking_of(run, skeleton)
    follow_knowledge(marking.graph, run.rules)
    marking.orient(weigh(run, skeleton, unshielded_triples(run, skeleton)), min_confidence)
    return pag_result("fci", run, skeleton, marking)


def pag_result(method: str, run: SearchRun, skeleton: Skeleton, marking: Marking) -> Result:
    _warn_of_conflicts(run, skeleton, marking)
    result = conclude(method, "pag", run, skeleton, marking.graph.edges())
    for edge in result.present:
        a, b = run.position[edge.a], run.position[edge.b]
        edge.mark_confidence = marking.confidence.get((a, b)), marking.confidence.get((b, a))
    return result


def _warn_of_conflicts(run: SearchRun, skeleton: Skeleton, marking: Marking) -> None:
    names = run.variables
    joined = np.argwhere(np.triu(skeleton.adjacency())).tolist()
    if removed := [(names[a], names[b]) for a, b in joined if b not in marking.graph.marks[a]]:
        run.warn(Code.KNOWLEDGE_CYCLE(pairs=removed))
    overruled = [(end, b) for a, b, c in marking.overruled for end in (a, c)]
    warn_of_conflicts(run, [*overruled, *((a, b) for (a, b, _), *_ in marking.refused)])
