"""How much sites differ, from terms that each site adds to a sum, so that masks can hide them.

A site has its own estimate b, whose variance is that between subjects divided by a weight w.
"""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.pooling.random_effects import Sums, heterogeneity
from fedpc.queries.replies import Field, Reply

SITE_FIELDS = {
    "sites": Field(low=0, high=1),
    "weight": Field(low=0, has_units=True),
    "weighted": Field(has_units=True),
    "weighted_squares": Field(low=0, has_units=True),
    "weight_squares": Field(low=0, has_units=True),
}


def site_terms(weight: Floats, weighted: Floats) -> dict[str, Floats]:
    """Return one site's `SITE_FIELDS`, from its w and its wb. With w = 0 it has no estimate."""
    has = weight > 0
    squares = np.divide(weighted**2, weight, out=np.zeros(has.shape), where=has)
    return dict(
        zip(SITE_FIELDS, (has * 1.0, weight, weighted * has, squares, weight**2), strict=True)
    )


def site_count(total: Reply) -> Floats:
    """Return how many sites have an estimate of their own."""
    return np.rint(total.values["sites"])


def between_sites(total: Reply, variance: Floats) -> tuple[Floats, Floats]:
    """Return tau² and I² between sites, given the `variance` between the subjects of a site."""
    unit = np.where(variance > 0, variance, np.inf)
    weight, weighted, squares = (total.values[it] / unit for it in Sums._fields[1:4])
    weight_squares = total.values["weight_squares"] / unit**2
    return heterogeneity(Sums(site_count(total), weight, weighted, squares, weight_squares))
