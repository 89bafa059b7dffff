"""What a site's record of its cleaning means for an analysis of subjects."""

from collections.abc import Iterator, Mapping
from typing import Any

from fedpc.base.names import listed

# A step that a site records: fMRIPrep estimates confounds, but leaves them in its images.
CONFOUNDS_LEFT_IN = "fMRIPrep's confounds left in"


def cleaning_warnings(settings: Mapping[str, Any]) -> Iterator[str]:
    recorded = settings.get("cleaning", {})
    if sites := [repr(site) for site, steps in recorded.items() if CONFOUNDS_LEFT_IN in steps]:
        yield (
            f"No confounds were regressed out of fMRIPrep's images at {listed(sites)}, so motion "
            "and drift can make and hide edges. Try --confounds motion,wm_csf,high_pass there."
        )
