"""A mock coordinator puts batches to sites directly, and tries what an honest one would not."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from scipy import stats

from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Field, Reply
from fedpc.questions.contrast import Contrast
from fedpc.questions.effect import EffectSize
from fedpc.questions.signed import Signed
from fedpc.questions.test import Independence
from fedpc_sites.boundary import audit_report, wire
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.masks.digits import Layout
from fedpc_sites.boundary.masks.pads import public_key
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.masked import Member
from fedpc_sites.plan import SitePlan
from fedpc_sites.site import Site
from fedpc_sites.study.invitation import Invitation
from fedpc_sites.study.serving import open_for_study
from fedpc_sites.study.terms import Terms
from tests.study.harness import simulated

RUN = "0123456789abcdef"
TABLES = simulated(30, sites=4)
REQUEST = Request(Independence(), Queries.marginal(*np.triu_indices(30, 1)))
LAYOUT = Layout(REQUEST.question.fields, len(REQUEST.queries))


class MockCoordinator:
    def __init__(self, folder):
        self.folder, self.sites, self.stacks = folder, {}, {}
        for name in TABLES:
            self.start(name)

    def start(self, name, table=None, policy=None, study=RUN, accept=None, **terms):
        self.stacks.setdefault(name, ExitStack()).close()
        plan = SitePlan(name, TABLES[name] if table is None else table, policy=policy)
        invitation = Invitation(
            format=2,
            study=study,
            site=name,
            url="https://x",
            credential="c",
            terms=Terms(masked=True, **terms),
        )
        opening = open_for_study(plan, invitation, self.folder / name, "inprocess", accept)
        self.sites[name] = self.stacks[name].enter_context(opening)

    def roster(self, names=TABLES):
        return wire.Roster(tuple(Member.of(name, self.sites[name].description) for name in names))

    def ask(self, name="site1", roster=None, request=REQUEST, number=1):
        roster = roster or self.roster()
        self.sites[name].take_roster(roster)
        batch = wire.MaskedAsk(roster.digest(), wire.Ask.of(request, RUN, number))
        batch = batch.releasing(np.zeros(batch.size, bool), number + 1)
        answer, refusal = self.sites[name].answer(batch)
        return refusal or np.frombuffer(answer.digits, "<u4")


@pytest.fixture
def mock(tmp_path):
    made = MockCoordinator(tmp_path)
    yield made
    for stack in made.stacks.values():
        stack.close()


def with_member(roster, at, **changes):
    members = list(roster.members)
    members[at] = structs.replace(members[at], **changes)
    return wire.Roster(tuple(members))


def looks_uniform(digits):
    return stats.chisquare(np.bincount(digits.view(np.uint8), minlength=256)).pvalue > 1e-6


def test_a_share_is_noise_and_so_is_any_sum_short_of_all(mock):
    shares = [mock.ask(name) for name in TABLES]
    assert all(looks_uniform(np.sum(shares[:k], axis=0, dtype=np.uint32)) for k in (1, 2, 3))
    assert not looks_uniform(np.sum(shares, axis=0, dtype=np.uint32))
    assert (LAYOUT.total(shares).samples == 4).all()
    with pytest.raises(wire.Malformed):
        LAYOUT.total(shares[:3])


def test_software_that_computes_otherwise_reuses_no_mask_with_the_log_or_without(mock, monkeypatch):
    first, old = mock.ask(), mock.roster()
    monkeypatch.setattr(Site, "answer", lambda site, request: request.refused(Reason.UNSTABLE))
    mock.start("site1")
    assert (mock.ask() == first).all()
    mock.stacks["site1"].close()
    (mock.folder / "site1" / "audit.sqlite").unlink()
    mock.start("site1")
    assert mock.ask(roster=old) is Reason.WRONG_ROSTER
    assert looks_uniform(mock.ask() - first)


@pytest.mark.parametrize(
    ("rules", "question", "draw", "reason"),
    [
        ({}, Independence(test="fisher-z"), None, Reason.POLICY_TEST),
        ({}, Independence(combine="stouffer"), None, Reason.POLICY_COMBINER),
        ({"combiners": ("stouffer",)}, Independence(), None, Reason.POLICY_COMBINER),
        ({"questions": ("test", "signed")}, Signed(), None, Reason.NOT_OPTED_IN),
        ({"questions": ("effect",)}, EffectSize(), None, Reason.SOLVABLE_SUMS),
        ({"subsamples": False}, Independence(), np.array([7]), Reason.POLICY_SUBSAMPLE),
        ({}, Signed(), None, Reason.NOT_OPTED_IN),
        ({}, Independence(test="a test of other sites"), None, Reason.UNKNOWN_QUESTION),
    ],
)
def test_a_site_that_rules_a_question_out_leaves_no_sum_of_the_others(
    mock, rules, question, draw, reason
):
    """The total for `auto`, less the others' for `fisher-z`, would be this site's own number."""
    mock.start("site1", policy=Policy(**rules))
    queries = replace(Queries.of([(0, 1, ())]), draw=draw)
    assert mock.ask(request=Request(question, queries)) is reason


def test_the_coordinators_words_cannot_steer_the_auditors_terminal(mock):
    mock.start("site1", policy=Policy(questions=("contrast",), min_sites=1))
    roster = with_member(mock.roster(), 1, variables=("\x1b[2Ja", "x1"))
    mock.ask(roster=roster, request=Request(Contrast(by="\x1b[2Jb"), Queries.of([(0, 1, ())])))
    with AuditLog.open(mock.folder / "site1") as log:
        shown = "".join(audit_report.summary(log))
    assert "[2ja" in shown and "[2Jb" in shown and shown.isprintable()


def test_whatever_can_change_an_answer_changes_the_mask(mock):
    """Under one mask, the difference of two shares would be that of two answers: mostly zeros."""
    shares, old = [mock.ask()], mock.roster()
    shares.append(mock.ask(request=Request(Independence(), REQUEST.queries[::-1])))
    other = with_member(old, 1, variables=old.members[1].variables[1:])
    mock.start("site1", accept=other.code())
    shares.append(mock.ask(roster=other))
    for change in (
        {"table": TABLES["site1"].slice(1)},
        {"policy": Policy(min_rows=299)},
        {"policy": Policy(min_sites=4)},
    ):
        mock.start("site1", **change)
        assert mock.ask(roster=old) is Reason.WRONG_ROSTER
        shares.append(mock.ask())
    mock.start("site1", study="f" * 16)
    shares.append(mock.ask())
    assert all(looks_uniform(one - other) for at, one in enumerate(shares) for other in shares[:at])


def test_a_small_roster_is_refused(mock):
    assert mock.ask(roster=mock.roster(["site1", "site2"])) is Reason.SMALL_ROSTER
    mock.start("site1", policy=Policy(min_sites=1))
    assert mock.ask(roster=mock.roster(["site1"])) is Reason.SMALL_ROSTER


def test_a_false_roster_is_refused(mock):
    roster = mock.roster()
    for false in (
        mock.roster(["site2", "site3", "site4"]),
        with_member(roster, 0, public_key=public_key(b"another")),
        with_member(roster, 1, public_key=roster.members[2].public_key),
        with_member(roster, 1, public_key="00" * 32),
    ):
        assert mock.ask(roster=false) is Reason.WRONG_ROSTER
    assert looks_uniform(mock.ask())


def test_a_changed_roster_is_refused_until_the_data_holder_accepts_that_one(mock):
    mock.ask()
    fewer, other = (
        mock.roster(["site1", "site2", "site3"]),
        mock.roster(["site1", "site2", "site4"]),
    )
    mock.start("site1")
    assert mock.ask(roster=fewer) is Reason.CHANGED_ROSTER
    mock.start("site1", accept=fewer.code())
    assert mock.ask(roster=other) is Reason.CHANGED_ROSTER
    assert looks_uniform(mock.ask(roster=fewer))
    assert mock.ask() is Reason.CHANGED_ROSTER


def test_after_one_site_changes_the_others_give_no_second_sum(mock):
    """Their parts would cancel, and leave the p-values that the site gave before."""
    mock.ask()
    mock.start("site2", policy=Policy(min_rows=1000))
    assert mock.ask() is Reason.CHANGED_ROSTER
    mock.start("site1", policy=Policy(min_rows=1000))
    assert looks_uniform(mock.ask())


def test_a_test_on_the_rows_of_another_is_refused(mock):
    queries = replace(Queries.of([(0, 1, (2,))]), selecting=True)
    assert mock.ask(request=Request(Independence(), queries)) is Reason.SOLVABLE_SUMS


def test_a_peer_that_is_not_pinned_is_refused(mock):
    peers = tuple(site.description.public_key.upper() for site in mock.sites.values())
    mock.start("site1", policy=Policy(peers=peers[1:]))
    invented = with_member(mock.roster(), 3, public_key=public_key(b"the coordinator's own"))
    assert mock.ask(roster=invented) is Reason.UNPINNED_PEER
    assert looks_uniform(mock.ask())


def test_a_request_for_an_unmasked_answer_is_refused(mock):
    mock.ask()
    answer, refusal = mock.sites["site1"].answer(wire.Ask.of(REQUEST, RUN, 1))
    assert refusal is Reason.MASKS_REQUIRED and not answer.reply(REQUEST).samples.any()


def test_a_question_that_is_no_sum_is_refused(mock):
    with pytest.raises(wire.Malformed, match="no sum"):
        mock.ask(request=Request(Independence(combine="tippett"), REQUEST.queries))


def total_of(values, field):
    layout = Layout({"value": field}, 1)
    replies = (Reply({"value": np.array([it])}, *np.array([[1], [8], [0]])) for it in values)
    shares = (layout.unpacked(layout.packed(layout.digits(reply))) for reply in replies)
    return layout.total(shares).values["value"].item()


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=20))
def test_digits_add_up_as_numbers_do(values):
    exact = float(np.sum(values, dtype=np.longdouble))
    assert total_of(values, Field()) == pytest.approx(exact, rel=1e-14, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_a_field_with_units_keeps_its_digits_at_any_scale(scale):
    total = total_of(scale * np.array([1.5, -4.25, 0.1]), Field(has_units=True))
    assert total == pytest.approx(-2.65 * scale, rel=1e-12, abs=0)


def test_a_value_that_is_too_large_is_clipped_and_noticed_and_never_wraps():
    with pytest.raises(wire.Malformed, match="too large"):
        total_of([2.0**64] * 255, Field())
