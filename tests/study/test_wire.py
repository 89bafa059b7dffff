"""Both decoders take any bytes, and give a checked message or `Malformed`."""

from contextlib import suppress
from itertools import permutations

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from fedpc.choices import TESTS
from fedpc.combiners import COMBINERS
from fedpc.queries import Queries
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Description, Reason, Reply, Request, Variable
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan

RUN = "0123456789abcdef"
SITE = Description(tuple(Variable(name, "continuous", True) for name in "abcd"), 2, 96)
QUERIES = Queries.of([(0, 1, ()), (3, 1, (2, 0))])
BATCH = wire.batch_of(Request(QUERIES, "auto", "fisher"), RUN, 7)
REPLY = Reply(np.array([-1.5, np.nan]), np.array([2, 0]), np.array([96, 0]), np.array([0, 3]))
ANSWER = wire.answer_of(REPLY, BATCH)
MESSAGES = [
    wire.encode_order(BATCH),
    wire.encode_order(structs.replace(BATCH, penalty=1.0, draws=bytes(16))),
    wire.encode_post("north", "f", ANSWER),
    wire.encode_post("north", "f", wire.Hello(SITE)),
]


def receive(content):
    """Decode as a site, then as a coordinator, and check what each lets through."""
    with suppress(wire.Malformed):
        if isinstance(order := wire.decode_order(content), wire.Batch):
            for x, y, others in wire.request_of(order, 4).queries.triples():
                assert len({x, y, *others} & {0, 1, 2, 3}) == 2 + len(others)
    with suppress(wire.Malformed):
        if isinstance(body := wire.decode_post(content).body, wire.Answer):
            reply = wire.reply_of(body, BATCH, SITE)
            answered = reply.statistic[reply.samples > 0]
            assert (
                len(reply.reason) == 2 and np.isfinite(answered).all() and (answered < 1e-8).all()
            )


@settings(max_examples=400)
@given(st.binary(max_size=200))
def test_arbitrary_bytes_are_refused(content):
    for decode in (wire.decode_order, wire.decode_post):
        with pytest.raises(wire.Malformed):
            decode(content)


@settings(max_examples=600)
@given(st.sampled_from(MESSAGES), st.integers(0, 400), st.integers(0, 3), st.binary(max_size=3))
def test_a_spliced_message_is_refused_or_sound(message, at, removed, inserted):
    at %= len(message)
    receive(message[:at] + inserted + message[at + removed :])


def test_a_message_with_any_one_bit_flipped_is_refused_or_sound():
    for message in MESSAGES:
        for bit in range(8 * len(message)):
            flipped = int.from_bytes(message) ^ (1 << bit)
            receive(flipped.to_bytes(len(message)))


@pytest.mark.parametrize(
    "content",
    [
        b"\x81\xa1x" + b"\x91" * 100_000,
        b"\x81\xa4body\xdd\xff\xff\xff\xff",
        b"\x81\xa4body\xc6\xff\xff\xff\xff",
        b"\x82\xa6format\x01\xa2\xff\xff\x01",
    ],
    ids=["deep", "vast array", "vast bytes", "bad text"],
)
def test_hostile_shapes_are_refused(content):
    for decode in (wire.decode_order, wire.decode_post):
        with pytest.raises(wire.Malformed, match="protocol"):
            decode(content)


def test_another_version_is_named():
    with pytest.raises(wire.Malformed, match="another version"):
        wire.decode_order(msgspec.msgpack.encode({"format": 2, "anything": "new"}))


def test_version_1_keeps_its_bytes():
    assert wire.encode_order(wire.Wait()) == b"\x82\xa6format\x01\xa4body\x81\xa4type\xa4wait"
    assert BATCH.positions.hex(" ", -4) == "00000300 01000100 ffff0200 ffff0000"


