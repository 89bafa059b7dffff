"""Fit the weights of `fedpc.search.fci.odds`, on seeds that `marks` leaves alone."""

from argparse import Namespace
from functools import partial
from itertools import product
from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd
from statsmodels.api import Logit

from benchmarks.marks import awkward, hidden_causes
from benchmarks.support import open_here, print_table, run_parts
from fedpc import boss_fci, fci
from fedpc.search.fci import odds

SIZES = (1, 500), (1, 1500), (2, 3000), (3, 500), (6, 200)
SETTINGS = [
    *(
        (partial(hidden_causes, degree=degree, sites=sites, rows=rows), "fisher-z")
        for (sites, rows), degree in product(SIZES, (2.5, 4))
    ),
    (partial(awkward, partial(hidden_causes, degree=3)), "auto"),
    (partial(hidden_causes, degree=3, kind="discrete"), "auto"),
]


def judged_triples(seed: int) -> list[pd.DataFrame]:
    """Return the terms of the triples that both searches weigh, and if the votes were right."""
    draw, test = SETTINGS[seed % len(SETTINGS)]
    dag, tables = draw(seed)
    with (
        open_here(tables, test=test) as sites,
        patch.object(odds, "signs", wraps=odds.signs) as spy,
    ):
        for search in (fci, boss_fci):
            search(sites, min_confidence=0.5)
    above = nx.to_numpy_array(nx.transitive_closure_dag(dag), sites.variables, dtype=bool)

    def table(skeleton, nodes, votes) -> pd.DataFrame:
        (a, b, c), collider = nodes.T, votes.without > votes.with_b
        outcome = {"collider": collider, "right": collider != (above[b, a] | above[b, c])}
        decided = (votes.without != votes.with_b) & ~np.isnan(votes.toggled)
        return pd.DataFrame(odds.signs(skeleton, nodes, votes) | outcome, dtype=float)[decided]

    return [table(*call.args) for call in spy.call_args_list]


def weights(options: Namespace) -> None:
    seeds = range(200, 212 if options.quick else 1000)
    triples = pd.concat(table for seed in seeds for table in judged_triples(seed))
    for is_collider, terms in enumerate((odds.NON_COLLIDER, odds.COLLIDER)):
        side = triples[triples.collider == is_collider]
        fitted = Logit(side.right, side[list(terms)]).fit(disp=False).params
        heading = "collider" if is_collider else "non-collider"
        print_table((heading, "weight"), fitted.round(2).items())


if __name__ == "__main__":
    run_parts(__doc__, weights)
