"""One table for each of several sites, each with parameters of its own."""

import networkx as nx
import numpy as np
import pyarrow as pa

from fedpc.base.choices import require_choice
from fedpc.base.errors import InputError
from fedpc.simulate.dags import Seed
from fedpc.simulate.models import DiscreteNetwork, LinearGaussian


def simulate_sites(
    truth: nx.DiGraph | DiscreteNetwork,
    *,
    sites: int = 3,
    rows: int = 500,
    kind: str = "continuous",
    levels: int = 3,
    hide: float = 0.0,
    seed: Seed = 0,
) -> dict[str, pa.Table]:
    """Simulate sites named site1, site2, ...

    Args:
        truth: A DAG, or a network. With a network, the first site uses its tables and each of
            the others draws new ones, whatever `kind` and `levels` say.
        sites: How many sites.
        rows: How many rows at each.
        kind: "continuous" for linear Gaussian data, or "discrete" for multinomial.
        levels: How many states a discrete variable has.
        hide: The share of the variables that each site lacks. Every variable stays at some site.
        seed: The same seed gives the same tables.
    """
    require_choice("kind", kind, ("continuous", "discrete"))
    if sites < 1 or rows < 1 or levels < 2:
        raise InputError("A simulation needs at least 1 site, 1 row and 2 levels.")
    rng = np.random.default_rng(seed)
    tables = []
    for site in range(sites):
        model: LinearGaussian | DiscreteNetwork
        if isinstance(truth, DiscreteNetwork):
            model = DiscreteNetwork.random(truth.dag, rng, states=truth.states) if site else truth
        elif kind == "discrete":
            model = DiscreteNetwork.random(truth, rng, states=levels)
        else:
            model = LinearGaussian.random(truth, rng)
        tables.append(model.sample(rows, rng))
    return as_sites(tables, hide, rng)


def as_sites(tables: list[pa.Table], hide: float, rng: np.random.Generator) -> dict[str, pa.Table]:
    """Name the tables site1, site2, ... and take a share of the variables from each."""
    hidden = _hidden_columns(tables[0].column_names, len(tables), hide, rng)
    return {f"site{at + 1}": table.drop_columns(hidden[at]) for at, table in enumerate(tables)}


def _hidden_columns(
    names: list[str], sites: int, share: float, rng: np.random.Generator
) -> list[list[str]]:
    """Deal a shuffled, repeating deck of names, so that sites lack different variables."""
    each = round(share * len(names)) if 0 <= share < 1 else len(names)
    if each * sites > len(names) * (sites - 1) or len(names) - each < 2:
        raise InputError(
            f"Cannot hide a share of {share} from each of {sites} site(s): every site needs two "
            "variables, and every variable a site."
        )
    deck = np.resize(rng.permutation(names), each * sites)
    return deck.reshape(sites, each).tolist()
