"""Searches by score on columns that repeat or follow from others."""

import numpy as np
import pytest

from fedpc import boss, ges
from tests.support import chain, here, pairs

pytestmark = pytest.mark.parametrize("search", [ges, boss])


def learned(search, **more):
    with here({"one": chain() | more}) as site:
        return search(site)


def test_plain_columns_raise_no_alarm(search):
    result = learned(search)
    assert result.complete
    assert result.warnings == []


def test_a_copy_or_a_sum_is_joined_to_its_sources_alone(search):
    _, z, y = chain().values()
    truth = {frozenset("xz"), frozenset("zy")}
    other = np.random.default_rng(1).normal(size=len(y))
    found = pairs(learned(search, w=other, s=y + other))
    assert truth <= found <= truth | {frozenset("sy"), frozenset("sw"), frozenset("wy")}
    assert len(found) == 4
    assert len(pairs(learned(search, copy=z))) == 3


def test_near_copies_are_named(search):
    result = learned(search, pounds=np.round(2.2 * chain()["x"], 1))
    assert any("or nearly: pounds - x" in warning for warning in result.warnings)
