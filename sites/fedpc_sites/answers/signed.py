"""A sample's signed z and its weight, as terms of the question's sums."""

import numpy as np

from fedpc.queries.batches import Queries
from fedpc.questions.signed import Signed
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.boundary.messages import coarse
from fedpc_sites.design.sample import Sample
from fedpc_sites.statistics.catalogue import site_test
from fedpc_sites.statistics.signs import Signs


class SignedAnswerer(Answerer[Signed]):
    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = site_test(self.question.test).run(sample, queries, "signed", Signs.abstaining)
        # Exact weights would give away the rows, and the margins of a table.
        variance, skewness = coarse(found.information).astype(float), coarse(found.skewness)
        weight = np.sqrt(variance)
        # A skewed z has a square of variance 2 + skewness², which would swamp the others' sum.
        doubt = skewness**2 / (2.0 + skewness**2)
        values = {
            "signs": (variance > 0).astype(float),
            "score": weight * found.z,
            "variance": variance,
            "third": weight * variance * skewness,
            "squares": (1 - doubt) * found.z**2 + doubt,
            "others": (~np.isnan(found.log_p)).astype(float),
            "log_p": np.fmin(found.log_p, 0),
        }
        return Measured(values, found.rows, found.reason)
