"""A made-up health survey: 16 mixed columns on a dense graph, with gaps and a nominal column."""

import networkx as nx
import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats

# Each column's kind or number of levels, the share of it that is missing, and its causes.
COLUMNS: dict[str, tuple[str | int, float, str]] = {
    "age": ("normal", 0, ""),
    "sex": (2, 0, ""),
    "region": ("nominal", 0, ""),
    "education": (5, 0.02, "age region"),
    "married": (2, 0.02, "age sex education"),
    "income": ("skewed", 0.1, "age sex region education married"),
    "smoker": (2, 0.03, "age sex education income married"),
    "drinks": ("count", 0.15, "age sex region income smoker"),
    "active": (2, 0.01, "age education income smoker"),
    "sleep": ("normal", 0.02, "age married drinks"),
    "bmi": ("skewed", 0.05, "age region education smoker active sleep"),
    "cholesterol": ("normal", 0.1, "age sex drinks bmi"),
    "pressure": ("normal", 0.07, "age sex region drinks bmi"),
    "diabetes": (2, 0.01, "age income active bmi"),
    "health": (5, 0.1, "education income smoker active sleep bmi diabetes"),
    "visits": ("count", 0.04, "age sex pressure diabetes health"),
}
REGIONS = 15


def simulate_survey(seed: int = 0, rows: int = 6000) -> tuple[nx.DiGraph, dict[str, pa.Table]]:
    """Return the true graph, and two sites whose effects share their signs and differ in size."""
    rng = np.random.default_rng(seed)
    dag = nx.DiGraph({name: causes.split() for name, (*_, causes) in COLUMNS.items()}).reverse()
    weights = {edge: rng.choice([-1, 1]) * rng.uniform(0.1, 0.35) for edge in dag.edges}
    return dag, {site: _site(dag, weights, rows, rng) for site in ("north", "south")}


def _site(dag: nx.DiGraph, weights: dict, rows: int, rng: np.random.Generator) -> pa.Table:
    values, columns = {}, {}
    for name, (kind, missing, _) in COLUMNS.items():
        causes = np.zeros(rows)
        for cause in dag.pred[name]:
            acting = _acting(COLUMNS[cause][0], values[cause], rng)
            causes += weights[cause, name] * rng.lognormal(0, 0.2) * acting
        values[name] = _measured(kind, causes, rng)
        shown = np.char.add("r", values[name].astype(str)) if kind == "nominal" else values[name]
        columns[name] = pa.array(shown, mask=rng.random(rows) < missing)
    return pa.table(columns)


def _measured(kind: str | int, causes: Floats, rng: np.random.Generator) -> np.ndarray:
    if kind == "nominal":
        return rng.choice(REGIONS, len(causes), p=rng.dirichlet(np.full(REGIONS, 8)))
    if kind == "count":
        return rng.poisson(8 * np.exp(causes / 3))
    if isinstance(kind, int):
        cuts = np.linspace(-1.2, 1.2, kind - 1) if kind > 2 else [0.5]
        return np.digitize(causes + rng.logistic(0, 0.55, len(causes)), cuts)
    score = rng.normal(causes)
    return np.round(30 * np.exp(score / 4) if kind == "skewed" else 50 + 10 * score, 2)


def _acting(kind: str | int, values: np.ndarray, rng: np.random.Generator) -> Floats:
    """Return what a cause adds to one of its effects. Each effect has its own map of regions."""
    acting = rng.standard_normal(REGIONS)[values] if kind == "nominal" else values
    return (acting - acting.mean()) / acting.std()
