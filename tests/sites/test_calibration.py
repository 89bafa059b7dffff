"""True nulls stay true once sites are combined. benchmarks/calibration.py has the whole grid."""

import numpy as np
import pytest

from benchmarks.calibration import BAR, draw, draw_cells, rejected
from benchmarks.collected import COLLECTED
from benchmarks.nulls import DESIGNS
from fedpc_sites.independence.catalogue import site_test

# 380 nulls at 30 sites, which leaves a standard error of a point.
LEEWAY = 0.01


@pytest.mark.parametrize(
    ("design", "given"),
    [
        ("linear", 3),
        ("binaries of 0.5%, strata", 0),
        ("binaries of 2%, strata", 0),
        ("binaries of 5%, strata", 3),
        ("two rare levels, strata", 1),
        ("one rare level of 3, strata", 3),
        ("logistic, 3%", 1),
        ("logistic, 30%", 3),
        ("linear and 1%", 1),
        ("linear and 4 levels", 3),
        ("squares", 1),
        ("saturating", 1),
        ("log-normal", 3),
        ("noise that fans out", 1),
        ("outliers", 1),
        ("binaries, logistic in squares", 1),
    ],
)
def test_few_nulls_are_rejected_and_effects_are_found(design, given):
    cells = draw_cells(DESIGNS[design], "auto", 200, given, np.random.default_rng(0))
    assert max(cell.size for cell in cells.values()) <= BAR + LEEWAY
    assert min(rejected(cells[combine, 30].effects) for combine in ("fisher", "signed")) > 0.5


@pytest.mark.parametrize("rows", [100, 500])
def test_three_saturating_curves_are_followed(rows):
    cells = draw_cells(DESIGNS["saturating"], "auto", rows, 3, np.random.default_rng(0), (30,))
    assert max(cell.size for cell in cells.values()) <= BAR + LEEWAY


@pytest.mark.parametrize("design", COLLECTED)
def test_nulls_hold_however_the_rows_were_collected(design):
    rng, log_p = np.random.default_rng(0), []
    for _ in range(10):
        sample, queries, joined = draw(COLLECTED[design], 200, 1, rng)
        log_p.append(site_test("auto").log_p(sample, queries).value)
    evidence = -np.array(log_p)
    # Fisher's method adds up -log p, whose mean is 1 if the test is exact.
    assert evidence[:, ~joined].mean() < 1.07 < evidence[:, joined].mean()


def test_curved_nulls_do_break_a_linear_test():
    cells = draw_cells(DESIGNS["squares"], "fisher-z", 100, 1, np.random.default_rng(0), (8,))
    assert cells["fisher", 8].size > 0.9
