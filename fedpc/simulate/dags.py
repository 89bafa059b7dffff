"""Random DAGs from the Markov chain of Melancon, Dutour and Bousquet-Melou (2000).

The chain picks an ordered pair, removes its edge if it has one, and otherwise adds the edge
unless that closes a cycle. In the long run every DAG is equally likely.
"""

import networkx as nx
import numpy as np

from fedpc.base.errors import InputError
from fedpc.graphs.pdag import PDAG

Seed = int | np.random.Generator

_STEPS_PER_EDGE = 50


def random_dag(variables: int, degree: float | None = 2.0, seed: Seed = 0) -> nx.DiGraph:
    """Draw a DAG over X1, X2, ... uniformly from those with this mean degree.

    With a degree of None, draw from all DAGs. Those join about half of all pairs.
    """
    if variables < 2:
        raise InputError(f"A graph needs 2 or more variables; got {variables}.")
    if degree is not None and not 0 <= degree <= variables - 1:
        raise InputError(f"The mean degree must lie between 0 and {variables - 1}; got {degree}.")
    rng = np.random.default_rng(seed)
    if degree is None:
        arcs = _walk_all_dags(variables, rng)
    else:
        arcs = _walk_fixed_size(variables, round(degree * variables / 2), rng)
    dag = nx.DiGraph()
    dag.add_nodes_from(f"X{node + 1}" for node in range(variables))
    dag.add_edges_from((f"X{a + 1}", f"X{b + 1}") for a, b in sorted(arcs))
    return dag


def _walk_all_dags(size: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    graph = PDAG(size)
    for a, b in rng.integers(size, size=(_STEPS_PER_EDGE * size * size // 2, 2)).tolist():
        if b in graph.children[a]:
            graph.disconnect(a, b)
        else:
            _try_adding(graph, a, b)
    return [(a, b) for a, b, _ in graph.edges()]


def _walk_fixed_size(size: int, edges: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Pair each removal with an addition, which keeps the chain symmetric and the size fixed."""
    graph = PDAG(size)
    arcs: list[tuple[int, int]] = []
    while len(arcs) < edges:
        a, b = rng.integers(size, size=2).tolist()
        if _try_adding(graph, a, b):
            arcs.append((a, b))
    for at, a, b in rng.integers([edges or 1, size, size], size=(_STEPS_PER_EDGE * edges, 3)):
        graph.disconnect(*arcs[at])
        if _try_adding(graph, int(a), int(b)):
            arcs[at] = int(a), int(b)
        else:
            _try_adding(graph, *arcs[at])
    return arcs


def _try_adding(graph: PDAG, a: int, b: int) -> bool:
    if a == b or graph.adjacent(a, b):
        return False
    graph.connect(a, b)
    if not (added := graph.orient(a, b)):
        graph.disconnect(a, b)
    return added
