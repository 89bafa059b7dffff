"""How much does y change with x when Z is held fixed? `--effects` and `fedpc estimate` ask this."""

from itertools import product
from typing import Literal

from fedpc.pooling.between_sites import SITE_FIELDS, site_count
from fedpc.pooling.random_effects import Sums
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

AskedScale = Literal["natural", "slope", "standardised", "per spread"]

# How a sample codes a discrete x or y: as two numbers, two labels, more numbers or more labels, or
# as an event with a follow-up time.
CODINGS = ("binary", "labelled", "stepped", "nominal", "timed")


class EffectSize(Question, frozen=True, kw_only=True):
    """Each sample regresses y on x and Z. A site pools those into a b with variance v.

    Its weight is w = 1 / (v + tau²), where tau² is the query's argument, or else 0. A sample
    whose x or y is nominal says so, and has no weight.

    Attributes:
        scale: "natural" gives log odds where y is binary, and a slope elsewhere. "per spread" is
            the same, with log odds for a standard deviation of x. A timed y has log hazards.
        curved: Continuous covariates get curves.
        one_step: For two binaries only. The argument is then a log ratio, and b is one step of
            Newton's method from it. The weighted mean of those is a step for all rows together.
        over_time: For a timed y, b is how far the log hazard ratio changes during follow-up.
    """

    scale: AskedScale = "natural"
    curved: bool = False
    one_step: bool = False
    over_time: bool = False

    discloses = (
        "A regression coefficient in the data's units, with its sign and variance; whether the "
        "outcome was perfectly predicted; and whether two variables have two levels or more, as "
        "numbers or labels. For two binaries, these show roughly how large their smallest cell is. "
        "Where the site has declared a follow-up time, the coefficient is a log hazard ratio or "
        "its trend over time."
    )

    @property
    def fields(self) -> Fields:
        flags = "penalised", *(f"{role}_{coding}" for role, coding in product("xy", CODINGS))
        return SITE_FIELDS | dict.fromkeys(flags, Field(low=0, high=1))

    def finish(self, reply: Reply) -> Sums:
        return Sums(site_count(reply), *(reply.values[it] for it in Sums._fields[1:]))
