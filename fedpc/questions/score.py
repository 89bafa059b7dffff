"""How much does the fit of y improve when x joins its parents Z? GES and BOSS ask this."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from fedpc.base.arrays import Floats
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question


class Score(Question, frozen=True, kw_only=True):
    """The sum of the samples' gains in log likelihood.

    Attributes:
        penalty: Each sample subtracts BIC's charge for the new parameters, times this. With
            None it reports their number, and leaves the charge to the search. With "bayesian" the
            likelihood is the marginal one, which needs no charge.
    """

    penalty: Annotated[float, Meta(ge=0, lt=1e9)] | Literal["bayesian"] | None = None

    discloses = (
        "A gain in likelihood, and how many parameters bought it. It tells what a p-value does, "
        "and also the number of levels, and roughly that of rows."
    )
    uses_test = of_a_search = True
    extra_sites = 0
    # A gain that lacks any sample's part is no difference of the one score.
    needs_every_sample = True

    @property
    def title(self) -> str:
        return "A search by scores"

    @property
    def fields(self) -> Fields:
        return {"gain": Field()} | ({"parameters": Field(low=0)} if self.penalty is None else {})

    @staticmethod
    def finish(reply: Reply) -> Floats:
        """Return the gains, with NaN where a part is missing."""
        return np.where(reply.reason == Reason.ANSWERED, reply.values["gain"], np.nan)
