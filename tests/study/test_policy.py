"""Each rule refuses what it should and no more, on any runtime."""

from datetime import date, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from msgspec import structs

from fedpc import InputError, RunError, pc
from fedpc.base.choices import COMBINERS
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.score import Score
from fedpc.questions.test import Independence
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan
from tests.study.harness import in_process

LOOSE = Policy(min_level=0, min_subjects=0, rounding=0)
RNG = np.random.default_rng(0)
# In the order of a description: a, b, few (12 rows), many (6 levels), rare (2 rows), two.
TABLE = pa.table(
    {
        "a": RNG.normal(size=120),
        "b": RNG.normal(size=120),
        "few": np.append(RNG.normal(size=12), [np.nan] * 108),
        "many": RNG.permutation(np.arange(120) % 6),
        "rare": [0] * 118 + [1, 1],
        "two": np.arange(120) % 2,
    }
)
QUERIES = Queries.of([(0, 1, ()), (0, 2, ()), (0, 1, (3,)), (4, 5, ()), (0, 1, (5, 3))])


def answer(policy, request):
    return SitePlan("north", TABLE, policy=policy).open().answer(request)


@pytest.mark.parametrize(
    ("rules", "refused", "reason"),
    [
        ({"min_rows": 12}, [], None),
        ({"min_rows": 13}, [1], Reason.POLICY_ROWS),
        ({"min_cell": 3}, [3], Reason.POLICY_CELL),
        ({"min_level": 3}, [3], Reason.CONSTANT),
        ({"rows_per_parameter": 6.5}, [1], Reason.POLICY_ROWS),
        ({"rows_per_level": 21}, [2, 4], Reason.POLICY_ROWS),
        ({"max_depth": 2, "max_levels": 6}, [], None),
        ({"max_depth": 1}, [4], Reason.POLICY_DEPTH),
        ({"max_levels": 5}, [2, 4], Reason.POLICY_LEVELS),
        ({"tests": ("fisher-z",)}, range(5), Reason.POLICY_TEST),
        ({"combiners": ("stouffer",)}, range(5), Reason.POLICY_COMBINER),
    ],
)
def test_a_rule_refuses_exactly_its_queries(rules, refused, reason):
    request = Request(Independence(), QUERIES)
    free, ruled = answer(None, request), answer(structs.replace(LOOSE, **rules), request)
    assert not free.reason.any()
    assert ruled.reason.tolist() == [reason if at in refused else 0 for at in range(5)]
    expected = np.where(ruled.reason, 0, free.values["statistic"])
    np.testing.assert_array_equal(ruled.values["statistic"], expected)


@pytest.mark.parametrize("penalty", [None, 1.0])
@pytest.mark.parametrize("test", Policy().tests)
def test_every_test_and_score_refuses_a_small_cell(test, penalty):
    """Both variables have 60 rows at each level, and 2 rows have both."""
    x, y = RNG.permutation(np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [2, 58, 58, 2], axis=1), axis=1)
    z = RNG.integers(2, size=120) if test in ("chi2", "chi2-adjusted", "g2") else TABLE["a"]
    question = Score(test=test, penalty=penalty) if penalty else Independence(test=test)
    request = Request(question, Queries.of([(0, 1, ()), (0, 1, (2,))]))
    free, ruled = (
        SitePlan("north", {"x": x, "y": y, "z": z}, policy=policy).open().answer(request)
        for policy in (LOOSE, Policy(min_cell=5, min_subjects=0))
    )
    assert not free.reason.any()
    assert set(ruled.reason) == {Reason.POLICY_CELL} and not np.any(list(ruled.values.values()))


@pytest.mark.parametrize(
    ("text", "refused"),
    [("scores = false", True), ("rounding = 0.1", True), ("rounding = 0.1\nscores = true", False)],
)
def test_a_policy_file_that_ruled_out_scores_still_does(tmp_path, text, refused):
    (file := tmp_path / "policy.toml").write_text(text)
    reasons = answer(Policy.read(file), Request(Score(penalty=1.0), QUERIES)).reason
    assert (set(reasons) == {Reason.POLICY_SCORE}) == refused


