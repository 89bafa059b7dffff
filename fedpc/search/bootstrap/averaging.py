"""From one search on all the data and many on halves, to a result."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.queries.batches import Queries, Tester
from fedpc.records.codes import Code
from fedpc.results.result import Edge, Result
from fedpc.search.bootstrap.consensus import EdgeVotes, consensus, joined
from fedpc.search.bootstrap.runs import SharedTester, run_on_halves
from fedpc.search.level import edge_q_values
from fedpc.search.run import SearchRun
from fedpc.search.skeleton_result import MarkedEdge

MAX_RUNS = 100_000

# These govern the averaging as a whole. The other options go to each run.
_OVERALL = ("time_limit", "progress", "stop", "cache")


def bootstrap(
    search: Callable[..., Result],
    tester: Tester,
    *,
    runs: int = 100,
    threshold: float = 0.5,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Learn a consensus graph, with each pair's share of the runs in `Result.confidence`.

    The evidence on an edge comes from one more run, on all the data. If no run on a half gets
    answers and ends in time, that run's graph is the result.

    Args:
        search: Any of the searches, such as `pc`.
        tester: A federation of sites.
        runs: How many random halves to search.
        threshold: The share of the runs that an edge needs.
        seed: With the sites' own secrets, it fixes the halves.
        **options: Those of the search. `time_limit` is for all runs, and `max_tests` for each.

    Raises:
        InputError: An option is out of range, or the search refuses the data.
    """
    _require_valid(runs, threshold, seed)
    overall = {name: options.pop(name) for name in _OVERALL if name in options}
    run = SearchRun(tester, knowledge=options.get("knowledge"), **overall)
    overall["cache"] = run.cache
    on_all_data = search(SharedTester(tester), **overall, **options)
    run.tests, run.rounds = on_all_data.stats.tests, on_all_data.stats.rounds
    run.settings = on_all_data.settings | {"bootstrap": runs, "threshold": threshold, "seed": seed}
    run.in_doubt = on_all_data.in_doubt
    for found in on_all_data.diagnostics:
        run.warn(replace(found, message=f"On all the data: {found.message}"))

    options.pop("classes", None)
    votes = _vote(run, partial(search, **options), on_all_data, runs, seed)
    if votes.runs < runs:
        outcome = "the shares rest on those" if votes.runs else "this graph is from all the data"
        run.warn(Code.BOOTSTRAP_UNFINISHED(finished=votes.runs, runs=runs, outcome=outcome))
    if not votes.runs:
        return run.result(
            on_all_data.method,
            on_all_data.edges,
            kind=on_all_data.kind,
            scored=on_all_data.scored,
            separating_sets=on_all_data.separating_sets,
            ruled_out=on_all_data.ruled_out,
            outright=on_all_data.outright,
            overlap=on_all_data.overlap,
        )
    if votes.incomplete:
        run.warn(Code.BOOTSTRAP_LIMITED(runs=votes.incomplete))
    return _conclude(run, votes, on_all_data, threshold)


def _require_valid(runs: int, threshold: float, seed: int) -> None:
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"The bootstrap takes 1 to {MAX_RUNS:,} runs; got {runs}.")
    if not 0 < threshold <= 1:
        raise InputError(f"threshold must be above 0 and at most 1; got {threshold}.")
    if seed < 0:
        raise InputError(f"seed must be 0 or more; got {seed}.")


def _vote(
    run: SearchRun, search: Callable[[Tester], Result], on_all_data: Result, runs: int, seed: int
) -> EdgeVotes:
    votes, edges = EdgeVotes(run.variables), len(on_all_data.present)
    expected = (runs + 1) * on_all_data.stats.tests

    def announce() -> None:
        run.announce("subsampling", edges=edges, tests_left=max(expected - run.tests, 0))

    # Rising draws make a new run's subsample displace a finished one in the sites' caches.
    first = int(np.random.SeedSequence(seed).generate_state(1)[0]) >> 2
    announce()
    with (
        run.until_cut_short(),
        closing(run_on_halves(run, search, range(first, first + runs), announce)) as results,
    ):
        run.check_time()
        for found in results:
            votes.add(found)
    return votes


