"""How many marks of FCI, BOSS-FCI and DCI are true, and how many of the oracle's marks they find.

A tail at a on its edge to b is true if a is an ancestor of b in the true DAG, and an arrowhead if
it is not. The weights of the confidence were fitted, and all else was tuned, on seeds below 1,000.
"""

from argparse import Namespace
from collections import defaultdict
from functools import partial
from itertools import combinations

import networkx as nx
import numpy as np
import pyarrow as pa

from benchmarks.experiments import BENDS
from benchmarks.support import open_here, print_table, run_parts
from fedpc import Oracle, Result, boss_fci, dci, fci
from fedpc.simulate import LinearGaussian, random_dag, simulate_sites
from tests.overlap.brute_force import true_pag

LEAST = (0.5, 0.7, 0.8, 0.9, 0.95)


def hidden_causes(seed: int, degree: float, sites: int = 3, rows: int = 500, **options: object):
    """Return a DAG of 24 variables, and tables that lack 4 of those with two children or more."""
    dag = random_dag(24, degree=degree, seed=seed)
    shuffled = np.random.default_rng(seed).permutation(list(dag)).tolist()
    hidden = sorted(shuffled, key=lambda node: dag.out_degree(node) < 2)[:4]
    tables = simulate_sites(dag, sites=sites, rows=rows, seed=seed, **options)
    return dag, {name: table.drop_columns(hidden) for name, table in tables.items()}


def overlapping(seed: int, rows: int = 2500, sites: int = 3, **options: object):
    dag = random_dag(15, degree=2.5, seed=seed)
    return dag, simulate_sites(dag, sites=sites, rows=rows, hide=0.2, seed=seed, **options)


def unguided_dci(sites, **options: object) -> Result:
    return dci(sites, guide=False, **options)


def awkward(cases, seed: int):
    """Redraw a case with half of the edges curved, skewed noise, some binaries and 5% gaps."""
    (dag, tables), rng = cases(seed), np.random.default_rng(seed)
    bends = {edge: BENDS[rng.integers(len(BENDS))] for edge in dag.edges if rng.random() < 0.5}
    binary = {node for node in dag if rng.random() < 0.25}

    def redrawn(table: pa.Table) -> pa.Table:
        weights, columns = LinearGaussian.random(dag, rng).weights, {}
        for node in nx.topological_sort(dag):
            values = rng.gamma(4, 0.5, len(table)) - 2
            for it in dag.pred[node]:
                values += weights[it, node] * bends.get((it, node), np.positive)(columns[it])
            values -= values.mean()
            columns[node] = np.sign(values) if node in binary else values / values.std()
        gaps = rng.random((table.num_columns, len(table))) < 0.05
        named = zip(table.column_names, gaps, strict=True)
        return pa.table({name: pa.array(columns[name], mask=gap) for name, gap in named})

    return dag, {name: redrawn(table) for name, table in tables.items()}


def marks_of(result: Result) -> dict[tuple[str, str, str], float]:
    """Return the tails and arrowheads of the present edges, each with its confidence."""
    ends = (end for edge in result.present for end in (edge, edge.reversed()))
    return {
        (end.a, end.b, end.marks[0]): (end.mark_confidence or [1])[0]
        for end in ends
        if end.marks[0] != "circle"
    }


def gfci(table) -> dict[tuple[str, str, str], float]:
    import andrey

    codes = andrey.gfci(np.column_stack(table.columns)).structure.to_pcalg()
    names, marks = table.column_names, {2: "arrow", 3: "tail"}
    return {(names[b], names[a], marks[codes[a, b]]): 1 for a, b in np.argwhere(codes > 1)}


def seeds_of(options: Namespace) -> range:
    return range(options.first, options.first + (3 if options.quick else options.graphs))


