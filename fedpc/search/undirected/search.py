"""The search from start to result."""

import math
from typing import Unpack

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.queries.batches import Tester
from fedpc.records.codes import Code
from fedpc.results.result import Edge, Result, Separation
from fedpc.search.level import edge_q_values
from fedpc.search.options import Options
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton
from fedpc.search.skeleton_result import mark_undecided, outright, untested_edges, warn_of_refusals
from fedpc.search.undirected.blankets import Blankets


def undirected(tester: Tester, **options: Unpack[Options]) -> Result:
    """Learn a Markov network. For data from a DAG, that is its moral graph.

    With `alpha` in place of `fdr`, each variable's blanket aims at that share of false members.
    Knowledge adds each required edge, and removes each edge that it forbids both ways.

    Args:
        tester: A federation of sites, or an oracle.
        **options: fdr or alpha, the limits, the knowledge and the rest of `Options`.

    Raises:
        InputError: An option is out of range, or the knowledge is unusable.
    """
    run = SearchRun(tester, **options)
    blankets = Blankets(run, Skeleton(run, whole=False))
    with run.until_cut_short():
        blankets.settle()
    return _conclude(run, blankets)


def _conclude(run: SearchRun, blankets: Blankets) -> Result:
    names, rules, marginal = run.variables, run.rules, blankets.marginal
    q = _q_values(run, blankets)
    joined = q <= (run.level.fdr or 1)
    edges = (joined & ~(rules.forbidden & rules.forbidden.T)) | rules.required | rules.required.T
    if unsure := run.named_pairs(
        blankets.joined() & edges & ~blankets.current & ~blankets.current.T
    ):
        run.warn(Code.BLANKET_UNTESTED(pairs=unsure))
    separating, log_p = blankets.deciding_tests((marginal.entry >= 0) & ~joined & ~edges)
    withheld = blankets.refused | blankets.refused.T
    warn_of_refusals(run, marginal, separating[withheld[separating.x, separating.y]], edges)
    mark_undecided(run, marginal, found := _edges_with_evidence(run, blankets, edges, q))
    return run.result(
        "undirected",
        found + untested_edges(run, marginal),
        kind="undirected",
        scored=False,
        outright=outright(marginal),
        separating_sets=[
            Separation(names[a], names[b], [names[z] for z in given], value)
            for (a, b, given), value in zip(separating.triples(), log_p.tolist(), strict=True)
        ],
        ruled_out=run.named_pairs(joined & ~edges),
    )


def _q_values(run: SearchRun, blankets: Blankets) -> Floats:
    """Return the table of q-values, with NaN for the pairs that the blankets leave apart."""
    tests, log_p = blankets.deciding_tests(blankets.joined())
    q = np.full(blankets.log_p.shape, np.nan)
    pairs = math.comb(len(q), 2) - int(blankets.marginal.untested.sum()) // 2
    run.level.lower(log_p, pairs)
    q[tests.x, tests.y] = q[tests.y, tests.x] = edge_q_values(log_p, pairs)
    q[run.rules.required | run.rules.required.T] = 0
    return q


def _edges_with_evidence(run: SearchRun, blankets: Blankets, pairs: Bools, q: Floats) -> list[Edge]:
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
            q=float(q[a, b]),
            unanswered=int(blankets.unanswered[a, b] + blankets.unanswered[b, a]),
        )
        for (a, b, given), value, by_site in zip(tests.triples(), log_p, evidence, strict=True)
    ]
