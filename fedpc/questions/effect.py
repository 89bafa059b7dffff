"""How much does y change with x when Z is held fixed? `--effects` and `fedpc estimate` ask this."""

from itertools import product
from typing import Literal

from fedpc.pooling.random_effects import Sums
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

AskedScale = Literal["natural", "slope", "standardised"]

# How a sample codes a discrete x or y: as two numbers, two labels, more numbers or more labels.
CODINGS = ("binary", "labelled", "stepped", "nominal")


class EffectSize(Question, frozen=True, kw_only=True):
    """Each sample regresses y on x and Z, and has a coefficient b with variance v.

    Its weight is w = 1 / (v + tau²), where tau² is the query's argument, or else 0. A sample
    whose x or y is nominal says so, and has no weight.

    Attributes:
        scale: "natural" gives log odds where y is binary, and a slope elsewhere.
        one_step: For two binaries only. The argument is then a log odds ratio, and b is one step
            of Newton's method from it. The weighted mean of those is a step for all rows together.
    """

    scale: AskedScale = "natural"
    one_step: bool = False

    discloses = (
        "A regression coefficient in the data's units, with its sign and variance; whether the "
        "outcome was perfectly predicted; and whether two variables have two levels or more, as "
        "numbers or labels. For two binaries, these show roughly how large their smallest cell is."
    )

    @property
    def fields(self) -> Fields:
        positive, count = Field(low=0, has_units=True), Field(low=0, high=1)
        return {
            "weight": positive,
            "weighted": Field(has_units=True),
            "weighted_squares": positive,
            "weight_squares": positive,
            "penalised": count,
            **{f"{role}_{coding}": count for role, coding in product("xy", CODINGS)},
        }

    def finish(self, reply: Reply) -> Sums:
        return Sums(reply.samples.astype(float), *(reply.values[it] for it in Sums._fields[1:]))
