"""FCI's second adjacency search, for pairs that no set of their neighbours separates.

With hidden causes, x and y may be separated only by D-SEP(x, y): the nodes that x reaches on
paths of colliders, all of them ancestors of x or y (Spirtes, Glymour and Scheines, 2000).
Possible-D-SEP holds every node that might be one of those. The smaller it is, the fewer subsets
there are to test, so all that the triples have shown is used to narrow it:

- A path ends at a known non-collider, and at a node that cannot be an ancestor of x or y.
- If x were an ancestor of y, then y's parents would have separated the two. So neither is an
  ancestor of the other, and the D-SEP of either end would do.
- Both ends must then reach beyond their neighbours, which takes x <-> u with u an ancestor of y,
  and y <-> v with v an ancestor of x. Most edges of a sparse graph fail this at once.
"""

import numpy as np

from fedpc.base.errors import InputError
from fedpc.graphs.pag import PAG
from fedpc.graphs.walks import reachable
from fedpc.graphs.zhang import avoid_new_collider
from fedpc.records.codes import Code
from fedpc.search.fci.triples import marking_of, unpolled
from fedpc.search.pc.colliders import unshielded_triples
from fedpc.search.pc.refinements.adjacencies import RefinedAdjacencySearch
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

STAGE = "possible-d-sep"


def limit_paths(run: SearchRun, max_path_length: int | None) -> None:
    """Check the option, and record it among the settings."""
    if max_path_length is not None and max_path_length < 0:
        raise InputError(f"max_path_length must be 0 or more; got {max_path_length}.")
    run.settings["max_path_length"] = max_path_length


def seek_distant_separations(
    run: SearchRun,
    skeleton: Skeleton,
    longest: int | None,
    search: type[RefinedAdjacencySearch] = RefinedAdjacencySearch,
) -> None:
    """Test the subsets of Possible-D-SEP, following paths of up to `longest` edges.

    Raises:
        CutShort: A limit was reached. The skeleton keeps what was found until then.
    """
    # Only these marks are sound while the skeleton may still hold false edges.
    marking = marking_of(run, skeleton)
    marking.add_triples(unpolled(run, skeleton, unshielded_triples(run, skeleton)))
    marking.apply([avoid_new_collider])

    offered = np.zeros_like(skeleton.untested)
    pairs = skeleton.queries(skeleton.open_pairs())
    run.announce(STAGE, edges=len(pairs), tests_left=0)
    for x, y in zip(pairs.x.tolist(), pairs.y.tolist(), strict=True):
        run.check_time()
        end, distances = _smaller_pool(marking.graph, x, y)
        near = [node for node, steps in distances.items() if longest is None or steps <= longest]
        if len(near) < len(distances):
            run.warn(Code.PATH_LIMIT(length=longest))
        if any(distances[node] > 1 for node in near):
            offered[end, near] = True
    search(run, skeleton, lambda: offered).remove_edges(f"{STAGE} depth")


def _smaller_pool(graph: PAG, x: int, y: int) -> tuple[int, dict[int, int]]:
    """Return one end and its Possible-D-SEP, which is empty if the edge needs no more tests."""
    if "tail" in (graph.marks[x][y], graph.marks[y][x]):
        return x, {}
    above_x, above_y = _possible_ancestors(graph, x, y), _possible_ancestors(graph, y, x)
    u, v = _possible_spouses(graph, x, y) & above_y, _possible_spouses(graph, y, x) & above_x
    if not (u and v and len(u | v) > 1):
        return x, {}
    allowed = (above_x | above_y) - {x, y}
    pools = {x: _distances(graph, x, u, allowed), y: _distances(graph, y, v, allowed)}
    if any(max(pool.values()) == 1 for pool in pools.values()):
        return x, {}
    return min(pools.items(), key=lambda pool: len(pool[1]))


def _possible_ancestors(graph: PAG, node: int, avoided: int) -> set[int]:
    def above(b: int) -> set[int]:
        return {a for a in graph.marks[b] if a != avoided and graph.marks[a][b] != "arrow"}

    return reachable(node, above)


def _possible_spouses(graph: PAG, x: int, y: int) -> set[int]:
    """Return each u for which u <-> x might hold, if x is no ancestor of y."""
    others = graph.marks[x].keys() - graph.onward(y, x) - {y}
    return {u for u in others if "tail" not in (graph.marks[x][u], graph.marks[u][x])}


def _distances(graph: PAG, x: int, spouses: set[int], allowed: set[int]) -> dict[int, int]:
    """Return x's neighbours, and the nodes on possible collider paths that start at a spouse."""
    distances = dict.fromkeys(graph.marks[x].keys() & allowed, 1)
    steps = {(x, u) for u in spouses}
    taken, length = set(steps), 1
    while steps:
        length += 1
        steps = {
            (b, c)
            for a, b in steps
            if graph.marks[b][a] != "tail"
            for c in (graph.marks[b].keys() & allowed) - graph.onward(a, b) - {a}
            if graph.marks[b][c] != "tail"
        } - taken
        taken |= steps
        distances = {c: length for _, c in steps} | distances
    return distances
