"""What can be worked out from all the answers of an honest run, with and without the defaults.

Each attack lists the candidates that would have given the very same answers. It is told more than
a coordinator knows, so its counts are lower bounds.
"""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from fedpc import pc, with_effects
from fedpc.queries.batches import Queries
from fedpc_coordinator import Federation
from fedpc_coordinator.report import report_html
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.rounding import LIKELIHOOD, rounded
from fedpc_sites.plan import SitePlan
from fedpc_sites.site import Site
from tests.support import run

DEFAULT = Policy()
LOOSE = Policy(min_level=0, rows_per_parameter=0, rows_per_level=0, min_subjects=0, rounding=0)
PEOPLE = 200


def patients(seed=0):
    """Three binaries that all depend on each other, so that a search asks all that it can."""
    rng = np.random.default_rng(seed)
    frailty = rng.normal(size=PEOPLE)
    flags = (frailty + 0.8 * rng.normal(size=(3, PEOPLE)) > 0.5).astype(float)
    return dict(zip(("diabetes", "male", "smoker"), flags, strict=True))


def overheard(table, policy, test="auto"):
    """Run PC, and return each request with the site's reply."""
    heard, answer = [], Site.answer
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Site, "answer", lambda *it: heard.append((it[1], answer(*it))) or heard[-1][1]
        )
        with Federation.open({"a": table}, runtime="inprocess", policy=policy, test=test) as site:
            pc(site)
    return heard


def would_say_the_same(table, policy, heard):
    site = SitePlan("a", table, policy=policy).open()
    return all(
        np.allclose(ours, theirs, rtol=1e-9, atol=0)
        for request, reply in heard
        for ours, theirs in zip(site.answer(request).arrays, reply.arrays, strict=True)
    )


@pytest.mark.parametrize(("policy", "candidates"), [(LOOSE, 1), (DEFAULT, 60)])
def test_who_has_the_rare_diagnosis(policy, candidates):
    """The attacker knows every other cell."""
    age, pressure = np.random.default_rng(0).normal(size=(2, 60))

    def table(carrier):
        return {"age": age, "pressure": age + pressure, "hiv": 1.0 * (np.arange(60) == carrier)}

    heard = overheard(table(7), policy)
    assert sum(would_say_the_same(table(it), policy, heard) for it in range(60)) == candidates


def test_two_patients_in_a_rare_level_cannot_be_told_from_those_in_the_commonest():
    age = np.random.default_rng(0).normal(size=90)
    ward = np.where(age > 0.5, "b", "a")
    rare = ward.copy()
    rare[np.argsort(age)[:2]] = "c"
    for policy in (LOOSE, DEFAULT):
        heard = overheard({"age": age, "ward": rare}, policy)
        assert heard[0][1].samples.all()
        assert would_say_the_same({"age": age, "ward": ward}, policy, heard) == (policy is DEFAULT)


def pearson(n, x, y, both):
    with np.errstate(all="ignore"):
        return n * (n * both - x * y) ** 2.0 / (1.0 * x * y * (n - x) * (n - y))


def fitting(heard, policy):
    """Return a function that flags the statistics which would have given a query's answer."""
    said = {
        (frozenset((x, y)), len(given)): -value
        for request, reply in heard
        for (x, y, given), value in zip(
            request.queries.triples(), reply.values["statistic"], strict=True
        )
    }

    @cache
    def bounds(pair, depth):
        evidence = said[pair, depth]
        near = evidence + np.linspace(-1, 1, 20001) * (0.5 * evidence + 1)
        near = np.array([evidence - 1e-9, evidence + 1e-9]) if not policy.rounding else near
        if policy.rounding:
            shown = rounded({"it": near}, {}, policy.rounding, discrete=(True, True))["it"]
            near = near[np.isclose(shown, evidence)]
        return stats.chi2.isf(np.exp(-near[[0, -1]]), 1 + depth)

    def fits(x, y, depth, statistic, of_the_rest=None):
        if (key := (frozenset((x, y)), depth)) not in said:
            return np.ones(statistic.shape, bool)
        return (statistic >= bounds(*key)[0]) & (statistic <= bounds(*key)[1])

    return fits


def log_likelihood_ratio(n, x, y, both):
    def entropy(*counts):
        return sum(special.xlogy(it, it) for it in counts)

    cells = entropy(both, x - both, y - both, n - x - y + both, n)
    return cells - entropy(x, n - x, y, n - y)


def fitting_scores(table, policy):
    """The same for the likelihood of every family, which is all that a search by scores can ask."""
    with Federation.open({"a": table}, runtime="inprocess", policy=policy, test="chi2") as site:
        pairs = {(x, y): None for x in range(3) for y in range(3) if x != y}
        alone, second = (
            dict(zip(pairs, site.likelihood_gains(Queries.of(asked))[0], strict=True))
            for asked in ([(*it, ()) for it in pairs], [(*it, [3 - sum(it)]) for it in pairs])
        )

    def fits(x, y, depth, statistic, of_the_rest=0):
        said = second[x, y] + alone[3 - x - y, y] if depth else alone[x, y]
        exact = {"it": statistic + of_the_rest}
        if policy.rounding:
            exact = rounded(exact, {"it": LIKELIHOOD}, policy.rounding, discrete=(True, True))
        return np.abs(exact["it"] - said) < 1e-8

    return fits


