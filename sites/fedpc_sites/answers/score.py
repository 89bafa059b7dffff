"""A sample's gains in score. All come from one joint model, which the run's test chooses."""

from collections.abc import Callable

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.score import Score
from fedpc_sites.answers import Answerer, Measured
from fedpc_sites.boundary.rounding import EXACT, LIKELIHOOD, Scale
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.catalogue import site_test
from fedpc_sites.models.gaussian import covariance_of, plain_covariance, serial_covariance
from fedpc_sites.models.likelihoods import Gaussian, Model, Multinomial

# No gain can be computed on fewer. Columns would pass for constant, and so add nothing in silence.
_FEWEST_ROWS = 4
# Tables of counts see every kind of dependence, which is worth the loss of a few incomplete rows.
_COMPLETE_ENOUGH = 0.9


class ScoreAnswerer(Answerer[Score]):
    """A gain is the difference of two families' likelihoods, so rounding leaves it one score."""

    scales = dict.fromkeys(("with_x", "without_x"), LIKELIHOOD) | {
        "log_size": Scale("even"),
        "inflation": Scale("ratio"),
        "parameters": EXACT,
    }
    may_weigh_for_drop_out = False

    def __init__(self, question: Score) -> None:
        super().__init__(question)
        self._test = site_test(question.test)
        self._robust = "score" in self._test.traits.honours_design

    @property
    def stays_on_the_grid(self) -> bool:
        return True

    def tabulates(self, sample: Sample) -> bool:
        return self._model_of(sample) is Multinomial

    def rows_of(self, sample: Sample) -> Sample:
        if self._robust and not sample.derived(_suits_tables):
            return sample
        return sample.derived(_without_gaps) or sample

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        suited = (
            self._test.traits.takes == "anything" or self._test.choices(sample)[0].variables.all()
        )
        if sample.rows < _FEWEST_ROWS or not suited:
            reason = Reason.TOO_FEW_ROWS if suited else Reason.WRONG_KIND
            numbers: dict[str, Floats] = {name: np.ones(len(queries)) for name in self.scales}
            return Measured(
                numbers, np.zeros(len(queries), int), np.full(len(queries), reason, "u1")
            )
        model = sample.derived(self._model_of(sample))
        found = model.families(queries, bayesian=self.question.penalty == "bayesian")
        pairs, ones = (queries.x, queries.y), np.ones(len(queries))
        numbers = {
            "with_x": found.with_x,
            "without_x": found.without_x,
            "parameters": found.parameters,
            "log_size": ones * np.log(max(model.size, 1)),
            "inflation": ones if model.inflation is None else model.inflation[pairs],
        }
        return Measured(numbers, sample.rows * (found.parameters > 0), found.reason)

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        """A pair with fewer independent rows than the likelihood supposes pays that much more."""
        penalty, inflation = self.question.penalty or 0.0, numbers["inflation"]
        times = inflation - 1 if isinstance(penalty, str) else penalty * inflation
        charge = times * numbers["parameters"] * numbers["log_size"] / 2
        gain = numbers["with_x"] - numbers["without_x"] - charge
        return {"gain": gain, "parameters": numbers["parameters"]}

    def _model_of(self, sample: Sample) -> Callable[[Sample], Model]:
        if self._robust:
            whole = sample.derived(_suits_tables) and not sample.derived(_without_gaps)
            return Multinomial if whole else _robust
        if self._test.traits.takes == "categories":
            return Multinomial
        return _serial if self._test.traits.serial else _plain


def _robust(sample: Sample) -> Model:
    return Gaussian(sample.derived(covariance_of))


def _plain(sample: Sample) -> Model:
    return Gaussian(plain_covariance(sample))


def _serial(sample: Sample) -> Model:
    return Gaussian(serial_covariance(sample))


def _suits_tables(sample: Sample) -> bool:
    if not sample.discrete.all() or not sample.is_simple_random or sample.imputations:
        return False
    return (sample.derived(_without_gaps) or sample).rows >= _COMPLETE_ENOUGH * sample.rows


def _without_gaps(sample: Sample) -> Sample | None:
    """Return the complete rows, unless those are all."""
    complete = ~np.isnan(sample.values).any(axis=0)
    return None if complete.all() else sample.subset(np.flatnonzero(complete))
