"""The FCI algorithm: what is known of a causal graph that may have hidden common causes.

Spirtes, Glymour and Scheines (2000), "Causation, Prediction, and Search", with the rules of
Zhang (2008), in the order-independent form of Colombo and Maathuis (2014).

>>> import networkx as nx
>>> from fedpc import Oracle
>>> oracle = Oracle(nx.DiGraph(["ab", "hb", "hc", "dc"]), sites=["abcd"])
>>> [str(edge) for edge in fci(oracle).edges]
['a o-> b', 'b <-> c', 'd o-> c']
"""

from typing import Unpack

import numpy as np

from fedpc.names import counted, listed
from fedpc.queries import Tester
from fedpc.result import Result
from fedpc.search.adjacencies import seek_separations
from fedpc.search.findings import conclude
from fedpc.search.inquiry import Inquiry, Options
from fedpc.search.marks import Marking, follow_knowledge
from fedpc.search.polls import poll_unshielded
from fedpc.search.possible_d_sep import limit_paths, seek_distant_separations
from fedpc.search.skeleton import Skeleton


def fci(
    tester: Tester, *, max_path_length: int | None = None, **options: Unpack[Options]
) -> Result:
    """Learn a PAG: a tail marks an ancestor, an arrowhead a non-ancestor, a circle either.

    Args:
        tester: A federation of sites, or an oracle.
        max_path_length: How many edges away from a pair to look for its separators (no limit).
        **options: alpha, max_depth, time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    inquiry = Inquiry(tester, **options)
    limit_paths(inquiry, max_path_length)
    skeleton = Skeleton(inquiry)
    with inquiry.until_cut_short():
        seek_separations(inquiry, skeleton, skeleton.adjacency)
        seek_distant_separations(inquiry, skeleton, max_path_length)

    marking = Marking(inquiry, skeleton)
    follow_knowledge(marking.graph, inquiry.rules)
    marking.add_triples(poll_unshielded(inquiry, skeleton))
    marking.apply()
    _warn_of_conflicts(inquiry, skeleton, marking)
    return conclude("fci", inquiry, skeleton, marking.graph.edges())


def _warn_of_conflicts(inquiry: Inquiry, skeleton: Skeleton, marking: Marking) -> None:
    names = inquiry.variables
    for a, b in np.argwhere(np.triu(skeleton.adjacency())).tolist():
        if b not in marking.graph.marks[a]:
            inquiry.warn(
                f"Removed the edge {names[a]} - {names[b]}: the knowledge forbids one direction, "
                "and any other edge would close a cycle."
            )
    if marking.overruled:
        cases = (
            f"{names[b]} as a {'collider' if margin > 0 else 'non-collider'} between "
            f"{names[min(a, c)]} and {names[max(a, c)]}"
            for (a, b, c), margin in marking.overruled.items()
        )
        inquiry.warn(
            f"Set aside {counted(len(marking.overruled), 'triple')} in conflict with a surer one "
            f"or with the knowledge: {listed(cases, most=3)}."
        )
    if disputed := {(min(a, b), max(a, b)) for (a, b, _), *_ in marking.refused}:
        cases = (f"{names[a]} - {names[b]}" for a, b in sorted(disputed))
        inquiry.warn(
            f"The orientation rules conflict on {counted(len(disputed), 'edge')}, so some of their "
            f"marks were set aside: {listed(cases, most=5)}."
        )
