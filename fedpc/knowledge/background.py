"""Background knowledge: tiers, forbidden edges and required edges, as Tetrad defines them."""

import fnmatch
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import locate, match_key
from fedpc.knowledge.tetrad_file import read_knowledge


@dataclass(frozen=True)
class EdgeRules:
    """Knowledge by position. Entry [a, b] of each table speaks of the edge a -> b.

    `later` says that a is in a later tier than b, so that a is not even an ancestor of b.
    `forbidden` includes those pairs. `randomised` flags the variables that have no cause, not
    even a hidden one.
    """

    forbidden: Bools
    required: Bools
    later: Bools
    randomised: Bools


@dataclass(frozen=True)
class Knowledge:
    """What is known before any test. A ``*`` in a name stands for any text.

    Args:
        tiers: Groups of variables from earliest to latest. None causes one in an earlier tier.
        forbidden: Pairs (a, b) for which there is no edge a -> b.
        required: Pairs (a, b) for which there is an edge a -> b.
        forbidden_within: Positions in `tiers` of the tiers whose members do not cause each other.
        randomised: Variables that were assigned by chance, so that nothing causes them.
    """

    tiers: Sequence[Collection[str]] = ()
    forbidden: Collection[tuple[str, str]] = ()
    required: Collection[tuple[str, str]] = ()
    forbidden_within: Collection[int] = ()
    randomised: Collection[str] = ()

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read a file in Tetrad's format. Put a name that has spaces in double quotes.

        Raises:
            InputError: The file is missing or malformed.
        """
        return cls(*read_knowledge(path))

    def as_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as plain lists, for storing with a result."""
        return {
            "tiers": [sorted(tier) for tier in self.tiers],
            "forbidden": sorted(map(list, self.forbidden)),
            "required": sorted(map(list, self.required)),
            "forbidden_within": sorted(self.forbidden_within),
        } | ({"randomised": sorted(self.randomised)} if self.randomised else {})

    def rules(self, variables: Sequence[str]) -> EdgeRules:
        """Translate names to positions in `variables`.

        Raises:
            InputError: A name is unknown, or the knowledge is contradictory or cyclic.
        """
        later = np.zeros((len(variables), len(variables)), bool)
        forbidden, required = np.zeros_like(later), np.zeros_like(later)
        earlier: list[int] = []
        for position, tier in enumerate(self.tiers):
            members = [at for name in tier for at in _matching(name, variables)]
            if twice := set(members) & set(earlier):
                raise InputError(f"Knowledge: {variables[min(twice)]!r} is in two tiers.")
            later[np.ix_(members, earlier)] = True
            forbidden[np.ix_(members, earlier)] = True
            forbidden[np.ix_(members, members)] = position in self.forbidden_within
            earlier += members
        matching = cache(lambda name: _matching(name, variables))
        for table, pairs in ((forbidden, self.forbidden), (required, self.required)):
            for a, b in pairs:
                table[np.ix_(matching(a), matching(b))] = True
        randomised = np.zeros(len(variables), bool)
        randomised[[at for name in self.randomised for at in matching(name)]] = True
        # Whatever its tier, a variable that has no cause can be put first.
        later[randomised] = False
        later[np.ix_(~randomised, randomised)] = forbidden[:, randomised] = True
        np.fill_diagonal(forbidden, False)
        rules = EdgeRules(forbidden, required, later, randomised)
        if self.required:
            _require_consistent(rules, variables)
        return rules


def _matching(name: str, variables: Sequence[str]) -> list[int]:
    if "*" in name and name not in variables:
        pattern = match_key(name)
        found = [at for at, v in enumerate(variables) if fnmatch.fnmatchcase(match_key(v), pattern)]
        if found:
            return found
    return locate([name], variables, where="Knowledge")


def _require_consistent(rules: EdgeRules, variables: Sequence[str]) -> None:
    for a, b in np.argwhere(rules.required & rules.forbidden):
        cause = "goes against the tiers" if rules.later[a, b] else "is also forbidden"
        raise InputError(f"Knowledge: the required edge {variables[a]} -> {variables[b]} {cause}.")
    precedes = rules.required | rules.later.T
    order = TopologicalSorter({b: np.flatnonzero(precedes[:, b]) for b in range(len(variables))})
    try:
        order.prepare()
    except CycleError as error:
        cycle = " -> ".join(variables[at] for at in error.args[1])
        raise InputError(f"Knowledge: required edges and tiers form the cycle {cycle}.") from None
