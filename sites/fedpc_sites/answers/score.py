"""A sample's gains in score. All come from one score, and so from its complete rows."""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.queries.batches import PAD, Queries
from fedpc.questions.score import Score
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.boundary.rounding import EXACT, LIKELIHOOD, Scale
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.likelihoods import likelihoods


class ScoreAnswerer(Answerer[Score]):
    """A gain is the difference of two families' likelihoods, so rounding leaves it one score."""

    scales = dict.fromkeys(("with_x", "without_x"), LIKELIHOOD) | {
        "log_size": Scale("even"),
        "parameters": EXACT,
    }
    uses_tables = True

    @property
    def stays_on_the_grid(self) -> bool:
        return True

    def rows_of(self, sample: Sample) -> Sample:
        return sample.derived(_without_gaps) or sample

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        # A variable that is constant here adds nothing to this sample's score, in any role.
        varies = np.append(sample.usable, False)
        active = varies[queries.x] & varies[queries.y]
        parents = np.column_stack([queries.given, queries.x])
        parents[~(varies[parents] & active[:, None])] = PAD
        larger, smaller = (
            likelihoods(sample, self.question.test, queries.y, family)
            for family in (parents, parents[:, :-1])
        )
        numbers = {
            "with_x": larger.ratio,
            "without_x": smaller.ratio,
            "parameters": larger.parameters - smaller.parameters,
            "log_size": np.full(len(queries), np.log(max(larger.size, 1))),
        }
        return Measured(numbers, sample.rows * active, np.maximum(larger.reason, smaller.reason))

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        charge = (self.question.penalty or 0.0) * numbers["parameters"] * numbers["log_size"] / 2
        gain = numbers["with_x"] - numbers["without_x"] - charge
        return {"gain": gain, "parameters": numbers["parameters"]}


def _without_gaps(sample: Sample) -> Sample | None:
    """Return the complete rows, unless those are all."""
    complete = ~np.isnan(sample.values).any(axis=0)
    return None if complete.all() else sample.subset(np.flatnonzero(complete))
