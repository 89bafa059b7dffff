"""What a site and a coordinator say to each other, and the checks on all that arrives.

A site sends a `Post` over HTTPS, and the response is its next `Order`. The coordinator holds the
response until it has something to say, so a round costs one round trip. Messages are MessagePack
with a fixed schema, and arrays are their little-endian bytes: no code, no path, no compression.
"""

from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from fedpc.choices import COMBINERS, TESTS
from fedpc.names import match_key
from fedpc.queries import PAD, Queries
from fedpc_sites.boundary.messages import (
    MAX_POSITIONS,
    MAX_QUERIES,
    Description,
    Reason,
    Reply,
    Request,
    highest_statistic,
)
from fedpc_sites.study.invitation import Identifier, SiteName
from fedpc_sites.study.storage import Versioned

VERSION = 1
PATH = "/fedpc"
MEDIA_TYPE = "application/vnd.msgpack"
MAX_POST_BYTES = 8 << 20
MAX_ORDER_BYTES = 40 << 20
# Proxies close a connection that is silent for a minute or so.
HOLD_SECONDS = 15

_MAX_VARIABLES = np.iinfo(np.int16).max
_MAX_NAME_LENGTH = 1000
_MAX_STATISTIC = 1e18
_REPLY_TYPES = ("<f8", "<i4", "<f4", "u1")
_IS_REASON = np.isin(np.arange(256), list(Reason))


class Malformed(Exception):
    """A message is refused. The text is ours, and quotes nothing of the message."""


class _Body(Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower):
    pass


class Hello(_Body, frozen=True):
    """Site: this is what I hold."""

    description: Description


class Poll(_Body, frozen=True):
    """Site: I have nothing to do."""


class Working(_Body, frozen=True):
    """Site: I am still at the last batch."""


class Failure(_Body, frozen=True):
    """Site: I could not answer. The cause stays with me, since it may quote a cell."""


class Answer(_Body, frozen=True):
    """Site: the four arrays of my `Reply` to a batch.

    The last three are usually the same for every query, and then hold that value once.
    """

    run: Identifier
    number: int
    arrays: tuple[bytes, bytes, bytes, bytes]


class Introduce(_Body, frozen=True):
    """Coordinator: I do not know you yet."""


class Wait(_Body, frozen=True):
    """Coordinator: nothing to do; ask again."""


class Finished(_Body, frozen=True):
    """Coordinator: this run has its result."""


class Batch(_Body, frozen=True):
    """Coordinator: a `Request`. `positions` has `width` rows: x, y, then the members of Z."""

    run: Identifier
    number: int
    test: str
    combine: str
    penalty: float | None
    width: Annotated[int, Meta(ge=2, le=_MAX_VARIABLES)]
    positions: bytes
    draws: bytes | None

    @property
    def size(self) -> int:
        return len(self.positions) // (2 * self.width)


SiteSays = Hello | Poll | Working | Failure | Answer
CoordinatorSays = Introduce | Wait | Finished | Batch


class Post(Versioned, kw_only=True, forbid_unknown_fields=True):
    site: SiteName
    fingerprint: Annotated[str, Meta(max_length=64)]
    body: SiteSays


class Order(Versioned, kw_only=True, forbid_unknown_fields=True):
    body: CoordinatorSays


Message = TypeVar("Message", Post, Order)


def encode_post(site: str, fingerprint: str, body: SiteSays) -> bytes:
    return msgspec.msgpack.encode(
        Post(format=VERSION, site=site, fingerprint=fingerprint, body=body)
    )


def encode_order(body: CoordinatorSays) -> bytes:
    return msgspec.msgpack.encode(Order(format=VERSION, body=body))


def decode_post(content: bytes) -> Post:
    """Read what a site sent, or raise `Malformed`. `reply_of` checks an answer's numbers."""
    post = _decode(content, Post, MAX_POST_BYTES)
    if isinstance(post.body, Hello):
        _check_description(post.body.description)
    return post


def decode_order(content: bytes) -> CoordinatorSays:
    """Read what a coordinator sent, or raise `Malformed`. `request_of` checks a batch."""
    return _decode(content, Order, MAX_ORDER_BYTES).body


def batch_of(request: Request, run: str, number: int) -> Batch:
    queries = request.queries
    table = np.vstack([queries.x, queries.y, queries.given.T]).astype("<i2")
    draws = None if queries.draw is None else queries.draw.astype("<i8").tobytes()
    penalty = None if request.penalty is None else float(request.penalty)
    return Batch(
        run, number, request.test, request.combine, penalty, len(table), table.tobytes(), draws
    )


