"""The truth for small graphs, by enumeration. It shares no code or theory with the searches.

Every ancestral graph on up to five nodes is turned into a DAG, with a hidden parent for each
bidirected edge, and asked every query by separation in its moral graph. Graphs with the same
answers are equivalent, and a graph is maximal if every pair without an edge has a separating set.
"""

from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np

NAMES = "abcde"
GAP, FORWARD, BACKWARD, BIDIRECTED = range(4)
MARKS = {FORWARD: ("tail", "arrow"), BACKWARD: ("arrow", "tail"), BIDIRECTED: ("arrow", "arrow")}


def pairs_of(size):
    return list(combinations(range(size), 2))


def queries_of(size):
    return [
        (x, y, given)
        for x, y in pairs_of(size)
        for count in range(size - 1)
        for given in combinations(sorted({*range(size)} - {x, y}), count)
    ]


@cache
def all_mags(size):
    """Return each maximal ancestral graph, as a kind for each pair, and its answers as bits."""
    pairs, queries = pairs_of(size), queries_of(size)
    kinds = np.indices((4,) * len(pairs), np.uint8).reshape(len(pairs), -1)
    kinds = kinds[:, _is_ancestral(kinds, size)]
    parents, ancestors = _lineage(kinds, size)
    separated = np.array([_separated(kinds, parents, ancestors, *query) for query in queries])
    separable = separated.reshape(len(pairs), -1, kinds.shape[1]).any(axis=1)
    maximal = (separable == (kinds == GAP)).all(axis=0)
    return kinds.T[maximal], separated[:, maximal]


def _lineage(kinds, size):
    parents = np.zeros((size, kinds.shape[1]), np.uint8)
    for kind, (a, b) in zip(kinds, pairs_of(size), strict=True):
        parents[b] |= (kind == FORWARD) * np.uint8(1 << a)
        parents[a] |= (kind == BACKWARD) * np.uint8(1 << b)
    ancestors = parents.copy()
    for via in range(size):
        ancestors |= (ancestors >> via & 1) * ancestors[via]
    return parents, ancestors


def _is_ancestral(kinds, size):
    _, ancestors = _lineage(kinds, size)
    faults = [ancestors[a] >> a & 1 for a in range(size)]
    for kind, (a, b) in zip(kinds, pairs_of(size), strict=True):
        faults.append((kind == BIDIRECTED) & (ancestors[a] >> b | ancestors[b] >> a) & 1)
    return ~np.any(faults, axis=0)


def _separated(kinds, parents, ancestors, x, y, given):
    """In the moral graph, a node's parents, hidden ones too, and the node itself form a clique."""
    size = len(parents)
    kept = np.bitwise_or.reduce([ancestors[v] | np.uint8(1 << v) for v in (x, y, *given)])
    cliques = [(kept >> v & 1) * (parents[v] | np.uint8(1 << v)) for v in range(size)]
    # Nobody conditions on a hidden parent, so it merges the cliques of its two children.
    for _ in range(size - 1):
        for kind, (a, b) in zip(kinds, pairs_of(size), strict=True):
            shared = (kind == BIDIRECTED) & (kept >> a) & (kept >> b) & 1
            cliques[a] = cliques[a] | shared * cliques[b]
            cliques[b] = cliques[b] | shared * cliques[a]
    free = np.uint8(sum(1 << v for v in range(size) if v not in given))
    reached = np.full_like(kept, 1 << x)
    for clique in cliques * (size - 1):
        reached |= (clique & reached > 0) * (clique & free)
    return reached >> y & 1 == 0


def consistent(dag, sites):
    """Return the graphs that agree with the DAG on all that a site can ask, and their answers."""
    size = len(set().union(*sites))
    kinds, separated = all_mags(size)
    left = np.arange(len(kinds))
    for at, (x, y, given) in enumerate(queries_of(size)):
        names = {NAMES[v] for v in given}
        if any({NAMES[x], NAMES[y], *names} <= set(site) for site in sites):
            left = left[separated[at, left] == nx.is_d_separator(dag, NAMES[x], NAMES[y], names)]
    return kinds[left], separated[:, left].T


def summary_of(kinds):
    """Map each pair that some graph joins to its status and its two marks."""
    size = next(size for size in range(6) if len(pairs_of(size)) == kinds.shape[1])
    summary = {}
    for column, (a, b) in zip(kinds.T, pairs_of(size), strict=True):
        found = set(column.tolist())
        if ends := [MARKS[kind] for kind in found - {GAP}]:
            marks = [end[0] if len(set(end)) == 1 else "circle" for end in zip(*ends, strict=True)]
            summary[NAMES[a], NAMES[b]] = ("possible" if GAP in found else "present", *marks)
    return summary


def classes_of(kinds, answers):
    """Return the PAG of each equivalence class, in a fixed order."""
    _, member = np.unique(np.packbits(answers, axis=1), axis=0, return_inverse=True)
    return sorted(sorted(summary_of(kinds[member == at]).items()) for at in set(member))


def as_summary(edges):
    """Put a result's edges in the form of `summary_of`."""
    return {
        (min(e.a, e.b), max(e.a, e.b)): (e.status, *(e.marks if e.a < e.b else e.marks[::-1]))
        for e in edges
    }


def random_case(seed, size):
    """Draw a DAG with hidden common causes, and two or three overlapping sites."""
    rng = np.random.default_rng(seed)
    names = list(NAMES[:size])
    dag = nx.DiGraph()
    dag.add_nodes_from(names)
    density, confounding = rng.uniform(0.2, 0.7), rng.uniform(0, 0.35)
    for a, b in combinations(rng.permutation(names).tolist(), 2):
        if rng.random() < density:
            dag.add_edge(a, b)
        if rng.random() < confounding:
            dag.add_edges_from([(a + b, a), (a + b, b)])
    while True:
        sizes = rng.choice([size - 1, size - 1, 3], rng.integers(2, 4))
        sites = [set(rng.choice(names, each, replace=False).tolist()) for each in sizes]
        if set().union(*sites) == set(names):
            return dag, sites


def dci_differs(seed, most_classes=2_000):
    """Tell whether DCI's summary, or its list of classes, differs from brute force in one case."""
    from fedpc import Oracle, dci

    dag, sites = random_case(seed, size=4 + seed % 2)
    kinds, answers = consistent(dag, sites)
    result = dci(Oracle(dag, sites), classes=most_classes)
    listed = sorted(sorted(as_summary(edges).items()) for edges in result.overlap.classes)
    return not (
        as_summary(result.edges) == summary_of(kinds)
        and listed == classes_of(kinds, answers)
        and result.overlap.classes_complete
        and not result.overlap.dropped
    )
