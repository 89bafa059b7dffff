"""Reading the messages that an audit log holds, whichever release wrote them."""

from msgspec import json, msgpack

from fedpc_sites.boundary.wire.batches import Ask, Values
from fedpc_sites.boundary.wire.masked import MaskedAsk
from fedpc_sites.boundary.wire.packing import Body


class Batch(Body, frozen=True):
    """Format 1: a test, or with a `penalty` a score."""

    run: str
    number: int
    test: str
    combine: str
    penalty: float | None
    width: int
    positions: bytes
    draws: bytes | None


class Answer(Body, frozen=True):
    """Format 1: one statistic (NaN for none), and the samples, rows and reasons."""

    run: str
    number: int
    arrays: tuple[bytes, bytes, bytes, bytes]


def decode_exchange(asked: bytes, answered: bytes) -> tuple[Ask | MaskedAsk, Values]:
    """Return a logged batch and its answer as today's messages."""
    batch = msgpack.decode(asked, type=Batch | Ask | MaskedAsk)
    if not isinstance(batch, Batch):
        return batch, msgpack.decode(answered, type=Values)
    question, field, parameter = (
        ("test", "statistic", {"combine": batch.combine})
        if batch.penalty is None
        else ("score", "gain", {"penalty": batch.penalty})
    )
    parameters = json.encode({"test": batch.test} | parameter)
    packed = batch.width, batch.positions, batch.draws
    statistic, samples, rows, reason = msgpack.decode(answered, type=Answer).arrays
    return (
        Ask(batch.run, batch.number, question, parameters, *packed, None, False),
        Values(batch.run, batch.number, {field: statistic}, (samples, rows, reason)),
    )
