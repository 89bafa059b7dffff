"""The parameters of a DAG, for each site and pooled, and how well the DAG predicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

import networkx as nx
import numpy as np
from msgspec.structs import replace

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, loose_key
from fedpc.effects.causal_graph import Sites
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies, Reply
from fedpc.questions.fit import MOST_NUMBERS, Fit
from fedpc.records.codes import Code
from fedpc.results.graph_files import read_graph
from fedpc.results.result import Result
from fedpc.simulate.fitted import Family, Fitted, Model

_MOST_STEPS = 8
# A step is negligible if it gains less than this in twice the log likelihood.
_SETTLED = 0.05


class LevelledSites(Sites, Protocol):
    def levels(self) -> Mapping[str, Sequence[str]] | None:
        """Return the names of each discrete variable's levels, where the data is at hand."""


def fit(sites: LevelledSites, graph: nx.Graph | Result | StrPath) -> Fitted:
    """Fit each variable to its parents, by maximum likelihood on the rows that have them all.

    Args:
        sites: An open federation.
        graph: A DAG, or a CPDAG of which one member is taken: see `read_graph`.

    Raises:
        InputError: The graph is no such graph, or no site can fit one of its families.
    """
    dag = read_graph(graph, sites.variables).to_dag()
    if hidden := [name for name in dag if name not in sites.variables]:
        raise InputError(f"A fit needs every node, and no site measures {listed(hidden)}.")
    # A variable that the graph leaves out has no edges, so that any two graphs can be compared.
    dag.add_nodes_from(sites.variables)
    dag.remove_nodes_from(np.array(sites.variables)[~sites.coverage.any(axis=0)].tolist())
    order, levels = list(nx.topological_sort(dag)), _levels(sites, dag)
    unnamed = [name for name in order if levels[name] and not any(levels[name])]
    poolable = not unnamed or sites.samples == 1
    pooled, own, lacking = Model({}), defaultdict[str, Model](lambda: Model({})), defaultdict(list)
    without_edges = gain = 0.0
    for name in order:
        family = [*sorted(dag.pred[name], key=sites.variables.index), name]
        question, replies = _ask(sites, family, levels)
        alone = _ask(sites, [name], levels)[1].total if family[1:] else replies.total
        without_edges += _mean(alone, "alone")
        # A family's rows may be fewer, so its gain is taken on those rows.
        gain += _mean(replies.total, "held_out") - _mean(replies.total, "alone")
        for site, reply in replies.by_site.items():
            if reply.samples[0]:
                own[site].families[name] = _family(question, family, question.finish(reply))
            else:
                lacking[site].append(name)
        if poolable:
            statistics = _pooled(sites, question, family, replies.total)
            pooled.families[name] = _family(question, family, statistics)
    diagnostics = [Code.FAMILY_NOT_FITTED(sites=[it], variables=lacking[it]) for it in lacking]
    if unnamed:
        diagnostics.append(Code.UNNAMED_LEVELS(variables=unnamed))
    if not dag.graph["note"].startswith("The only"):
        diagnostics.append(Code.ONE_OF_SEVERAL_DAGS(note=dag.graph["note"]))
    return Fitted(
        variables=order,
        held_out=without_edges + gain,
        held_out_without_edges=without_edges,
        pooled=pooled if poolable else None,
        sites=dict(own),
        diagnostics=diagnostics,
    )


def _levels(sites: LevelledSites, dag: nx.DiGraph) -> dict[str, tuple[str, ...]]:
    """Name each variable's levels. In a study without a dictionary, only count them."""
    if sites.dictionary:
        declared = {loose_key(entry.name): entry.levels for entry in sites.dictionary.variables}
        if all(loose_key(name) in declared for name in dag):
            return {name: declared[loose_key(name)] for name in dag}
    if (named := sites.levels()) is not None:
        return {name: tuple(named.get(name, ())) for name in dag}
    counted = {}
    for name in dag:
        replies = sites.inquire(Fit(test=sites.test_name, counting=True), _query(sites, [name]))
        each = replies.by_site.values() or [replies.total]
        counts = [round(it.values["size"][0] / it.samples[0]) for it in each if it.samples[0]]
        counted[name] = ("",) * (max(counts) if counts and all(counts) else 0)
        if counted[name] and sites.samples > len(replies.by_site):
            raise InputError(
                f"The levels of {name!r} cannot be matched between samples, or under masks, "
                "without a dictionary. Give one to `fedpc study init`."
            )
    return counted


