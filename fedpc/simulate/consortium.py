"""A made-up consortium of birth cohorts, with the awkward variables that real ones have.

Cohorts share the graph and the signs of its effects. They differ in the size of each effect and
in the level of each variable. Families drop out between waves, the less educated more often.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.knowledge.background import Knowledge
from fedpc.simulate.dags import Seed
from fedpc.simulate.sites import as_sites

# From the sum of a variable's causes: its recorded values, and the same on a scale of about
# mean 0 and variance 1, through which it acts on others.
Measure = Callable[[Floats, np.random.Generator], tuple[Floats, Floats]]

# Standard deviations between cohorts, of the logarithm of an effect and of a variable's level.
_EFFECT_SPREAD = 0.25
_LEVEL_SPREAD = 0.2
_DROP_OUT_PER_WAVE = 0.12


def _normal(mean: float, spread: float) -> Measure:
    def measure(causes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        score = rng.normal(causes)
        return np.round(mean + spread * score, 2), score

    return measure


def _skewed(median: float, log_spread: float) -> Measure:
    def measure(causes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        score = rng.normal(causes)
        return np.round(median * np.exp(log_spread * score), 2), score

    return measure


def _binary(share: float) -> Measure:
    def measure(causes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        value = rng.binomial(1, expit(logit(share) + 2 * causes))
        return value, (value - share) / np.sqrt(share * (1 - share))

    return measure


def _ordinal(levels: int) -> Measure:
    def measure(causes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        level = np.digitize(rng.normal(causes), np.linspace(-1, 1, levels - 1))
        return level + 1.0, (level - (levels - 1) / 2) / (levels / 4)

    return measure


def _count(mean: float) -> Measure:
    def measure(causes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        value = rng.poisson(mean * np.exp(causes / np.sqrt(mean)))
        return value, (value - mean) / np.sqrt(mean)

    return measure


_WAVES: list[dict[str, tuple[Measure, Mapping[str, float]]]] = [
    {
        "education": (_ordinal(4), {}),
        "mother_height": (_normal(166, 6), {}),
        "mother_asthma": (_binary(0.1), {}),
        "mother_age": (_normal(30, 4.5), {"education": 0.3}),
        "income": (_skewed(35, 0.5), {"education": 0.4, "mother_age": 0.15}),
        "siblings": (_count(0.8), {"mother_age": 0.3}),
        "mother_bmi": (_skewed(24, 0.18), {"education": -0.15, "siblings": 0.1}),
    },
    {
        "smoking": (_binary(0.18), {"education": -0.3, "mother_age": -0.15}),
        "diabetes": (_binary(0.05), {"mother_bmi": 0.3, "mother_age": 0.15}),
        "boy": (_binary(0.51), {}),
    },
    {
        "preterm": (_binary(0.06), {"smoking": 0.15}),
        "birth_weight": (
            _normal(3450, 450),
            {"preterm": -0.4, "smoking": -0.15, "mother_height": 0.2, "diabetes": 0.1, "boy": 0.12},
        ),
    },
    {
        "breastfeeding": (_ordinal(3), {"education": 0.25, "smoking": -0.15}),
        "infections": (_count(2), {"siblings": 0.2, "breastfeeding": -0.15}),
    },
    {
        "asthma": (_binary(0.1), {"mother_asthma": 0.2, "infections": 0.2, "boy": 0.12}),
        "child_bmi": (_skewed(16, 0.12), {"mother_bmi": 0.3, "birth_weight": 0.15}),
        "child_height": (_normal(122, 5), {"mother_height": 0.4, "birth_weight": 0.2}),
        "lung_function": (_normal(1.4, 0.2), {"child_height": 0.4, "asthma": -0.12}),
    },
]
# Everyone is seen until the birth.
_FULL_WAVES = 3


class Consortium(NamedTuple):
    """A table for each cohort, the true graph, and the waves as tiers."""

    tables: dict[str, pa.Table]
    dag: nx.DiGraph
    knowledge: Knowledge


def simulate_consortium(
    rows: Sequence[int] = (250,) * 12, *, hide: float = 0.0, seed: Seed = 0
) -> Consortium:
    """Simulate cohorts named site1, site2, ... with so many rows each.

    The 18 variables are normal, skewed, binary, ordinal and counts, measured in five waves.
    `hide` and `seed` are as for `simulate_sites`.
    """
    if min(rows, default=0) < 1:
        raise InputError("A simulation needs at least 1 site and 1 row.")
    rng = np.random.default_rng(seed)
    causes = {name: weights for wave in _WAVES for name, (_, weights) in wave.items()}
    return Consortium(
        as_sites([_cohort(size, rng) for size in rows], hide, rng),
        nx.DiGraph({name: list(weights) for name, weights in causes.items()}).reverse(),
        Knowledge(tiers=[list(wave) for wave in _WAVES]),
    )


def _cohort(rows: int, rng: np.random.Generator) -> pa.Table:
    columns: dict[str, pa.Array] = {}
    scores: dict[str, Floats] = {}
    gone = np.zeros(rows, bool)
    for number, wave in enumerate(_WAVES):
        if number >= _FULL_WAVES:
            gone |= rng.random(rows) < expit(logit(_DROP_OUT_PER_WAVE) - scores["education"] / 2)
        for name, (measure, weights) in wave.items():
            causes = np.full(rows, rng.normal(0, _LEVEL_SPREAD))
            for parent, weight in weights.items():
                causes += weight * rng.lognormal(0, _EFFECT_SPREAD) * scores[parent]
            values, scores[name] = measure(causes, rng)
            columns[name] = pa.array(values, mask=gone)
    return pa.table(columns)
