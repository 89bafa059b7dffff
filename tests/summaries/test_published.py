"""A correlation or covariance matrix as a site."""

import numpy as np
import pytest

import fedpc
from fedpc.base.errors import InputError
from fedpc.queries.batches import Queries
from fedpc_sites import SiteSettings
from fedpc_sites.plan import SitePlan
from fedpc_sites.summaries.format import symmetric
from tests.summaries.helpers import chain, opened, pairs_of

SQUARE = ",a,b,c\na,1,0.5,-0.25\nb,0.5,1,-0.41\nc,-0.25,-0.41,1\n"
FORMS = {
    "square": SQUARE,
    "names above": "a\tb\tc\n1\t.5\t-.25\n.5\t1\t-.41\n-.25\t-.41\t1\n",
    "names beside": "a 1\nb 0.5 1\nc -0.25 -0.41 1\n",
    "upper": ";a;b;c\r\na;1;0,50;-0,25\r\nb;;1;-0,41\r\nc;;;1\r\n",
    "ragged upper": "a b c\n1 0.5 -0.25\n1 -0.41\n1\n",
    "a paper's": "Table 2\nVariable,1,2,3\n1. a,\N{EM DASH}\n2. b,.50**,\N{EM DASH}\n"
    "3. c,\N{MINUS SIGN}.25*,\N{MINUS SIGN}.41**,\N{EM DASH}\n* p < .05\n",
    "no diagonal": ",a,b\na\nb,.5\nc,-.25,-.41\n",
    "thousands": 'a,b,c\n"4,000.0"\n"1,000.0","1,000.0"\n"-1,500.0","-1,230.0","9,000.0"\n',
    "thousands by points": "a;b;c\n4.000,0\n1.000,0;1.000,0\n-1.500,0;-1.230,0;9.000,0\n",
    "Tetrad": "/covariance\n200\na\tb\tc\n4.000\n1.000\t1.000\n-1.500\t-1.230\t9.000\n",
}


def read(folder, text, **settings):
    (folder / "old.csv").write_text(text)
    return SitePlan("old", folder / "old.csv", SiteSettings(**settings)).summary()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_matrix(tmp_path, form):
    summary = read(tmp_path, FORMS[form], rows=200)
    assert [it.name for it in summary.site.variables] == ["a", "b", "c"]
    expected = [[1, 0.5, -0.25], [0.5, 1, -0.41], [-0.25, -0.41, 1]]
    assert symmetric(summary.matrices[0].correlations) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SQUARE.replace("b,0.5", "b,0.7"), "'a' and 'b' differs between the triangles"),
        (SQUARE.replace("-0.41", ""), "'b' and 'c' is missing"),
        (SQUARE.replace("-0.41", "0.95"), "no data have these correlations"),
        (SQUARE.replace("-0.41", "big"), "is not a number"),
        (SQUARE.replace(",a,b,c", ",b,a,c"), "different orders"),
        (SQUARE.replace(",a,b,c", ",b,a,short"), "different orders"),
        ("a;b\n4,000\n120;9,000\n", "could group thousands"),
        ("\n", "it is empty"),
        (SQUARE + "mean,3.1,4.2,5.3\n", "'mean' has no positive variance"),
        ("a,b\n" + "1.5,2.5\n" * 9, "no square or triangular matrix"),
        (FORMS["Tetrad"].replace("200", "300"), "it has 300 rows"),
    ],
)
def test_a_faulty_matrix_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, rows=200)


def test_a_name_may_take_two_lines(tmp_path):
    summary = read(tmp_path, SQUARE.replace("\na,", '\n"age at\nbirth",'), rows=200)
    assert summary.site.variables[0].name == "age at birth"


def test_the_noise_of_a_float_is_not_taken_for_precision(tmp_path):
    noisy = read(tmp_path, SQUARE.replace("0.41", "0.41000000000000003"), rows=200)
    assert noisy.matrices == read(tmp_path, SQUARE, rows=200).matrices


def test_tetrads_file_gives_the_tests_and_effects_of_its_rows(tmp_path):
    table = chain(5, rows=300).drop(columns="group")
    lines = (
        " ".join(f"{it:.8f}" for it in row[: at + 1]) for at, row in enumerate(table.cov().values)
    )
    (tmp_path / "old.txt").write_text("300\na b c\n" + "\n".join(lines))
    with opened([tmp_path / "old.txt"]) as old, opened([table], test="fisher-z") as live:
        assert old.test("a", "c", "b").p == pytest.approx(live.test("a", "c", "b").p, rel=0.01)
        result = fedpc.with_effects(fedpc.pc(old), old)
    assert pairs_of(result) == {"ab", "bc"}
    assert {edge.effect.scale for edge in result.present} == {"slope"}


def test_two_decimals_of_a_huge_study_make_no_false_edge(tmp_path):
    loadings = np.random.default_rng(0).uniform(0.3, 0.9, 20)
    square = np.outer(*[np.append(1, loadings)] * 2)
    np.fill_diagonal(square, 1)
    names = ",".join(f"x{at}" for at in range(21))
    np.savetxt(tmp_path / "old.csv", square, "%.2f", ",", header=names, comments="")
    nulls = Queries.of([(x, y, (0,)) for x in range(1, 21) for y in range(1, x)])
    with opened([tmp_path / "old.csv"], settings={"old": SiteSettings(rows=10**6)}) as sites:
        assert np.mean(sites.ask(nulls).log_p < np.log(0.05)) < 0.05
        assert sites.test("x0", "x1", "x2").p < 1e-9
