"""A summary without noise, against the rows that it was made of."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner

import fedpc
from fedpc.base.errors import InputError
from fedpc.formats.writers.methods import methods_paragraph
from fedpc.knowledge.dictionary import Dictionary, Entry
from fedpc.queries.batches import Queries
from fedpc.questions.effect import EffectSize
from fedpc.simulate import LinearGaussian, random_dag
from fedpc_sites import Policy, summarise
from fedpc_sites.cli import program
from fedpc_sites.summaries.format import Summary, symmetric
from tests.summaries.helpers import CHAIN, chain, opened, pairs_of


@pytest.fixture
def write(tmp_path):
    def written(table, name="north", **options):
        summarise(table, tmp_path / f"{name}.summary", state=tmp_path / "state", **options)
        return tmp_path / f"{name}.summary"

    return written


@pytest.mark.parametrize("method", ["pc", "fci", "dci", "boss", "ges", "undirected"])
def test_every_search_finds_the_chain_from_a_summary_beside_a_live_site(write, method):
    with opened({"north": write(chain(1, gaps=0.1)), "south": chain(2)}) as sites:
        result = getattr(fedpc, method)(sites)
    assert pairs_of(result) == CHAIN
    assert "north sent only rounded correlations" in methods_paragraph(result)


def test_a_summary_has_the_p_values_and_slopes_of_least_squares(write):
    table = chain(3, rows=400)
    exact = write(table, policy=Policy.unrestricted())
    fit = smf.ols("c ~ a + b + C(group)", table).fit()
    with opened([exact], test="mixed") as sites:
        assert sites.test("a", "c", ["b", "group"]).p == pytest.approx(fit.pvalues["a"], rel=0.01)
        a, b, c, group = map(sites.variables.index, ("a", "b", "c", "group"))
        sums = sites.inquire(EffectSize(scale="slope"), Queries.of([(b, c, (a, group))])).total
    found = EffectSize().finish(sums)
    assert found.mean == pytest.approx(fit.params["b"], rel=1e-4)
    assert found.weight**-0.5 == pytest.approx(fit.bse["b"], rel=0.01)


def test_a_summary_tests_a_drawn_graph(write):
    def violations(edges):
        return fedpc.validate(sites, nx.DiGraph([("group", "a"), *edges])).violations

    with opened([write(chain(1))]) as sites:
        assert not violations(["ab", "bc"])
        assert violations(["ab", "ac"])


def test_a_binary_outcome_gets_a_slope_at_all_sites(write):
    tables = [chain(seed).assign(c=lambda it: 1 * (it.c > 0)) for seed in (1, 2)]
    with opened({"north": write(tables[0]), "south": tables[1]}) as sites:
        result = fedpc.with_effects(fedpc.pc(sites), sites)
    (effect,) = (it.effect for it in result.present if {it.a, it.b} == {"b", "c"})
    assert (effect.scale, effect.samples) == ("slope", 2)


def test_skew_and_curves_make_no_false_edge_and_hide_no_true_one(write):
    z, *noise = np.random.default_rng(0).normal(size=(5, 3000))
    columns = np.exp(z + noise[0]), np.exp(z + noise[1]), z**2 + noise[2], np.abs(z) + noise[3] / 2
    table = pd.DataFrame(dict(zip("zabcd", (z, *columns), strict=True)))
    with opened([write(table)]) as sites:
        assert pairs_of(fedpc.pc(sites, alpha=0.01)) == {"az", "bz", "cz", "dz"}


def test_one_person_in_a_level_or_at_an_extreme_leaves_no_trace(write):
    usual = chain(4, rows=200)
    top = usual.a.idxmax()
    odd = usual.copy()
    odd.loc[top, "a"] += 3
    commonest = odd.group.mode()[0]
    odd.loc[odd.index[odd.group == commonest][0], "group"] = "solitary"
    first, second = (Summary.read(write(it)).matrices for it in (usual, odd))
    assert first == second
    assert b"solitary" not in write(odd).read_bytes()


def test_a_measurement_that_varies_only_at_its_extremes_is_withheld(write):
    dose = np.append([-2.5, -1.5, 1.5, 2.5], np.zeros(996))
    summary = Summary.read(write(chain(1).assign(dose=dose), real=["dose"]))
    assert [block.width > 0 for block in summary.matrices[0].blocks] == [1, 1, 1, 0, 1]


def test_no_curve_is_carried_by_fewer_than_three_people(write):
    # The three largest are pulled in to one value, so a curve would single out the other two.
    dose = np.append(np.zeros(995), [0.1, 4.5, 9.1, 9.6, 9.9])
    file = write(chain(1).assign(dose=dose), continuous=["dose"])
    assert [it.curves for it in Summary.read(file).matrices[0].blocks[:4]] == [4, 4, 4, 0]


def test_a_cell_is_known_no_better_than_to_three_people(write):
    def correlation(both):
        x = np.arange(240) < 24
        y = (np.arange(240) >= 24 - both) & (np.arange(240) < 48 - both)
        (matrix,) = Summary.read(
            write(pd.DataFrame({"x": x, "y": y}), rows_are="independent")
        ).matrices
        return symmetric(matrix.correlations)[0, 1]

    values, counts = np.unique([correlation(both) for both in range(1, 16)], return_counts=True)
    assert len(values) > 2 and counts[1:-1].min() >= 3


def test_subjects_are_pooled_unless_the_policy_lets_single_ones_show(write):
    dag = random_dag(5, 2, 0)
    model = LinearGaussian.random(dag, 0)
    series = [model.sample(300, seed, autocorrelation=0.8) for seed in range(4)]
    with pytest.raises(InputError, match="at least 3 subjects"):
        write(series[:2])
    assert Summary.read(write(series, policy=Policy(min_subjects=1))).site.samples == 4
    (matrix,) = Summary.read(write(series)).matrices
    assert matrix.blocks[0].dependence == pytest.approx((1 + 0.64) / (1 - 0.64), rel=0.25)
    with opened([write(series)]) as sites:
        assert fedpc.compare(fedpc.pc(sites), dag).commissions == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "w"}, "cannot carry its design: --weights"),
        ({"policy": Policy(summaries="private")}, "Add --epsilon"),
        ({"policy": Policy(masked=True)}, "only under masks"),
        ({"policy": Policy(rows_per_parameter=200)}, "too few rows"),
        ({"delta": 1e-6}, "Add --epsilon"),
    ],
)
def test_what_cannot_be_summarised_is_refused(write, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        write(chain(1).assign(w=lambda it: np.exp(it.a)), **options)
    assert not list(tmp_path.glob("*.summary"))


def test_what_only_rows_can_answer_is_refused_at_once(write):
    with opened([write(chain(1))]) as sites:
        for ask, message in (
            (lambda: fedpc.bootstrap(fedpc.pc, sites, runs=2), "Drop --bootstrap"),
            (lambda: sites.require_offer("skew"), "cannot answer the question 'skew'"),
            (lambda: fedpc.fit(sites, nx.DiGraph(["ab"])), "cannot answer the question 'fit'"),
        ):
            with pytest.raises(InputError, match=message):
                ask()


def test_a_damaged_repeated_or_mismatched_summary_is_refused(write, tmp_path):
    def under(unit):
        return Dictionary((Entry("a", "continuous", unit=unit), Entry("b", "continuous")))

    file = write(chain(1), dictionary=under("cm"))
    text, other = file.read_text(), tmp_path / "other.summary"
    for content, message in (
        (text[: len(text) // 2], "damaged"),
        (text.replace('"a"', '"z"'), "checksum"),
        (text.replace('"format": 3', '"format": 99'), "Upgrade fedpc"),
        (json.dumps(json.loads(text)), "given twice"),
    ):
        other.write_text(content)
        with pytest.raises(InputError, match=message):
            opened([file, other])
    with pytest.raises(InputError, match="differ in the kinds, units or levels of: a"):
        opened([file, write(chain(2), "south", dictionary=under("m"))])
    with pytest.raises(InputError, match="not summarised under this dictionary"):
        opened([file], dictionary=under("m"))


def test_the_data_holder_writes_reads_and_audits_a_summary(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False).output

    source, out, state = (tmp_path / it for it in ("north.csv", "north.summary", "state"))
    chain(1).to_csv(source, index=False)
    run("summarise", source, "--out", out, "--state", state, "--exclude", "c")
    shown, (matrix,) = run("check", out), Summary.read(out).matrices
    assert "not differentially private" in shown and "2 indicators" in shown
    assert all(f"{value:.3f}" in shown for row in matrix.correlations for value in row)
    assert [it.name for it in Summary.read(out).site.variables] == ["a", "b", "group"]
    assert "Wrote a summary with no noise" in run("audit", "--state", state)
    out.write_text("my notes")
    with pytest.raises(InputError, match="is no summary"):
        run("summarise", source, "--out", out, "--state", state)