def curve(cases, searches, options: Namespace, peer: bool = False):
    """Yield a row for each search. A run at 0.5 has the marks of every higher confidence."""
    counts, tests = defaultdict(list), defaultdict(list)
    for seed in seeds_of(options):
        dag, tables = cases(seed)
        held = [table.column_names for table in tables.values()]
        best = marks_of(dci(Oracle(dag, held)) if dci in searches else true_pag(dag, held[0]))
        found = {"Andrey's GFCI": gfci(*tables.values())} if peer else {}
        with open_here(tables, test=options.test) as sites:
            for search in searches:
                result = search(sites, min_confidence=0.5)
                found[search.__name__] = marks_of(result)
                tests[search.__name__].append(result.stats.tests)
        above = nx.transitive_closure_dag(dag)
        for name, marks in found.items():
            true = {
                (a, b, mark) for a, b, mark in marks if above.has_edge(a, b) == (mark == "tail")
            }
            kept = [{it for it in marks if marks[it] >= least} for least in LEAST]
            counts[name].append(
                [(len(it & true), len(it), len(it & {*best}), len(best)) for it in kept]
            )
    for name, by_graph in counts.items():
        true, made, shared, possible = np.transpose(by_graph)
        precision, recall = true.sum(1) / made.sum(1).clip(1), shared.sum(1) / possible.sum(1)
        error = np.linalg.norm(true - precision[:, None] * made, axis=1) / made.sum(1).clip(1)
        cells = [f"{p:.3f}, {r:.2f}" for p, r in zip(precision, recall, strict=True)]
        asked = f"{np.median(tests[name]):,.0f}" if name in tests else ""
        yield name, *cells, f"{error[LEAST.index(0.9)]:.3f}", asked


def show(options: Namespace, *settings) -> None:
    print_table(
        (
            "data",
            "search",
            *map(str, LEAST),
            "standard error of precision at 0.9",
            "tests and gains",
        ),
        (
            (name, *row)
            for name, cases, searches, *peer in settings
            for row in curve(cases, searches, options, *peer)
        ),
    )


def hidden(options: Namespace) -> None:
    show(options, ("3 x 500 rows, degree 3", partial(hidden_causes, degree=3), (fci, boss_fci)))


def dense(options: Namespace) -> None:
    show(options, ("3 x 500 rows, degree 4", partial(hidden_causes, degree=4), (fci, boss_fci)))


def overlap(options: Namespace) -> None:
    show(
        options,
        ("3 x 2,500 rows, overlapping", overlapping, (unguided_dci, dci)),
        ("2 x 2,500 rows, overlapping", partial(overlapping, sites=2), (dci,)),
    )


def statuses(options: Namespace) -> None:
    """Count DCI's statuses at two sites, where 9 pairs are never measured together."""
    is_edge = defaultdict(list)
    for seed in seeds_of(options):
        dag, tables = overlapping(seed, sites=2)
        with open_here(tables, test=options.test) as sites:
            result = dci(sites)
        for pair in combinations(result.variables, 2):
            status = edge.status if (edge := result.edge(*pair)) else "not listed"
            kind = "never together" if pair in result.overlap.never_together else "tested"
            is_edge[kind, status].append(pair in dag.edges or pair[::-1] in dag.edges)
    rows = ((*key, len(it), f"{np.mean(it):.2f}") for key, it in sorted(is_edge.items()))
    print_table(("pair", "status", "pairs", "share that are true edges"), rows)


def one_table(options: Namespace) -> None:
    cases = partial(hidden_causes, degree=3, sites=1, rows=1500)
    show(options, ("1 x 1,500 rows, degree 3", cases, (fci, boss_fci), True))


def categories(options: Namespace) -> None:
    options = Namespace(**vars(options) | {"test": "auto"})
    cases = partial(hidden_causes, degree=3, kind="discrete")
    show(
        options,
        ("3 x 500 rows of categories, degree 3", cases, (fci, boss_fci)),
        (
            "3 x 2,500 rows of categories, overlapping",
            partial(overlapping, kind="discrete"),
            (dci,),
        ),
    )


def mixed(options: Namespace) -> None:
    options = Namespace(**vars(options) | {"test": "auto"})
    cases = partial(awkward, partial(hidden_causes, degree=3))
    show(
        options,
        ("3 x 500 awkward rows, degree 3", cases, (fci, boss_fci)),
        ("3 x 2,500 awkward rows, overlapping", partial(awkward, overlapping), (dci,)),
    )


if __name__ == "__main__":
    run_parts(
        __doc__,
        *(hidden, dense, overlap, statuses, one_table, categories, mixed),
        graphs={"type": int, "default": 100, "help": "how many random graphs for each row"},
        first={"type": int, "default": 1000, "help": "the first seed"},
        test={"default": "auto", "help": "the test on continuous data"},
    )
