"""The story that `fedpc demo --overlap` tells. Every finding in it is computed."""

from collections.abc import Callable

import networkx as nx
import numpy as np

from fedpc import Result, dci
from fedpc.simulate import LinearGaussian
from fedpc_coordinator.federation import Federation

_TRUTH = [("age", "pressure"), ("salt", "pressure"), ("pressure", "lesions"), ("lesions", "memory")]
_LACKS = {"heart_clinic": "memory", "memory_clinic": "pressure"}
_ROWS = 5_000
_ALPHA = 0.01


def overlapping(runtime: str, seed: int, say: Callable[[str], None]) -> Result:
    """Rule out an edge between two variables that no site measured together."""
    dag, rng = nx.DiGraph(_TRUTH), np.random.default_rng(seed)
    tables = {
        site: LinearGaussian.random(dag, rng).sample(_ROWS, rng).drop_columns(lacking)
        for site, lacking in _LACKS.items()
    }
    say(f"Two simulated sites of {_ROWS:,} rows share one graph, but not their variables.\n")
    say(f"  {'the true graph':15} {', '.join(f'{a} --> {b}' for a, b in dag.edges)}")
    for site, table in tables.items():
        say(f"  {site:15} {', '.join(table.column_names)}")
    with Federation.open(tables, runtime=runtime) as sites:
        result = dci(sites, alpha=_ALPHA, guide=False)

    say(f"\nWhat DCI finds from their p-values at alpha {_ALPHA} (o: a tail or an arrowhead):\n")
    for edge in result.edges:
        say(f"  {edge!s:22} {edge.status}")
    say("\nNo site measured both pressure and memory, so no test can speak of that pair.")
    if result.edge("pressure", "memory") is None:
        say(
            "Yet DCI rules out an edge between them: every graph that has one contradicts what\n"
            "one of the sites saw."
        )
    else:
        say("On this sample DCI cannot rule out an edge between them. Try another --seed.")
    return result
