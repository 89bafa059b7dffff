"""What `fedpc-site check` shows a data holder. It is for their own eyes, and holds no label."""

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fedpc.names import counted
from fedpc_sites.boundary.disclosures import disclosures, rules
from fedpc_sites.boundary.notes import in_words
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.support import most_levels
from fedpc_sites.plan import SitePlan
from fedpc_sites.reading.holdings import Holdings
from fedpc_sites.trial import trial_refusals

_LEFT_OUT = {
    "constant": "constant or empty",
    "identifier": "an identifier, row name or free text",
    "date": "a date or time",
}


def review(plan: SitePlan) -> RenderableType:
    """Read a site's data as `serve` would, and describe the outcome and the policy's effect."""
    holdings, policy = plan.load(), plan.policy or Policy()
    description = holdings.description
    rows = sum(sample.rows for sample in holdings.samples)
    notes = [f"Note: {in_words(note)}" for note in description.notes if note.topic != "gaps"]
    ruled = [*rules(policy), *trial_refusals(plan.site_of(holdings), plan.test, policy)]
    disclosed = [f"{when}: {what}" for when, what in disclosures(policy.answered)]
    return Group(
        Text(f"{plan.name}: {counted(rows, 'row')} in {counted(description.samples, 'sample')}"),
        _columns(holdings, rows),
        *map(Text, [*notes, *holdings.remarks, *holdings.unreadable.values()]),
        _section("The policy", ruled),
        _section("What would leave this site", disclosed),
    )


def _section(heading: str, lines: list[str]) -> RenderableType:
    return Group(Text(f"\n{heading}"), *(Padding.indent(Text(line), 2) for line in lines))


def _columns(holdings: Holdings, rows: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in ("column", "kind", "levels", "missing", "left out as"):
        numeric = heading in ("levels", "missing")
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for at, (variable, levels) in enumerate(
        zip(holdings.description.variables, most_levels(holdings.samples), strict=True)
    ):
        missing = sum(np.isnan(sample.values[at]).sum() for sample in holdings.samples) / rows
        shown = f"{missing:.0%}" if missing == 0 or missing >= 0.01 else "<1%"
        table.add_row(Text(variable.name), variable.kind, str(levels or ""), shown)
    for note in holdings.description.notes:
        for name in note.columns if note.topic in _LEFT_OUT else ():
            table.add_row(Text(name), "", "", "", _LEFT_OUT[note.topic])
    for name in holdings.withheld:
        table.add_row(Text(name), "", "", "", "withheld by the settings or policy")
    return table
