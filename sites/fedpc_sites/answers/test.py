"""A sample's p-values, as terms of the combiner's statistic."""

from fedpc.combiners import COMBINERS
from fedpc.queries import Queries
from fedpc.questions.test import Independence
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.statistics.catalogue import site_test
from fedpc_sites.statistics.sample import Sample


class IndependenceAnswerer(Answerer[Independence]):
    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = site_test(self.question.test).log_p(sample, queries)
        statistic = COMBINERS[self.question.combine].transform(found.value)
        return Measured({"statistic": statistic}, found.rows, found.reason)
