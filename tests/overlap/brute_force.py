"""The truth for small graphs, by enumeration. It shares no code or theory with the searches.

Every ancestral graph on up to five nodes is turned into a DAG, with a hidden parent for each
bidirected edge, and asked every query by separation in its moral graph. Graphs with the same
answers are equivalent, and a graph is maximal if every pair without an edge has a separating set.
"""

from collections import defaultdict
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np

from fedpc import Edge, Knowledge, Oracle, Result, dci, fci
from fedpc.graphs.ancestral import ancestral_graph
from fedpc.search.dci.classes import class_of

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


def separable(size, x, y, observed):
    """Tell for each of `all_mags` whether some set of observed nodes separates x and y."""
    asked = [{a, b} == {x, y} and observed >= {*given} for a, b, given in queries_of(size)]
    return all_mags(size)[1][asked].any(axis=0)


def is_ancestor(kinds, node, of):
    """Tell for each graph whether a node is an ancestor of any of some others."""
    _, ancestors = _lineage(kinds.T, _size_of(kinds))
    return (ancestors[list(of)] >> node & 1).any(axis=0)


def obeying(kinds, knowledge):
    """Return the graphs that agree with background knowledge."""
    rules = knowledge.rules(NAMES[: _size_of(kinds)])
    fits = np.ones(len(kinds), bool)
    for kind, (a, b) in zip(kinds.T, pairs_of(_size_of(kinds)), strict=True):
        for arc, has_it in (((a, b), kind == FORWARD), ((b, a), kind == BACKWARD)):
            fits &= np.where(has_it, not rules.forbidden[arc], not rules.required[arc])
    for a, b in np.argwhere(rules.later).tolist():
        fits &= ~is_ancestor(kinds, a, [b])
    return kinds[fits]


def _size_of(kinds):
    return next(size for size in range(6) if len(pairs_of(size)) == kinds.shape[1])


def summary_of(kinds):
    """Map each pair that some graph joins to its status and its two marks."""
    size = _size_of(kinds)
    summary = {}
    for column, (a, b) in zip(kinds.T, pairs_of(size), strict=True):
        found = set(column.tolist())
        if ends := [MARKS[kind] for kind in found - {GAP}]:
            marks = [end[0] if len(set(end)) == 1 else "circle" for end in zip(*ends, strict=True)]
            summary[NAMES[a], NAMES[b]] = ("possible" if GAP in found else "present", *marks)
    return summary


def classes_of(kinds, answers):
    """Return the PAG of each equivalence class, as the sorted items of its summary."""
    members = defaultdict(list)
    for at, bits in enumerate(np.packbits(answers, axis=1)):
        members[bits.tobytes()].append(at)
    return {tuple(sorted(summary_of(kinds[rows]).items())) for rows in members.values()}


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


def fci_differs(seed):
    """Tell whether FCI's graph differs from the PAG that brute force finds in one case."""
    dag, sites = random_case(seed, size=5 if seed % 4 else 4)
    everything = [set().union(*sites)]
    kinds, _ = consistent(dag, everything)
    result = fci(Oracle(dag, everything))
    return as_summary(result.edges) != summary_of(kinds) or bool(result.warnings)


def dci_differs(seed, most_classes=100_000):
    """Tell whether DCI's summary, or its list of classes, differs from brute force in one case."""
    dag, sites = random_case(seed, size=4 + seed % 2)
    kinds, answers = consistent(dag, sites)
    result = dci(Oracle(dag, sites), classes=most_classes)
    listed = {tuple(sorted(as_summary(edges).items())) for edges in result.overlap.classes}
    classes = classes_of(kinds, answers)
    return not (
        as_summary(result.edges) == summary_of(kinds)
        and listed <= classes
        and len(listed) == len(result.overlap.classes) == min(len(classes), most_classes)
        and result.overlap.classes_complete == (listed == classes)
        and not result.overlap.dropped
    )


def true_marks(dag, observed):
    """Map each (a, b) that the DAG's ancestral graph over these nodes joins to the mark at a."""
    above = {node: nx.ancestors(dag, node) & set(observed) for node in observed}
    return {
        (a, b): "tail" if a in above[b] else "arrow"
        for x, y in combinations(observed, 2)
        if not nx.is_d_separator(dag, x, y, (above[x] | above[y]) - {x, y})
        for a, b in ((x, y), (y, x))
    }


def contradictions(result, dag):
    """Return the pairs of which a result says something that is false in this DAG."""
    truth = true_marks(dag, result.variables)
    ends = {(end.a, end.b): end for edge in result.edges for end in (edge, edge.reversed())}
    invented = {pair for pair in ends.keys() - truth if ends[pair].status == "present"}
    mismarked = {p for p in ends.keys() & truth if ends[p].marks[0] not in ("circle", truth[p])}
    return (truth.keys() - ends) | invented | mismarked


def member_of(pag):
    """Return a DAG, with hidden parents, in the class of a complete PAG (Zhang 2008, theorem 2)."""
    dag = nx.DiGraph()
    dag.add_nodes_from(pag.variables)
    circles = nx.Graph((edge.a, edge.b) for edge in pag.edges if edge.symbol == "o-o")
    order = []  # Maximum cardinality search directs a chordal graph without new colliders.
    while left := sorted(circles.nodes - order):
        order.append(max(left, key=lambda node: len(circles[node].keys() & order)))
    for edge in pag.edges:
        if edge.symbol == "<->":
            dag.add_edges_from(((edge.a, edge.b), end) for end in (edge.a, edge.b))
        elif edge.symbol == "o-o":
            dag.add_edge(*sorted((edge.a, edge.b), key=order.index))
        else:
            dag.add_edge(edge.a, edge.b)
    return dag


def is_valid_class(pag, summary):
    """Tell whether a listed class holds a maximal ancestral graph that fits the summary."""
    dag = member_of(pag)
    own, shared = as_summary(pag.edges), as_summary(summary.edges)
    return (
        nx.is_directed_acyclic_graph(dag)
        and not contradictions(pag, dag)
        and as_summary(summary.present).keys() <= own.keys() <= shared.keys()
        and all(
            {*marks} != {"tail", "arrow"}
            for pair in own
            for marks in zip(own[pair], shared[pair], strict=True)
        )
    )


def is_ancestral(result):
    """Tell whether no arrowhead of a present edge points at an ancestor of its other end."""
    ends = [end for edge in result.present for end in (edge, edge.reversed())]
    above = nx.transitive_closure(nx.DiGraph((e.a, e.b) for e in ends if e.symbol == "-->"))
    return not any(end.marks[0] == "arrow" and above.has_edge(end.a, end.b) for end in ends)


def true_pag(dag, observed):
    """Return the PAG of a DAG's observed nodes, by Zhang's rules on their true ancestral graph."""
    head = np.zeros((len(observed),) * 2, bool)
    for (a, b), mark in true_marks(dag, observed).items():
        head[observed.index(b), observed.index(a)] = mark == "arrow"
    pag, _ = class_of(ancestral_graph(head), Knowledge().rules(observed))
    edges = [Edge(observed[a], observed[b], marks) for a, b, marks in pag.edges()]
    return Result(method="fci", variables=observed, edges=edges)