def _query(sites: Sites, family: list[str]) -> Queries:
    *parents, y = map(sites.variables.index, family)
    if not parents:
        # A query has two ends, so a root borrows the variable that most of its sites also hold.
        shared = sites.coverage[sites.coverage[:, y]].sum(axis=0)
        parents = [int(np.where(np.arange(len(shared)) == y, -1, shared).argmax())]
    return Queries.of([(parents[0], y, parents[1:])])


def _ask(
    sites: Sites, family: list[str], levels: Mapping[str, tuple[str, ...]]
) -> tuple[Fit, Replies]:
    given = f"{family[-1]!r} given {listed(family[:-1]) or 'nothing'}"
    try:
        question = Fit(test=sites.test_name, levels=tuple(levels[name] for name in family))
    except ValueError:
        raise InputError(
            f"A fit of {given} needs more than the limit of {MOST_NUMBERS:,} numbers. Give it "
            "fewer parents, or group their levels."
        ) from None
    replies = sites.inquire(question, _query(sites, family))
    if not replies.total.samples[0]:
        why = Reason(replies.total.reason[0]).explanation
        raise InputError(f"No site can fit {given}: {why}. Change the graph, or use --exclude.")
    return question, replies


def _mean(reply: Reply, name: str) -> float:
    return (reply.values[name][0] / reply.values["size"][0]).item()


def _pooled(sites: Sites, question: Fit, family: list[str], first: Reply) -> Floats:
    """Return the statistics of all rows. A logistic fit takes Newton's steps to get there."""
    statistics = question.finish(first)
    is_logistic = question.levels[-1] and not question.is_table
    for _ in range(_MOST_STEPS if is_logistic and first.samples[0] > 1 else 0):
        start = _coefficients(statistics)
        stepping = replace(question, start=tuple(start.tolist()))
        total = sites.inquire(stepping, _query(sites, family)).total
        if total.samples[0] < first.samples[0]:
            break
        statistics = question.finish(total)
        step = _coefficients(statistics) - start
        if step @ statistics[:-1, :-1] @ step < _SETTLED:
            break
    return statistics


def _coefficients(scatter: Floats) -> Floats:
    lengths = np.sqrt(scatter.diagonal()[:-1])
    lengths[lengths == 0] = 1
    scaled = scatter[:-1, :-1] / np.outer(lengths, lengths)
    return np.linalg.lstsq(scaled, scatter[:-1, -1] / lengths, rcond=1e-13)[0] / lengths


def _family(question: Fit, family: list[str], statistics: Floats) -> Family:
    *of_parents, levels = (
        [name or f"level{at + 1}" for at, name in enumerate(it)] for it in question.levels
    )
    if question.is_table:
        # A combination of parents that nobody has gets equal chances.
        counts = statistics + (statistics.sum(axis=1, keepdims=True) == 0)
        chances = counts / counts.sum(axis=1, keepdims=True)
        return Family(family[:-1], levels, "table", levels, chances.tolist())
    columns = ["intercept"]
    for parent, own in zip(family, of_parents, strict=False):
        columns += [f"{parent} = {level}" for level in own[1:]] if own else [parent]
    coefficients = _coefficients(statistics)
    values = coefficients.reshape(-1, len(columns)).tolist()
    if levels:
        return Family(family[:-1], levels, "logistic", columns, values)
    squares = max(statistics[-1, -1] - coefficients @ statistics[:-1, -1], 0)
    return Family(
        family[:-1], [], "linear", columns, values, (squares / statistics[0, 0]).item() ** 0.5
    )
