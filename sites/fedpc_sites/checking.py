"""What `fedpc-site check` shows a data holder. It is for their own eyes, and holds no label."""

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fedpc.names import counted
from fedpc_sites.notes import in_words
from fedpc_sites.opening import SitePlan
from fedpc_sites.reading.holdings import Holdings, load

_LEFT_OUT = {
    "constant": "constant or empty",
    "identifier": "an identifier, row name or free text",
    "date": "a date or time",
}


def review(plan: SitePlan) -> RenderableType:
    """Read a site's data as a run would, and describe the outcome."""
    holdings = load(plan.name, plan.source, plan.settings, plan.shared)
    description = holdings.description
    rows = sum(sample.rows for sample in holdings.samples)
    notes = [f"Note: {in_words(note)}" for note in description.notes if note.topic != "gaps"]
    disclosed = [
        "",
        "What would leave this site",
        f"  Once: the names and kinds of {counted(len(description.variables), 'variable')}; that "
        f"there are about {description.rows:,} rows in {counted(description.samples, 'sample')}; "
        "which columns have missing values; and the notes above.",
        "  For each question: one statistic made from p-values, how many samples answered, a "
        "coarse row count, and the reason if there is no answer.",
        "  Never: a row, a cell, a category's label, or the name of a withheld column.",
        "  Many p-values together do reveal correlations, and can reveal the counts of a small "
        "table. This is not differential privacy.",
    ]
    return Group(
        Text(f"{plan.name}: {counted(rows, 'row')} in {counted(description.samples, 'sample')}"),
        _columns(holdings, rows),
        *map(Text, [*notes, *holdings.unreadable.values(), *disclosed]),
    )


def _columns(holdings: Holdings, rows: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in ("column", "kind", "levels", "missing", "left out as"):
        numeric = heading in ("levels", "missing")
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for at, variable in enumerate(holdings.description.variables):
        missing = sum(np.isnan(sample.values[at]).sum() for sample in holdings.samples) / rows
        levels = max(sample.levels.counts[at] for sample in holdings.samples)
        shown = f"{missing:.0%}" if missing == 0 or missing >= 0.01 else "<1%"
        table.add_row(Text(variable.name), variable.kind, str(levels or ""), shown)
    for note in holdings.description.notes:
        for name in note.columns if note.topic in _LEFT_OUT else ():
            table.add_row(Text(name), "", "", "", _LEFT_OUT[note.topic])
    for name in holdings.withheld:
        table.add_row(Text(name), "", "", "", "withheld by the settings")
    return table
