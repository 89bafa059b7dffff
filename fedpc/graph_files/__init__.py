"""Reading a graph that fedpc, another tool or a person wrote."""

from fedpc.graph_files.reading import read_graph

__all__ = ["read_graph"]
