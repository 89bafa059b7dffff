"""What an effect needs beyond one slope: labels that agree, each level, or a fit to all rows."""

from typing import Annotated

from msgspec import Meta

from fedpc.queries.replies import Field, Fields
from fedpc.questions.contrast import CODING
from fedpc.questions.effect import EffectSize

Place = Annotated[int, Meta(ge=0, le=255)]

# Samples have the same labels if their checksums have no variance.
_OF_ONE = {"levels": Field(low=0)} | {it: CODING[it] for it in ("checksum", "checksum_squared")}
LABEL_FIELDS = {f"{role}_{name}": field for role in "xy" for name, field in _OF_ONE.items()}


class Detail(EffectSize, frozen=True, kw_only=True):
    """An effect, in which `one_step` takes any x.

    Attributes:
        level: Compare these two levels of x, by their places in the order of labels or codes.
    """

    level: tuple[Place, Place] | None = None

    discloses = (
        "All that `effect` does, also for each level of an exposure against another. The number of "
        "a variable's levels, and one byte of a checksum of their labels, which spells out none "
        "but can confirm a guess. The slope and curvature of a logistic or Cox likelihood at "
        "values that the analyst chooses, many of which would outline the exposure's extremes."
    )

    @property
    def fields(self) -> Fields:
        return {**super().fields, **LABEL_FIELDS}
