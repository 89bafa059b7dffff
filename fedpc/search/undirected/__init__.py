"""A Markov network: two variables are joined unless all the others separate them.

Nobody can test given all other variables, so each variable's Markov blanket stands in for them.

>>> import networkx as nx
>>> from fedpc import Oracle
>>> [str(edge) for edge in undirected(Oracle(nx.DiGraph(["ac", "bc", "cd"]))).edges]
['a --- c', 'a --- b', 'c --- b', 'c --- d']
"""

from fedpc.search.undirected.search import undirected

__all__ = ["undirected"]