def tables_that_fit(fits, n, extra=None, statistic=pearson, enough=1000):
    """List the 2 x 2 x 2 tables of n people, by the counts of a, b, c, ab, ac, bc and abc.

    `extra` is the a and b of one more person, who lacks c. The list stops at `enough`.
    """
    x, y, both = np.indices([n // 2 + 1] * 3).reshape(3, -1)
    x, y, both = (it[both <= np.minimum(x, y)] for it in (x, y, both))
    alone = statistic(n, x, y, both)
    first = statistic(n + 1, x + extra[0], y + extra[1], both + min(extra)) if extra else alone
    ab, ac, bc = (
        np.array([x, y, both])[:, fits(*pair, 0, values)]
        for pair, values in (((0, 1), first), ((0, 2), alone), ((1, 2), alone))
    )
    found = [np.zeros((7, 0), int)]
    for a in np.unique(ab[0]):
        if sum(it.shape[1] for it in found) >= enough:
            break
        with_b, with_c = ab[:, ab[0] == a], ac[:, ac[0] == a]
        i, k = np.nonzero(with_b[1][:, None] == bc[0])
        at, j = np.nonzero(bc[1, k][:, None] == with_c[1])
        i, k = i[at], k[at]
        pairs = np.array([with_b[0, i], bc[0, k], bc[1, k], with_b[2, i], with_c[2, j], bc[2, k]])
        at, all_three = np.nonzero(np.arange(a + 1) <= pairs[3:].min(axis=0)[:, None])
        t = np.vstack([pairs[:, at], all_three])
        for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            xy, xz, yz = t[2 + x + y], t[2 + x + z], t[2 + y + z]
            without = n - t[z], t[x] - xz, t[y] - yz, xy - t[6]
            possible = (without[3] <= np.minimum(*without[1:3])) & (
                without[0] - without[1] - without[2] + without[3] >= 0
            )
            given_z = statistic(t[z], xz, yz, t[6]) + statistic(*without)
            t = t[:, possible & fits(x, y, 1, given_z, statistic(n, t[y], t[z], yz))]
        found.append(t)
    return np.hstack(found).T


@pytest.mark.parametrize("statistic", [pearson, log_likelihood_ratio])
def test_the_table_of_three_binaries(statistic):
    """The attacker knows the exact total, and which level of each variable is the rarer."""
    table = patients()
    a, b, c = table.values()

    def candidates(policy):
        if statistic is pearson:
            fits = fitting(overheard(table, policy, "chi2"), policy)
        else:
            fits = fitting_scores(table, policy)
        return tables_that_fit(fits, PEOPLE, statistic=statistic).tolist()

    assert candidates(LOOSE) == [[it.sum() for it in (a, b, c, a * b, a * c, b * c, a * b * c)]]
    assert len(candidates(DEFAULT)) >= 1000


@pytest.mark.parametrize(("policy", "candidates"), [(LOOSE, 1), (DEFAULT, 4)])
def test_the_patient_who_lacks_one_value(policy, candidates):
    """Their diagnosis and sex are the difference of the tables with and without `smoker`."""
    table = patients()
    table["smoker"][0] = np.nan
    fits = fitting(overheard(table, policy, "chi2"), policy)
    possible = [
        it for it in np.ndindex(2, 2) if len(tables_that_fit(fits, PEOPLE - 1, it, enough=1))
    ]
    assert (table["diabetes"][0], table["male"][0]) in possible and len(possible) == candidates


@pytest.mark.parametrize(("subjects", "combine"), [(1, "fisher"), (2, "fisher"), (5, "tippett")])
def test_no_answer_is_one_subjects_own(subjects, combine):
    series = list(np.random.default_rng(0).normal(size=(subjects, 100, 3)))

    def answer(policy):
        options = {"test": "timeseries", "combine": combine, "policy": policy}
        with Federation.open({"a": series}, runtime="inprocess", **options) as site:
            return site.test(*site.variables[:2]).p

    assert answer(LOOSE) is not None and answer(DEFAULT) is None


def test_check_names_the_column_that_a_floor_silences(tmp_path):
    rows = (f"{at / 7},{at % 13},{int(at == 3)}\n" for at in range(40))
    (data := tmp_path / "data.csv").write_text("a,b,hiv\n" + "".join(rows))
    assert "A floor affects hiv:" in run("check", data, program="fedpc-site").out


def test_a_result_for_publishing_has_no_number_of_a_pair_that_one_site_measured():
    a, b, c = np.random.default_rng(0).normal(size=(3, 300)).cumsum(axis=0)
    d, e = np.random.default_rng(1).normal(size=(2, 600)).cumsum(axis=0)
    tables = {
        "north": {"a": a, "b": b, "c": c, "d": d[:300], "e": e[:300]},
        "south": {"d": d[300:], "e": e[300:]},
    }
    with Federation.open(tables, runtime="inprocess") as sites:
        result = with_effects(whole := pc(sites), sites).without_site_evidence()
    assert result.edge("d", "e").log_p == whole.edge("d", "e").log_p < 0
    assert result.edge("d", "e").effect and whole.separation("a", "c").log_p < 0
    assert result.edge("b", "c").log_p is result.edge("b", "c").effect is None
    assert result.separation("a", "c").log_p is None
    assert "<html" in report_html(result)