def _conclude(run: SearchRun, votes: EdgeVotes, on_all_data: Result, threshold: float) -> Result:
    names, reaching = run.variables, votes.reaching(threshold)
    marked = consensus(votes, reaching, on_all_data, run.rules)
    found = _with_evidence(run, votes, on_all_data, marked)
    kept, on_all = votes.by_pair(found).keys(), votes.by_pair(on_all_data.edges)
    if removed := set(reaching) - kept:
        run.warn(Code.KNOWLEDGE_CYCLE(pairs=((names[a], names[b]) for a, b in sorted(removed))))
    untested = {pair for pair, edge in on_all.items() if edge.status == "untested"} - kept
    halved = {pair for pair, runs in votes.untested.items() if 2 * runs >= votes.runs} - kept
    if only_halved := halved - untested:
        run.warn(Code.HALVES_UNTESTED(pairs=((names[a], names[b]) for a, b in sorted(only_halved))))
    untested |= halved
    # The pairs that DCI leaves open stay as it found them on all the data.
    open_edges = [edge for edge in on_all_data.edges if edge.status in ("possible", "undecided")]
    open_edges = [edge for edge in open_edges if votes.pair(edge.a, edge.b) not in untested | kept]
    listed_pairs = untested | kept | votes.by_pair(open_edges).keys()
    unseparated = on_all.keys() | {votes.pair(a, b) for a, b in on_all_data.ruled_out}
    blanks = (Edge.untested(names[a], names[b]) for a, b in untested)
    return run.result(
        on_all_data.method,
        [*found, *open_edges, *blanks],
        kind=on_all_data.kind,
        scored=on_all_data.scored,
        separating_sets=[
            s for s in on_all_data.separating_sets if votes.pair(s.a, s.b) not in listed_pairs
        ],
        ruled_out=[(names[a], names[b]) for a, b in sorted(unseparated - listed_pairs)],
        confidence=votes.confidence(),
        outright=on_all_data.outright,
        overlap=on_all_data.overlap,
    )


def _with_evidence(
    run: SearchRun, votes: EdgeVotes, on_all_data: Result, marked: list[MarkedEdge]
) -> list[Edge]:
    """Take each edge's evidence from all the data, even where that speaks against the edge."""
    names = run.variables
    known = votes.by_pair(joined(on_all_data))
    doubted = sorted({(min(a, b), max(a, b)) for a, b, _ in marked} - known.keys())
    known |= {(a, b): Edge(names[a], names[b], ("tail", "tail")) for a, b in doubted}
    if not on_all_data.scored:
        given = {votes.pair(s.a, s.b): s.given for s in on_all_data.separating_sets}
        tests = Queries.of((*pair, map(names.index, given.get(pair, ()))) for pair in doubted)
        answers = run.ask_regardless(tests).log_p.tolist()
        for pair, log_p, by_site in zip(doubted, answers, run.evidence(tests), strict=True):
            edge = known[pair]
            edge.log_p = None if math.isnan(log_p) else log_p
            edge.given, edge.evidence = given.get(pair, []), by_site
        log_p = np.array([edge.log_p for edge in known.values()], float)
        q = edge_q_values(log_p, math.comb(len(names), 2))
        for edge, own in zip(known.values(), np.nan_to_num(q, nan=1).tolist(), strict=True):
            edge.q = own if edge.q is None else edge.q
    return [
        replace(
            known[min(a, b), max(a, b)],
            a=names[a],
            b=names[b],
            marks=marks,
            mark_confidence=votes.shares(a, b, marks) if on_all_data.is_ancestral else None,
        )
        for a, b, marks in marked
    ]
