"""A sample's gains in score. All come from one score, and so from its complete rows."""

import numpy as np

from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.score import Score
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.design.sample import Sample
from fedpc_sites.statistics.catalogue import site_test
from fedpc_sites.statistics.outcomes import Outcomes

# No gain can be computed on fewer. Columns would pass for constant, and so add nothing in silence.
_FEWEST_ROWS = 4


class ScoreAnswerer(Answerer[Score]):
    def rows_of(self, sample: Sample) -> Sample:
        return sample.derived(_without_gaps) or sample

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = self._gains(sample, queries)
        return Measured({"gain": found.value, "parameters": found.dof}, found.rows, found.reason)

    def _gains(self, sample: Sample, queries: Queries) -> Outcomes:
        if sample.rows < _FEWEST_ROWS:
            return Outcomes.abstaining(len(queries), Reason.TOO_FEW_ROWS)
        widest = site_test(self.question.test).choices(sample)[-1]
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


def _without_gaps(sample: Sample) -> Sample | None:
    """Return the complete rows, unless those are all."""
    complete = ~np.isnan(sample.values).any(axis=0)
    return None if complete.all() else sample.subset(np.flatnonzero(complete))
