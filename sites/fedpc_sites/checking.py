"""What `fedpc-site check` shows a data holder. It quotes the data, so it is for their own eyes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fedpc.base.choices import COMBINERS
from fedpc.base.names import counted, listed, numeral, printable
from fedpc.knowledge.dictionary import Dictionary
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.test import Independence
from fedpc_sites.boundary.disclosures import disclosures, rules
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.notes import in_words
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan
from fedpc_sites.reading.profiles import profiles
from fedpc_sites.reading.site_data import SiteData
from fedpc_sites.site import Site

_LEFT_OUT = {
    "constant": "constant or empty",
    "identifier": "an identifier, row name or free text",
    "date": "a date or time",
    "unlisted": "not in the dictionary",
}
_MOST_LEVELS_SHOWN = 12
_TRIALS, _TRIAL_DEPTHS = 200, 3


def review(plan: SitePlan, data: SiteData, *, serving: bool = True) -> RenderableType:
    """Describe how a site's data was read and, if it is for `serving`, the policy's effect."""
    description = data.description
    rows = sum(sample.rows for sample in data.samples)
    notes = [f"Note: {in_words(note)}" for note in description.notes if note.topic != "gaps"]
    return Group(
        Text(f"{plan.name}: {counted(rows, 'row')} in {counted(description.samples, 'sample')}"),
        _columns(data),
        *map(Text, [*notes, *data.remarks, *data.unreadable.values()]),
        *(_under_policy(plan, data) if serving else ()),
        *(_dictionary(data.dictionary, data) if data.dictionary else ()),
    )


def _under_policy(plan: SitePlan, data: SiteData) -> Iterator[RenderableType]:
    policy = plan.policy or Policy()
    ruled = list(rules(policy, data.description))
    if data.is_settled:
        site = plan.site_of(data)
        ruled += [*site.floored, *_trial_refusals(site, plan.test, policy)]
    yield _section("The policy", ruled)
    disclosed = [f"{when}: {what}" for when, what in disclosures(policy.answered)]
    yield _section("What would leave this site", disclosed)


def _trial_refusals(site: Site, test: str, policy: Policy) -> Iterator[str]:
    """Put trial questions to the site, and count those that it does not answer in full."""
    names = [variable.name for variable in site.description.variables]
    test = test if test in policy.tests or not policy.tests else policy.tests[0]
    question = Independence(test=test, combine=(policy.combiners or COMBINERS)[0])
    rng = np.random.default_rng(0)
    with closing(site):
        for depth in range(min(_TRIAL_DEPTHS, len(names) - 1)):
            drawn = (rng.choice(len(names), depth + 2, replace=False) for _ in range(_TRIALS))
            queries = Queries.of((x, y, given) for x, y, *given in drawn)
            reply = site.answer(Request(question, queries))
            refusals = Counter(r for r in map(Reason, reply.reason.tolist()) if r)
            why = f", mostly as {refusals.most_common()[0][0].explanation}" if refusals else ""
            yield (
                f"Of {_TRIALS} random {test} tests given {counted(depth, 'variable')}, it leaves "
                f"{refusals.total() or 'none'} unanswered{why}."
            )


def _dictionary(dictionary: Dictionary, data: SiteData) -> Iterator[RenderableType]:
    table = plain_table("variable", "kind", "range or levels", "missing codes", "label")
    for entry in dictionary.variables:
        coded = (f"{code}={level}" for code, level in zip(entry.codes, entry.levels, strict=False))
        allowed = ", ".join(list(coded) or entry.levels) or f"{entry.range} {entry.unit}".strip()
        cells = entry.name, entry.kind, allowed, ", ".join(entry.missing), entry.label
        table.add_row(*map(Text, cells))
    yield Group(Text("\nThe study's dictionary"), table)
    effects, departures = (
        [f"{it.column}: {it.words}" for it in data.findings if it.departs == departs]
        for departs in (False, True)
    )
    if effects:
        yield _section("What it does here", effects)
    yield _section("Departures from it, to resolve in your settings", departures or ["None."])


def _section(heading: str, lines: list[str]) -> RenderableType:
    return Group(Text(f"\n{heading}"), *(Padding.indent(Text(line), 2) for line in lines))


def plain_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in headings:
        table.add_column(
            heading, justify="right" if heading == "missing" else "left", overflow="fold"
        )
    return table


def _columns(data: SiteData) -> Table:
    table = plain_table("column", "kind", "missing", "range or levels", "likely missing codes")
    for profile in profiles(data):
        gaps = f"{profile.gaps:.0%}" if profile.gaps == 0 or profile.gaps >= 0.01 else "<1%"
        if profile.levels:
            extent = listed(map(str, profile.levels), _MOST_LEVELS_SHOWN)
        else:
            extent = f"{numeral(profile.values[0])} to {numeral(profile.values[-1])}"
        variable = profile.variable
        cells = variable.name, variable.kind, gaps, extent, ", ".join(profile.suspects)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    for note in data.description.notes:
        for name in note.columns if note.topic in _LEFT_OUT else ():
            table.add_row(Text(name), "left out", "", _LEFT_OUT[note.topic])
    for name in data.withheld:
        table.add_row(Text(printable(name)), "withheld", "", "by the settings or policy")
    return table
