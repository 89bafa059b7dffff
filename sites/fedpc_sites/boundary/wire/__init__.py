"""What a site and a coordinator say to each other.

A site sends a `Post` over HTTPS, and the response is its next `Order`. The coordinator holds the
response until it has something to say, so a round costs one round trip. Messages are MessagePack
with a fixed schema, and arrays are their little-endian bytes: no code, no path, no compression.

Every message names the version of its sender, and only matching versions talk: another one may
compute other statistics, or disclose more.
"""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from fedpc.base.version import FORMAT, VERSION
from fedpc.queries.replies import Reply
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.wire.batches import Ask, Declined, Greeting, Values
from fedpc_sites.boundary.wire.checks import check_description, check_reply
from fedpc_sites.boundary.wire.masked import MaskedAsk, Roster, Share, WantRoster
from fedpc_sites.boundary.wire.packing import Body, Malformed, require
from fedpc_sites.study.invitation import SiteName
from fedpc_sites.study.storage import Versioned

__all__ = [
    "Ask",
    "Declined",
    "Greeting",
    "Malformed",
    "MaskedAsk",
    "Roster",
    "Share",
    "Values",
    "WantRoster",
]

# These releases did not name their version.
UNNAMED_VERSION = "0.2 or earlier"
PATH = "/fedpc"
MEDIA_TYPE = "application/vnd.msgpack"
MAX_POST_BYTES = 8 << 20
MAX_ORDER_BYTES = 40 << 20
# Proxies close a connection that is silent for a minute or so.
HOLD_SECONDS = 15


class OtherVersion(Exception):
    """The other party runs another release of fedpc."""

    def __init__(self, version: str) -> None:
        self.version = version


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


AnyBatch = Ask | MaskedAsk
PlainAnswer = Values | Declined
AnyAnswer = PlainAnswer | Share
SiteSays = Greeting | Poll | Working | Failure | WantRoster | AnyAnswer
CoordinatorSays = Introduce | Wait | Finished | Roster | AnyBatch


class _Envelope(Versioned, kw_only=True):
    """What every release can read of every other's messages."""

    version: Annotated[str, Meta(pattern=r"\A[0-9][0-9a-z.]{0,30}\Z")] = UNNAMED_VERSION


class Post(_Envelope, kw_only=True, forbid_unknown_fields=True):
    site: SiteName
    fingerprint: Annotated[str, Meta(max_length=64)]
    body: SiteSays


class Order(_Envelope, kw_only=True, forbid_unknown_fields=True):
    body: CoordinatorSays


Message = TypeVar("Message", Post, Order)


def encode_post(site: str, fingerprint: str, body: SiteSays) -> bytes:
    post = Post(format=FORMAT, version=VERSION, site=site, fingerprint=fingerprint, body=body)
    return msgspec.msgpack.encode(post)


def encode_order(body: CoordinatorSays) -> bytes:
    return msgspec.msgpack.encode(Order(format=FORMAT, version=VERSION, body=body))


def decode_post(content: bytes) -> Post:
    """Read what a site sent, or raise `Malformed` or `OtherVersion`. `reply_of` checks answers."""
    post = _decode(content, Post, MAX_POST_BYTES)
    if isinstance(post.body, Greeting):
        check_description(post.body.site)
    return post


def decode_order(content: bytes) -> CoordinatorSays:
    """Read what a coordinator sent, likewise. A batch's `request` checks the rest."""
    return _decode(content, Order, MAX_ORDER_BYTES).body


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
        if (version := msgspec.msgpack.decode(content, type=_Envelope).version) != VERSION:
            raise OtherVersion(version)
        return msgspec.msgpack.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Malformed("a message that does not follow the protocol") from None
