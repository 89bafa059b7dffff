"""Among the sets that separate two nodes of a DAG, one that the sites can answer for."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress

import networkx as nx

from fedpc.base.arrays import Bools
from fedpc.base.names import natural_key


class Coverage:
    """Which variables the sites measure, from a site-by-variable table, less the `hidden` ones."""

    def __init__(
        self, variables: Sequence[str], coverage: Bools, hidden: Collection[str] = ()
    ) -> None:
        self._sites = Counter(
            frozenset(compress(variables, row)).difference(hidden) for row in coverage.tolist()
        )
        self.measured = frozenset[str]().union(*self._sites)

    def holders(self, *names: str) -> int:
        """Count the sites that measure all of these."""
        return sum(count for held, count in self._sites.items() if held.issuperset(names))

    def most_held(
        self, dag: nx.DiGraph, a: str, b: str, preferred: set[str], forbidden: Collection[str] = ()
    ) -> tuple[str, ...] | None:
        """Return the `preferred` separator of a and b, unless more sites hold another.

        The others tried are a minimal one within each site's variables, within those that all
        share, and within all that are measured. None means that no measured set separates them.
        """
        candidates = [preferred] if preferred <= self.measured else []
        if not candidates or self.holders(a, b, *preferred) < self.holders(a, b):
            sites = sorted((held for held in self._sites if {a, b} <= held), key=sorted)
            for held in (self.measured.intersection(*sites), *sites, self.measured):
                allowed = set(held.intersection(dag).difference(forbidden))
                found = nx.find_minimal_d_separator(dag, a, b, restricted=allowed)
                candidates += [] if found is None else [found]
        if not candidates:
            return None
        chosen = max(candidates, key=lambda given: self.holders(a, b, *given))
        return tuple(sorted(chosen, key=natural_key))
