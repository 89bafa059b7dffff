"""A sample's signed z and its weight, as terms of the question's sums."""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.queries.batches import Queries
from fedpc.questions.signed import Signed
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.boundary.messages import coarse
from fedpc_sites.boundary.rounding import EXACT, Scale
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.catalogue import site_test
from fedpc_sites.independence.signs import Signs


class SignedAnswerer(Answerer[Signed]):
    scales = dict.fromkeys(("variance", "skewness"), EXACT) | {"z": Scale("statistic", 0.5)}

    def tabulates(self, sample: Sample) -> bool:
        return True

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = site_test(self.question.test).run(sample, queries, "signed", Signs.abstaining)
        numbers = {
            "z": found.z,
            "evidence": np.abs(found.log_p),
            # Exact weights would give away the rows, and the margins of a table.
            "variance": coarse(found.information).astype(float),
            "skewness": coarse(found.skewness),
        }
        return Measured(numbers, found.rows, found.reason)

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        variance, skewness = numbers["variance"], numbers["skewness"]
        weight, z = np.sqrt(variance), numbers["z"] * (variance > 0)
        # A skewed z has a square of variance 2 + skewness², which would swamp the others' sum.
        doubt = skewness**2 / (2.0 + skewness**2)
        return {
            "signs": (variance > 0).astype(float),
            "score": weight * z,
            "variance": variance,
            "third": weight * variance * skewness,
            "squares": (1 - doubt) * z**2 + doubt,
            "others": (~np.isnan(numbers["evidence"])).astype(float),
            "log_p": np.fmin(-numbers["evidence"], 0),
        }
