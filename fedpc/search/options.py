"""The options that all searches take, and the progress that they report."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from fedpc.base.errors import InputError
from fedpc.knowledge.background import Knowledge

if TYPE_CHECKING:
    from fedpc.search.cache import AnswerCache


@dataclass(frozen=True)
class Progress:
    """Where a search stands. `tests_left` bounds the present stage, not the whole search."""

    stage: str
    edges: int
    tests: int
    tests_left: int


class Options(TypedDict, total=False):
    """The keyword arguments that searches share.

    fdr: The largest expected share of false edges (0.1). It sets the level of the tests.
    alpha: A fixed level in its place: a combined p-value above it separates two variables.
    max_depth: The largest conditioning set (no limit).
    time_limit: Seconds after which the search returns what it has (none).
    max_tests: The budget of conditional tests (see `run.default_budget`).
    knowledge: Tiers, forbidden and required edges.
    progress: Called between batches.
    stop: Set it, from a signal handler or a thread, to get the partial result.
    cache: The answers of earlier searches on the same tester, which are not asked for again.
    """

    fdr: float | None
    alpha: float | None
    max_depth: int | None
    time_limit: float | None
    max_tests: int | None
    knowledge: Knowledge | None
    progress: Callable[[Progress], None] | None
    stop: threading.Event | None
    cache: "AnswerCache | None"


def require_valid_options(
    alpha: float | None = None, fdr: float | None = None, **limits: float | None
) -> None:
    """Raise an `InputError` unless there is one level at most, and each limit is 0 or more."""
    for name, level in (("alpha", alpha), ("fdr", fdr)):
        if level is not None and not 0 < level < 1:
            raise InputError(f"{name} must lie between 0 and 1; got {level}.")
    if alpha and fdr:
        raise InputError("alpha fixes the level of the tests, and fdr chooses it. Give only one.")
    for name, limit in limits.items():
        if limit is not None and not 0 <= limit < math.inf:
            raise InputError(f"{name} must be 0 or more; got {limit}.")
