"""An audit log for people: a summary, or every question with its answer."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from fedpc.base.names import counted, listed, printable
from fedpc.queries.batches import PAD
from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.audit import AuditLog, Entry
from fedpc_sites.boundary.wire import Roster


def summary(log: AuditLog) -> Iterator[str]:
    """Yield lines on each run, then on the budget and the term."""
    for run, entries in groupby(log.entries(), key=lambda entry: entry.run):
        yield from _run_summary(run, entries)
    for time, roster in log.rosters():
        yield f"Answers were masked from {time} with these sites. The log holds them unmasked."
        yield from roster_lines(roster)
    for reason, questions in log.turned_away().items():
        yield f"Turned away unread: {counted(questions, 'question')}, as {reason.explanation}."
    for release in log.releases():
        guarantee = f"epsilon {release.epsilon:g} and delta {release.delta:g}"
        kind = guarantee if release.epsilon else "no noise"
        yield f"Wrote a summary with {kind} on {release.time}, as {release.file}."
    if (spent := log.privacy_spent())[0]:
        yield "Private summaries have spent epsilon {:g} and delta {:g}.".format(*spent)
    if limits := log.last_limits():
        term = f"The term ends on {limits.expires}." if limits.expires else "The term has no end."
        yield f"Spent: {log.spent():,} of a budget of {limits.budget:,}. {term}"


def roster_lines(roster: Roster) -> list[str]:
    return [f"  {member.public_key}  {member.name}" for member in roster.members]


def questions(log: AuditLog) -> Iterator[dict[str, Any]]:
    """Yield each question with all that was sent in answer. `statistic` is its first field."""
    for time, run, names, question, parameters, queries, reply in log.entries():
        # Scripts may count on these keys in every line, whatever its question.
        asked = {"question": question, "combine": "fisher", "penalty": None} | parameters
        answers = zip(*(array.tolist() for array in reply.arrays), strict=True)
        for at, ((x, y, given), (*values, samples, rows, reason)) in enumerate(
            zip(queries.triples(), answers, strict=True)
        ):
            yield {
                "time": time,
                "run": run,
                **asked,
                "subsample": None if queries.draw is None else int(queries.draw[at]),
                "argument": None if queries.argument is None else float(queries.argument[at]),
                "x": names[x],
                "y": names[y],
                "given": [names[z] for z in given],
                "selecting": queries.selecting,
                "statistic": values[0] if samples else None,
                "fields": dict(zip(reply.values, values, strict=True)) if samples else {},
                "samples": samples,
                "rows": int(rows),
                "reason": Reason(reason).explanation,
            }


def _in_words(entry: Entry) -> str:
    parameters = entry.parameters
    shown = ", ".join(f"{key} {value}" for key, value in parameters.items() if value is not None)
    halves = " of subsamples" * (entry.queries.draw is not None)
    return f"{entry.question} [{printable(shown)}]{halves}"


def _run_summary(run: str, entries: Iterator[Entry]) -> Iterator[str]:
    times: list[str] = []
    kinds: Counter[str] = Counter()
    reasons: Counter[int] = Counter()
    variables: Counter[str] = Counter()
    depth, fewest_rows = 0, math.inf
    for entry in entries:
        names, queries, reply = entry.variables, entry.queries, entry.reply
        times.append(entry.time)
        kinds[_in_words(entry)] += len(queries)
        reasons.update(dict(enumerate(np.bincount(reply.reason).tolist())))
        named = np.concatenate([queries.x, queries.y, queries.given[queries.given != PAD]])
        variables.update(dict(zip(names, np.bincount(named).tolist(), strict=False)))
        depth = max(depth, (queries.given != PAD).sum(axis=1).max())
        fewest_rows = reply.rows[reply.rows > 0].min(initial=fewest_rows)
    yield f"Run {run}, {times[0]} to {times[-1]}"
    yield f"  {counted(kinds.total(), 'question')} in {counted(len(times), 'round')}"
    yield f"  Asked for: {listed(f'{kind} ({count:,})' for kind, count in kinds.items())}"
    most_asked = (f"{printable(name)} ({count:,})" for name, count in (+variables).most_common())
    yield f"  Variables: {listed(most_asked)}"
    yield f"  Largest conditioning set: {depth}"
    if fewest_rows < math.inf:
        yield f"  Fewest rows behind an answer: about {fewest_rows:,.0f}"
    for reason, count in sorted((+reasons).items()):
        yield f"  {count:,}: {Reason(reason).explanation}"
    yield ""
