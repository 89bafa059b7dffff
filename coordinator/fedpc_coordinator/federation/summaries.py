"""What the coordinator must know of the sites that are summaries: their limits and guarantees."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.queries.batches import Queries
from fedpc.questions import Question
from fedpc.questions.effect import AskedScale
from fedpc_sites.boundary.messages import Description


class Summaries:
    """The summaries among some sites. It refuses any that count twice, or do not fit together."""

    def __init__(self, sites: Mapping[str, Description]) -> None:
        self._sites = sites
        self._said = {name: site.summary for name, site in sites.items() if site.summary}
        for (first, one), (second, other) in combinations(self._said.items(), 2):
            if one.origin == other.origin:
                raise InputError(
                    f"The same data is given twice: {first!r} and {second!r} summarise one source. "
                    "It would count double. Remove one."
                )
            if unlike := [
                it for it, own in one.codings.items() if other.codings.get(it, own) != own
            ]:
                raise InputError(
                    f"The summaries {first!r} and {second!r} were made under dictionaries that "
                    f"differ in the kinds, units or levels of: {listed(unlike)}. Have them made "
                    "under the same one."
                )

    @property
    def effect_scale(self) -> AskedScale:
        """The most natural scale on which all sites can give an effect."""
        if any(it.kind == "correlations" for it in self._said.values()):
            return "standardised"
        return "slope" if self._said else "natural"

    @property
    def disclosed(self) -> list[str]:
        whole = "the whole of a summary, which holds the signs and sizes of all correlations"
        return [f"From {listed(self._said)}: {whole}."] * bool(self._said)

    @property
    def settings(self) -> dict[str, Any]:
        """What a result records of them."""
        kinds = {name: it.kind for name, it in self._said.items()}
        guarantees = {
            name: {"epsilon": it.epsilon, "delta": it.delta}
            for name, it in self._said.items()
            if it.epsilon
        }
        return {key: it for key, it in (("summaries", kinds), ("privacy", guarantees)) if it}

    def require_answers(self, question: Question, queries: Queries) -> None:
        """Refuse what only rows could answer. The first query of a run finds that out."""
        for name in self._said:
            site = self._sites[name]
            if queries.draw is not None:
                cause = "has no rows to draw halves from. Drop --bootstrap"
            elif question.test not in site.tests:
                cause = f"has no test {question.test}. Use one of {listed(site.tests)}"
            elif question.name == "moments" and not site.knows(question):
                cause = (
                    "has no means, and --experiments needs them. Have it made without --epsilon, "
                    'under a policy whose `questions` include "moments"'
                )
            elif not site.knows(question):
                cause = (
                    f"cannot answer the question {question.name!r}, but only tests, scores and "
                    "linear effects. Drop the option that asks it"
                )
            else:
                continue
            raise InputError(f"Site {name!r} is a summary, which {cause}, or leave that site out.")
