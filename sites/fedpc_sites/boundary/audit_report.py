"""An audit log for people: a summary, or every question with its answer."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from fedpc.names import counted, listed
from fedpc.queries import PAD
from fedpc_sites.boundary.audit import AuditLog, Entry
from fedpc_sites.boundary.messages import Reason


def summary(log: AuditLog) -> Iterator[str]:
    """Yield lines on each run, then on the budget and the term."""
    for run, entries in groupby(log.entries(), key=lambda entry: entry.run):
        yield from _run_summary(run, entries)
    for reason, questions in log.turned_away().items():
        yield f"Turned away unread: {counted(questions, 'question')}, as {reason.explanation}."
    if policy := log.last_policy():
        term = f"The term ends on {policy.expires}." if policy.expires else "The term has no end."
        yield f"Spent: {log.spent():,} of a budget of {policy.budget:,}. {term}"


def questions(log: AuditLog) -> Iterator[dict[str, Any]]:
    """Yield each question with all that was sent in answer."""
    for time, run, names, request, reply in log.entries():
        draws = request.queries.draw
        answers = zip(*(field.tolist() for field in reply), strict=True)
        for at, ((x, y, given), (statistic, samples, rows, reason)) in enumerate(
            zip(request.queries.triples(), answers, strict=True)
        ):
            yield {
                "time": time,
                "run": run,
                "test": request.test,
                "combine": request.combine,
                "penalty": request.penalty,
                "subsample": None if draws is None else int(draws[at]),
                "x": names[x],
                "y": names[y],
                "given": [names[z] for z in given],
                "statistic": None if math.isnan(statistic) else statistic,
                "samples": samples,
                "rows": int(rows),
                "reason": Reason(reason).explanation,
            }


def _run_summary(run: str, entries: Iterator[Entry]) -> Iterator[str]:
    times: list[str] = []
    kinds: Counter[str] = Counter()
    reasons: Counter[int] = Counter()
    variables: Counter[str] = Counter()
    depth, fewest_rows = 0, math.inf
    for time, _, names, request, reply in entries:
        queries = request.queries
        times.append(time)
        kind = "scores" if request.penalty is not None else f"p-values by {request.combine}"
        halves = " of subsamples" * (queries.draw is not None)
        kinds[f"{request.test} {kind}{halves}"] += len(queries)
        reasons.update(dict(enumerate(np.bincount(reply.reason).tolist())))
        named = np.concatenate([queries.x, queries.y, queries.given[queries.given != PAD]])
        variables.update(dict(zip(names, np.bincount(named).tolist(), strict=False)))
        depth = max(depth, (queries.given != PAD).sum(axis=1).max())
        fewest_rows = reply.rows[reply.rows > 0].min(initial=fewest_rows)
    yield f"Run {run}, {times[0]} to {times[-1]}"
    yield f"  {counted(kinds.total(), 'question')} in {counted(len(times), 'round')}"
    yield f"  Asked for: {listed(f'{kind} ({count:,})' for kind, count in kinds.items())}"
    most_asked = (f"{name} ({count:,})" for name, count in (+variables).most_common())
    yield f"  Variables: {listed(most_asked)}"
    yield f"  Largest conditioning set: {depth}"
    if fewest_rows < math.inf:
        yield f"  Fewest rows behind an answer: about {fewest_rows:,.0f}"
    for reason, count in sorted((+reasons).items()):
        yield f"  {count:,}: {Reason(reason).explanation}"
    yield ""
