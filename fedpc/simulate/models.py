"""Distributions over a DAG, to draw parameters for and rows from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats, Ints
from fedpc.base.errors import InputError
from fedpc.simulate.dags import Seed

MAX_TABLE_CELLS = 10_000_000


@dataclass(frozen=True)
class LinearGaussian:
    """Each variable is a weighted sum of its parents, plus normal noise of its own scale."""

    dag: nx.DiGraph
    weights: Mapping[tuple[str, str], float]
    scales: Mapping[str, float]

    @classmethod
    def random(cls, dag: nx.DiGraph, seed: Seed = 0) -> Self:
        """Draw weights of either sign and size 0.3 to 1, and noise scales from 0.7 to 1.4."""
        rng = np.random.default_rng(seed)
        weights = {edge: rng.choice([-1.0, 1.0]) * rng.uniform(0.3, 1.0) for edge in dag.edges}
        return cls(dag, weights, {node: rng.uniform(0.7, 1.4) for node in dag})

    def sample(self, rows: int, seed: Seed = 0, *, autocorrelation: float = 0.0) -> pa.Table:
        """Draw rows. With `autocorrelation`, they are time points and the noise is AR(1)."""
        rng = np.random.default_rng(seed)
        noise = rng.standard_normal((len(self.dag), rows))
        if autocorrelation:
            noise[:, 1:] *= math.sqrt(1 - autocorrelation**2)
            for time in range(1, rows):
                noise[:, time] += autocorrelation * noise[:, time - 1]
        columns = dict(zip(self.dag, noise, strict=True))
        for node in nx.topological_sort(self.dag):
            columns[node] *= self.scales[node]
            for parent in self.dag.pred[node]:
                columns[node] += self.weights[parent, node] * columns[parent]
        return pa.table({str(node): column for node, column in columns.items()})


@dataclass(frozen=True)
class DiscreteNetwork:
    """A Bayesian network. A node's table has an axis for each parent in `dag`, then its own."""

    dag: nx.DiGraph
    states: Mapping[str, Sequence[str]]
    tables: Mapping[str, Floats]

    @classmethod
    def random(
        cls, dag: nx.DiGraph, seed: Seed = 0, *, states: int | Mapping[str, Sequence[str]] = 3
    ) -> Self:
        """Draw each row of each table from a flat Dirichlet. Give states by number or by name."""
        rng = np.random.default_rng(seed)
        if isinstance(states, int):
            states = dict.fromkeys(dag, tuple(f"s{state}" for state in range(states)))
        tables = {}
        for node in dag:
            shape = [len(states[parent]) for parent in dag.pred[node]]
            if math.prod(shape) * len(states[node]) > MAX_TABLE_CELLS:
                raise InputError(
                    f"{node} has {len(shape)} parents, too many for a probability table. "
                    "Choose a lower degree or fewer levels."
                )
            tables[node] = rng.dirichlet(np.ones(len(states[node])), size=shape)
        return cls(dag, states, tables)

    def sample(self, rows: int, seed: Seed = 0) -> pa.Table:
        """Draw rows of state names."""
        rng = np.random.default_rng(seed)
        codes: dict[str, Ints] = {}
        for node in nx.topological_sort(self.dag):
            parents = tuple(codes[parent] for parent in self.dag.pred[node])
            thresholds = np.cumsum(self.tables[node], axis=-1)[parents][..., :-1]
            codes[node] = (rng.random((rows, 1)) >= thresholds).sum(axis=1, dtype=np.int16)
        return pa.table(
            {
                str(node): pa.DictionaryArray.from_arrays(codes[node], list(self.states[node]))
                for node in self.dag
            }
        )
