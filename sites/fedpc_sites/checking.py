"""What `fedpc-site check` shows a data holder. It is for their own eyes, and holds no label."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fedpc.choices import COMBINERS, TESTS
from fedpc.names import counted
from fedpc.queries import Queries
from fedpc_sites.boundary.gate import RuledSite
from fedpc_sites.boundary.messages import Reason, Request
from fedpc_sites.boundary.notes import in_words
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan, most_levels
from fedpc_sites.reading.holdings import Holdings
from fedpc_sites.site import Site

_TRIALS, _TRIAL_DEPTHS = 200, 3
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
    rules = [*_rules(policy), *_effect(plan.site_of(holdings), plan.test, policy)]
    disclosed = [
        f"Once: the names and kinds of {counted(len(description.variables), 'variable')}; that "
        f"there are about {description.rows:,} rows in {counted(description.samples, 'sample')}; "
        "which columns are constant or have missing values; whether the rows look like a time "
        "series; how many files were passed over; and a keyed fingerprint of the data.",
        "For each question: one statistic made from p-values, how many samples answered, a "
        "coarse row count, and the reason if there is no answer.",
        "Never: a row, a cell, a category's label, or the name of a file or a withheld column.",
        "Many p-values together do reveal correlations, and can reveal the counts of a small "
        "table. This is not differential privacy.",
    ]
    return Group(
        Text(f"{plan.name}: {counted(rows, 'row')} in {counted(description.samples, 'sample')}"),
        _columns(holdings, rows),
        *map(Text, [*notes, *holdings.remarks, *holdings.unreadable.values()]),
        _section("The policy", rules),
        _section("What would leave this site", disclosed),
    )


def _section(heading: str, lines: list[str]) -> RenderableType:
    return Group(Text(f"\n{heading}"), *(Padding.indent(Text(line), 2) for line in lines))


def _rules(policy: Policy) -> list[str]:
    ended = "ended" if policy.has_expired else "ends"
    cells = f", and {policy.min_cell:,} in each non-empty cell" * bool(policy.min_cell)
    return [
        f"Tests: {_allowed(policy.tests, TESTS)}. "
        f"Combiners: {_allowed(policy.combiners, COMBINERS)}. "
        f"Scores: {'yes' if policy.gives_scores else 'no'}. "
        f"Subsamples: {'yes' if policy.subsamples else 'no'}.",
        f"A test needs {counted(policy.min_rows, 'row')}{cells}. It may condition on "
        f"{counted(policy.max_depth, 'variable')}. A variable may have {policy.max_levels} levels.",
        f"Statistics are {f'rounded to {policy.rounding:g}' if policy.rounding else 'exact'}. "
        f"The budget is {counted(policy.budget, 'question')}. "
        + (f"The term {ended} on {policy.expires}." if policy.expires else "The term has no end."),
    ]


def _allowed(names: tuple[str, ...], everything: tuple[str, ...]) -> str:
    return "all" if set(names) == set(everything) else ", ".join(names) or "none"


def _effect(site: Site | RuledSite, test: str, policy: Policy) -> Iterator[str]:
    """Put trial questions to the site, and count its refusals."""
    names = [variable.name for variable in site.description.variables]
    test = test if test in policy.tests or not policy.tests else policy.tests[0]
    rng = np.random.default_rng(0)
    with closing(site):
        for depth in range(min(_TRIAL_DEPTHS, len(names) - 1)):
            drawn = (rng.choice(len(names), depth + 2, replace=False) for _ in range(_TRIALS))
            queries = Queries.of((x, y, given) for x, y, *given in drawn)
            reply = site.answer(Request(queries, test, (policy.combiners or COMBINERS)[0]))
            refusals = Counter(r for r in map(Reason, reply.reason.tolist()) if r.is_refusal)
            why = f", mostly as {refusals.most_common()[0][0].explanation}" if refusals else ""
            yield (
                f"Of {_TRIALS} random {test} tests given {counted(depth, 'variable')}, it refuses "
                f"{refusals.total() or 'none'}{why}."
            )


def _columns(holdings: Holdings, rows: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in ("column", "kind", "levels", "missing", "left out as"):
        numeric = heading in ("levels", "missing")
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for at, (variable, levels) in enumerate(
        zip(holdings.description.variables, most_levels(holdings), strict=True)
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
