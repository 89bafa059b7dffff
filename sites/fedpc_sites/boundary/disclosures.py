"""What would leave a site, in words, from the declarations that the gate and the wire obey."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from fedpc.base.arrays import Ints
from fedpc.base.names import counted, printable
from fedpc.queries.reasons import Reason
from fedpc.questions import question_type
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.notes import TOPICS
from fedpc_sites.boundary.policy import Policy

_SUPPRESSED = {
    Reason.CONSTANT: "too few people differ from the rest, so nothing is answered about that",
    Reason.RARE_LEVEL: "a level has too few people, who are counted in the commonest level",
}


def disclosures(questions: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each occasion on which a site that answers these questions says something, and what."""
    yield (
        "Once",
        "The names and kinds of the variables on offer, the number of samples, a coarse count of "
        "rows, which designs apply, how time series were cleaned, which questions and tests the "
        "software knows, a keyed fingerprint of the data and, in a masked study, a public key.",
    )
    remarks = "; ".join(topic.tells for topic in TOPICS.values() if topic.tells)
    yield "Once, as remarks", f"{remarks[0].upper()}{remarks[1:]}."
    yield (
        "With every answer",
        "How many samples answered, a coarse count of their rows, and the reason if there is none.",
    )
    for name in questions:
        yield f"Question `{name}`", question_type(name).discloses
    yield "Never", "A row, a cell, a category's label, or the name of a file or a withheld column."
    yield "In all", "Many answers together tell more than each. This is not differential privacy."


def rules(policy: Policy, site: Description) -> list[str]:
    """Return a policy in words."""
    ended = "ended" if policy.has_expired else "ends"
    floors = {
        "in all": policy.min_rows,
        "in each level and apart from a column's commonest value": policy.min_level,
        "in each non-empty cell": policy.min_cell,
        "for each parameter": policy.rows_per_parameter,
        "for each level": policy.rows_per_level,
    }
    needs = ", ".join(f"{floor:,g} {where}" for where, floor in floors.items() if floor)
    fewest = policy.fewest_subjects(site.has_subjects())
    subjects = f" An answer needs {counted(fewest, 'subject')}." * bool(fewest)
    phenotypes = "all" if policy.phenotypes is None else _names(policy.phenotypes)
    contrasts = f" Phenotypes: {phenotypes}." * ("contrast" in policy.answered)
    return [
        f"Questions: {_names(policy.answered)}. Tests: {_names(policy.tests)}. "
        f"Combiners: {_names(policy.combiners)}. "
        f"Subsamples: {'yes' if policy.subsamples and fewest < 2 else 'no'}.{contrasts}",
        f"The fewest people behind an answer: {needs or 'no floor'}.{subjects} It may condition on "
        f"{counted(policy.max_depth, 'variable')}. A variable may have {policy.max_levels} levels.",
        f"Statistics are {f'rounded to {policy.rounding:g}' if policy.rounding else 'exact'}. "
        f"The budget is {counted(policy.budget, 'question')}. "
        + (f"The term {ended} on {policy.expires}." if policy.expires else "The term has no end."),
        f"It answers {'only under masks' if policy.masked else 'with or without masks'}. A masked "
        f"sum needs {counted(policy.min_sites, 'site')}, "
        + ("with any keys." if policy.peers is None else "all with keys from `peers`."),
    ]


def floored_columns(site: Description, reasons: Ints) -> Iterator[str]:
    """Name the columns that a floor silences, given a `Reason` for each sample and column."""
    for reason in np.unique(reasons[reasons > 0]).tolist():
        hit = reasons == reason
        names = (printable(it.name) for it in compress(site.variables, hit.any(axis=0)))
        where = f" in {hit.any(axis=1).sum()} of {len(hit)} samples" * (len(hit) > 1)
        why = _SUPPRESSED.get(reason) or Reason(reason).explanation
        yield f"A floor affects {_names(names)}{where}: {why}."


def _names(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
