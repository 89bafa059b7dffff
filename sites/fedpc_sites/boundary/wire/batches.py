"""The messages that carry any question and its answer. Audit logs hold them: only add to them."""

from collections.abc import Iterable
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta

from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.questions import question_names, question_type
from fedpc_sites.boundary.messages import Description, Request, most_queries
from fedpc_sites.boundary.wire import packing
from fedpc_sites.boundary.wire.packing import Body, Width, require
from fedpc_sites.study.invitation import Identifier


class UnknownQuestion(Exception):
    """The coordinator asked something, or gave a parameter, that this site does not know."""


class Greeting(Body, frozen=True):
    """Site: this is what I hold, and what I can be asked."""

    site: Description


class Values(Body, frozen=True):
    """Site: the question's fields by name, and my samples, rows and reasons."""

    run: Identifier
    number: int
    fields: dict[str, bytes]
    counts: tuple[bytes, bytes, bytes]

    def reply(self, request: Request) -> Reply:
        asked = request.question.fields.keys()
        require(self.fields.keys() == asked, "an answer with other fields than were asked for")
        return self.unpacked(len(request.queries), asked)

    def unpacked(self, size: int, names: Iterable[str]) -> Reply:
        values = {name: packing.array_of(self.fields[name], "<f8", size) for name in names}
        return Reply(values, *packing.unpacked_counts(self.counts, size))


class Declined(Body, frozen=True):
    """Site: I turn the whole batch away, unread."""

    run: Identifier
    number: int
    reason: Reason

    def reply(self, request: Request) -> Reply:
        return request.refused(self.reason)


class Ask(Body, frozen=True):
    """Coordinator: a question by name, with its `parameters` in JSON, and its queries."""

    run: Identifier
    number: int
    question: str
    parameters: Annotated[bytes, Meta(max_length=1 << 16)]
    width: Width
    positions: bytes
    draws: bytes | None
    arguments: bytes | None
    selecting: bool

    @classmethod
    def of(cls, request: Request, run: str, number: int) -> Self:
        question, queries = request.question, request.queries
        return cls(
            run,
            number,
            question.name,
            msgspec.json.encode(question),
            *packing.packed_queries(queries),
            None if queries.argument is None else queries.argument.astype("<f8").tobytes(),
            queries.selecting,
        )

    @property
    def size(self) -> int:
        return len(self.positions) // (2 * self.width)

    def request(self, variables: int) -> Request:
        if self.question not in question_names():
            raise UnknownQuestion
        try:
            question = msgspec.json.decode(self.parameters, type=question_type(self.question))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise UnknownQuestion from None
        require(0 < self.size <= most_queries(question, self.width), "a batch of a wrong size")
        return Request(question, self.queries(variables))

    def queries(self, variables: int) -> Queries:
        asked = packing.unpacked_queries(self.width, self.positions, self.draws, variables)
        argument = None
        if self.arguments is not None:
            argument = packing.array_of(self.arguments, "<f8", len(asked))
            require(np.isfinite(argument).all(), "an argument that is no number")
        return Queries(asked.x, asked.y, asked.given, asked.draw, argument, self.selecting)

    def answered(self, reply: Reply) -> Values:
        fields = {name: values.astype("<f8").tobytes() for name, values in reply.values.items()}
        samples, rows, reason = packing.packed_counts(reply.samples, reply.rows, reply.reason)
        return Values(self.run, self.number, fields, (samples, rows, reason))

    def declined(self, reason: Reason) -> Declined:
        return Declined(self.run, self.number, reason)
