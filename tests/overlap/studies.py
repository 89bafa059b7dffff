"""Testers and simulated sites that the tests of FCI and DCI share."""

from itertools import combinations

import networkx as nx
import numpy as np

from fedpc import Oracle
from fedpc.simulate import random_dag, simulate_sites
from fedpc_coordinator.federation import Federation


class Misled(Oracle):
    """An oracle that gives a (log p, share of rows) for chosen queries, such as ``"ab|c"``."""

    def __init__(self, dag, sites, answers):
        super().__init__(dag, sites)
        self._answers = answers

    def ask(self, queries):
        log_p, rows = answers = super().ask(queries)
        for at, (x, y, given) in enumerate(queries.triples()):
            key = "|".join("".join(sorted(self.variables[v] for v in vs)) for vs in ((x, y), given))
            log_p[at], share = self._answers.get(key, (log_p[at], 1))
            rows[at] *= share
        return answers


def dag_of(arcs):
    return nx.DiGraph(arcs.split())


def edges_of(result):
    return {str(edge) for edge in result.present}


def confounded(seed, size, degree=2.0, hidden=0.5):
    """Return a DAG with `hidden` common causes for each observed node, and the observed nodes."""
    dag = random_dag(size, degree, seed)
    observed = list(dag)
    pairs = np.random.default_rng(seed).permutation(list(combinations(observed, 2)))
    dag.add_edges_from(
        (a + b, end) for a, b in pairs[: int(hidden * size)].tolist() for end in (a, b)
    )
    return dag, observed


def simulated(seed, size=12, degree=2.5, **options):
    options = {"sites": 3, "rows": 300, "hide": 0.2} | options
    return simulate_sites(random_dag(size, degree, seed), seed=seed, **options)


def learn(search, tables, **options):
    with Federation.open(tables, runtime="inprocess") as sites:
        return search(sites, **options)
