"""A sample's gains in score. All must come from one score, on the same rows."""

import numpy as np

from fedpc.queries import PAD, Queries
from fedpc.questions.score import Score
from fedpc.reasons import Reason
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.statistics.catalogue import site_test
from fedpc_sites.statistics.outcomes import Outcomes
from fedpc_sites.statistics.sample import Sample


class ScoreAnswerer(Answerer[Score]):
    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = self._gains(sample, queries)
        return Measured({"gain": found.value, "parameters": found.dof}, found.rows, found.reason)

    def _gains(self, sample: Sample, queries: Queries) -> Outcomes:
        widest = site_test(self.question.test).choices(sample)[-1]
        if sample.has_gaps.any() or np.isnan(sample.values[~sample.usable]).any():
            return Outcomes.abstaining(len(queries), Reason.GAPS)
        if not widest.variables.all():
            return Outcomes.abstaining(len(queries), Reason.WRONG_KIND)
        # A variable that is constant here adds nothing to this sample's score, in any role.
        usable = sample.usable
        given = np.where(usable[queries.given], queries.given, PAD)
        kernel = sample.derived(widest.build)
        found = kernel.gain(Queries(queries.x, queries.y, given), self.question.penalty or 0.0)
        idle = ~(usable[queries.x] & usable[queries.y])
        found.value[idle], found.dof[idle], found.reason[idle] = 0.0, 0.0, Reason.ANSWERED
        found.rows[idle] = sample.rows
        return found
