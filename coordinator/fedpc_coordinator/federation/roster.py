"""Who measures what: the sites' variables, matched by name."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from fedpc.arrays import Bools
from fedpc.errors import InputError
from fedpc.names import listed, match_key, natural_key
from fedpc.queries import Queries
from fedpc_sites.boundary.messages import Description, Topic, Variable
from fedpc_sites.boundary.notes import in_words


class Roster:
    """The union of the sites' variables.

    A column that is constant wherever it occurs is still a variable, which no site covers.

    Attributes:
        positions: For each site and variable, its position in that site's description, or -1.
        discrete: The variables that are discrete at every site that has them.
    """

    def __init__(self, descriptions: Mapping[str, Description]) -> None:
        self.descriptions = descriptions
        spellings = Counter(
            name
            for site, description in descriptions.items()
            for name in (*(v.name for v in description.variables), *self.noted(site, "constant"))
        )
        self._spellings: dict[str, list[str]] = {}
        for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
            self._spellings.setdefault(match_key(name), []).append(name)
        self.variables = tuple(sorted((s[0] for s in self._spellings.values()), key=natural_key))
        if len(self.variables) < 2:
            raise InputError(
                f"A graph needs two variables, and the sites offer {len(self.variables)}. "
                "`fedpc-site check SOURCE` shows how a source is read. "
                + " ".join(self._notes("auto"))
            )
        self._number = {match_key(name): at for at, name in enumerate(self.variables)}
        self.positions = np.full((len(descriptions), len(self.variables)), -1, np.int32)
        self._held: list[dict[str, Variable]] = [{} for _ in self.variables]
        for row, (site, description) in enumerate(descriptions.items()):
            for position, variable in enumerate(description.variables):
                at = self._number[match_key(variable.name)]
                self.positions[row, at], self._held[at][site] = position, variable
        self.coverage: Bools = self.positions >= 0
        self.discrete = self._never(lambda variable: variable.kind == "continuous")
        self._never_numeric = self._never(lambda variable: variable.numeric)
        self._never_discrete = self._never(lambda variable: variable.kind == "discrete")

    def noted(self, site: str, topic: Topic) -> list[str]:
        """Return the columns about which a site made a note."""
        notes = self.descriptions[site].notes
        return [name for note in notes if note.topic == topic for name in note.columns]

    def among(self, names: list[str]) -> Bools:
        """Flag the variables that these local names stand for."""
        flags = np.zeros(len(self.variables), bool)
        flags[[self._number[key] for key in map(match_key, names) if key in self._number]] = True
        return flags

    def kinds_at(self, site: str) -> dict[str, str]:
        held = zip(self.variables, self._held, strict=True)
        return {name: by_site[site].kind for name, by_site in held if site in by_site}

    def require_suited(self, queries: Queries, test: str) -> None:
        """Refuse queries on a variable that the test cannot take at any site that has it."""
        if test in ("auto", "mixed"):
            return
        needs_numbers = test in ("fisher-z", "timeseries")
        unsuited = self._never_numeric if needs_numbers else self._never_discrete
        if unsuited.any() and not queries.within(~unsuited).all():
            names = listed(self.variables[at] for at in np.flatnonzero(unsuited))
            raise InputError(
                f"The test {test} needs {'numbers' if needs_numbers else 'discrete variables'}, "
                f"and these are not: {names}. Use --test auto, or --exclude them"
                + ("." if needs_numbers else ", or declare them --discrete.")
            )

    def require_one_score(self) -> None:
        """Refuse a score unless every site has every variable, on the same rows for each."""
        for site, covered in zip(self.descriptions, self.coverage, strict=True):
            if not covered.all():
                names = listed(self.variables[at] for at in np.flatnonzero(~covered))
                raise InputError(
                    f"GES needs every variable at every site, and at {site!r} these are absent or "
                    f"constant: {names}. Leave them out with --exclude, or use --method pc or dci."
                )
            if gaps := self.noted(site, "gaps"):
                raise InputError(
                    f"GES needs complete rows, and site {site!r} has missing values in "
                    f"{listed(gaps)}. Leave those out with --exclude, or use --method pc, which "
                    "drops missing values test by test."
                )

    def warnings(self, test: str) -> list[str]:
        """Tell what the analyst should know about how the sites fit together."""
        warnings = self._notes(test)
        if variants := [" = ".join(s) for s in self._spellings.values() if len(s) > 1]:
            warnings.append(f"Names that differ in case are one variable: {listed(variants)}.")
        for name, held in zip(self.variables, self._held, strict=True):
            discrete = [site for site, variable in held.items() if variable.kind == "discrete"]
            if 0 < len(discrete) < len(held):
                warnings.append(
                    f"Sites disagree on the kind of {name!r}: discrete at {listed(discrete)}, "
                    "continuous elsewhere. Settle it with --discrete or --continuous."
                )
        shared = self.coverage.sum(axis=0) > 1
        for site, covered in zip(self.descriptions, self.coverage, strict=True):
            if len(self.descriptions) > 1 and not (covered & shared).any():
                warnings.append(
                    f"Site {site!r} shares no variable with the others, so nothing is combined "
                    "with it. If only its names differ, `rename` them in its settings."
                )
        return warnings

    def _never(self, quality: Callable[[Variable], bool]) -> Bools:
        return np.array(
            [bool(held) and not any(map(quality, held.values())) for held in self._held]
        )

    def _notes(self, test: str) -> list[str]:
        quiet = {"gaps", "unknown", *["autocorrelated"] * (test == "timeseries")}
        # Columns without names are a danger only where the sites differ in width.
        widths = {
            len(description.variables) + len(self.noted(site, "constant"))
            for site, description in self.descriptions.items()
        }
        if len(widths) == 1:
            quiet.add("unnamed")
        sites_by_note: dict[str, list[str]] = {}
        for site, description in self.descriptions.items():
            for note in description.notes:
                if note.topic not in quiet:
                    sites_by_note.setdefault(in_words(note), []).append(repr(site))
        return [
            f"Site{'s' * (len(sites) > 1)} {listed(sites)}: {sentence}"
            for sentence, sites in sites_by_note.items()
        ]
