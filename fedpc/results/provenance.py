"""Add to a finished result what a further question found, disclosed and cost."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from fedpc.queries.batches import Provenance
from fedpc.records.codes import leave_complete
from fedpc.records.diagnostics import Diagnostic
from fedpc.results.result import Result, SiteSummary


def amended(
    result: Result, record: Provenance, found: Iterable[Diagnostic], **changes: Any
) -> Result:
    """Return a copy of a result with these changes and diagnostics, and the sites' `record`."""
    result = replace(result, **changes)
    disclosed = [*result.settings.get("disclosed", ()), *record.settings.get("disclosed", ())]
    # What the sites say of their data is in the result already.
    added = [*(it for it in record.diagnostics if not leave_complete([it])), *found]
    return replace(
        result,
        complete=result.complete and leave_complete(added),
        diagnostics=[*result.diagnostics, *added],
        settings=result.settings | {"disclosed": list(dict.fromkeys(disclosed))},
        sites=_with_more_traffic(result.sites, record.sites),
    )


def _with_more_traffic(before: list[SiteSummary], since: list[SiteSummary]) -> list[SiteSummary]:
    summaries = {site.name: site for site in before}
    for site in since:
        earlier = summaries.get(site.name) or SiteSummary(site.name, 0, 0, {})
        summaries[site.name] = replace(
            site,
            queries=earlier.queries + site.queries,
            bytes_sent=earlier.bytes_sent + site.bytes_sent,
            abstentions=dict(Counter(earlier.abstentions) + Counter(site.abstentions)),
        )
    return list(summaries.values())
