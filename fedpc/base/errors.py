"""The two ways in which fedpc fails on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, option or argument is wrong. The message gives the place, cause and remedy."""


class RunError(RuntimeError):
    """The input was fine, but the run could not go on: a site or Ray failed."""


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Put the place in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
