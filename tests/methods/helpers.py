"""Sites in this process, exact data, and scores computed from their definitions."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import networkx as nx
import numpy as np
import pyarrow as pa

from fedpc.simulate import LinearGaussian, random_dag, simulate_sites
from fedpc_coordinator.federation import Federation
from fedpc_coordinator.federation.plans import plan_sites
from fedpc_coordinator.federation.runtimes import start_sites


def federation(tables, test="auto", **plan):
    """Open tables as sites. `plan` may give them all a policy or a secret."""
    plans = [replace(it, **plan) for it in plan_sites(tables, {}, {}, test)]
    return Federation(start_sites(plans, "inprocess", threads=1), test=test)


def study(variables=10, degree=2.5, seed=0, **simulation):
    dag = random_dag(variables, degree, seed)
    return dag, simulate_sites(dag, seed=seed, **simulation)


def cut(table, *names):
    for name in names:
        labels = np.array(list("abc"))[np.digitize(table[name], [-0.5, 0.5])]
        table = table.drop_columns(name).append_column(name, pa.array(labels))
    return table


def exact_table(dag, rows, seed):
    """Return rows whose sample covariance is that of a linear Gaussian model on the DAG."""
    model = LinearGaussian.random(dag, seed)
    noise = np.random.default_rng(seed).standard_normal((rows, len(dag)))
    columns = dict(zip(dag, np.linalg.qr(noise - noise.mean(axis=0))[0].T, strict=True))
    for node in nx.topological_sort(dag):
        inherited = sum(model.weights[parent, node] * columns[parent] for parent in dag.pred[node])
        columns[node] = model.scales[node] * columns[node] + inherited
    return pa.table(columns)


def gaussian_bic(table, y, parents, penalty=1.0, size=None):
    """Fit y, a column or a block of indicators, by least squares."""
    response = _design(table, [y])
    design = np.column_stack([np.ones(len(table)), _design(table, parents)])
    residual = response - design @ np.linalg.lstsq(design, response, rcond=None)[0]
    size, parameters = size or len(table), design.shape[1] * response.shape[1]
    fit = -size / 2 * np.linalg.slogdet(residual.T @ residual)[1]
    return fit - penalty * parameters * np.log(size) / 2


def multinomial_bic(table, y, parents, penalty=1.0):
    columns = [table[name].to_pylist() for name in (y, *parents)]
    cells = Counter(zip(*columns, strict=True))
    strata = Counter(row[1:] for row in zip(*columns, strict=True))
    fit = sum(count * np.log(count / strata[cell[1:]]) for cell, count in cells.items())
    levels = [len(set(column)) for column in columns]
    return fit - penalty * (levels[0] - 1) * np.prod(levels[1:]) * np.log(len(table)) / 2


def score(dag, tables):
    return sum(gaussian_bic(table, y, list(dag.pred[y])) for table in tables for y in dag)


def _design(table, names):
    columns = []
    for name in names:
        values = np.array(table[name].to_pylist())
        is_text = values.dtype.kind == "U"
        columns += [values == level for level in np.unique(values)[1:]] if is_text else [values]
    return np.array(columns, float).reshape(len(columns), len(table)).T


def colliders(arcs):
    pairs = set(map(frozenset, arcs))
    return {
        (frozenset((a, c)), b)
        for (a, b), (c, d) in combinations(arcs, 2)
        if b == d and frozenset((a, c)) not in pairs
    }


def members(arcs, required, forbidden):
    """List the DAGs that are equivalent to one and obey the knowledge, by trying every one."""
    return [
        frozenset(turned)
        for turned in product(*((arc, arc[::-1]) for arc in arcs))
        if not any(forbidden[a, b] or required[b, a] for a, b in turned)
        and colliders(turned) == colliders(arcs)
        and nx.is_directed_acyclic_graph(nx.DiGraph(turned))
    ]


def arrows(result):
    return nx.DiGraph((e.a, e.b) for e in result.present if e.symbol == "-->")


def one_factor(variables, rows, seed=0):
    """Return a table in which a hidden cause joins every pair."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, variables)) + rng.normal(size=(rows, 1))