def test_subsamples_can_be_refused():
    halves = Request(Independence(), Queries(QUERIES.x, QUERIES.y, QUERIES.given, np.ones(5, int)))
    assert set(answer(Policy(subsamples=False), halves).reason) == {Reason.POLICY_SUBSAMPLE}
    assert answer(Policy(), halves).reason[:2].tolist() == [Reason.ANSWERED, Reason.TOO_FEW_ROWS]


@pytest.mark.parametrize("combine", COMBINERS)
def test_every_combiner_gets_the_same_rounded_p_value(combine):
    def log_p(policy, combine):
        question = Independence(combine=combine)
        return question.finish(answer(policy, Request(question, QUERIES)))

    rounding = structs.replace(LOOSE, rounding=0.5)
    steps = log_p(rounding, "fisher")
    assert (steps % 0.5 == 0.25).all() and np.abs(steps - log_p(None, "fisher")).max() <= 0.25
    # Mudholkar and George's law is approximate.
    assert log_p(rounding, combine) == pytest.approx(steps, abs=0.03)


def test_a_refusal_is_explained_and_makes_the_result_incomplete(consortium, tables):
    policies = {"site1": Policy(max_depth=0), "site2": Policy(), "site3": Policy()}
    for name, table in tables.items():
        consortium.serve(name, table, policies[name])
    result = consortium.run(pc)
    assert not result.complete and result.edges == in_process(tables, pc, policies).edges
    assert "'site1'" in result.warnings[0] and "size of a conditioning set" in result.warnings[0]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [({"budget": 60}, "budget is spent"), ({"expires": date.today() - timedelta(2)}, "has ended")],
)
def test_a_site_at_the_end_of_its_budget_or_term_is_lost(consortium, tables, rules, cause):
    policies = {"site1": Policy(), "site2": Policy(**rules), "site3": Policy()}
    for name, table in tables.items():
        consortium.serve(name, table, policies[name])
    local = partial(in_process, tables, pc, policies)
    with pytest.raises(RunError, match=f"'site2' was lost: .*{cause}.*--allow-lost 1"):
        local()
    result = consortium.run(pc, allow_lost=1)
    assert not result.complete and cause in result.warnings[0]
    assert result.edges == local(allow_lost=1).edges


def test_the_budget_survives_a_restart_and_a_larger_one_resumes(consortium, tables):
    table = {"north": tables["site1"]}
    local = in_process(table, pc)
    one_run = local.sites[0].queries
    consortium.serve_all(table, Policy(budget=one_run + 50))
    assert consortium.run(pc).complete
    consortium.serve_all(table, Policy(budget=one_run + 50))
    with pytest.raises(RunError, match=r"budget is spent\. The answers so far are kept"):
        consortium.run(pc)
    assert one_run < consortium.spent("north") <= one_run + 50
    consortium.serve_all(table, Policy(budget=2 * one_run))
    assert consortium.run(pc).edges == local.edges
    assert consortium.spent("north") == 2 * one_run


def test_use_cannot_widen_the_allowed_variables(tables):
    policy = Policy(variables=("X1", "X2"))
    with pytest.raises(InputError, match="its policy allows no column named in --use"):
        in_process(tables, pc, policy, use=["X3", "X4"])
    assert in_process(tables, pc, policy, use=["X1", "X2", "X3"]).variables == ["X1", "X2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("min_row = 3", "unknown field `min_row`.*min_rows"),
        ("budget = -1", "budget"),
        ("tests = ['fisherz']", "fisher-z.*'fisherz'"),
        ("variables = []", "variables is empty"),
        ("expires = '31/12/2030'", "expires"),
        ("rounding = nan", "rounding"),
        ("budget = 1,000", "line 1"),
    ],
)
def test_a_wrong_policy_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=f"policy.toml.*{cause}"):
        Policy.read(tmp_path / "policy.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_file_is_read_as_editors_save_it(tmp_path, encoding):
    text = 'variables = ["âge"]\r\nexpires = 2030-12-31\r\nbudget = 1_000\r\n'
    (tmp_path / "policy.toml").write_bytes(text.encode(encoding))
    wanted = Policy(variables=("âge",), expires=date(2030, 12, 31), budget=1000)
    assert Policy.read(tmp_path / "policy.toml") == wanted
