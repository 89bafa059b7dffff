"""No result depends on the order or the names of columns and sites."""

from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace

from fedpc import dci, fci
from tests.overlap.brute_force import as_summary
from tests.overlap.studies import learn, simulated


def findings_of(result, original):
    def graph(edges):
        return as_summary(replace(e, a=original[e.a], b=original[e.b]) for e in edges)

    def names(variables):
        forward = [original[name] for name in variables]
        return min(forward, forward[::-1])

    found = [graph(result.edges), result.complete, result.stats.tests]
    if result.overlap:
        found += [(each.kind, names(each.variables)) for each in result.overlap.dropped]
        found += map(graph, result.overlap.classes)
    return found


@pytest.mark.parametrize("search", [fci, partial(dci, classes=3)], ids=["fci", "dci"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("continuous", {}), ("discrete", {"alpha": 0.2}), ("continuous", {"max_tests": 600})],
)
def test_shuffling_and_renaming_change_nothing(search, kind, options):
    for seed in range(2):
        tables, rng = simulated(seed, degree=3.5, kind=kind), np.random.default_rng(seed)
        alias = {f"X{at + 1}": f"v{new}" for at, new in enumerate(rng.permutation(12))}
        shuffled = {
            f"place{new}": table.select(rng.permutation(table.column_names)).rename_columns(
                {name: alias[name] for name in table.column_names}
            )
            for new, table in zip(rng.permutation(3), tables.values(), strict=True)
        }
        expected = findings_of(learn(search, tables, **options), {name: name for name in alias})
        original = {new: old for old, new in alias.items()}
        assert findings_of(learn(search, shuffled, **options), original) == expected, seed
