"""From a finished skeleton and its marks to a result that people can read."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from fedpc.names import counted, listed
from fedpc.queries import PAD, Queries
from fedpc.result import Edge, Mark, Result, Separation
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

MarkedEdge = tuple[int, int, tuple[Mark, Mark]]


def conclude(
    method: str, run: SearchRun, skeleton: Skeleton, marked: Iterable[MarkedEdge]
) -> Result:
    """Build the result of a search that ended with one skeleton."""
    edges = edges_with_evidence(run, skeleton, list(marked))
    warn_of_weak_separations(run, skeleton)
    names = run.variables
    joined = {frozenset((edge.a, edge.b)) for edge in edges}
    unseparated = skeleton.queries(np.flatnonzero(~skeleton.ledger.separated))
    pairs = np.sort([unseparated.x, unseparated.y], axis=0).T.tolist()
    named_pairs = [(names[a], names[b]) for a, b in sorted(pairs)]
    return run.result(
        method,
        edges + untested_edges(run, skeleton),
        separating_sets=separating_sets(run, skeleton),
        ruled_out=[pair for pair in named_pairs if frozenset(pair) not in joined],
    )


def edges_with_evidence(run: SearchRun, skeleton: Skeleton, marked: list[MarkedEdge]) -> list[Edge]:
    """Describe each edge by the test that came closest to removing it, site by site."""
    names, ledger = run.variables, skeleton.ledger
    entries = skeleton.entry[[a for a, _, _ in marked], [b for _, b, _ in marked]]
    weak = ledger.weak_log_p[entries] > ledger.log_p[entries]
    log_p = np.where(weak, ledger.weak_log_p[entries], ledger.log_p[entries])
    given = np.where(weak[:, None], ledger.weak_given[entries], ledger.given[entries])
    closest = Queries(ledger.x[entries], ledger.y[entries], given)
    return [
        Edge(
            a=names[a],
            b=names[b],
            marks=marks,
            log_p=None if math.isnan(largest) else largest,
            given=[names[z] for z in sorted(given)],
            evidence=by_site,
            unanswered=unanswered,
        )
        for (a, b, marks), largest, (_, _, given), by_site, unanswered in zip(
            marked,
            log_p.tolist(),
            closest.triples(),
            run.evidence(closest),
            ledger.unanswered[entries].tolist(),
            strict=True,
        )
    ]


def separating_sets(run: SearchRun, skeleton: Skeleton) -> list[Separation]:
    """List the non-empty separating sets, in the order of the variables."""
    names, ledger = np.array(run.variables, object), skeleton.ledger
    entries = np.flatnonzero(ledger.separated)
    first, second = np.sort([ledger.x[entries], ledger.y[entries]], axis=0)
    order = np.lexsort((second, first))
    given = np.sort(ledger.given[entries[order]], axis=1)
    members = names[given[given != PAD]].tolist()
    bounds = pairwise([0, *np.cumsum((given != PAD).sum(axis=1)).tolist()])
    sets = (members[start:stop] for start, stop in bounds)
    ends = names[first[order]].tolist(), names[second[order]].tolist()
    return list(map(Separation, *ends, sets, ledger.log_p[entries[order]].tolist()))


def untested_edges(run: SearchRun, skeleton: Skeleton) -> list[Edge]:
    """List the pairs that nobody could test, and warn of them by cause."""
    if not skeleton.untested.any():
        return []
    names, coverage = run.variables, run.tester.coverage
    pairs = np.argwhere(np.triu(skeleton.untested))
    together = (coverage[:, pairs[:, 0]] & coverage[:, pairs[:, 1]]).any(axis=0)
    measured = (coverage.sum(axis=0)[pairs] > 0).all(axis=1)
    for chosen, cause in (
        (~together & measured, "no site measured both. --method dci can reason about such pairs"),
        (together | ~measured, "no site had enough usable rows, or was allowed to answer"),
    ):
        if chosen.any():
            examples = listed((f"{names[a]} - {names[b]}" for a, b in pairs[chosen]), most=5)
            run.warn(f"{counted(chosen.sum(), 'pair')} untested ({examples}): {cause}.")
    return [
        Edge(names[a], names[b], ("circle", "circle"), "untested", unanswered=1)
        for a, b in pairs.tolist()
    ]


def warn_of_weak_separations(run: SearchRun, skeleton: Skeleton) -> None:
    """Name the edges that only a weak separation would have removed."""
    names, ledger = run.variables, skeleton.ledger
    entries = skeleton.edges()
    entries = entries[ledger.weak_log_p[entries] > skeleton.log_alpha]
    if len(entries):
        weak = Queries(ledger.x[entries], ledger.y[entries], ledger.weak_given[entries])
        cases = sorted(
            f"{names[min(x, y)]} - {names[max(x, y)]} given "
            + " + ".join(names[z] for z in sorted(given))
            for x, y, given in weak.triples()
        )
        run.warn(
            f"Kept {counted(len(cases), 'edge')} that only a test on far fewer rows would remove, "
            f"because its conditioning variables are rarely recorded: {listed(cases, most=5)}."
        )
