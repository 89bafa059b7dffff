"""From the experiments' moments to a graph, its shifts, and the origin of each arrow."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, compress
from typing import cast

import networkx as nx
import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.base.names import listed, locate
from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG
from fedpc.queries.batches import Queries
from fedpc.questions import Respondent
from fedpc.records.codes import Code
from fedpc.records.edges import Origin, Shift
from fedpc.results.result import Edge, Result
from fedpc.search.experiments.criterion import SharedMechanisms
from fedpc.search.experiments.moments import gather
from fedpc.search.run import SearchRun
from fedpc.search.score.cpdag_result import closed
from fedpc.search.score.gains import Gains
from fedpc.search.score.orders import OrderSearch

# Past this share of all that could shift, the sites are no experiments on one system.
_NEARLY_ALL = 0.7
# An arrow must beat its reverse by the charge for this many slopes, beyond what charges explain.
_MARGIN = 1.5

Targets = Mapping[str, Collection[str]]
Arrow = tuple[int, int]
# Each variable's parents.
Dag = list[set[int]]


def learn_from_experiments(
    run: SearchRun, targets: Targets, penalty: float, max_parents: int
) -> Result:
    """Find the best order, and keep the arrows that all DAGs with the same shifts share."""
    if getattr(run.tester, "inquire", None) is None:
        raise InputError("--experiments compares whole experiments, so it takes no --bootstrap.")
    names = run.variables
    run.announce("the experiments' moments", edges=0, tests_left=0)
    sites, data = gather(run, cast(Respondent, run.tester))
    if len(sites) < len(run.tester.coverage):  # A sensitivity analysis has left a site out.
        targets = {site: it for site, it in targets.items() if site in sites}
    known = _declared(targets, sites, names)
    aimed = {site: list(compress(names, it)) for site, it in zip(sites, known, strict=True)}
    run.settings |= {"experiments": True, "targets": {k: it for k, it in aimed.items() if it}}
    # Under skewed noise, a curve from effect to cause fits better than the true line. So curves
    # choose the order only if that needs fewer edges and shifts than the order that lines choose.
    lines, curves = (SharedMechanisms(run, data, known, penalty, curves=it) for it in (False, True))
    candidates = [
        (lines, _refitted(run, curves, _best_dag(run, lines, max_parents), max_parents)),
        (curves, _best_dag(run, curves, max_parents)),
    ]
    score, dag = min(candidates, key=lambda it: _size(it[1]) + _shifts(curves, it[1]).sum())
    shifted = _shifts(curves, dag) & data.varies.any(axis=0)
    surprises, possible = (shifted & ~known).sum(), shifted[1:].size - known.sum()
    if surprises > _NEARLY_ALL * max(possible, len(names)):
        run.warn(Code.EVERYTHING_SHIFTS(shifts=shifted.sum()))
        curves = SharedMechanisms(run, data, np.ones_like(known), penalty, curves=False)
        dag, by_shifts = _best_dag(run, curves, max_parents), []
    else:
        by_shifts = _settled_by_shifts(score, dag, shifted)
    full = [name for name, parents in zip(names, dag, strict=True) if len(parents) >= max_parents]
    if full and max_parents < len(names) - 1:
        run.warn(Code.PARENT_LIMIT(bound=max_parents, variables=full))
    if (constant := ~np.asarray(data.varies.any(axis=0))).any():
        run.warn(Code.CONSTANT_IN_SCORE(variables=compress(names, constant)))
    by_site = dict(zip(sites, shifted, strict=True))
    shifts = [Shift(site, it) for site in sorted(sites) for it in compress(names, by_site[site])]
    return closed(run, "boss", _edges(run, curves, dag, by_shifts), shifts=shifts)


def _declared(targets: Targets, sites: list[str], names: Sequence[str]) -> Bools:
    flags = np.zeros((len(sites), len(names)), bool)
    for site, own in targets.items():
        if site not in sites:
            raise InputError(
                f"Targets: there is no site {site!r}. They are {listed(sorted(sites))}."
            )
        chosen = locate([own] if isinstance(own, str) else own, names, where="Targets")
        flags[sites.index(site), chosen] = True
    return flags


def _best_dag(run: SearchRun, score: SharedMechanisms, max_parents: int) -> Dag:
    gains = Gains(run, score)
    orders, at = OrderSearch(run, gains, max_parents), gains.order.tolist()
    with run.until_cut_short():
        orders.explore()
    parents = {at[y]: {at[x] for x in others} for y, others in orders.best_dag()}
    return [parents[y] for y in range(len(at))]


def _refitted(run: SearchRun, score: SharedMechanisms, dag: Dag, max_parents: int) -> Dag:
    """Keep the order, and add or drop each variable's parents while this score rises."""
    graph = nx.DiGraph(dict(enumerate(dag))).reverse()
    changing = list(range(len(dag)))
    # A variable may gain a parent among its ancestors, which no order of this DAG puts later.
    ancestors = [sorted(nx.ancestors(graph, y)) for y in changing]
    dag, required, forbidden = list(dag), run.rules.required, run.rules.forbidden
    while changing:
        arcs = [
            (x, y, dag[y] - {x})
            for y in changing
            for x in ancestors[y]
            if not required[x, y] and not forbidden[x, y]
            if x in dag[y] or len(dag[y]) < max_parents
        ]
        best: dict[int, tuple[float, int]] = {}
        for (x, y, _), gain in zip(arcs, score.gains(Queries.of(arcs), timed=False), strict=True):
            best[y] = max(best.get(y, (0.0, x)), (-gain if x in dag[y] else gain, x))
        changing = [y for y, (gain, _) in best.items() if gain > 0]
        for y in changing:
            dag[y] = dag[y] ^ {best[y][1]}
    return dag


