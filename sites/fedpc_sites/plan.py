"""From a plan to a site that is ready to answer."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import StrPath
from fedpc.base.names import match_key
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites.boundary.fingerprint import fingerprint
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import (
    SUMMARY_SUFFIX,
    Source,
    is_path,
    is_tetrad_matrix,
    patterns_on_offer,
    sample_files,
    site_name,
)
from fedpc_sites.settings import ColumnChoices, SiteSettings

if TYPE_CHECKING:
    from fedpc.base.arrays import Ints
    from fedpc_sites.reading.site_data import SiteData
    from fedpc_sites.site import Site
    from fedpc_sites.study.terms import Terms
    from fedpc_sites.summaries.format import Summary
    from fedpc_sites.summaries.site import SummarySite

__all__ = ["SitePlan", "Source", "is_path", "patterns_on_offer", "site_name", "usable_cores"]


@dataclass(frozen=True)
class SitePlan:
    """All that is needed to open a site, or to open it again after its actor was killed.

    Attributes:
        settings: The site's own. A column that they name must exist.
        shared: The analyst's choices for all sites. A column may be absent from this one.
        test: The test to prepare for. Requests may still name another.
        policy: The site's rules. None answers everything.
        secret: In a study, the key to the site's subsamples and to its fingerprint.
        dictionary: The study's variables. A site that departs from it does not open.
    """

    name: str
    source: Source
    settings: SiteSettings = field(default_factory=SiteSettings)
    shared: ColumnChoices = field(default_factory=ColumnChoices)
    test: str = "auto"
    threads: int = 1
    policy: Policy | None = None
    secret: bytes = field(default=b"", repr=False)
    dictionary: Dictionary | None = None

    @classmethod
    def own(
        cls,
        source: Source,
        settings_file: StrPath | None,
        reading: Mapping[str, Any],
        policy_file: StrPath | None = None,
    ) -> Self:
        """Plan a data holder's own site, from their options, settings and policy."""
        settings = SiteSettings.of(reading)
        if settings_file:
            settings = SiteSettings.read(settings_file).over(settings)
        policy = Policy.read(policy_file) if policy_file else Policy()
        if not is_path(source):
            return cls("site", source, settings, policy=policy)
        # An actor has a working directory of its own.
        path = Path(source).expanduser().absolute()
        return cls(site_name(path), path, settings, policy=policy)

    def under(self, terms: "Terms") -> Self:
        """Bind the site to a study's terms. They can only add to its own rules."""
        policy = self.policy or Policy()
        if terms.masked:
            # Sums of the same p-values under several combiners could be solved for each site's.
            policy = structs.replace(
                policy,
                masked=True,
                questions=tuple(
                    it for it in policy.questions if it != "signed" or it == terms.combine
                ),
                tests=tuple(it for it in policy.tests if it == terms.test),
                combiners=tuple(it for it in policy.combiners if it == terms.combine),
            )
        return replace(self, policy=policy, dictionary=terms.dictionary)

    def open(self) -> "Site | SummarySite":
        """Load the site's data, or raise an `InputError` that quotes none of it."""
        if not self.is_summary():
            return self.site_of(self.load())
        from fedpc_sites.summaries.site import SummarySite

        summary = self.summary()
        with errors_at(f"Site {self.name!r}"):
            if self.secret:
                raise InputError("a summary needs no serving. Send the file to the analyst.")
            return SummarySite(summary, self.selection())

    def is_summary(self) -> bool:
        """Tell whether the source holds no rows: it is a summary file, or a published matrix."""
        if not is_path(self.source):
            if self.settings.rows:
                raise InputError(f"Site {self.name!r}: `rows` is for a matrix in a file.")
            return False
        named = self.source.suffix.lower() == SUMMARY_SUFFIX or bool(self.settings.rows)
        return named or (self.source.is_file() and is_tetrad_matrix(self.source))

    def summary(self) -> "Summary":
        from fedpc_sites.summaries.format import Summary
        from fedpc_sites.summaries.published import read_published

        with errors_at(f"Site {self.name!r}"):
            if self.source.suffix.lower() == SUMMARY_SUFFIX:
                return Summary.read(self.source)
        with errors_at(f"Site {self.name!r}, file {self.source.name!r}"):
            return read_published(self.source, self.settings)

    def selection(self) -> Selection:
        return Selection(self.settings, self._allowed_choices(), self.dictionary)

    def site_of(self, data: "SiteData") -> "Site":
        # Imported here: whoever only makes plans should not wait for numba.
        from fedpc_sites.site import Site

        data.require_no_departures(self.name)
        description, policy = data.description, self.policy or Policy.unrestricted()
        samples = data.in_label_order()
        if self.secret:
            keyed = fingerprint(self.secret, description, samples, policy)
            description = structs.replace(description, fingerprint=keyed)
        elif self.policy is None:
            description = structs.replace(description, exact_rows=sum(it.rows for it in samples))
        site = Site(description, samples, policy, threads=self.threads, secret=self.secret)
        if description.variables:
            site.prepare(self.test)
        return site

    def load(self) -> "SiteData":
        """Read the columns that the settings, the analyst and the policy all allow."""
        from fedpc_sites.reading.site_data import load

        choices, ruled = self._allowed_choices(), self.policy is not None
        return load(self.name, self.source, self.settings, choices, self.dictionary, complete=ruled)

    def files(self) -> list[Path]:
        """Return the files that would be read as samples, without opening any."""
        if not is_path(self.source) or not self.source.exists():
            return []
        with errors_at(f"Site {self.name!r}"):
            files, _ = sample_files(self.source, self.settings.pattern, self.settings.parcellation)
        return list(filter(Path.is_file, files))

    def column_names(self) -> list[str] | None:
        """Check what the tops of the files can show, and return the names if they are known."""
        from fedpc_sites.reading.preview import column_names

        if not is_path(self.source):
            return None
        if self.is_summary():
            # A damaged one should not have to wait for Ray.
            self.summary()
            return None
        return column_names(self.name, self.source, self.settings, self.shared, self.dictionary)

    def _allowed_choices(self) -> ColumnChoices:
        if self.policy is None or self.policy.variables is None:
            return self.shared
        wanted = set(map(match_key, self.shared.use or self.policy.variables))
        use = tuple(name for name in self.policy.variables if match_key(name) in wanted)
        if not use:
            raise InputError(f"Site {self.name!r}: its policy allows no column named in --use.")
        return structs.replace(self.shared, use=use)


def require_distinct_rows(plans: list[SitePlan], marks: Callable[[str], "Ints"]) -> None:
    """Refuse sites of a local run that share rows. `marks` gives a site's `Site.marks`."""
    from fedpc_sites.reading.duplicates import require_rows_of_their_own

    names = [plan.name for plan in plans if plan.settings.rows_are != "independent"]
    require_rows_of_their_own({name: marks(name) for name in names if len(names) > 1})


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
