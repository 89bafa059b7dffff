"""The tests that a site offers: the built-in ones, and those that its own packages add."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.choices import added_tests
from fedpc.base.errors import InputError
from fedpc_sites.boundary.messages import Takes, Traits
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.chi_square import ChiSquare, Statistic
from fedpc_sites.independence.custom import CustomTest, QueryByQuery
from fedpc_sites.independence.dispatch import Choice, SiteTest
from fedpc_sites.independence.fisher_z import FisherZ
from fedpc_sites.independence.mixed import Mixed
from fedpc_sites.statistics.residuals.test import ResidualTest

_SCORING = ("test", "score")
_TESTING = ("test", "signed")
_ALL = (*_SCORING, "signed")
_OF_TABLES = {"takes": "categories", "questions": _SCORING, "conditioning_costs_power": True}
_ADJUSTED = partial(ChiSquare, statistic=Statistic.ADJUSTED)
_FLEXIBLE = partial(ResidualTest, flexible=True)


def _taken(takes: Takes, sample: Sample) -> Bools:
    by_kind = {"numbers": sample.numeric, "categories": sample.discrete}
    return by_kind.get(takes, np.ones_like(sample.discrete))


def _single(build: Callable[[Sample], Any], **traits: Any) -> SiteTest:
    declared = Traits(**traits)
    return SiteTest(declared, lambda sample: [Choice(build, _taken(declared.takes, sample))])


def _by_kind(sample: Sample) -> list[Choice]:
    pure = [Choice(FisherZ, ~sample.discrete), Choice(_ADJUSTED, sample.discrete)]
    enough = [choice for choice in pure if choice.variables.all()]
    return enough or [*pure, Choice(Mixed, _taken("anything", sample))]


def _flexible(sample: Sample) -> list[Choice]:
    # A table assumes nothing about the form of a dependence, so categories keep theirs.
    tables = [Choice(_ADJUSTED, sample.discrete)] if sample.discrete.any() else []
    return [*tables, Choice(_FLEXIBLE, _taken("anything", sample))]


_BUILT_IN = {
    "auto": SiteTest(
        Traits(questions=_ALL, honours_design=_TESTING, conditioning_costs_power=True, linear=True),
        _by_kind,
    ),
    "flexible": SiteTest(
        Traits(questions=_TESTING, honours_design=_TESTING, conditioning_costs_power=True),
        _flexible,
        curved=True,
    ),
    "fisher-z": _single(FisherZ, takes="numbers", questions=_ALL, linear=True),
    "timeseries": _single(
        partial(FisherZ, time_series=True), takes="numbers", questions=_ALL, serial=True
    ),
    "chi2-adjusted": _single(_ADJUSTED, **_OF_TABLES | {"questions": _ALL}),
    "chi2": _single(partial(ChiSquare, statistic=Statistic.PEARSON), **_OF_TABLES),
    "g2": _single(partial(ChiSquare, statistic=Statistic.G2), **_OF_TABLES),
    "mixed": _single(Mixed, questions=_ALL, linear=True),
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
