"""A sample's p-values, as terms of the combiner's statistic."""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.pooling.combiners import COMBINERS
from fedpc.queries.batches import Queries
from fedpc.questions.test import Independence
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.catalogue import site_test


class IndependenceAnswerer(Answerer[Independence]):
    @property
    def stays_on_the_grid(self) -> bool:
        return self.question.combine == "fisher"

    def tabulates(self, sample: Sample) -> bool:
        return True

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = site_test(self.question.test).log_p(sample, queries)
        return Measured({"evidence": np.abs(found.value)}, found.rows, found.reason)

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        return {"statistic": COMBINERS[self.question.combine].transform(-numbers["evidence"])}
