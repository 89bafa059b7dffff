"""Tetrad's knowledge files.

After an optional ``/knowledge`` come sections, each under its heading:

- ``addtemporal``: a line for each tier, which starts with its number. A ``*`` after the number
  forbids edges within the tier, and a ``-`` lets it cause the next tier only.
- ``tierstructure NAME``: a further set of tiers, which forbids the edges that run against it.
- ``forbiddirect``, ``requiredirect``: a line for each edge, cause then effect.
- ``forbiddengroup``, ``requiredgroup``: a line of causes, then a line of their effects, and so on.

Under ``/knowledge comma``, commas separate the names in place of spaces.
"""

import os
import re
import shlex
from itertools import product
from typing import NamedTuple

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, read_text

Pair = tuple[str, str]

_HEADINGS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")


class _Line(NamedTuple):
    text: str
    where: str
    commas: bool

    def names(self) -> list[str]:
        lexer = shlex.shlex(self.text, posix=True)
        lexer.whitespace_split, lexer.quotes, lexer.commenters, lexer.escape = True, '"', "", ""
        lexer.whitespace = "," if self.commas else lexer.whitespace + "\N{NO-BREAK SPACE}"
        try:
            return [name.strip() for name in lexer if name.strip()]
        except ValueError:
            raise InputError(f"{self.where}: a quote is not closed.") from None


class _Tier(NamedTuple):
    names: list[str]
    flags: set[str]


def read_knowledge(path: StrPath) -> tuple[list[list[str]], list[Pair], list[Pair], list[int]]:
    """Return the fields of a `Knowledge`, in their order.

    Raises:
        InputError: The file is missing or malformed.
    """
    sections = _sections(path)
    tiers = _tiers(sections.pop("addtemporal", []))
    forbidden = _edges(sections.pop("forbiddirect", []))
    forbidden += _groups(sections.pop("forbiddengroup", [])) + _beyond_the_next(tiers)
    required = _edges(sections.pop("requiredirect", []))
    required += _groups(sections.pop("requiredgroup", []))
    for structure in map(_tiers, sections.values()):
        forbidden += _against(structure) + _beyond_the_next(structure)
    closed = [at for at, tier in enumerate(tiers) if "*" in tier.flags]
    return [tier.names for tier in tiers], forbidden, required, closed


def _sections(path: StrPath) -> dict[str, list[_Line]]:
    sections: dict[str, list[_Line]] = {}
    section, commas = None, False
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        where, words = f"Knowledge file {os.fspath(path)!r}, line {number}", line.lower().split()
        if not words or words[0].startswith("//"):
            continue
        if words[0] == "/knowledge":
            commas = "comma" in words
        elif len(words) == 1 and words[0] in _HEADINGS:
            section = sections.setdefault(words[0], [])
        elif words[0] == "tierstructure":
            section = sections[where] = []
        elif section is None:
            raise InputError(f"{where}: expected a heading, one of {', '.join(_HEADINGS)}.")
        else:
            section.append(_Line(line.strip(), where, commas))
    return sections


def _tiers(lines: list[_Line]) -> list[_Tier]:
    tiers: dict[int, _Tier] = {}
    for line in lines:
        if not (parts := re.fullmatch(r"([0-9]{1,6})([*-]{0,2})(\s.*|)", line.text)):
            raise InputError(f"{line.where}: a tier starts with its number, such as 1, 1* or 1-.")
        tier = tiers.setdefault(int(parts[1]), _Tier([], set()))
        tier.flags.update(parts[2])
        tier.names.extend(line._replace(text=parts[3]).names())
    return [tiers[number] for number in sorted(tiers)]


def _edges(lines: list[_Line]) -> list[Pair]:
    edges = []
    for line in lines:
        if len(names := line.names()) != 2:
            raise InputError(
                f"{line.where}: expected two names, cause then effect, and found {len(names)}. "
                f"Put a name that has {'commas' if line.commas else 'spaces'} in double quotes."
            )
        edges.append((names[0], names[1]))
    return edges


def _groups(lines: list[_Line]) -> list[Pair]:
    if len(lines) % 2:
        raise InputError(f"{lines[-1].where}: a group's causes need a line of effects after them.")
    groups = zip(lines[::2], lines[1::2], strict=True)
    return [(a, b) for up, down in groups for a, b in product(up.names(), down.names()) if a != b]


def _beyond_the_next(tiers: list[_Tier]) -> list[Pair]:
    return [
        pair
        for at, tier in enumerate(tiers)
        if "-" in tier.flags
        for later in tiers[at + 2 :]
        for pair in product(tier.names, later.names)
    ]


def _against(tiers: list[_Tier]) -> list[Pair]:
    return [
        pair
        for at, tier in enumerate(tiers)
        for earlier in tiers[: at + ("*" in tier.flags)]
        for pair in product(tier.names, earlier.names)
    ]
