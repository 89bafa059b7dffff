"""From a finished skeleton and its marks to a result that people can read."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from fedpc.base.arrays import Bools, Ints
from fedpc.base.names import listed
from fedpc.queries.batches import PAD, Queries
from fedpc.records.codes import Code
from fedpc.records.marginal_tests import pack_outright
from fedpc.records.record import Kind
from fedpc.results.result import Edge, Mark, Result, Separation
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton

MarkedEdge = tuple[int, int, tuple[Mark, Mark]]


def conclude(
    method: str, kind: Kind, run: SearchRun, skeleton: Skeleton, marked: Iterable[MarkedEdge]
) -> Result:
    """Build the result of a search that ended with one skeleton."""
    edges = edges_with_evidence(run, skeleton, list(marked))
    if kind == "cpdag":
        mark_undecided(run, skeleton, edges)
    warn_of_doubts(run, skeleton)
    names = run.variables
    joined = {frozenset((edge.a, edge.b)) for edge in edges}
    unseparated = skeleton.queries(np.flatnonzero(~skeleton.ledger.separated))
    pairs = np.sort([unseparated.x, unseparated.y], axis=0).T.tolist()
    named_pairs = [(names[a], names[b]) for a, b in sorted(pairs)]
    return run.result(
        method,
        edges + untested_edges(run, skeleton),
        kind=kind,
        scored=False,
        outright=outright(skeleton),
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
    doubts, q_values = _doubts(run, skeleton, entries), skeleton.q_values(entries)
    # A weak test sets no q-value, but one below the p-value beside it would mislead.
    raised = weak & (log_p <= run.level.log) & (q_values > 0)
    q_values[raised] = np.fmax(q_values, np.exp(log_p))[raised]
    return [
        Edge(
            a=names[a],
            b=names[b],
            marks=marks,
            log_p=None if math.isnan(largest) else largest,
            given=[names[z] for z in sorted(given)],
            evidence=by_site,
            q=q,
            unanswered=unanswered,
            kept=_why_kept(run, a, b) if largest > run.level.log else None,
            doubt=doubts.get(entry),
        )
        for (a, b, marks), entry, largest, (_, _, given), by_site, unanswered, q in zip(
            marked,
            entries.tolist(),
            log_p.tolist(),
            closest.triples(),
            run.evidence(closest),
            ledger.unanswered[entries].tolist(),
            q_values.tolist(),
            strict=True,
        )
    ]


def _why_kept(run: SearchRun, a: int, b: int) -> str:
    if run.rules.required[a, b] or run.rules.required[b, a]:
        return "the knowledge requires it"
    return "the rows and sites that answered this test are too few to show the dependence at all"


def _doubts(run: SearchRun, skeleton: Skeleton, entries: Ints) -> dict[int, str]:
    """Say, by entry in the ledger, why an edge may be false."""
    ledger, doubts = skeleton.ledger, {}
    for at in entries[ledger.rival[entries] != PAD].tolist():
        rival = run.variables[ledger.rival[at]]
        doubts[at] = (
            f"The two are independent given {rival} (p = {math.exp(ledger.rival_log_p[at]):.2g}). "
            f"That test was set aside, because one of the two separates {rival} from the other "
            "more clearly."
        )
    for at in entries[ledger.withheld[entries]].tolist():
        doubts[at] = "A site withheld its part of a test that might have removed this edge."
    return doubts


def mark_undecided(run: SearchRun, skeleton: Skeleton, edges: list[Edge]) -> None:
    """Leave open the edges that a variable might explain on which the sites would not answer."""
    withheld, names, rules = np.flatnonzero(skeleton.withheld), run.variables, run.rules
    if not len(withheld):
        return
    undecided = 0
    for edge in edges:
        a, b = run.position[edge.a], run.position[edge.b]
        causes = withheld[~(rules.later[withheld, a] & rules.later[withheld, b])]
        if len(causes) and not (rules.required[a, b] or rules.required[b, a]):
            edge.status, edge.marks, undecided = "undecided", ("circle", "circle"), undecided + 1
            edge.doubt = f"No site would test it given {listed(names[at] for at in causes)}."
    if undecided:
        run.warn(Code.UNDECIDED(edges=undecided, variables=(names[at] for at in withheld)))


def outright(*skeletons: Skeleton) -> bytes:
    """Pack the p-values of the pairs that are independent given nothing."""
    pairs = Queries.joined([each.outright for each in skeletons])
    log_p = np.concatenate([each.outright_answers.log_p for each in skeletons])
    return pack_outright(len(skeletons[0].rank), pairs.x, pairs.y, log_p)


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
    apart = ~together & measured
    for code, chosen in ((Code.NEVER_TOGETHER, apart), (Code.UNTESTED, ~apart)):
        if chosen.any():
            run.warn(code(pairs=((names[a], names[b]) for a, b in pairs[chosen].tolist())))
    return [Edge.untested(names[a], names[b]) for a, b in pairs.tolist()]


def warn_of_doubts(run: SearchRun, skeleton: Skeleton) -> None:
    """Name the edges that were kept despite a test, or removed by one that a site withheld."""
    _warn_of_weak_separations(run, skeleton)
    partial = np.flatnonzero(skeleton.ledger.separated & skeleton.ledger.refused)
    warn_of_refusals(run, skeleton, skeleton.queries(partial), skeleton.adjacency())


def warn_of_refusals(run: SearchRun, skeleton: Skeleton, partial: Queries, joined: Bools) -> None:
    """Name the pairs that only some sites separated: by these `partial` tests, or outright."""
    pairs = Queries.joined([partial, skeleton.outright[skeleton.outright_answers.refused]])
    pairs = pairs[~joined[pairs.x, pairs.y]]
    if len(pairs):
        names = run.variables
        ends = np.sort([pairs.x, pairs.y], axis=0).T
        strongest = ends[np.argsort(-skeleton.strength[pairs.x, pairs.y], kind="stable")].tolist()
        in_doubt = [(names[a], names[b]) for a, b in strongest]
        run.in_doubt += in_doubt
        run.warn(Code.ABSENCE_IN_DOUBT(pairs=in_doubt))


def _warn_of_weak_separations(run: SearchRun, skeleton: Skeleton) -> None:
    """Name the edges that only a weak separation would have removed."""
    names, ledger = run.variables, skeleton.ledger
    entries = skeleton.edges()
    entries = entries[ledger.weak_log_p[entries] > run.level.log]
    if len(entries):
        weak = Queries(ledger.x[entries], ledger.y[entries], ledger.weak_given[entries])
        cases = sorted(
            f"{names[min(x, y)]} - {names[max(x, y)]} given "
            + " + ".join(names[z] for z in sorted(given))
            for x, y, given in weak.triples()
        )
        ends = (names[at] for at in np.union1d(weak.x, weak.y))
        run.warn(Code.WEAK_SEPARATION(cases=cases, variables=ends))
