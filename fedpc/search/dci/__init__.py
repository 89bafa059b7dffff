"""DCI: one answer from sites that measure different variables.

`views` finds what each set of variables shows, and `constraints` lists it. `encoding` states a
graph over all variables as a SAT formula, `structures` finds graphs that satisfy it, and `summary`
and `classes` tell what those graphs have in common. `summary_result` names it.
"""

from fedpc.search.dci.search import dci

__all__ = ["dci"]
