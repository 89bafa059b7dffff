"""What a result records of the sites: their traffic, their designs and what they disclosed."""

from collections.abc import Mapping

from fedpc.queries.batches import Provenance
from fedpc.results.result import SiteSummary
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.routing import Router
from fedpc_coordinator.federation.runtimes import Runtime
from fedpc_coordinator.federation.site_diagnostics import site_diagnostics
from fedpc_coordinator.federation.summaries import Summaries
from fedpc_coordinator.federation.tally import abstentions


def provenance(
    runtime: Runtime,
    roster: Roster,
    router: Router,
    asked: Mapping[str, str],
    chosen: Mapping[str, str],
) -> Provenance:
    """Describe a run, which `asked` some questions: by name, with what each discloses."""
    sites, summaries = runtime.descriptions, Summaries(runtime.descriptions)
    record = Provenance(
        settings={**chosen, "disclosed": [*summaries.disclosed, *asked.values()]},
        seconds=runtime.seconds,
        diagnostics=[
            *runtime.losses.diagnostics,
            *abstentions(router.tallies, router.pooled, roster.variables),
            *site_diagnostics(roster, chosen["test"], asked),
        ],
    )
    if runtime.dictionary:
        record.labels = roster.by_variable(runtime.dictionary.labels)
        record.units = roster.by_variable(runtime.dictionary.units)
    cleaning = {name: list(it.cleaning) for name, it in sites.items()}
    designs = {name: [*it.design, *["time series"] * it.serial] for name, it in sites.items()}
    for key, by_site in (("cleaning", cleaning), ("design", designs)):
        if any(by_site.values()):
            record.settings[key] = by_site
    record.settings |= summaries.settings
    if runtime.masked_sum:
        record.settings["masked"] = True
    for name, tally in router.tallies.items():
        site, kinds = sites[name], roster.kinds_at(name)
        traffic = tally.queries, tally.bytes_sent, tally.abstentions(), site.exact_rows
        record.sites.append(SiteSummary(name, site.samples, site.rows, kinds, *traffic))
    return record
