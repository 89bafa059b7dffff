"""What a site's record of its cleaning means for an analysis of subjects."""

from collections.abc import Iterator, Mapping
from typing import Any

from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic

# A step that a site records: fMRIPrep estimates confounds, but leaves them in its images.
CONFOUNDS_LEFT_IN = "fMRIPrep's confounds left in"


def cleaning_diagnostics(settings: Mapping[str, Any]) -> Iterator[Diagnostic]:
    recorded = settings.get("cleaning", {})
    if sites := [site for site, steps in recorded.items() if CONFOUNDS_LEFT_IN in steps]:
        yield Code.CONFOUNDS_LEFT_IN(sites=sites)
