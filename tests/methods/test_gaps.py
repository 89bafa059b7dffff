"""Searches by score on tables with missing values."""

import numpy as np
import pyarrow as pa
import pytest

from fedpc import InputError, boss, ges
from fedpc_sites.boundary.policy import Policy
from tests.methods.helpers import federation, study

pytestmark = pytest.mark.parametrize("search", [ges, boss])


def blanked(table, name, where):
    column = pa.array(np.array(table[name].to_pylist()), mask=where)
    return table.set_column(table.column_names.index(name), name, column)


@pytest.mark.parametrize("kind", ["continuous", "discrete"])
def test_the_result_is_that_of_the_complete_rows_and_says_what_they_cost(search, kind):
    row = np.arange(500)
    tables = [
        blanked(blanked(table, "X1", row % 10 == 0), "X3", row % 4 == 0)
        for table in study(6, kind=kind)[1].values()
    ]
    result, complete = (
        search(federation(tables)),
        search(federation([it.drop_null() for it in tables])),
    )
    assert result.edges == complete.edges != []
    (warning,) = set(result.warnings) - set(complete.warnings)
    assert "leaves out 450 rows" in warning
    assert "X1, X3" in warning


def test_a_variable_that_is_constant_in_the_complete_rows_is_untested(search):
    asked = np.arange(500) % 2 == 0
    tables = study(4)[1].values()
    tables = [blanked(it, "X1", ~asked).append_column("asked", pa.array(asked)) for it in tables]
    result = search(federation(tables))
    assert [e.status for e in result.edges if "asked" in (e.a, e.b)] == ["untested"] * 4
    assert any("constant in the complete rows" in warning for warning in result.warnings)


def test_too_few_complete_rows_are_refused_by_the_site_and_by_its_policy(search):
    (table,), early = study(4, sites=1)[1].values(), np.arange(500) < 450
    table = blanked(table, "X1", early)
    with pytest.raises(InputError, match="policy asks for more rows"):
        search(federation([table], policy=Policy(min_rows=100)))
    with pytest.raises(InputError, match="too few complete rows"):
        search(federation([blanked(table, "X2", ~early)]))
