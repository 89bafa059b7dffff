"""The PC algorithm: the equivalence class of a DAG, assuming no hidden common causes.

Spirtes, Glymour and Scheines (2000), "Causation, Prediction, and Search", in the
order-independent form of Colombo and Maathuis (2014).

`search` names the three steps: `adjacencies`, `colliders` and `orientation`. All that departs
from the textbook is in `refinements`.
"""

from fedpc.search.pc.search import pc

__all__ = ["pc"]
