"""Searches by score on columns that repeat or follow from others."""

import numpy as np
import pytest

from fedpc import boss, ges
from tests.support import chain, here

pytestmark = pytest.mark.parametrize("search", [ges, boss])


def learned(search, **more):
    with here({"one": chain() | more}) as site:
        return search(site)


def test_plain_columns_raise_no_alarm(search):
    result = learned(search)
    assert result.complete
    assert result.warnings == []


@pytest.mark.parametrize("derived", [chain()["x"], chain()["x"] + chain()["y"]])
def test_a_column_that_others_determine_leaves_the_result_incomplete(search, derived):
    result = learned(search, derived=derived)
    assert not result.complete
    assert "may be false" in result.warnings[0]


def test_near_copies_are_named(search):
    result = learned(search, pounds=np.round(2.2 * chain()["x"], 1))
    assert any("near copies: pounds - x" in warning for warning in result.warnings)
