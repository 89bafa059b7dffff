"""How names of variables are matched, sorted and shown."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from fedpc.base.errors import InputError


@lru_cache(1 << 15)
def match_key(name: str) -> str:
    """Return what two spellings of one name share: case and spacing do not count.

    >>> match_key(" PIP2") == match_key("pip2")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def loose_key(name: str) -> str:
    """Return a `match_key` in which an underscore stands for a space, as `locate` lets it."""
    return match_key(name).replace("_", " ")


@lru_cache(1 << 15)
def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """Sort X2 before X10."""
    parts = re.split(r"([0-9]{1,18})", match_key(name))
    return tuple(int(part) if at % 2 else part for at, part in enumerate(parts)), name


def locate(wanted: Iterable[str], names: Sequence[str], *, where: str) -> list[int]:
    """Return the position in `names` of each wanted name.

    Tetrad's files cannot hold a space in a name, so an underscore may stand for one.

    Raises:
        InputError: A name is unknown. The message starts with `where` and offers the nearest.
    """
    positions = {match_key(name).replace(" ", "_"): at for at, name in enumerate(names)}
    positions |= {match_key(name): at for at, name in enumerate(names)}
    found = []
    for name in wanted:
        key = match_key(name)
        if key not in positions:
            nearest = difflib.get_close_matches(key, positions, n=1, cutoff=0)
            hint = f" The nearest name is {names[positions[nearest[0]]]!r}." if nearest else ""
            raise InputError(f"{where}: there is no variable {name!r}.{hint}")
        found.append(positions[key])
    return found


def printable(text: str) -> str:
    """Return text on one line, without the control characters that a terminal would obey."""
    return " ".join(re.sub("[\x00-\x1f\x7f-\x9f\ufeff]", " ", text).split())


def listed(items: Iterable[str], most: int = 8) -> str:
    """Join items for a message, counting those that do not fit.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    shown = list(items)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(number: int, noun: str) -> str:
    """Write a number with its noun: '1 pair', '1,200 pairs'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def numeral(value: float) -> str:
    """Write a value as it was likely typed, even if it was stored in single precision.

    >>> numeral(63.0), numeral(-99.90000153), numeral(20240131.0)
    ('63', '-99.9', '20240131')
    """
    return f"{value:.15g}" if value % 1 == 0 else f"{value:.7g}"
