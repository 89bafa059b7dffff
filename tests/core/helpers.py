import numpy as np

from fedpc.search.bootstrap.runs import SharedTester


class Recording(SharedTester):
    """A tester that keeps the (x, y, Z) that it was asked."""

    def __init__(self, tester):
        super().__init__(tester)
        self.asked = []

    def ask(self, queries):
        self.asked += [] if queries.selecting else queries.triples()
        return self._tester.ask(queries)


def noisy(codes, levels, rng, flip=0.3):
    return np.where(rng.random(len(codes)) < flip, rng.integers(levels, size=len(codes)), codes)
