"""The names that options accept, default first. Light enough for ``--help`` to import."""

from collections.abc import Collection

from fedpc.errors import InputError

METHODS = ("pc", "fci", "dci", "undirected", "ges")
TESTS = ("auto", "fisher-z", "chi2", "chi2-adjusted", "g2", "mixed", "timeseries")
COMBINERS = ("fisher", "tippett", "worsley-friston", "stouffer", "mudholkar-george", "average")
RUNTIMES = ("ray", "inprocess")


def require_choice(option: str, value: str, allowed: Collection[str]) -> None:
    """Raise an `InputError` unless `value` is one of those allowed."""
    if value not in allowed:
        raise InputError(f"{option} must be one of {', '.join(allowed)}; got {value!r}.")
