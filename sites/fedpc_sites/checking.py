"""What `fedpc-site check` shows a data holder. It quotes the data, so it is for their own eyes."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fedpc.base.names import counted, listed, numeral, printable
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites.boundary.disclosures import disclosures, rules
from fedpc_sites.boundary.notes import in_words
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan
from fedpc_sites.reading.holdings import Holdings
from fedpc_sites.reading.profiles import profiles
from fedpc_sites.trial import trial_refusals

_LEFT_OUT = {
    "constant": "constant or empty",
    "identifier": "an identifier, row name or free text",
    "date": "a date or time",
    "unlisted": "not in the dictionary",
}
_MOST_LEVELS_SHOWN = 12


def review(plan: SitePlan, holdings: Holdings | None = None) -> RenderableType:
    """Read a site's data as `serve` would, and describe the outcome and the policy's effect."""
    holdings, policy = holdings or plan.load(), plan.policy or Policy()
    description = holdings.description
    rows = sum(sample.rows for sample in holdings.samples)
    notes = [f"Note: {in_words(note)}" for note in description.notes if note.topic != "gaps"]
    ruled = list(rules(policy, description))
    if holdings.is_settled:
        site = plan.site_of(holdings)
        ruled += [*site.floored, *trial_refusals(site, plan.test, policy)]
    disclosed = [f"{when}: {what}" for when, what in disclosures(policy.answered)]
    return Group(
        Text(f"{plan.name}: {counted(rows, 'row')} in {counted(description.samples, 'sample')}"),
        _columns(holdings),
        *map(Text, [*notes, *holdings.remarks, *holdings.unreadable.values()]),
        _section("The policy", ruled),
        _section("What would leave this site", disclosed),
        *(_dictionary(holdings.dictionary, holdings) if holdings.dictionary else ()),
    )


def _dictionary(dictionary: Dictionary, holdings: Holdings) -> Iterator[RenderableType]:
    table = _table("variable", "kind", "range or levels", "missing codes", "label")
    for entry in dictionary.variables:
        coded = (f"{code}={level}" for code, level in zip(entry.codes, entry.levels, strict=False))
        allowed = ", ".join(list(coded) or entry.levels) or f"{entry.range} {entry.unit}".strip()
        cells = entry.name, entry.kind, allowed, ", ".join(entry.missing), entry.label
        table.add_row(*map(Text, cells))
    yield Group(Text("\nThe study's dictionary"), table)
    effects, departures = (
        [f"{it.column}: {it.words}" for it in holdings.findings if it.departs == departs]
        for departs in (False, True)
    )
    if effects:
        yield _section("What it does here", effects)
    yield _section("Departures from it, to resolve in your settings", departures or ["None."])


def _section(heading: str, lines: list[str]) -> RenderableType:
    return Group(Text(f"\n{heading}"), *(Padding.indent(Text(line), 2) for line in lines))


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in headings:
        table.add_column(
            heading, justify="right" if heading == "missing" else "left", overflow="fold"
        )
    return table


def _columns(holdings: Holdings) -> Table:
    table = _table("column", "kind", "missing", "range or levels", "likely missing codes")
    for profile in profiles(holdings):
        gaps = f"{profile.gaps:.0%}" if profile.gaps == 0 or profile.gaps >= 0.01 else "<1%"
        if profile.levels:
            extent = listed(map(str, profile.levels), _MOST_LEVELS_SHOWN)
        else:
            extent = f"{numeral(profile.values[0])} to {numeral(profile.values[-1])}"
        variable = profile.variable
        cells = variable.name, variable.kind, gaps, extent, ", ".join(profile.suspects)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    for note in holdings.description.notes:
        for name in note.columns if note.topic in _LEFT_OUT else ():
            table.add_row(Text(name), "left out", "", _LEFT_OUT[note.topic])
    for name in holdings.withheld:
        table.add_row(Text(printable(name)), "withheld", "", "by the settings or policy")
    return table
