"""From a plan to a site that is ready to answer."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fedpc_sites.reading.sources import Source, site_name
from fedpc_sites.settings import ColumnChoices, SiteSettings

if TYPE_CHECKING:
    from fedpc_sites.site import Site


@dataclass(frozen=True)
class SitePlan:
    """All that is needed to open a site, or to open it again after its actor was killed.

    Attributes:
        settings: The site's own. A column that they name must exist.
        shared: The analyst's choices for all sites. A column may be absent from this one.
        test: The test to prepare for. Requests may still name another.
    """

    name: str
    source: Source
    settings: SiteSettings = field(default_factory=SiteSettings)
    shared: ColumnChoices = field(default_factory=ColumnChoices)
    test: str = "auto"
    threads: int = 1

    @classmethod
    def own(cls, source: Path, settings_file: str | None, reading: Mapping[str, Any]) -> Self:
        """Plan a data holder's own site, from their options and their settings file."""
        settings = SiteSettings.of(reading)
        if settings_file:
            settings = SiteSettings.read(settings_file).over(settings)
        return cls(site_name(source), source, settings)

    def open(self) -> "Site":
        """Load the site's data, or raise an `InputError` that quotes none of it."""
        # Imported here: whoever only makes plans should not wait for numba.
        from fedpc_sites.independence.outcomes import Floors
        from fedpc_sites.reading.holdings import load
        from fedpc_sites.site import Site

        holdings = load(self.name, self.source, self.settings, self.shared)
        site = Site(holdings.description, holdings.samples, floors=Floors(), threads=self.threads)
        if holdings.description.variables:
            site.prepare(self.test)
        return site


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
