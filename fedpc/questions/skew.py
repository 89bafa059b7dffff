"""Does skew point from x to y, or from y to x? `--orient skew` asks this."""

from fedpc.pooling.means import Studentised, mean_fields, mean_of
from fedpc.queries.replies import Fields, Reply
from fedpc.questions import Question


class Skew(Question, frozen=True, kw_only=True):
    """Each subject has a `direction`, positive if x drives y, and the pair's mean `skewness`."""

    by_subject = True
    discloses = (
        "The mean and spread, over the site's subjects, of two series' skewness and of how their "
        "correlation differs between the times when one or the other is above its mean."
    )

    @property
    def fields(self) -> Fields:
        return mean_fields("direction") | mean_fields("skewness")

    def finish(self, reply: Reply) -> tuple[Studentised, Studentised]:
        """Return the population's mean direction, and its mean skewness."""
        return mean_of(reply, "direction"), mean_of(reply, "skewness")
