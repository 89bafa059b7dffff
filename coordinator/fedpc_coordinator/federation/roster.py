"""Who measures what: the sites' variables, matched by name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import compress

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.base.names import listed, match_key, natural_key
from fedpc.queries.batches import Queries
from fedpc.questions import Question
from fedpc_coordinator.federation.site_notes import from_notes
from fedpc_sites.boundary.messages import ABSENT, ONE_LEVEL, Description, Traits, Variable


class Roster:
    """The union of the sites' variables.

    A column that is constant wherever it occurs is still a variable, which no site covers.

    Attributes:
        positions: For each site and variable, its position in that site's description, or else
            `ABSENT` or `ONE_LEVEL`.
        constant: For each site and variable, whether it has the column, but no two values in it.
        held: For each variable, how each site that has it describes it.
        spellings: The ways in which each name is written, the most usual first.
        discrete: The variables that are discrete at every site that has them.
    """

    def __init__(self, descriptions: Mapping[str, Description]) -> None:
        self.descriptions = descriptions
        self.samples = sum(site.samples for site in descriptions.values())
        spellings = Counter(
            name
            for site in descriptions.values()
            for name in (*(it.name for it in site.variables), *site.noted("constant"))
        )
        self.spellings: dict[str, list[str]] = {}
        for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
            self.spellings.setdefault(match_key(name), []).append(name)
        self.variables = tuple(sorted((s[0] for s in self.spellings.values()), key=natural_key))
        if len(self.variables) < 2:
            raise InputError(
                f"A graph needs two variables, and the sites offer {len(self.variables)}. "
                "`fedpc-site check SOURCE` shows how a source is read. "
                + " ".join(map(str, from_notes(descriptions)))
            )
        self._require_one_width()
        self._number = {match_key(name): at for at, name in enumerate(self.variables)}
        self.positions = np.full((len(descriptions), len(self.variables)), ABSENT, np.int32)
        self.held: list[dict[str, Variable]] = [{} for _ in self.variables]
        for row, (site, description) in enumerate(descriptions.items()):
            for position, variable in enumerate(description.variables):
                at = self._number[match_key(variable.name)]
                self.positions[row, at], self.held[at][site] = position, variable
        self.coverage: Bools = self.positions >= 0
        self.discrete = self._never(lambda variable: variable.kind == "continuous")
        for positions, description in zip(self.positions, descriptions.values(), strict=True):
            positions[self.among(description.noted("one-level")) & self.discrete] = ONE_LEVEL
        self.constant = np.array([self.among(it.noted("constant")) for it in descriptions.values()])
        self._timed = self._declared_by_all("--follow-up", lambda variable: variable.timed)
        randomised = self._declared_by_all("--randomised", lambda variable: variable.randomised)
        self.randomised = tuple(compress(self.variables, randomised))
        self._never_numeric = self._never(lambda variable: variable.numeric)
        self._never_discrete = self._never(lambda variable: variable.kind == "discrete")

    def among(self, names: Iterable[str]) -> Bools:
        """Flag the variables that these local names stand for."""
        flags = np.zeros(len(self.variables), bool)
        flags[[self._number[key] for key in map(match_key, names) if key in self._number]] = True
        return flags

    def by_variable(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Keep the texts of names that are variables, under the variables' own spelling."""
        places = ((self._number.get(match_key(name)), text) for name, text in texts.items())
        return {self.variables[at]: text for at, text in places if at is not None}

    def kinds_at(self, site: str) -> dict[str, str]:
        held = zip(self.variables, self.held, strict=True)
        return {name: by_site[site].kind for name, by_site in held if site in by_site}

    def levels(self, at_site: Callable[[str], Mapping[str, Iterable[str]]]) -> dict[str, list[str]]:
        """Unite the sites' levels of each discrete variable, in the first site's spelling."""
        found = defaultdict[str, dict[str, str]](dict)
        for site in self.descriptions:
            for name, labels in at_site(site).items():
                for label in labels:
                    found[match_key(name)].setdefault(match_key(label), label)
        discrete = compress(self.variables, self.discrete)
        return {it: sorted(found[match_key(it)].values(), key=natural_key) for it in discrete}

    def traits(self, test: str) -> Traits:
        """Return what a test can do, by the word of the sites."""
        offered = {
            name: it for site in self.descriptions.values() for name, it in site.tests.items()
        }
        if test not in offered:
            raise InputError(
                f"No site has the test {test!r}. They have {listed(offered, most=20)}."
            )
        return offered[test]

    def require_suited(self, question: Question, queries: Queries) -> None:
        """Refuse a question that the test cannot answer, or not about these variables."""
        test, traits = question.test, self.traits(question.test)
        sites = self.descriptions.values()
        if not any(site.knows(question) for site in sites) and all(
            question.name in site.questions for site in sites
        ):
            able = [
                name
                for site in sites
                for name, it in site.tests.items()
                if question.name in it.questions
            ]
            raise InputError(
                f"The test {test} cannot answer the question {question.name!r}. Choose one of "
                f"these with --test: {listed(dict.fromkeys(able))}."
            )
        if traits.takes == "anything":
            return
        needs_numbers = traits.takes == "numbers"
        unsuited = self._never_numeric if needs_numbers else self._never_discrete
        if unsuited.any() and not queries.within(~unsuited).all():
            names = listed(self.variables[at] for at in np.flatnonzero(unsuited))
            raise InputError(
                f"The test {test} needs {'numbers' if needs_numbers else 'discrete variables'}, "
                f"and these are not: {names}. Use --test auto, or --exclude them"
                + ("." if needs_numbers else ", or declare them --discrete.")
            )

    def require_design_honoured(self, question: Question, queries: Queries) -> None:
        """Refuse a question whose answer would ignore how the rows were collected."""
        traits = self.traits(question.test)
        if question.name in traits.honours_design:
            return
        for name, site in self.descriptions.items():
            # Whoever names a test for independent rows has said how to take them.
            if site.serial and traits.honours_design and not question.by_subject:
                raise InputError(
                    f"The rows of site {name!r} are time series, which this analysis allows for "
                    "only with --test timeseries. If they are not, use --rows-are independent."
                )
            ignored: list[str] = [it for it in site.design if it != "follow-up"]
            if "follow-up" in site.design and not queries.within(~self._timed).all():
                ignored.append("follow-up")
            if not ignored:
                continue
            able = [test for test, it in site.tests.items() if question.name in it.honours_design]
            what = question.title
            remedy = "Use `fedpc learn --method pc` with the default test and combiner."
            if able:
                what, remedy = f"The test {question.test}", f"Use --test {' or '.join(able)}."
            once = " Or keep one row of each cluster with --one-row-per at the site."
            raise InputError(
                f"{what} cannot allow for the design of site {name!r}: "
                f"{listed(f'--{it}' for it in ignored)}. {remedy}{once * (ignored == ['cluster'])}"
            )

    def _require_one_width(self) -> None:
        widths = {
            name: len(site.variables) + len(site.noted("constant") + site.noted("identifier"))
            for name, site in self.descriptions.items()
            if any(note.topic == "unnamed" for note in site.notes)
        }
        if len(set(widths.values())) > 1:
            raise InputError(
                "Columns without names are matched by position, and these sites differ in their "
                f"number: {listed(f'{name} ({count})' for name, count in widths.items())}. Give "
                "`names` in each site's settings."
            )

    def _declared_by_all(self, option: str, quality: Callable[[Variable], bool]) -> Bools:
        """Flag the variables with a role, on which all the sites that hold one must agree."""
        for name, held in zip(self.variables, self.held, strict=True):
            lacking = [site for site, variable in held.items() if not quality(variable)]
            if 0 < len(lacking) < len(held):
                raise InputError(
                    f"The sites disagree on the design: {name!r} has {option} at "
                    f"{listed(sorted(held.keys() - lacking))}, but not at {listed(lacking)}. "
                    "Declare it at all of them or at none."
                )
        return self._never(lambda variable: not quality(variable))

    def _never(self, quality: Callable[[Variable], bool]) -> Bools:
        return np.array([bool(held) and not any(map(quality, held.values())) for held in self.held])
