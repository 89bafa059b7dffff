"""What are the means and covariances of x, y and their powers? Experiments are compared by these.

A site measures u = (x - centre) / scale, with a coarse centre and scale of its own. Polynomials
in u can be rewritten for any other centre and scale, so sites need not agree on one beforehand.
"""

from itertools import combinations_with_replacement, product

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

POWERS = 3
# The fields, by the powers that they concern, counted from 0.
MEANS = {(i,): f"mean_{i + 1}" for i in range(POWERS)}
OWN = {(i, j): f"own_{i + 1}{j + 1}" for i, j in combinations_with_replacement(range(POWERS), 2)}
CROSS = {(i, j): f"cross_{i + 1}{j + 1}" for i, j in product(range(POWERS), repeat=2)}


class Moments(Question, frozen=True, kw_only=True):
    """The means of x's powers, and their covariances with each other and with those of y.

    A discrete variable has only its first power. The answers of two samples do not add up, so
    each site must hold one.
    """

    discloses = (
        "Each variable's mean, spread and shape in its own units, and the covariances of the "
        "variables, their squares and their cubes. For variables with two levels, those come close "
        "to the counts in their tables. A value far from all others can be worked out."
    )
    of_a_search = True
    # A constant answers with zeros, and so differs from a variable that is not measured.
    needs_every_sample = True

    @property
    def fields(self) -> Fields:
        frame = {"size": Field(low=0), "scale": Field(low=0, has_units=True)}
        moments = dict.fromkeys((*MEANS.values(), *OWN.values(), *CROSS.values()), Field())
        return frame | {"centre": Field(has_units=True)} | moments

    def finish(self, reply: Reply) -> Floats:
        """Return the mean of x at one site."""
        return np.asarray(reply.values["centre"] + reply.values["scale"] * reply.values["mean_1"])
