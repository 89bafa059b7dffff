"""How does the link of x and y differ with a phenotype? `fedpc contrast` asks this."""

from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
from msgspec import Meta

from fedpc.base.arrays import Floats
from fedpc.pooling.between_sites import SITE_FIELDS, site_count
from fedpc.pooling.cross_products import adjusted
from fedpc.pooling.means import Studentised
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

MAX_COVARIATES = 20
CHECKSUMS = 256

Name = Annotated[str, Meta(min_length=1, max_length=1000)]
Names = Annotated[tuple[Name, ...], Meta(max_length=MAX_COVARIATES)]

# What a site tells of each column: whether it holds numbers, two labels or more labels, and a
# checksum of the two. Sites have the same two labels if their checksums have no variance.
CODING = {
    "numbers": Field(low=0, high=1),
    "two_labels": Field(low=0, high=1),
    "more_labels": Field(low=0, high=1),
    "checksum": Field(low=0, high=CHECKSUMS),
    "checksum_squared": Field(low=0, high=CHECKSUMS**2),
}


class Contrast(Question, frozen=True, kw_only=True):
    """A regression of the subjects' z on phenotypes, with an intercept for each site.

    A site removes its own means and sends the cross-products of `columns` and z. Their sums give
    the pooled regression exactly. Of two labels, the later in the alphabet counts as 1. `sandwich`
    is the site's squared residuals, each times its subject's squared `by`: it shows unequal spread.
    `smaller` is the size of the smaller of two groups.

    Attributes:
        by: The phenotype of interest.
        groups: Its values that count as 1 and as 0. Subjects with any other are left out.
        covariates: Phenotypes with one coefficient for all sites.
        local: Phenotypes that each site adjusts for by itself, so that labels need not agree.
    """

    by: Name
    groups: tuple[Name, Name] | None = None
    covariates: Names = ()
    local: Names = ()

    by_subject = True
    discloses = (
        "Sums of products, over the site's subjects, of a partial correlation and the phenotypes "
        "that the analyst names, which show the sizes of groups and how they differ. Also whether "
        "a phenotype has numbers, two labels or more, and one byte of a checksum of the two. That "
        "spells out no label, but it can confirm a guess, as can naming the groups."
    )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.by, *self.covariates

    @property
    def phenotypes(self) -> tuple[str, ...]:
        return *self.columns, *self.local

    @property
    def products(self) -> dict[str, tuple[int, int]]:
        """The fields of the cross-products, and their places in the matrix. z comes last."""
        places = combinations_with_replacement(range(len(self.columns) + 1), 2)
        return {f"product_{i}_{j}": (i, j) for i, j in places}

    @property
    def fields(self) -> Fields:
        codings = range(len(self.columns))
        return {
            **dict.fromkeys(self.products, Field(has_units=True)),
            "spent": Field(low=0, high=1),
            "left_out": Field(low=0),
            "smaller": Field(low=0, high=1),
            "sandwich": Field(low=0, has_units=True),
            **SITE_FIELDS,
            **{f"{name}_{at}": field for at in codings for name, field in CODING.items()},
        }

    def finish(self, reply: Reply) -> tuple[Studentised, Floats]:
        """Return the coefficient of `by`, and the variance between subjects that is left.

        The coefficient's variance is the robust one, where that is larger. Its degrees of freedom
        are about Welch's: few, if most of it comes from a small group.
        """
        size = len(self.columns) + 1
        scatter = np.empty((len(reply.samples), size, size))
        for name, (i, j) in self.products.items():
            scatter[:, i, j] = scatter[:, j, i] = reply.values[name]
        weight, weighted, squares, rank = adjusted(scatter)
        dof = (reply.samples - np.rint(reply.values["spent"]) - rank - 1) * (weight > 0)
        weight = np.where(weight > 0, weight, np.inf)
        variance = (squares - weighted**2 / weight) / np.maximum(dof, 1)
        assumed = variance * reply.values["weight"]
        excess = np.maximum(reply.values["sandwich"] / np.where(assumed > 0, assumed, np.inf), 1)
        smaller = np.rint(reply.values["smaller"])
        share = np.maximum(1 - smaller / np.maximum(reply.samples, 1) / excess, 1e-9)
        dof = np.minimum(dof, np.maximum(smaller - site_count(reply), 1) / share**2)
        return Studentised.of(weighted / weight, excess * variance / weight, dof), variance
