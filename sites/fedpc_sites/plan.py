"""From a plan to a site that is ready to answer."""

import hmac
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from msgspec import json, structs

from fedpc.arrays import Ints
from fedpc.errors import InputError
from fedpc.names import match_key
from fedpc_sites.boundary.gate import RuledSite
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.reading.sources import Source, site_name
from fedpc_sites.settings import ColumnChoices, SiteSettings

if TYPE_CHECKING:
    from fedpc_sites.reading.holdings import Holdings
    from fedpc_sites.site import Site


@dataclass(frozen=True)
class SitePlan:
    """All that is needed to open a site, or to open it again after its actor was killed.

    Attributes:
        settings: The site's own. A column that they name must exist.
        shared: The analyst's choices for all sites. A column may be absent from this one.
        test: The test to prepare for. Requests may still name another.
        policy: The site's rules. None answers everything.
        secret: In a study, the key to the site's subsamples and to its fingerprint.
    """

    name: str
    source: Source
    settings: SiteSettings = field(default_factory=SiteSettings)
    shared: ColumnChoices = field(default_factory=ColumnChoices)
    test: str = "auto"
    threads: int = 1
    policy: Policy | None = None
    secret: bytes = field(default=b"", repr=False)

    @classmethod
    def own(
        cls,
        source: Path,
        settings_file: str | None,
        reading: Mapping[str, Any],
        policy_file: str | None = None,
    ) -> Self:
        """Plan a data holder's own site, from their options, settings and policy."""
        settings = SiteSettings.of(reading)
        if settings_file:
            settings = SiteSettings.read(settings_file).over(settings)
        policy = Policy.read(policy_file) if policy_file else Policy()
        # An actor has a working directory of its own.
        return cls(site_name(source), source.expanduser().absolute(), settings, policy=policy)

    def open(self) -> "Site | RuledSite":
        """Load the site's data, or raise an `InputError` that quotes none of it."""
        return self.site_of(self.load())

    def site_of(self, holdings: "Holdings") -> "Site | RuledSite":
        # Imported here: whoever only makes plans should not wait for numba.
        from fedpc_sites.site import Floors, Site

        description, policy = holdings.description, self.policy
        if self.secret:
            description = structs.replace(description, fingerprint=self._fingerprint(holdings))
        floors = Floors(policy.min_rows, policy.min_cell) if policy else Floors()
        site = Site(
            description, holdings.samples, floors=floors, threads=self.threads, secret=self.secret
        )
        if description.variables:
            site.prepare(self.test)
        if policy is None:
            return site
        return RuledSite(site, policy, most_levels(holdings) <= policy.max_levels)

    def load(self) -> "Holdings":
        """Read the columns that the settings, the analyst and the policy all allow."""
        from fedpc_sites.reading.holdings import load

        return load(self.name, self.source, self.settings, self._allowed_choices())

    def _allowed_choices(self) -> ColumnChoices:
        if self.policy is None or self.policy.variables is None:
            return self.shared
        wanted = set(map(match_key, self.shared.use or self.policy.variables))
        use = tuple(name for name in self.policy.variables if match_key(name) in wanted)
        if not use:
            raise InputError(f"Site {self.name!r}: its policy allows no column named in --use.")
        return structs.replace(self.shared, use=use)

    def _fingerprint(self, holdings: "Holdings") -> str:
        """Digest all that an answer depends on. A new budget or term changes no answer."""
        rules = self.policy and structs.replace(self.policy, budget=0, expires=None)
        shapes = [sample.values.shape for sample in holdings.samples]
        outline = json.encode([holdings.description.variables, rules, shapes])
        digest = hmac.new(self.secret, outline, "sha256")
        for sample in holdings.samples:
            digest.update(np.ascontiguousarray(sample.values).data)
            digest.update(sample.times.tobytes())
        return digest.hexdigest()[:32]


def most_levels(holdings: "Holdings") -> Ints:
    """Return how many levels each variable has at most in a sample; 0 if it is continuous."""
    return np.max([sample.levels.counts for sample in holdings.samples], axis=0)


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
