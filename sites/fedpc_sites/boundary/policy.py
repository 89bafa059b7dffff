"""A site's rules: what it answers, how much, and until when. Nothing on the wire can set them."""

import os
from datetime import date
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from fedpc.choices import COMBINERS, TESTS, require_choice
from fedpc.errors import InputError, errors_at
from fedpc.files import StrPath, read_text

Count = Annotated[int, Meta(ge=0, le=10**18)]


class Policy(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The keys of a policy file, with the defaults that `fedpc-site serve` applies.

    Attributes:
        variables: The only columns to offer. The names of the others stay at the site.
        tests: The tests that may be asked for. "auto" is a name like the others.
        combiners: How the site's samples may be combined.
        scores: Whether to return the BIC gains that GES needs.
        subsamples: Whether to answer from random halves, as --bootstrap needs.
        min_rows: The fewest complete rows of a sample that a test may rest on.
        min_cell: The fewest rows that a non-empty cell of a table, or a level, may hold.
        max_depth: The largest conditioning set.
        max_levels: The most levels that a discrete variable may have.
        rounding: Round each statistic to a multiple of this. It rules out scores, whose
            penalty could be varied to undo the rounding.
        budget: How many questions to take in all.
        expires: The last day on which to answer, by the site's clock.
    """

    variables: tuple[str, ...] | None = None
    tests: tuple[str, ...] = TESTS
    combiners: tuple[str, ...] = COMBINERS
    scores: bool = True
    subsamples: bool = True
    min_rows: Count = 10
    min_cell: Count = 0
    max_depth: Count = 30
    max_levels: Count = 40
    rounding: Annotated[float, Meta(ge=0, le=100)] = 0.0
    budget: Count = 50_000_000
    expires: date | None = None

    def __post_init__(self) -> None:
        if self.variables is not None and not self.variables:
            raise InputError("variables is empty. Name the columns to offer, or drop the key")
        for test in self.tests:
            require_choice("Each of tests", test, TESTS)
        for combiner in self.combiners:
            require_choice("Each of combiners", combiner, COMBINERS)

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read a TOML file, or raise an `InputError` that names the line or the key."""
        with errors_at(f"Policy file {os.fspath(path)!r}"):
            try:
                return msgspec.toml.decode(read_text(path), type=cls)
            except msgspec.DecodeError as error:
                keys = ", ".join(cls.__struct_fields__)
                hint = f" The keys are {keys}." if "unknown field" in str(error) else ""
                raise InputError(f"{str(error).rstrip('.')}.{hint}") from None

    @property
    def gives_scores(self) -> bool:
        return self.scores and not self.rounding

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and date.today() > self.expires
