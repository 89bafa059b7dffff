"""What a site can be asked. Each module of this package holds one question, and names it.

A question says what is asked, which numbers answer it, how they are finished and what they
disclose. The module of the same name in `fedpc_sites.answers` computes them. Everything in
between carries named arrays, and knows no question by name.
"""

import importlib
import pkgutil
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from fedpc.queries.batches import Queries
from fedpc.queries.replies import Fields, Replies, Reply


class Question(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A subclass adds its parameters as attributes, with bounds: they come from a stranger.

    Attributes:
        test: The run's independence test.
        discloses: What the fields tell of a site's data, in a sentence for a privacy officer.
        uses_test: The test computes the answer, and so must be able to.
        needs_every_sample: A total that lacks one sample's part is of no use.
        of_a_search: Z is a set, and searches ask it, so its answers are worth remembering.
        symmetric: x and y can change places.
        by_subject: The error comes from the spread between subjects, not from a law for the rows.
        extra_sites: Each of its sums is an equation in the sites' own numbers. Under masks it
            needs this many sites beyond a policy's `min_sites`, so that they cannot be solved.
    """

    test: str = "auto"

    discloses: ClassVar[str]
    uses_test: ClassVar[bool] = False
    needs_every_sample: ClassVar[bool] = False
    of_a_search: ClassVar[bool] = False
    symmetric: ClassVar[bool] = False
    by_subject: ClassVar[bool] = False
    extra_sites: ClassVar[int] = 3

    @property
    def name(self) -> str:
        """The name in a policy, on the wire and in the audit log."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def title(self) -> str:
        """What a message calls it, at the start of a sentence."""
        return f"The question {self.name!r}"

    @property
    def phenotypes(self) -> tuple[str, ...]:
        """The columns of the sites' tables of participants that the answer draws on."""
        return ()

    @property
    def fields(self) -> Fields:
        """The numbers that answer each query. A site sends these and no others."""
        raise NotImplementedError

    def finish(self, reply: Reply) -> Any:
        """Turn the reduced fields, of one site or of all, into what was asked for."""
        raise NotImplementedError


class Respondent(Protocol):
    """Whatever takes any question: a federation of sites."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The names that queries refer to by position."""

    @property
    def test_name(self) -> str:
        """The run's independence test, for `Question.test`."""

    def inquire(self, question: Question, queries: Queries) -> Replies:
        """Put a question to the sites that hold each query's variables."""


@cache
def question_names() -> tuple[str, ...]:
    """Return the names of all questions, without loading any."""
    return tuple(module.name for module in pkgutil.iter_modules(__path__))


@cache
def question_type(name: str) -> type[Question]:
    """Return the class of the question with one of the `question_names`."""
    return defined_in(importlib.import_module(f"{__name__}.{name}"), Question)


def defined_in(module: ModuleType, base: type) -> Any:
    """Return the one subclass that a module defines."""
    kinds = (it for it in vars(module).values() if isinstance(it, type) and issubclass(it, base))
    (kind,) = (it for it in kinds if it.__module__ == module.__name__)
    return kind
