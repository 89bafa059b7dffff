"""Which edges of the best DAG the data orient, and by what."""

from collections.abc import Iterable
from itertools import combinations, compress

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.graphs.meek import apply_meek_rules
from fedpc.graphs.pdag import PDAG
from fedpc.queries.batches import Queries
from fedpc.records.edges import Origin
from fedpc.results.result import Edge
from fedpc.search.experiments.criterion import SharedMechanisms
from fedpc.search.experiments.dags import Arrow, Dag
from fedpc.search.run import SearchRun

# An arrow must beat its reverse by the charge for this many slopes, beyond what charges explain.
_MARGIN = 1.5


def settled_by_shifts(score: SharedMechanisms, dag: Dag, shifted: Bools) -> list[Arrow]:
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


def oriented_edges(
    run: SearchRun, score: SharedMechanisms, dag: Dag, by_shifts: list[Arrow]
) -> list[Edge]:
    """Orient by colliders, then knowledge, then shifts. Each gets credit for what it implies."""
    arcs = [(x, y, sorted(parents - {x})) for y, parents in enumerate(dag) for x in sorted(parents)]
    graph, names = PDAG(len(dag), (arc[:2] for arc in arcs)), run.variables
    one_way = run.rules.required | run.rules.forbidden.T
    reasons: dict[Origin, Iterable[Arrow]] = {
        "collider": [
            (x, y)
            for y, parents in enumerate(dag)
            for pair in combinations(parents, 2)
            if not graph.adjacent(*pair)
            for x in pair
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
