"""Numbers at a precision far below their sampling error, and too coarse to solve for counts.

A sample's own numbers are rounded before any parameter of the coordinator's touches them, so asking
again with another penalty, combiner or weight tells nothing more.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats

# From twice this on, the step of a statistic doubles whenever the statistic does. A table has few
# possible statistics, so its steps must soon be as large as the difference that one person makes.
_LARGE, _LARGE_FOR_A_TABLE = 4.0, 0.5
# For the same reason, a discrete variable's likelihoods have steps of this many times the usual.
_FOR_A_DISCRETE_FAMILY = 10.0


class Scale(NamedTuple):
    """How one number is rounded.

    Attributes:
        grid: A "statistic" goes to the middle of its step, which grows with its size. The "even"
            and "family" grids have the multiples of the step, and "ratio" has them for logarithms.
        share: The step, as a share of the policy's `rounding`.
        per: The name of an earlier number, in units of which this one is rounded.
    """

    grid: Literal["statistic", "even", "family", "ratio", "exact"]
    share: float = 1.0
    per: str | None = None


STATISTIC = Scale("statistic")
# For flags, and for what is coarse already.
EXACT = Scale("exact")
ERROR = Scale("ratio", 0.25)
ESTIMATE = Scale("even", 0.5, per="error")
# A count's root has a standard error of a half, so the count gets steps of half of its own.
ROOT_OF_A_COUNT = Scale("even", 2.5)
# Likelihoods are subtracted from each other, so a large one needs the same step as a small one.
LIKELIHOOD = Scale("family")


def rounded(
    numbers: Mapping[str, Floats],
    scales: Mapping[str, Scale],
    step: float,
    *,
    discrete: tuple[Bools | bool, Bools | bool] = (False, False),
    jitter: int = 0,
) -> dict[str, Floats]:
    """Round each number on its scale. One that has none declared is a `STATISTIC`.

    Args:
        numbers: One sample's, by name.
        scales: By the same names.
        step: The policy's `rounding`.
        discrete: Where x is, and where y is.
        jitter: A secret that moves each number off the grid by up to a quarter of a step. A sum of
            a few grid points, each transformed, would otherwise have only one set of terms.

    >>> rounded({"evidence": np.array([0.0, 2.34, 333.3])}, {}, 0.1)["evidence"].round(2).tolist()
    [0.05, 2.35, 336.0]
    """
    done: dict[str, Floats] = {}
    large = np.where(discrete[0] & discrete[1], _LARGE_FOR_A_TABLE, _LARGE)
    with np.errstate(all="ignore"):
        for name, values in numbers.items():
            grid, share, per = scales.get(name, STATISTIC)
            width = step * share * (done[per] if per else 1.0)
            shift = _shifts(values, jitter) if jitter else 0.0
            if grid == "statistic":
                width = np.ldexp(width, np.maximum(np.frexp(values / large)[1] - 1, 0))
                size = (np.floor(np.abs(values) / width) + 0.5 + shift) * width
                values = np.where(values < 0, -size, size)
            elif grid in ("even", "family"):
                width = width * np.where(
                    discrete[1] & (grid == "family"), _FOR_A_DISCRETE_FAMILY, 1
                )
                values = (np.rint(values / width) + shift) * width
            elif grid == "ratio":
                values = np.exp((np.rint(np.log(values) / width) + shift) * width)
            done[name] = values
    return done


def _shifts(values: Floats, secret: int) -> Floats:
    """Hash each number's leading digits, so that asking again gives nothing to average."""
    bits = values.astype(np.float32).view(np.uint32).astype(np.uint64)
    for _ in range(3):
        bits = (bits ^ bits >> np.uint64(29)) * np.uint64(secret | 1)
    return (bits / 2.0**64 - 0.5) / 2
