"""A tester that reads independence off a known graph: the truth that searches are held to.

>>> import networkx as nx
>>> from fedpc import pc
>>> [str(edge) for edge in pc(Oracle(nx.DiGraph(["ac", "bc"]))).edges]
['a --> c', 'b --> c']
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import locate
from fedpc.queries.batches import Answers, Provenance, Queries
from fedpc.records.edges import SiteEvidence

_LOG_P_DEPENDENT = -100.0
_ROWS = 1e6


class Oracle:
    """Answers queries by d-separation in a DAG.

    Args:
        dag: The true graph. Its nodes' names are their `str`.
        sites: The nodes that each site measures; by default one site measures all. Nodes that
            no site measures are hidden, which makes this an m-separation oracle on the rest.
            A query that no site could answer gets no answer.
    """

    samples, exact = 1, True

    def __init__(self, dag: nx.DiGraph, sites: Sequence[Collection[object]] | None = None) -> None:
        if not nx.is_directed_acyclic_graph(dag):
            raise InputError("An oracle needs a directed graph without cycles.")
        names = [str(node) for node in dag]
        held = [locate(map(str, site), names, where="sites") for site in sites or [dag]]
        observed = sorted(set().union(*held))
        self.variables = tuple(names[at] for at in observed)
        self.coverage = np.array([np.isin(observed, site) for site in held])
        self.tabulated = np.zeros(len(observed), bool)
        nodes = list(dag)
        number = {nodes[at]: new for new, at in enumerate(observed)}
        for node in nodes:
            number.setdefault(node, len(number))
        self._graph = _BitGraph(
            parents=[sum(1 << number[other] for other in dag.pred[node]) for node in number],
            children=[sum(1 << number[other] for other in dag.succ[node]) for node in number],
        )

    def ask(self, queries: Queries) -> Answers:
        answerable = np.any([queries.within(site) for site in self.coverage], axis=0)
        log_p = np.full(len(queries), np.nan)
        log_p[answerable] = [
            _LOG_P_DEPENDENT if self._graph.connects(x, y, () if queries.selecting else z) else 0.0
            for x, y, z in queries[answerable].triples()
        ]
        return Answers(log_p, answerable * _ROWS)

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        return [[] for _ in range(len(queries))]

    def take_provenance(self) -> Provenance:
        return Provenance(settings={"test": "oracle"})


@dataclass(frozen=True)
class _BitGraph:
    """A DAG with sets of nodes held as bits. Searches ask far too much for networkx's test."""

    parents: list[int]
    children: list[int]

    def connects(self, x: int, y: int, given: Collection[int]) -> bool:
        """Tell whether x and y are d-connected, by Shachter's (1998) Bayes ball."""
        blocked = sum(1 << z for z in given)
        going_up, going_down = 1 << x, 0
        went_up = went_down = 0
        while going_up | going_down:
            if (going_up | going_down) >> y & 1:
                return True
            went_up |= going_up
            went_down |= going_down
            to_parents = going_up & ~blocked | going_down & blocked
            to_children = (going_up | going_down) & ~blocked
            going_up = _union(self.parents, to_parents) & ~went_up
            going_down = _union(self.children, to_children) & ~went_down
        return False


def _union(sets: list[int], nodes: int) -> int:
    union = 0
    while nodes:
        last = nodes.bit_length() - 1
        union |= sets[last]
        nodes ^= 1 << last
    return union
