"""Does the population of subjects link x and y given Z? `--combine subjects` asks this."""

import math
from typing import Annotated

from msgspec import Meta

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.pooling.between_sites import SITE_FIELDS
from fedpc.pooling.means import mean_fields, mean_of
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

# The level of the test by which one subject shows an edge.
OWN_LEVEL = 0.05

_TESTS_OF_CORRELATION = ("auto", "fisher-z", "timeseries")


class Subjects(Question, frozen=True, kw_only=True):
    """Each subject has z, the atanh of a partial correlation, averaged over their runs.

    The spread between subjects gives the standard error, so autocorrelation does not matter.

    Attributes:
        min_effect: The null hypothesis is a mean partial correlation no larger than this.
        in_detail: Also tell how many subjects show the edge alone, and how much sites differ.
    """

    min_effect: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    in_detail: bool = False

    by_subject = of_a_search = symmetric = True
    extra_sites = 1
    discloses = (
        "The mean and spread of a partial correlation over the site's subjects, with its sign, "
        "and how many of them show it."
    )

    def __post_init__(self) -> None:
        if self.test not in _TESTS_OF_CORRELATION:
            raise InputError(
                "with subjects as the unit, each gives a partial correlation, so --test must be "
                f"one of {', '.join(_TESTS_OF_CORRELATION)}; got {self.test!r}"
            )

    @property
    def fields(self) -> Fields:
        details = {"showing": Field(low=0, high=1), **SITE_FIELDS}
        return mean_fields("z") | (details if self.in_detail else {})

    def finish(self, reply: Reply) -> Floats:
        """Return log p-values, with NaN where fewer than two subjects answered."""
        return mean_of(reply, "z").log_p(beyond=math.atanh(self.min_effect))
