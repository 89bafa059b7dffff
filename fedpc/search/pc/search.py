"""The search from start to result."""

from typing import Unpack

from fedpc.queries import Tester
from fedpc.result import Result
from fedpc.search.findings import conclude
from fedpc.search.options import Options
from fedpc.search.pc.adjacencies import find_skeleton
from fedpc.search.pc.orientation import orient
from fedpc.search.pc.refinements.collider_votes import vote_on_unshielded
from fedpc.search.run import SearchRun


def pc(tester: Tester, **options: Unpack[Options]) -> Result:
    """Learn a CPDAG: directed where the data and the knowledge decide, undirected elsewhere.

    Args:
        tester: A federation of sites, or an oracle.
        **options: alpha, max_depth, time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    run = SearchRun(tester, **options)
    forbidden = run.rules.forbidden
    skeleton = find_skeleton(run, impossible=forbidden & forbidden.T)
    triples = vote_on_unshielded(run, skeleton, unanimous=False)
    return conclude("pc", run, skeleton, orient(run, skeleton, triples).edges())
