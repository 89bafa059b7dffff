"""Are x and y independent given Z? The one question that PC, FCI and DCI need."""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.choices import require_choice
from fedpc.pooling.combiners import COMBINERS
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

# The statistic is highest where every p-value is 1.
_FIELDS = {
    name: {"statistic": Field(combiner.reduction, high=combiner.transform(np.zeros(1)).item())}
    for name, combiner in COMBINERS.items()
}


class Independence(Question, frozen=True, kw_only=True):
    """Each sample's p-value, merged by one of the `COMBINERS`."""

    combine: str = "fisher"

    discloses = (
        "One statistic made from the p-values of the site's samples. Many of them together reveal "
        "the sizes of correlations."
    )
    uses_test = of_a_search = symmetric = True
    extra_sites = 0

    def __post_init__(self) -> None:
        require_choice("combine", self.combine, COMBINERS)

    @property
    def fields(self) -> Fields:
        return _FIELDS[self.combine]

    def finish(self, reply: Reply) -> Floats:
        """Return the combined log p-values, with NaN where nobody answered."""
        statistic = np.where(reply.samples > 0, reply.values["statistic"], np.nan)
        return COMBINERS[self.combine].finish(statistic, reply.samples)
