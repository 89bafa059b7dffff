"""A sample's p-values, as terms of the combiner's statistic."""

from fedpc.pooling.combiners import COMBINERS
from fedpc.queries.batches import Queries
from fedpc.questions.test import Independence
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.design.sample import Sample
from fedpc_sites.statistics.catalogue import site_test


class IndependenceAnswerer(Answerer[Independence]):
    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = site_test(self.question.test).log_p(sample, queries)
        statistic = COMBINERS[self.question.combine].transform(found.value)
        return Measured({"statistic": statistic}, found.rows, found.reason)