def request_of(batch: Batch, variables: int) -> Request:
    """Unpack a batch for a site with so many variables. Kernels trust what passes here."""
    _require(batch.test in TESTS and batch.combine in COMBINERS, "an unknown test or combiner")
    _require(batch.penalty is None or 0 <= batch.penalty < 1e9, "an impossible penalty")
    size = batch.size
    _require(0 < size <= min(MAX_QUERIES, MAX_POSITIONS // batch.width), "a batch of a wrong size")
    table = _array(batch.positions, "<i2", batch.width * size).reshape(batch.width, size)
    known = table[:2].min() >= 0 and table.min() >= PAD and table.max() < variables
    _require(known, "a variable that is not offered")
    ordered = np.sort(table, axis=0)
    repeated = (ordered[1:] == ordered[:-1]) & (ordered[1:] != PAD)
    _require(not repeated.any(), "a query that names a variable twice")
    # Kernels size their work space by the width, so padding goes last and no further than needed.
    padding = table == PAD
    if (padding[:-1] > padding[1:]).any():
        table = np.take_along_axis(table, np.argsort(padding, axis=0, kind="stable"), axis=0)
    table = table[(table != PAD).any(axis=1)]
    x, y, given = (part.astype(np.int32, order="C") for part in (table[0], table[1], table[2:].T))
    draws = None if batch.draws is None else _array(batch.draws, "<i8", size)
    return Request(Queries(x, y, given, draws), batch.test, batch.combine, batch.penalty)


def answer_of(reply: Reply, batch: Batch) -> Answer:
    fields = [
        reply.statistic,
        *(each[:1] if (each == each[0]).all() else each for each in reply[1:]),
    ]
    statistic, samples, rows, reason = (
        field.astype(kind).tobytes() for field, kind in zip(fields, _REPLY_TYPES, strict=True)
    )
    return Answer(batch.run, batch.number, (statistic, samples, rows, reason))


def unpacked(answer: Answer, batch: Batch) -> Reply:
    fields = []
    for at, (content, kind) in enumerate(zip(answer.arrays, _REPLY_TYPES, strict=True)):
        once = at > 0 and len(content) == np.dtype(kind).itemsize
        fields.append(_array(content * batch.size if once else content, kind, batch.size))
    return Reply(*fields)


def reply_of(answer: Answer, batch: Batch, site: Description) -> Reply:
    """Unpack an answer, unless no data of this description could give it."""
    statistic, samples, rows, reason = reply = unpacked(answer, batch)
    _require(samples.min() >= 0 and samples.max() <= site.samples, "an impossible sample count")
    _require(rows.min() >= 0 and rows.max() <= site.rows, "an impossible row count")
    _require(_IS_REASON[reason].all(), "an unknown reason")
    consistent = np.where(
        samples > 0,
        np.abs(statistic) < _MAX_STATISTIC,
        np.isnan(statistic) & (reason != Reason.ANSWERED) & (rows == 0),
    )
    _require(consistent.all(), "a statistic that does not fit its sample count")
    if batch.penalty is None:
        ceiling = highest_statistic(batch.combine, samples) + 1e-9 * samples
        _require(not (statistic > ceiling).any(), "a p-value above 1")
    return reply


def _decode(content: bytes, kind: type[Message], limit: int) -> Message:
    _require(len(content) <= limit, "a message beyond the size limit")
    try:
        version = msgspec.msgpack.decode(content, type=Versioned).format
        _require(version == VERSION, "another version of the protocol")
        return msgspec.msgpack.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Malformed("a message that does not follow the protocol") from None


def _check_description(site: Description) -> None:
    names = [variable.name for variable in site.variables]
    noted = [text for note in site.notes for text in note.columns + note.files]
    _require(1 <= site.samples < 1 << 24 and 0 <= site.rows < 1 << 48, "an impossible size")
    _require(max(len(names), len(noted) // 3) <= _MAX_VARIABLES, "too many variables")
    _require(all(map(_is_plain, names + noted)), "a name that is empty, too long or not text")
    _require(len(set(map(match_key, names))) == len(names), "two variables of one name")


def _is_plain(name: str) -> bool:
    """Control characters would reach the analyst's terminal."""
    controls = any(char < " " or "\x7f" <= char <= "\x9f" for char in name)
    return 0 < len(name) <= _MAX_NAME_LENGTH and not controls


def _array(content: bytes, kind: str, size: int) -> Any:
    _require(len(content) == size * np.dtype(kind).itemsize, "an array of the wrong length")
    return np.frombuffer(content, kind).copy()


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Malformed(otherwise)
