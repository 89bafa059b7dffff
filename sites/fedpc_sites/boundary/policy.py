"""A site's rules: what it answers, how much, and until when. Nothing on the wire can set them."""

import os
import re
from datetime import date
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from fedpc.base.choices import installed_tests, require_choice
from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import StrPath, read_text
from fedpc.base.names import loose_key
from fedpc.pooling.combiners import COMBINERS
from fedpc.queries.reasons import Reason
from fedpc.questions import question_names
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_sites.boundary.messages import Description, Request

_NO_LIMIT = 10**18
Count = Annotated[int, Meta(ge=0, le=_NO_LIMIT)]
Ratio = Annotated[float, Meta(ge=0, le=1e9)]
_FEWEST_SUBJECTS = 3

# Spelt out, so that a test or combiner that a later release adds stays off until a site lists it.
DEFAULT_TESTS = ("auto", "fisher-z", "chi2", "chi2-adjusted", "g2", "mixed", "timeseries")
_COMBINERS = ("fisher", "tippett", "worsley-friston", "stouffer", "mudholkar-george", "average")


class Policy(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The keys of a policy file, with the defaults that `fedpc-site serve` applies.

    The defaults never grow: an upgrade makes a site disclose no new kind of number.

    Attributes:
        variables: The only columns to offer. The names of the others stay at the site.
        phenotypes: The only columns of the table of participants that a contrast may name.
        questions: The kinds of question to answer.
        tests: The tests that may be asked for. "auto" is a name like the others.
        combiners: How the site's samples may be combined.
        scores: Whether to return the gains that GES and BOSS need.
        subsamples: Whether to answer from random halves, as --bootstrap needs.
        min_rows: The fewest people with complete rows that an answer of a sample may rest on.
        min_level: The fewest of them in a level, and apart from a column's commonest value.
        min_cell: The fewest in a non-empty cell of the table of a query's discrete variables.
        rows_per_parameter: The fewest for each parameter of a query's model.
        rows_per_level: The fewest for each level of a variable.
        min_subjects: The fewest subjects behind an answer, and in each group that it compares.
            None means 3 where samples are people. A number holds for samples of any kind.
        max_depth: The largest conditioning set.
        max_levels: The most levels that a discrete variable may have.
        rounding: The step to which a sample's log p-values are rounded. Other steps follow from it.
        budget: How many questions to take in all.
        expires: The last day on which to answer, by the site's clock.
        masked: Answer only under masks. The invitation to a masked study sets this too.
        min_sites: The fewest sites in a masked sum: in the roster, and holding a query's variables.
        peers: The public keys of the only sites to share masks with.
        summaries: Which files `fedpc-site summarise` may write.
        epsilon_budget: The most that the epsilons of all private summaries may add up to.
        delta_budget: Likewise, their deltas.
    """

    variables: tuple[str, ...] | None = None
    phenotypes: tuple[str, ...] | None = None
    questions: tuple[str, ...] = ("test", "score")
    tests: tuple[str, ...] = DEFAULT_TESTS
    combiners: tuple[str, ...] = _COMBINERS
    scores: bool = True
    subsamples: bool = True
    min_rows: Count = 10
    min_level: Count = 3
    min_cell: Count = 0
    rows_per_parameter: Ratio = 3.0
    rows_per_level: Ratio = 3.0
    min_subjects: Count | None = None
    max_depth: Count = 30
    max_levels: Count = 40
    rounding: Annotated[float, Meta(ge=0, le=100)] = 0.1
    budget: Count = 50_000_000
    expires: date | None = None
    masked: bool = False
    min_sites: Annotated[int, Meta(ge=1, le=_NO_LIMIT)] = 3
    peers: tuple[str, ...] | None = None
    summaries: Literal["any", "private", "none"] = "any"
    epsilon_budget: Ratio = 10.0
    delta_budget: Annotated[float, Meta(ge=0, le=1)] = 1e-5

    def __post_init__(self) -> None:
        if self.variables is not None and not self.variables:
            raise InputError("variables is empty. Name the columns to offer, or drop the key")
        for peer in self.peers or ():
            if not re.fullmatch("[0-9a-f]{64}", peer.strip().lower()):
                raise InputError("Each of peers is the 64 characters that `fedpc-site key` prints")
        for question in self.questions:
            require_choice("Each of questions", question, question_names())
        for test in self.tests:
            if test not in DEFAULT_TESTS:
                require_choice("Each of tests", test, installed_tests())
        for combiner in self.combiners:
            if combiner in question_names():
                raise InputError(f"{combiner!r} discloses more than p-values: list it in questions")
            require_choice("Each of combiners", combiner, COMBINERS)

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read a TOML file, or raise an `InputError` that names the line or the key."""
        with errors_at(f"Policy file {os.fspath(path)!r}"):
            try:
                keys = msgspec.toml.decode(read_text(path))
                # Such a file has always meant p-values only, and an upgrade must not widen it.
                if keys.get("rounding") and not keys.keys() & {"questions", "scores"}:
                    keys["scores"] = False
                return msgspec.convert(keys, cls)
            except msgspec.DecodeError as error:
                known = ", ".join(cls.__struct_fields__)
                hint = f" The keys are {known}." if "unknown field" in str(error) else ""
                raise InputError(f"{str(error).rstrip('.')}.{hint}") from None

    @classmethod
    def unrestricted(cls) -> Self:
        """Return the rules of a local run that was given none."""
        return cls(
            questions=question_names(),
            tests=installed_tests(),
            combiners=tuple(COMBINERS),
            min_rows=0,
            min_level=0,
            rows_per_parameter=0,
            rows_per_level=0,
            min_subjects=0,
            rounding=0,
            max_depth=_NO_LIMIT,
            max_levels=_NO_LIMIT,
        )

    def refusal(self, request: Request, site: Description) -> Reason | None:
        """Tell why a question is not answered, whatever it is asked about."""
        question = request.question
        if isinstance(question, Score) and not self.scores:
            return Reason.POLICY_SCORE
        if question.name not in self.questions:
            return Reason.NOT_OPTED_IN
        if question.test not in self.tests:
            return Reason.POLICY_TEST if question.test in DEFAULT_TESTS else Reason.NOT_OPTED_IN
        if isinstance(question, Independence) and question.combine not in self.combiners:
            return Reason.POLICY_COMBINER
        offered = question.phenotypes if self.phenotypes is None else self.phenotypes
        if set(map(loose_key, question.phenotypes)) - set(map(loose_key, offered)):
            return Reason.POLICY_PHENOTYPE
        of_halves = request.queries.draw is not None
        if of_halves and not self.subsamples:
            return Reason.POLICY_SUBSAMPLE
        # An extreme is one subject's own value, and sums over many halves can be solved for each.
        extreme = any(it.reduction in (np.minimum, np.maximum) for it in question.fields.values())
        if (extreme or of_halves) and self.fewest_subjects(site.has_subjects(question)) > 1:
            return Reason.SINGLE_SUBJECTS
        return None

    def fewest_subjects(self, samples_are_people: bool) -> int:
        if self.min_subjects is None:
            return _FEWEST_SUBJECTS * samples_are_people
        return self.min_subjects

    @property
    def answered(self) -> list[str]:
        """The questions that are listed, and that no other key rules out."""
        return [name for name in self.questions if name != "score" or self.scores]

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and date.today() > self.expires
