"""What a site and a coordinator say to each other.

A site sends a `Post` over HTTPS, and the response is its next `Order`. The coordinator holds the
response until it has something to say, so a round costs one round trip. Messages are MessagePack
with a fixed schema, and arrays are their little-endian bytes: no code, no path, no compression.

Each message goes in the oldest format that can carry it. A coordinator names its newest format in
a header, which a released site ignores, and a site shows its own by how it introduces itself.
"""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from fedpc.queries.replies import Reply
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.wire.checks import check_description, check_reply
from fedpc_sites.boundary.wire.format1 import Answer, Batch, Hello
from fedpc_sites.boundary.wire.format2 import Ask, Declined, Greeting, Values
from fedpc_sites.boundary.wire.masked import MaskedAsk, Roster, Share, WantRoster
from fedpc_sites.boundary.wire.packing import Body, Malformed, require
from fedpc_sites.study.invitation import SiteName
from fedpc_sites.study.storage import Versioned

__all__ = [
    "Answer",
    "Ask",
    "Batch",
    "Declined",
    "Greeting",
    "Hello",
    "Malformed",
    "MaskedAsk",
    "Roster",
    "Share",
    "Values",
    "WantRoster",
]

VERSION = 2
VERSION_HEADER = "Fedpc-Format"
PATH = "/fedpc"
MEDIA_TYPE = "application/vnd.msgpack"
MAX_POST_BYTES = 8 << 20
MAX_ORDER_BYTES = 40 << 20
# Proxies close a connection that is silent for a minute or so.
HOLD_SECONDS = 15


class Poll(Body, frozen=True):
    """Site: I have nothing to do."""


class Working(Body, frozen=True):
    """Site: I am still at the last batch."""


class Failure(Body, frozen=True):
    """Site: I could not answer. The cause stays with me, since it may quote a cell."""


class Introduce(Body, frozen=True):
    """Coordinator: I do not know you yet."""


class Wait(Body, frozen=True):
    """Coordinator: nothing to do; ask again."""


class Finished(Body, frozen=True):
    """Coordinator: this run has its result."""


AnyHello = Hello | Greeting
AnyBatch = Batch | Ask | MaskedAsk
PlainAnswer = Answer | Values | Declined
AnyAnswer = PlainAnswer | Share
SiteSays = AnyHello | Poll | Working | Failure | WantRoster | AnyAnswer
CoordinatorSays = Introduce | Wait | Finished | Roster | AnyBatch
_OF_FORMAT_1 = Hello | Poll | Working | Failure | Answer | Introduce | Wait | Finished | Batch


class Post(Versioned, kw_only=True, forbid_unknown_fields=True):
    site: SiteName
    fingerprint: Annotated[str, Meta(max_length=64)]
    body: SiteSays


class Order(Versioned, kw_only=True, forbid_unknown_fields=True):
    body: CoordinatorSays


Message = TypeVar("Message", Post, Order)


def format_of(body: Body) -> int:
    return 1 if isinstance(body, _OF_FORMAT_1) else VERSION


def encode_post(site: str, fingerprint: str, body: SiteSays) -> bytes:
    post = Post(format=format_of(body), site=site, fingerprint=fingerprint, body=body)
    return msgspec.msgpack.encode(post)


def encode_order(body: CoordinatorSays) -> bytes:
    return msgspec.msgpack.encode(Order(format=format_of(body), body=body))


def decode_post(content: bytes) -> Post:
    """Read what a site sent, or raise `Malformed`. `reply_of` checks an answer's numbers."""
    post = _decode(content, Post, MAX_POST_BYTES)
    if isinstance(post.body, AnyHello):
        check_description(post.body.site)
    return post


def decode_order(content: bytes) -> CoordinatorSays:
    """Read what a coordinator sent, or raise `Malformed`. A batch's `request` checks the rest."""
    return _decode(content, Order, MAX_ORDER_BYTES).body


def hello_of(site: Description, version: int) -> AnyHello:
    """Introduce a site to a coordinator whose newest format is `version`."""
    return Hello.of(site) if version == 1 else Greeting(site)


def batch_of(request: Request, run: str, number: int, version: int = VERSION) -> Batch | Ask:
    """Pack a request for a site whose newest format is `version`."""
    if Batch.can_ask(request.question) and (version == 1 or not request.queries.selecting):
        return Batch.of(request, run, number)
    return Ask.of(request, run, number)


def reply_of(answer: AnyAnswer, request: Request, site: Description) -> Reply:
    """Unpack an answer, unless no data of this description could give it."""
    if isinstance(answer, Share):
        raise Malformed("a masked answer to a plain batch")
    reply = answer.reply(request)
    check_reply(reply, request.question.fields, site.samples, site.rows)
    return reply


def _decode(content: bytes, kind: type[Message], limit: int) -> Message:
    require(len(content) <= limit, "a message beyond the size limit")
    try:
        version = msgspec.msgpack.decode(content, type=Versioned).format
        require(1 <= version <= VERSION, "another version of the protocol")
        return msgspec.msgpack.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Malformed("a message that does not follow the protocol") from None
