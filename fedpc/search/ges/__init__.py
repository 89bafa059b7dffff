"""Greedy equivalence search on the sum of the samples' BIC scores.

Chickering (2002), "Optimal structure identification with greedy search", followed by the turning
of arrows from Hauser and Buhlmann (2012). Each sample keeps parameters of its own, as in IMaGES
(Ramsey and others, 2010). The search never needs a score itself, only what it gains when x joins
the parents Z of y: one number for each query (x, y | Z), which sites add up.
"""

from fedpc.search.ges.search import ges

__all__ = ["ges"]
