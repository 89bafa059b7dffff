"""The messages of format 1 that carry data. Journals and audit logs hold them: change none.

They are still used for all that they can carry, so released sites and coordinators take part.
"""

from typing import Self

import numpy as np
from msgspec import Struct

from fedpc.queries.batches import Queries
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Reply
from fedpc.questions import Question
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_sites.boundary import released
from fedpc_sites.boundary.messages import Description, Kind, Request, Variable
from fedpc_sites.boundary.notes import Note
from fedpc_sites.boundary.wire import packing
from fedpc_sites.boundary.wire.packing import Body, Width, require
from fedpc_sites.study.invitation import Identifier

_NEAREST_REASON = np.where(np.arange(256) < FIRST_REFUSAL, Reason.SPARSE, Reason.POLICY_TEST)
_NEAREST_REASON[Reason.POLICY_SUBJECTS] = Reason.POLICY_ROWS
# A released coordinator asks no more of a site whose term has ended.
_NEAREST_REASON[Reason.MASKS_REQUIRED] = Reason.EXPIRED
_NEAREST_REASON[list(released.REASONS)] = released.REASONS


class _Variable(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    kind: Kind
    numeric: bool


class _Note(Struct, frozen=True, forbid_unknown_fields=True):
    topic: str
    columns: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


class _Description(Struct, frozen=True, forbid_unknown_fields=True):
    variables: tuple[_Variable, ...]
    samples: int
    rows: int
    notes: tuple[_Note, ...] = ()
    fingerprint: str = ""


class Hello(Body, frozen=True):
    """Site: this is what I hold."""

    description: _Description

    @classmethod
    def of(cls, site: Description) -> Self:
        variables = tuple(_Variable(it.name, it.kind, it.numeric) for it in site.variables)
        notes = tuple(
            _Note(it.topic, it.columns, it.files)
            for it in site.notes
            if it.topic in released.TOPICS
        )
        return cls(_Description(variables, site.samples, site.rows, notes, site.fingerprint))

    @property
    def site(self) -> Description:
        said = self.description
        return Description(
            tuple(Variable(it.name, it.kind, it.numeric) for it in said.variables),
            said.samples,
            said.rows,
            tuple(Note(it.topic, it.columns, it.files) for it in said.notes),
            said.fingerprint,
            released.QUESTIONS,
            released.TESTS,
        )


class Answer(Body, frozen=True):
    """Site: my one statistic (NaN for none), and my samples, rows and reasons."""

    run: Identifier
    number: int
    arrays: tuple[bytes, bytes, bytes, bytes]

    def reply(self, request: Request) -> Reply:
        fields, size = request.question.fields, len(request.queries)
        require(len(fields) == 1, "an answer with other fields than were asked for")
        ((name, field),) = fields.items()
        statistic = packing.array_of(self.arrays[0], "<f8", size)
        samples, rows, reason = packing.unpacked_counts(self.arrays[1:], size)
        statistic[(samples == 0) & np.isnan(statistic)] = field.nothing
        return Reply({name: statistic}, samples, rows, reason)


class Batch(Body, frozen=True):
    """Coordinator: a test, or with a `penalty` a score."""

    run: Identifier
    number: int
    test: str
    combine: str
    penalty: float | None
    width: Width
    positions: bytes
    draws: bytes | None

    @staticmethod
    def can_ask(question: Question) -> bool:
        penalised = isinstance(question, Score) and question.penalty is not None
        return question.test in released.TESTS and (penalised or isinstance(question, Independence))

    @classmethod
    def of(cls, request: Request, run: str, number: int) -> Self:
        question, queries = request.question, request.queries
        if queries.selecting:
            queries = Queries(queries.x, queries.y, queries.given[:, :0], queries.draw)
        combine = question.combine if isinstance(question, Independence) else "fisher"
        penalty = float(question.penalty or 0) if isinstance(question, Score) else None
        return cls(run, number, question.test, combine, penalty, *packing.packed_queries(queries))

    @property
    def size(self) -> int:
        return len(self.positions) // (2 * self.width)

    def request(self, variables: int) -> Request:
        known = self.test in released.TESTS and self.combine in released.COMBINERS
        require(known, "an unknown test or combiner")
        require(self.penalty is None or 0 <= self.penalty < 1e9, "an impossible penalty")
        question = (
            Independence(test=self.test, combine=self.combine)
            if self.penalty is None
            else Score(test=self.test, penalty=self.penalty)
        )
        packed = self.width, self.positions, self.draws
        return Request(question, packing.unpacked_queries(*packed, question, variables))

    def answered(self, reply: Reply) -> Answer:
        (values,) = reply.values.values()
        statistic = np.where(reply.samples > 0, values, np.nan).astype("<f8").tobytes()
        samples, rows, reason = packing.packed_counts(
            reply.samples, reply.rows, _NEAREST_REASON[reply.reason]
        )
        return Answer(self.run, self.number, (statistic, samples, rows, reason))

    def declined(self, reason: Reason) -> Answer:
        return self.answered(Reply.abstaining(Independence().fields, self.size, reason))
