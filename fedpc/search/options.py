"""The options that all searches take, and the progress that they report."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from fedpc.base.errors import InputError
from fedpc.knowledge.background import Knowledge


@dataclass(frozen=True)
class Progress:
    """Where a search stands. `tests_left` bounds the present stage, not the whole search."""

    stage: str
    edges: int
    tests: int
    tests_left: int


class Options(TypedDict, total=False):
    """The keyword arguments that searches share.

    alpha: Two variables count as independent when the combined p-value exceeds it (0.05).
    max_depth: The largest conditioning set (no limit).
    time_limit: Seconds after which the search returns what it has (none).
    max_tests: The budget of conditional tests (see `run.default_budget`).
    knowledge: Tiers, forbidden and required edges.
    progress: Called between batches.
    stop: Set it, from a signal handler or a thread, to get the partial result.
    """

    alpha: float
    max_depth: int | None
    time_limit: float | None
    max_tests: int | None
    knowledge: Knowledge | None
    progress: Callable[[Progress], None] | None
    stop: threading.Event | None


def require_valid_options(alpha: float = 0.05, **limits: float | None) -> None:
    """Raise an `InputError` unless alpha is a level and each limit is a finite, unsigned number."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1; got {alpha}.")
    for name, limit in limits.items():
        if limit is not None and not 0 <= limit < math.inf:
            raise InputError(f"{name} must be 0 or more; got {limit}.")
