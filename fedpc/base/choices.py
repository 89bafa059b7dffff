"""The names that options accept, default first. Light enough for ``--help`` to import."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from fedpc.base.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

METHODS = ("pc", "fci", "dci", "undirected", "ges", "boss", "boss-fci")
TESTS = ("auto", "fisher-z", "chi2", "chi2-adjusted", "g2", "mixed", "timeseries", "flexible")
COMBINERS = ("fisher", "tippett", "worsley-friston", "stouffer", "mudholkar-george", "average")
# These take the place of a combiner, but need more than p-values: each is a question of its own.
COMBINING_QUESTIONS = ("signed", "subjects")
SCORES = ("bic", "bayesian")
RUNTIMES = ("ray", "inprocess")


@cache
def added_tests() -> "EntryPoints":
    """Return the tests that other packages have installed here."""
    from importlib.metadata import entry_points

    return entry_points(group="fedpc.tests")


def installed_tests() -> tuple[str, ...]:
    """Return the built-in tests, and those added here."""
    return (*TESTS, *sorted(added_tests().names.difference(TESTS)))


def require_choice(option: str, value: str, allowed: Collection[str]) -> None:
    """Raise an `InputError` unless `value` is one of those allowed."""
    if value not in allowed:
        raise InputError(f"{option} must be one of {', '.join(allowed)}; got {value!r}.")
