"""The tests that a site offers: the built-in ones, and those that its own packages add."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.choices import added_tests
from fedpc.base.errors import InputError
from fedpc.queries.batches import PAD, Queries
from fedpc_sites.boundary.messages import Takes, Traits
from fedpc_sites.design.dropout import predictors_of
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.splines import MOST_CURVES, SIMPLE_CURVES
from fedpc_sites.independence.chi_square import ChiSquare, Statistic
from fedpc_sites.independence.custom import CustomTest, QueryByQuery
from fedpc_sites.independence.dispatch import Choice, SiteTest
from fedpc_sites.independence.fisher_z import FisherZ
from fedpc_sites.independence.grades import AsAmounts, is_graded, too_thin
from fedpc_sites.independence.imputations import PooledImputations
from fedpc_sites.independence.mixed import Mixed
from fedpc_sites.independence.residual_test import ResidualTest
from fedpc_sites.independence.signs import Signs

_SCORING = ("test", "score")
_ALL = (*_SCORING, "signed")
_OF_TABLES = {"takes": "categories", "questions": _SCORING, "conditioning_costs_power": True}
_ADJUSTED = partial(ChiSquare, statistic=Statistic.ADJUSTED)


def _taken(takes: Takes, sample: Sample) -> Bools:
    by_kind = {"numbers": sample.numeric, "categories": sample.discrete}
    return by_kind.get(takes, np.ones_like(sample.discrete))


def _single(build: Callable[[Sample], Any], **traits: Any) -> SiteTest:
    declared = Traits(**traits)
    return SiteTest(declared, lambda sample: [Choice(build, _taken(declared.takes, sample))])


def _robust(curves: int) -> SiteTest:
    """Return the test that is right whatever the shapes, and however the rows were collected."""
    by_residuals = partial(ResidualTest, curves=curves)

    def signed(sample: Sample, queries: Queries) -> Signs:
        return test.run(sample, queries, "signed", Signs.abstaining)

    def choices(sample: Sample) -> list[Choice]:
        anything = _taken("anything", sample)
        if sample.imputations:
            return [Choice(partial(PooledImputations, signed), anything)]
        graded = [Choice(by_amounts, anything, too_thin)] if is_graded(sample).any() else []
        return [*graded, *by_levels(sample)]

    def by_levels(sample: Sample) -> list[Choice]:
        # A table assumes nothing about the form of a dependence, but needs independent rows.
        tabulated = sample.discrete & sample.is_simple_random
        if tabulated.any() and sample.has_gaps.any():
            tabulated &= sample.derived(predictors_of)[:-1, 0] == PAD
        options = Choice(_ADJUSTED, tabulated), Choice(by_residuals, _taken("anything", sample))
        return list(options[not tabulated.any() : 2 - int(tabulated.all())])

    honoured = (*_ALL, "effect", "detail", "fit")
    traits = Traits(questions=_ALL, honours_design=honoured, conditioning_costs_power=True)
    by_amounts = partial(AsAmounts, SiteTest(traits, by_levels), curves=curves)
    test = SiteTest(traits, choices)
    return test


_BUILT_IN = {
    "auto": _robust(SIMPLE_CURVES),
    "flexible": _robust(MOST_CURVES),
    "fisher-z": _single(FisherZ, takes="numbers", questions=_ALL),
    "timeseries": _single(
        partial(FisherZ, time_series=True), takes="numbers", questions=_ALL, serial=True
    ),
    "chi2-adjusted": _single(_ADJUSTED, **_OF_TABLES | {"questions": _ALL}),
    "chi2": _single(partial(ChiSquare, statistic=Statistic.PEARSON), **_OF_TABLES),
    "g2": _single(partial(ChiSquare, statistic=Statistic.G2), **_OF_TABLES),
    "mixed": _single(Mixed, questions=_ALL),
}


@cache
def site_test(name: str) -> SiteTest:
    """Return the test with one of the names in `fedpc.base.choices.installed_tests`."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    added = added_tests()[name].load()
    if not isinstance(added, CustomTest):
        raise InputError(f"The entry point of the test {name!r} is no fedpc_sites.CustomTest.")
    return _single(partial(QueryByQuery, added), takes=added.takes, serial=added.serial)
