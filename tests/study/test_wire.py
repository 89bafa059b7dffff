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

from fedpc.base.choices import TESTS
from fedpc.pooling.combiners import COMBINERS
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Description, Request, Variable
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.batches import UnknownQuestion
from fedpc_sites.plan import SitePlan

RUN = "0123456789abcdef"
SITE = Description(tuple(Variable(name, "continuous", True) for name in "abcd"), 2, 96)
QUERIES = Queries.of([(0, 1, ()), (3, 1, (2, 0))])
REQUEST = Request(Independence(), QUERIES)
BATCH = wire.Ask.of(REQUEST, RUN, 7)
REPLY = Reply({"statistic": np.array([-1.5, 0])}, *np.array([[2, 0], [96, 0], [0, 3]]))
ANSWER = BATCH.answered(REPLY)
MESSAGES = [
    wire.encode_order(BATCH),
    wire.encode_order(structs.replace(BATCH, draws=bytes(16), arguments=bytes(16))),
    wire.encode_post("north", "f", ANSWER),
    wire.encode_post("north", "f", wire.Greeting(SITE)),
]


def receive(content):
    """Decode as a site, then as a coordinator, and check what each lets through."""
    with suppress(wire.OtherVersion, wire.Malformed, UnknownQuestion):
        if isinstance(order := wire.decode_order(content), wire.AnyBatch):
            for x, y, others in order.request(4).queries.triples():
                assert len({x, y, *others} & {0, 1, 2, 3}) == 2 + len(others)
    with suppress(wire.OtherVersion, wire.Malformed):
        if isinstance(body := wire.decode_post(content).body, wire.AnyAnswer):
            reply = wire.reply_of(body, REQUEST, SITE)
            answered = reply.values["statistic"][reply.samples > 0]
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
        b"\x82\xa6format\x03\xa7version\xa2\xff\xff",
    ],
    ids=["deep", "vast array", "vast bytes", "bad text"],
)
def test_hostile_shapes_are_refused(content):
    for decode in (wire.decode_order, wire.decode_post):
        with pytest.raises(wire.Malformed, match="protocol"):
            decode(content)


@pytest.mark.parametrize(
    ("envelope", "version"),
    [
        ({"format": 1}, "0.2 or earlier"),
        ({"format": 3, "version": "0.3.99"}, "0.3.99"),
        ({"format": 4, "version": "7.0"}, "7.0"),
    ],
)
def test_another_version_is_named(envelope, version):
    for decode in (wire.decode_order, wire.decode_post):
        with pytest.raises(wire.OtherVersion) as other:
            decode(msgspec.msgpack.encode(envelope | {"anything": "new"}))
        assert other.value.version == version


def test_a_version_cannot_write_to_the_terminal():
    with pytest.raises(wire.Malformed):
        wire.decode_post(msgspec.msgpack.encode({"format": 3, "version": "1\x1b[2J"}))


@pytest.mark.parametrize(
    "question", [Independence(test="g2", combine="tippett"), Score(), Independence(test="added")]
)
def test_a_request_comes_through_unchanged(question):
    asked = Request(question, Queries(QUERIES.x, QUERIES.y, QUERIES.given, np.array([0, 2**62])))
    content = wire.encode_order(wire.Ask.of(asked, RUN, 1))
    got = wire.decode_order(content).request(4)
    assert (got.queries.triples(), got.queries.draw.tolist()) == (QUERIES.triples(), [0, 2**62])
    assert got.question == question


def test_a_reply_comes_through_unchanged():
    answer = wire.decode_post(wire.encode_post("north", "f", ANSWER)).body
    np.testing.assert_equal(wire.reply_of(answer, REQUEST, SITE), REPLY)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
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
        structs.replace(BATCH, **change).request(4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"statistic": [0.01, 0]}, "above 1"),
        ({"statistic": [-np.inf, 0]}, "does not fit"),
        ({"statistic": [np.nan, 0]}, "does not fit"),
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
    arrays = {field: np.array(values) for field, values in change.items()}
    reply = REPLY._replace(**{"values": arrays} if "statistic" in arrays else arrays)
    with pytest.raises(wire.Malformed, match=cause):
        wire.reply_of(BATCH.answered(reply), REQUEST, SITE)


@pytest.mark.parametrize("combine", COMBINERS)
def test_p_of_1_is_the_most_that_passes(combine):
    ones = COMBINERS[combine].reduction.reduce(COMBINERS[combine].transform(np.zeros((2, 2))))
    counts = np.full(2, 2), np.full(2, 96), np.full(2, Reason.ANSWERED)
    request = Request(Independence(combine=combine), QUERIES)
    wire.reply_of(BATCH.answered(Reply({"statistic": ones}, *counts)), request, SITE)
    with pytest.raises(wire.Malformed, match="above 1"):
        wire.reply_of(BATCH.answered(Reply({"statistic": ones + 1e-6}, *counts)), request, SITE)


@pytest.mark.parametrize("names", [["a", "A"], ["\x1b[2J"], [""], ["a" * 1001]])
def test_an_impossible_description_is_refused(names):
    site = structs.replace(SITE, variables=tuple(Variable(n, "discrete", True) for n in names))
    with pytest.raises(wire.Malformed, match="name"):
        wire.decode_post(wire.encode_post("north", "f", wire.Greeting(site)))


def test_padding_cannot_make_a_kernel_take_room():
    positions = np.array([0, 1, *[-1] * 30_000, 3], "<i2")
    batch = structs.replace(BATCH, width=len(positions), positions=positions.tobytes())
    assert batch.request(4).queries.given.tolist() == [[3]]


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("gaps", [0.0, 0.3])
def test_no_honest_answer_is_taken_for_impossible(test, gaps):
    rng = np.random.default_rng(0)

    def awkward(rows):
        a, flag = rng.normal(size=rows), rng.integers(2, size=rows)
        holes = np.where(rng.random(rows) < gaps, np.nan, rng.normal(size=rows))
        alone = np.arange(rows) % (1 if rows < 20 else 2)
        return pa.table({"a": a, "b": a, "c": holes, "d": flag, "e": 1 - flag, "f": alone})

    site = SitePlan(
        "north", [awkward(4), awkward(12), awkward(200)], policy=Policy(tests=TESTS)
    ).open()
    triples = [(x, y, z) for size in (2, 3) for x, y, *z in permutations(range(6), size)]
    scores = Score(test=test), Score(test=test, penalty=1.0)
    for question in [*(Independence(test=test, combine=each) for each in COMBINERS), *scores]:
        batch = wire.Ask.of(request := Request(question, Queries.of(triples)), RUN, 1)
        reply = site.answer(batch.request(6))
        checked = wire.reply_of(batch.answered(reply), request, site.description)
        np.testing.assert_equal(checked, reply)
