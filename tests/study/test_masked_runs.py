"""A masked study gives the graph of a plain one, and its coordinator holds no site's number."""

import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from msgspec import structs

import fedpc
from fedpc import InputError, RunError, pc
from fedpc.queries.batches import Queries
from fedpc_coordinator import Federation
from fedpc_sites.boundary import audit_report, wire
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.masks.digits import Layout
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.study.terms import NO_TERMS
from tests.study.harness import Consortium, in_process, midway, simulated
from tests.support import chain, drawn, pairs, run

SEARCHES = {name: getattr(fedpc, name.replace("-", "_")) for name in fedpc.base.choices.METHODS}
# Under masks DCI has no guide, whose scores would be totals over different sites.
SEARCHES["dci"] = partial(fedpc.dci, guide=False)
SEARCHES["bootstrap"] = partial(fedpc.bootstrap, pc, runs=4)


@pytest.fixture
def totals(monkeypatch):
    """Every sum that the coordinator forms."""
    formed, total = [], Layout.total
    monkeypatch.setattr(Layout, "total", lambda *it: formed.append(total(*it)) or formed[-1])
    return formed


def assert_alike(hidden, plain):
    assert drawn(hidden) == drawn(plain) and hidden.complete == plain.complete
    for ours, theirs in zip(hidden.edges, plain.edges, strict=True):
        assert (ours.log_p, ours.gain) == pytest.approx((theirs.log_p, theirs.gain), abs=1e-6)
        assert not ours.evidence


def plain_twin(consortium, masked, tables, policy=None):
    """Serve both studies. Halves follow a site's secret, so the two share their secrets."""
    masked.serve_all(tables, policy)
    for name in tables:
        (consortium.folder / name).mkdir()
        secret = (masked.folder / name / "state.json").read_bytes()
        (consortium.folder / name / "state.json").write_bytes(secret)
    consortium.serve_all(tables, policy)


def test_a_cohort_of_women_answers_what_is_adjusted_for_sex(consortium, masked):
    sex = np.arange(300) % 2
    tables = {f"site{at}": chain(seed=at) | {"sex": sex * bool(at)} for at in range(5)}
    plain_twin(consortium, masked, {name: pa.table(it) for name, it in tables.items()})
    with masked.open() as hidden, consortium.open() as plain:
        found = plain.test("x", "y", ["sex"])
        assert all(site.samples for site in found.sites)
        assert hidden.test("x", "y", ["sex"]).log_p == pytest.approx(found.log_p)
        assert_alike(result := fedpc.boss(hidden), fedpc.boss(plain))
    assert pairs(result) == {frozenset("xz"), frozenset("yz")}


def test_every_search_gives_the_plain_graph(consortium, masked):
    plain_twin(consortium, masked, simulated(7))
    with masked.open() as hidden, consortium.open() as plain:
        for search in SEARCHES.values():
            result = search(hidden)
            assert_alike(result, search(plain))
            assert result.settings["masked"] and result.present
        with pytest.raises(InputError, match="refuse the question 'test'"):
            pc(hidden.using(combine="stouffer"))


def test_the_invitation_fixes_the_combiner(tmp_path, quick_links, tables):
    with closing(Consortium(tmp_path, masked=True, combine="stouffer")) as study:
        study.serve_all(tables)
        assert drawn(study.run(pc)) == drawn(in_process(tables, pc, combine="stouffer"))
        with pytest.raises(InputError, match="fix --test auto and --combine stouffer"):
            study.open(combine="fisher")
    with pytest.raises(InputError, match="no sum"):
        Consortium(tmp_path / "other", masked=True, combine="tippett")


def test_overlapping_variables_and_the_floor_on_who_holds_them(masked):
    whole = simulated(6, sites=4)
    tables = {
        name: table.drop_columns("X1" if name < "site3" else "X6") for name, table in whole.items()
    }
    masked.serve_all(tables, Policy(min_sites=2))
    assert_alike(masked.run(fedpc.dci), in_process(tables, SEARCHES["dci"]))
    masked.serve_all(tables)
    with masked.open() as sites:
        assert sites.test("X1", "X2").p is None and sites.test("X2", "X3").p is not None
        assert (
            "too few sites hold these variables" in sites.take_provenance().diagnostics[0].message
        )


def test_a_total_that_one_site_would_make_alone_is_never_formed(masked, tables, totals):
    """All three hold X1, and two have too few values of it to test."""
    for name, table in tables.items():
        values = table["X1"].to_numpy().copy()
        values[3 if name != "site1" else len(values) :] = np.nan
        masked.serve(name, table.set_column(table.column_names.index("X1"), "X1", pa.array(values)))
    with masked.open() as sites:
        assert sites.test("X1", "X2").p is None and sites.test("X2", "X3").p is not None
        assert sites.take_provenance().diagnostics[0].code == "refused"
    assert [it.values["statistic"].item() < 0 for it in totals if it.values] == [False, True]


def test_totals_of_rows_name_no_abstainer(masked, totals):
    """The sites differ in size. Each has too few values of another variable."""
    for at, table in enumerate(simulated(6).values()):
        values = table[at].to_numpy().copy()
        values[3:] = np.nan
        table = table.set_column(at, table.column_names[at], pa.array(values))
        masked.serve(f"site{at}", table.slice(0, 300 >> at))
    with masked.open() as sites:
        answers = sites.ask(Queries.marginal(np.arange(3), np.full(3, 5)))
    assert not np.isnan(answers.log_p).any()
    assert all(len(set(it.rows)) == 1 for it in [answers, *totals])


