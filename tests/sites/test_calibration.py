"""The tests that `auto` uses reject 3 to 8% of true nulls, alone and over 15 sites of 100 rows."""

import math
from itertools import combinations

import numpy as np
import pytest

from fedpc.queries import Queries
from tests.support import here

ROWS, FREE = 100, 16


def draw(kind, push, rng):
    """Draw a column that depends on the conditioning set through `push`."""
    if kind == "normal":
        return push + rng.standard_normal(ROWS)
    shares = {"binary": [0.5], "three": [0.3, 0.7], "rare": [0.88, 0.95, 0.98]}[kind]
    return np.searchsorted(shares, (1 / (1 + np.exp(-push - rng.logistic(size=ROWS)))))


def sample(ends, given, rng):
    z = [draw(kind, np.zeros(ROWS), rng) for kind in given]
    pushes = (
        sum((rng.uniform(-0.5, 0.5) * each for each in z), np.zeros(ROWS)) for _ in range(FREE)
    )
    free = [draw(ends[at % 2], push, rng) for at, push in enumerate(pushes)]
    return np.column_stack(free + z)


@pytest.mark.parametrize("sites", [1, 15])
@pytest.mark.parametrize(
    ("ends", "given"),
    [
        (("normal", "normal"), ["normal"] * 3),
        (("binary", "binary"), []),
        (("binary", "binary"), ["binary"] * 5),
        (("three", "three"), ["three"] * 2),
        (("rare", "rare"), []),
        (("rare", "three"), ["binary"] * 2),
        (("normal", "three"), ["normal", "three"]),
        (("normal", "rare"), ["normal", "rare"]),
        (("three", "three"), ["normal"] * 3),
        (("rare", "binary"), ["normal", "three"]),
        (("rare", "rare"), ["normal"]),
    ],
    ids=lambda kinds: "+".join(kinds),
)
def test_true_nulls_are_rejected_at_the_nominal_rate(ends, given, sites):
    rng, log_p = np.random.default_rng(0), []
    for _ in range(25):
        with here({"all": [sample(ends, given, rng) for _ in range(sites)]}) as federation:
            z = range(FREE, FREE + len(given))
            triples = [(x, y, z) for x, y in combinations(range(FREE), 2) if (x + y) % 2]
            log_p += federation.ask(Queries.of(triples)).log_p.tolist()
    answered = np.array(log_p)[~np.isnan(log_p)]
    assert len(answered) > 0.9 * len(log_p)
    assert 0.03 <= np.mean(answered < math.log(0.05)) <= 0.08