def test_a_request_and_its_reply_come_through_unchanged():
    draws = np.array([0, 2**62])
    asked = Request(Queries(QUERIES.x, QUERIES.y, QUERIES.given, draws), "g2", "tippett", 2.5)
    got = wire.request_of(wire.decode_order(wire.encode_order(wire.batch_of(asked, RUN, 1))), 4)
    assert (got.queries.triples(), got.queries.draw.tolist()) == (QUERIES.triples(), [0, 2**62])
    assert (got.test, got.combine, got.penalty) == ("g2", "tippett", 2.5)
    np.testing.assert_equal(wire.reply_of(wire.decode_post(MESSAGES[2]).body, BATCH, SITE), REPLY)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"test": "os.system"}, "unknown test"),
        ({"penalty": float("nan")}, "penalty"),
        ({"positions": b""}, "wrong size"),
        ({"positions": BATCH.positions + b"\0"}, "wrong length"),
        ({"draws": bytes(8)}, "wrong length"),
        ({"positions": np.array([0, 1, 2, 4], "<i2").tobytes()}, "not offered"),
        ({"positions": np.array([-1, 1, 2, 3], "<i2").tobytes()}, "not offered"),
        ({"positions": np.array([0, 1, 2, -2], "<i2").tobytes()}, "not offered"),
        ({"positions": np.array([0, 1, 2, 0], "<i2").tobytes()}, "twice"),
    ],
)
def test_an_impossible_batch_is_refused(change, cause):
    with pytest.raises(wire.Malformed, match=cause):
        wire.request_of(structs.replace(BATCH, **change), 4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"statistic": [0.01, np.nan]}, "above 1"),
        ({"statistic": [-np.inf, np.nan]}, "does not fit"),
        ({"statistic": [np.nan, np.nan]}, "does not fit"),
        ({"statistic": [-1, -1]}, "does not fit"),
        ({"statistic": [-1]}, "wrong length"),
        ({"samples": [3, 0]}, "sample count"),
        ({"rows": [128, 0]}, "row count"),
        ({"rows": [np.nan, 0]}, "row count"),
        ({"reason": [0, 0]}, "does not fit"),
        ({"reason": [0, 15]}, "unknown reason"),
    ],
)
def test_an_impossible_answer_is_refused(change, cause):
    reply = REPLY._replace(**{field: np.array(values) for field, values in change.items()})
    with pytest.raises(wire.Malformed, match=cause):
        wire.reply_of(wire.answer_of(reply, BATCH), BATCH, SITE)


@pytest.mark.parametrize("combine", COMBINERS)
def test_p_of_1_is_the_most_that_passes(combine):
    ones = COMBINERS[combine].reduce([COMBINERS[combine].transform(np.zeros(2)) for _ in range(2)])
    reply = Reply(ones, np.full(2, 2), np.full(2, 96), np.full(2, Reason.ANSWERED))
    batch = structs.replace(BATCH, combine=combine)
    wire.reply_of(wire.answer_of(reply, batch), batch, SITE)
    with pytest.raises(wire.Malformed, match="above 1"):
        wire.reply_of(wire.answer_of(reply._replace(statistic=ones + 1e-6), batch), batch, SITE)


@pytest.mark.parametrize("names", [["a", "A"], ["\x1b[2J"], [""], ["a" * 1001]])
def test_an_impossible_description_is_refused(names):
    site = structs.replace(SITE, variables=tuple(Variable(n, "discrete", True) for n in names))
    with pytest.raises(wire.Malformed, match="name"):
        wire.decode_post(wire.encode_post("north", "f", wire.Hello(site)))


def test_padding_cannot_make_a_kernel_take_room():
    positions = np.array([0, 1, *[-1] * 30_000, 3], "<i2")
    batch = structs.replace(BATCH, width=len(positions), positions=positions.tobytes())
    assert wire.request_of(batch, 4).queries.given.tolist() == [[3]]


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("gaps", [0.0, 0.3])
def test_no_honest_answer_is_taken_for_impossible(test, gaps):
    rng = np.random.default_rng(0)

    def awkward(rows):
        a, flag = rng.normal(size=rows), rng.integers(2, size=rows)
        holes = np.where(rng.random(rows) < gaps, np.nan, rng.normal(size=rows))
        alone = np.arange(rows) % (1 if rows < 20 else 2)
        return pa.table({"a": a, "b": a, "c": holes, "d": flag, "e": 1 - flag, "f": alone})

    site = SitePlan("north", [awkward(4), awkward(12), awkward(200)], policy=Policy()).open()
    triples = [(x, y, z) for size in (2, 3) for x, y, *z in permutations(range(6), size)]
    for combine, penalty in [*((each, None) for each in COMBINERS), ("fisher", 1.0)]:
        batch = wire.batch_of(Request(Queries.of(triples), test, combine, penalty), RUN, 1)
        reply = site.answer(wire.request_of(batch, 6))
        checked = wire.reply_of(wire.answer_of(reply, batch), batch, site.description)
        np.testing.assert_equal(checked, reply)
