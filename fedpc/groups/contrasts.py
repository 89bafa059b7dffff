"""Which edges differ between groups of subjects, or with a score."""

import time
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import networkx as nx
import numpy as np
from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, loose_key, natural_key
from fedpc.effects.causal_graph import Sites
from fedpc.groups import phenotypes
from fedpc.groups.cleaning import cleaning_diagnostics
from fedpc.groups.edge_queries import queries_of, site_effects
from fedpc.pooling.between_sites import between_sites
from fedpc.pooling.false_discoveries import q_values
from fedpc.queries.replies import Replies
from fedpc.questions.contrast import Contrast
from fedpc.records.codes import leave_complete
from fedpc.records.effects import Effect
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Edge, Result, Stats
from fedpc.search.options import require_valid_options
from fedpc.search.run import versions


def contrast(
    sites: Sites,
    graph: nx.Graph | Result | StrPath,
    *,
    by: str,
    covariates: Sequence[str] = (),
    groups: Sequence[str | float] | None = None,
    alpha: float = 0.05,
) -> Result:
    """Regress each edge's partial correlation on a phenotype, adjusted for covariates and site.

    Each edge of the result has its `log_p`, and an `effect` whose `q` is adjusted for the false
    discovery rate. The partial correlation is given the other neighbours of both ends, except
    those that the graph's arrows make their effects.

    Args:
        sites: An open federation whose subjects have phenotypes.
        graph: Whose edges to test: see `read_graph`.
        by: A column of the sites' tables of participants, with two labels or with numbers.
        covariates: Further columns.
        groups: Two values of `by`, for the first minus the second. Other subjects are left out.
            Without it, of two labels the later in the alphabet comes first.
        alpha: The false discovery rate.

    Raises:
        InputError: An option or the graph is wrong, or no edge can be compared.
    """
    started = time.perf_counter()
    require_valid_options(alpha=alpha)
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    question = _question(sites.test_name, by, covariates, groups)
    edges = _with_neighbours(read_graph(graph, sites.variables))
    queries = queries_of(edges, sites.variables)
    sites.take_provenance()
    replies, rounds = sites.inquire(question, queries), 1
    phenotypes.require_one_coding(question, replies.total)
    if local := phenotypes.coded_apart(question, replies.total):
        shared = tuple(name for name in question.covariates if name not in local)
        question = replace(question, covariates=shared, local=local)
        replies, rounds = sites.inquire(question, queries), 2
    edges = _with_effects(edges, question, replies)
    phenotypes.require_some_estimate(question, replies, edges)
    record = sites.take_provenance()
    chosen = {
        "contrast": by,
        "covariates": covariates,
        "groups": question.groups and [*question.groups],
    }
    return Result(
        method="contrast",
        kind="undirected",
        variables=list(sites.variables),
        edges=edges,
        complete=leave_complete(record.diagnostics),
        diagnostics=[
            *record.diagnostics,
            *cleaning_diagnostics(record.settings),
            *phenotypes.diagnostics(question, replies, edges),
        ],
        stats=Stats(
            len(edges) * rounds, rounds, record.seconds | {"search": time.perf_counter() - started}
        ),
        settings=record.settings | chosen | {"combine": "subjects", "fdr": None, "alpha": alpha},
        versions=dict(versions()),
        sites=record.sites,
    )


def _question(
    test: str, by: str, covariates: list[str], groups: Sequence[str | float] | None
) -> Contrast:
    if len(set(map(loose_key, (by, *covariates)))) <= len(covariates):
        raise InputError(f"--by and --covariates name a column twice: {listed([by, *covariates])}.")
    named = [str(group) for group in groups] if groups else None
    if named and not len(named) == len(set(map(loose_key, named))) == 2:
        raise InputError(f"--groups takes two values, as in patient,control; got {listed(named)}.")
    try:
        options = {"test": test, "by": by, "covariates": covariates, "groups": named}
        return msgspec.convert(options, Contrast)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad option: {error}.") from None


def _with_neighbours(graph: Result) -> list[Edge]:
    """Return the edges between measured nodes, each given the other neighbours of its ends.

    Not those that an end points at: holding an effect fixed makes its edge's change show here too.
    """
    joined = [edge for edge in graph.present if not {edge.a, edge.b} & {*graph.latent}]
    if not joined:
        raise InputError("The graph has no edge to compare.")
    around = defaultdict(set)
    for edge in joined:
        at_a, at_b = edge.marks
        if at_b != "arrow":
            around[edge.a].add(edge.b)
        if at_a != "arrow":
            around[edge.b].add(edge.a)
    return [
        Edge(
            a, b, ("tail", "tail"), given=sorted((around[a] | around[b]) - {a, b}, key=natural_key)
        )
        for a, b in ((edge.a, edge.b) for edge in joined)
    ]


def _with_effects(edges: list[Edge], question: Contrast, replies: Replies) -> list[Edge]:
    slope, variance = question.finish(replies.total)
    log_p, intervals = slope.log_p(), slope.intervals()
    q, (tau2, i2) = q_values(np.exp(log_p)), between_sites(replies.total, variance)
    by_site = site_effects(replies, lambda reply: question.finish(reply)[0])
    meaning = phenotypes.meaning(question, replies.total)

    def tested(at: int, edge: Edge) -> Edge:
        if np.isnan(log_p[at]):
            return replace(edge, status="untested")
        estimate, low, high = intervals[at].tolist()
        effect = Effect(
            x=edge.a,
            y=edge.b,
            estimate=estimate,
            low=low,
            high=high,
            scale="difference",
            i2=i2[at].item(),
            tau2=tau2[at].item(),
            samples=int(replies.total.samples[at]),
            given=edge.given,
            meaning=meaning,
            sites=by_site[at],
            q=q[at].item(),
        )
        return replace(edge, log_p=log_p[at].item(), effect=effect)

    return [tested(at, edge) for at, edge in enumerate(edges)]
