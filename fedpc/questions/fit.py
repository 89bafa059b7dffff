"""What is the distribution of y given its parents? `fedpc fit` asks this."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from fedpc.base.arrays import Floats
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

MOST_NUMBERS = 5000
FOLDS = 5

Levels = Annotated[tuple[Annotated[str, Meta(max_length=1000)], ...], Meta(max_length=255)]


class Fit(Question, frozen=True, kw_only=True):
    """Statistics that can be added over sites, and from which a family's parameters follow.

    Where all its variables are discrete, they are the counts of its table. Otherwise they are the
    cross-products of a regression's columns and its outcome, which for a discrete y is the
    working outcome of a multinomial logistic fit. `held_out` is the log likelihood of y in rows
    that a sample's own fit did not see, `alone` the same without parents, and `size` the rows.

    Attributes:
        levels: Those of x and Z, which are the parents, and last of y. A measurement has none.
            Empty names stand for the site's own levels, in their order. If y is the only entry,
            x and Z are ignored.
        counting: Ask for nothing but the number of y's levels, in `size`.
        start: Take one step of Newton's method from these logistic coefficients.
    """

    levels: Annotated[tuple[Levels, ...], Meta(min_length=1, max_length=100)] = ((),)
    counting: bool = False
    start: Annotated[tuple[float, ...], Meta(max_length=MOST_NUMBERS)] = ()

    discloses = (
        "For a variable and its parents in the analyst's graph: their table of counts, or the "
        "means, covariances and regression coefficients, in the data's units; and how well these "
        "predict. People in a cell below the floor are left out, and a count is rounded to half of "
        "its square root. The analyst names the levels, which can confirm a guess at the labels, "
        "and may ask for the slope of a logistic likelihood at chosen coefficients."
    )

    def __post_init__(self) -> None:
        if self.numbers > MOST_NUMBERS or len(self.start) not in (0, self.coefficients):
            raise ValueError("a family of the wrong size")

    @property
    def is_table(self) -> bool:
        return all(self.levels)

    @property
    def columns(self) -> int:
        """The constant, each measured parent, and each level of a discrete one but its first."""
        return 1 + sum(len(it) - 1 if it else 1 for it in self.levels[:-1])

    @property
    def coefficients(self) -> int:
        return self.columns * max(len(self.levels[-1]) - 1, 1)

    @property
    def numbers(self) -> int:
        cells = math.prod(map(len, self.levels))
        return cells if self.is_table else math.comb(self.coefficients + 2, 2)

    @property
    def statistics(self) -> list[str]:
        return [f"statistic_{at}" for at in range(self.numbers * (not self.counting))]

    @property
    def fields(self) -> Fields:
        sums = {"size": Field(low=0), "held_out": Field(), "alone": Field()}
        return sums | dict.fromkeys(self.statistics, Field(has_units=True))

    def finish(self, reply: Reply) -> Floats:
        """Return the table, or the matrix of cross-products, of a reply to one query."""
        numbers = np.array([reply.values[name][0] for name in self.statistics])
        if self.is_table:
            return numbers.reshape(-1, len(self.levels[-1]))
        scatter = np.zeros((self.coefficients + 1,) * 2)
        scatter[np.triu_indices(len(scatter))] = numbers
        return scatter + np.triu(scatter, 1).T
