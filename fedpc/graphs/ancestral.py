"""Ancestors and inducing paths in an ancestral graph, in compiled loops.

A graph is a table `head`, in which ``head[a, b]`` says that an edge joins a and b and has an
arrowhead at b. Every edge has at least one.

Richardson and Spirtes (2002), "Ancestral graph Markov models": when only some nodes are observed,
no set of them separates x and y exactly if an *inducing path* joins the two. That is a path through
ancestors of x or y alone, on which every observed node is a collider.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Ints, kernel, kernel_step

UNREACHED = -1


class AncestralGraph(NamedTuple):
    """``ancestor[a, b]`` says that a is b, or an ancestor of b. The rest lists the neighbours."""

    head: Bools
    ancestor: Bools
    starts: Ints
    neighbours: Ints


def ancestral_graph(head: Bools) -> AncestralGraph:
    """Prepare a table of arrowheads for the searches below."""
    node, neighbours = np.divmod(np.flatnonzero(head | head.T), len(head))
    starts = np.searchsorted(node, np.arange(len(head) + 1))
    return AncestralGraph(head, _ancestors(head, starts, neighbours), starts, neighbours)


@kernel
def inseparable(graph: AncestralGraph, observed: Bools, x: Ints, y: Ints) -> Bools:
    """Tell for each pair whether an inducing path joins it."""
    joined = np.empty(len(x), np.bool_)
    previous = np.full(len(observed), UNREACHED)
    queue = np.empty(len(observed), np.int64)
    for pair in range(len(x)):
        reached = _explore(graph, observed, x[pair], y[pair], previous, queue)
        joined[pair] = previous[y[pair]] != UNREACHED
        for at in range(reached):
            previous[queue[at]] = UNREACHED
    return joined


@kernel
def inducing_tree(graph: AncestralGraph, observed: Bools, x: int, y: int) -> Ints:
    """Follow the inducing paths from x towards y. Return each node's predecessor or `UNREACHED`."""
    previous = np.full(len(observed), UNREACHED)
    _explore(graph, observed, x, y, previous, np.empty(len(observed), np.int64))
    return previous


@kernel_step
def _explore(
    graph: AncestralGraph, observed: Bools, x: int, y: int, previous: Ints, queue: Ints
) -> int:
    head, ancestor, starts, neighbours = graph
    previous[x] = queue[0] = x
    done, reached = 0, 1
    while done < reached and previous[y] == UNREACHED:
        a = queue[done]
        done += 1
        for at in range(starts[a], starts[a + 1]):
            b = neighbours[at]
            leaves = a == x or not observed[a] or head[b, a]
            enters = b == y or not observed[b] or head[a, b]
            if leaves and enters and previous[b] == UNREACHED and ancestor[b, x] | ancestor[b, y]:
                previous[b], queue[reached] = a, b
                reached += 1
    return reached


@kernel
def _ancestors(head: Bools, starts: Ints, neighbours: Ints) -> Bools:
    ancestor = np.zeros(head.shape, np.bool_)
    stack = np.empty(len(head), np.int64)
    for root in range(len(head)):
        ancestor[root, root], stack[0], height = True, root, 1
        while height:
            height -= 1
            a = stack[height]
            for at in range(starts[a], starts[a + 1]):
                b = neighbours[at]
                if not head[b, a] and not ancestor[root, b]:
                    ancestor[root, b], stack[height] = True, b
                    height += 1
    return ancestor
