"""The search from start to result."""

import math
from typing import Unpack

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import Tester
from fedpc.records.codes import Code
from fedpc.results.result import Edge, Result, Separation
from fedpc.search.options import Options
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.skeleton_result import outright, untested_edges, warn_of_refusals
from fedpc.search.undirected.blankets import Blankets


def undirected(tester: Tester, **options: Unpack[Options]) -> Result:
    """Learn a Markov network. For data from a DAG, that is its moral graph.

    `alpha` is the share of false members that each variable's blanket aims not to exceed.
    Knowledge adds each required edge, and removes each edge that it forbids both ways.

    Args:
        tester: A federation of sites, or an oracle.
        **options: alpha, max_depth, time_limit, max_tests, knowledge, progress and stop.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    run = SearchRun(tester, **options)
    blankets = Blankets(run, Skeleton(run))
    with run.until_cut_short():
        blankets.settle()
    return _conclude(run, blankets)


def _conclude(run: SearchRun, blankets: Blankets) -> Result:
    names, rules, marginal = run.variables, run.rules, blankets.marginal
    joined = blankets.joined()
    edges = (joined & ~(rules.forbidden & rules.forbidden.T)) | rules.required | rules.required.T
    if unsure := _named(joined & edges & ~blankets.current & ~blankets.current.T, names):
        run.warn(Code.BLANKET_UNTESTED(pairs=unsure))
    separating, log_p = blankets.deciding_tests((marginal.entry >= 0) & ~joined & ~edges)
    withheld = blankets.refused | blankets.refused.T
    warn_of_refusals(run, marginal, separating[withheld[separating.x, separating.y]], edges)
    return run.result(
        "undirected",
        _edges_with_evidence(run, blankets, edges) + untested_edges(run, marginal),
        kind="undirected",
        scored=False,
        outright=outright(marginal),
        separating_sets=[
            Separation(names[a], names[b], [names[z] for z in given], value)
            for (a, b, given), value in zip(separating.triples(), log_p.tolist(), strict=True)
        ],
        ruled_out=_named(joined & ~edges, names),
    )


def _edges_with_evidence(run: SearchRun, blankets: Blankets, pairs: Bools) -> list[Edge]:
    names, tests = run.variables, blankets.deciding_tests(pairs)[0]
    log_p = run.ask_regardless(tests).log_p.tolist()
    evidence = run.evidence(tests)
    return [
        Edge(
            a=names[a],
            b=names[b],
            marks=("tail", "tail"),
            log_p=None if math.isnan(value) else value,
            given=[names[z] for z in given],
            evidence=by_site,
            unanswered=int(blankets.unanswered[a, b] + blankets.unanswered[b, a]),
        )
        for (a, b, given), value, by_site in zip(tests.triples(), log_p, evidence, strict=True)
    ]


def _named(pairs: Bools, names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(names[a], names[b]) for a, b in np.argwhere(np.triu(pairs))]