def test_no_two_totals_differ_by_the_site_that_lacks_a_variable(masked, totals):
    """The large site lacks the cause of x and y, so the search doubts the test given it."""
    tables = {f"site{at}": fork(rows, at) for at, rows in enumerate((2000, 150, 150, 150))}
    del tables["site0"]["z"]
    masked.serve_all(tables)
    assert {frozenset((it.a, it.b)) for it in masked.run(pc).present} == {
        frozenset("xz"),
        frozenset("yz"),
    }
    own = in_process({"alone": tables["site0"]}, lambda site: site.test("x", "y").log_p)
    sums = np.concatenate([it.values["statistic"] for it in totals if it.values])
    assert np.abs(sums[:, None] - sums - own).min() > 1


def fork(rows, seed):
    z, x, y = np.random.default_rng(seed).normal(size=(3, rows))
    return {"x": x + z, "y": y + z, "z": z}


def test_a_site_that_does_not_offer_a_question_is_named(masked, tables):
    masked.serve_all(tables)
    masked.serve("site1", tables["site1"], Policy(questions=("score",)))
    with pytest.raises(InputError, match=r"refuse the question 'test'.*: 'site1'\."):
        masked.run(pc)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"combine": "tippett"}, "fix --test"), ({"allow_lost": 1}, "masks cancel")],
)
def test_what_masks_rule_out_is_refused_before_any_site_joins(masked, options, cause):
    for name in "abc":
        masked.invitation(name)
    with pytest.raises(InputError, match=cause):
        masked.open(**options)


def test_a_killed_coordinator_and_a_restarted_site_resume_to_the_same_graph(
    masked, tables, expected
):
    def die():
        raise KeyboardInterrupt

    masked.serve_all(tables)
    with pytest.raises(KeyboardInterrupt):
        masked.run(partial(pc, progress=midway(die)))
    with closing(sqlite3.connect(masked.study.folder / "journal.sqlite")) as journal:
        kept = b"".join(answer for (answer,) in journal.execute("SELECT answer FROM answers"))
    with AuditLog.open(masked.folder / "site1") as log:
        own = [line["statistic"] for line in audit_report.questions(log)]
        first = [next(audit_report.questions(log))[end] for end in "xy"]
        assert any("site3" in line for line in audit_report.summary(log))
    with Federation.open({"alone": tables["site1"]}, runtime="inprocess", policy=Policy()) as alone:
        assert own[0] == pytest.approx(alone.test(*first).log_p)
    assert kept and not any(np.float64(value).tobytes() in kept for value in own)
    restart = midway(lambda: masked.serve("site2", tables["site2"]))
    assert_alike(masked.run(partial(pc, progress=restart)), expected)
    assert masked.spent("site1") == expected.sites[0].queries


@pytest.mark.parametrize("word", [0, 45, 2 * 45, 3 * 45, 6 * 45, -1])
def test_a_damaged_share_is_an_error(masked, tables, word):
    def damage(share, batch):
        digits = np.frombuffer(share.digits, "<u4").copy()
        digits[word % len(digits)] ^= 1 << 30
        return structs.replace(share, digits=digits.tobytes())

    masked.serve_all(tables)
    masked.serve("site2", tables["site2"], tamper=damage)
    with pytest.raises(RunError, match="One is damaged"), masked.open() as sites:
        sites.ask(Queries.marginal(*np.triu_indices(10, 1)))


def test_a_site_that_cannot_mask_is_named_and_never_asked(masked, tables):
    masked.serve_all(tables)
    unaware = structs.replace(masked.invitation("site2"), terms=NO_TERMS)
    masked.serve("site2", tables["site2"], invitation=unaware)
    with pytest.raises(InputError, match="cannot mask: 'site2'"):
        masked.open()
    assert masked.spent("site2") == 0


def test_a_site_that_answers_without_masks_stops_the_run(masked, tables):
    masked.serve_all(tables)
    bare = lambda share, batch: wire.Values(batch.run, batch.number, {}, (b"", b"", b""))  # noqa: E731
    masked.serve("site2", tables["site2"], tamper=bare)
    with pytest.raises(RunError, match="'site2' was lost: it sent an answer without masks"):
        masked.run(pc)


def test_a_new_site_stops_the_run_until_the_others_accept_it(masked, tables):
    masked.serve_all(tables)
    masked.run(pc)
    masked.serve("site4", tables["site1"].slice(100))
    with pytest.raises(RunError, match="sites have changed") as refusal:
        masked.run(pc)
    assert "--allow-lost" not in str(refusal.value)
    (advice,) = (line for line in masked.served["site1"].lines if "--accept-roster" in line)
    for name, table in tables.items():
        masked.serve(name, table, accept=advice.split()[-1])
    assert masked.run(pc).complete


def test_a_policy_that_wants_masks_answers_no_plain_run(consortium, tables):
    consortium.serve_all(tables, Policy(masked=True))
    for attempt in (
        partial(consortium.run, pc),
        partial(in_process, tables, pc, Policy(masked=True)),
    ):
        with pytest.raises(RunError, match="only in a study made with --masked"):
            attempt()


def test_the_commands_show_the_terms_and_the_key(tmp_path):
    study, invitation, state = tmp_path / "study", tmp_path / "a.invitation", tmp_path / "state"
    terms = "--masked", "--purpose", "Smoking and\nbirth weight", "--approval", "EC 12/345"
    assert run("study", "init", study, "--url", "https://localhost:1", *terms).status == 0
    assert run("study", "invite", study, "a", "--out", invitation).status == 0
    shown = run("invitation", invitation, program="fedpc-site").out
    assert all(it in shown for it in ("Smoking and birth weight", "EC 12/345", "Masked: "))
    first, again = (run("key", "--state", state, program="fedpc-site").out for _ in range(2))
    assert first == again and Policy(peers=(first,)).peers
