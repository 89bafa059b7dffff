"""The FCI algorithm: what is known of a causal graph that may have hidden common causes.

Spirtes, Glymour and Scheines (2000), "Causation, Prediction, and Search", with the rules of
Zhang (2008), in the order-independent form of Colombo and Maathuis (2014).

>>> import networkx as nx
>>> from fedpc import Oracle
>>> oracle = Oracle(nx.DiGraph(["ab", "hb", "hc", "dc"]), sites=["abcd"])
>>> [str(edge) for edge in fci(oracle).edges]
['a o-> b', 'b <-> c', 'd o-> c']
"""

from fedpc.search.fci.search import fci

__all__ = ["fci"]