def _size(dag: Dag) -> int:
    return sum(map(len, dag))


def _shifts(score: SharedMechanisms, dag: Dag) -> Bools:
    heads = Queries.of((y, y, parents) for y, parents in enumerate(dag))
    return score.fit(heads.y, heads.given)[1].T


def _settled_by_shifts(score: SharedMechanisms, dag: Dag, shifted: Bools) -> list[Arrow]:
    """Return the arrows whose ends shift differently, and whose reverse fits clearly worse."""
    arrows = [(x, y) for y, parents in enumerate(dag) for x in parents]
    arrows = [(x, y) for x, y in arrows if (shifted[:, x] != shifted[:, y]).any()]
    queries = Queries.of(
        (a, b, given)
        for x, y in arrows
        for given in (dag[x], (dag[x] | dag[y]) - {x})
        for a, b in ((x, y), (y, x))
    )
    gains = score.gains(queries, timed=False).reshape(-1, 2, 2)
    margin = (gains[..., 0] - gains[..., 1]).max(axis=1, initial=-np.inf)
    # Where only the cause shifts, the reverse pays for more slopes, whatever the data say.
    slopes = np.array([shifted[:, x].sum() - shifted[:, y].sum() for x, y in arrows]).clip(0)
    return list(compress(arrows, margin > score.charges.slope * (slopes + _MARGIN)))


def _edges(run: SearchRun, score: SharedMechanisms, dag: Dag, by_shifts: list[Arrow]) -> list[Edge]:
    """Orient by colliders, then knowledge, then shifts. Each gets credit for what it implies."""
    arcs = [(x, y, sorted(parents - {x})) for y, parents in enumerate(dag) for x in sorted(parents)]
    graph, names = PDAG(len(dag), (arc[:2] for arc in arcs)), run.variables
    one_way = run.rules.required | run.rules.forbidden.T
    reasons: dict[Origin, Iterable[Arrow]] = {
        "collider": [
            (x, y)
            for y, parents in enumerate(dag)
            for pair in combinations(parents, 2)
            for x in pair * (not graph.adjacent(*pair))
        ],
        "knowledge": [(x, y) for x, y, _ in arcs if one_way[x, y]],
        "shift": by_shifts,
    }
    origins: dict[Arrow, Origin] = {}
    for origin, arrows in reasons.items():
        for arrow in arrows:
            graph.orient(*arrow)
        apply_meek_rules(graph)
        origins = {(x, y): origin for x, y, _ in arcs if y in graph.children[x]} | origins
    return [
        Edge(
            names[x],
            names[y],
            ("tail", "arrow" if (x, y) in origins else "tail"),
            given=[names[z] for z in given],
            gain=gain,
            origin=origins.get((x, y)),
        )
        for (x, y, given), gain in zip(
            arcs, score.gains(Queries.of(arcs), timed=False).tolist(), strict=True
        )
    ]
