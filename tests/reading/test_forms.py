"""A table gives the same result however it was saved."""

import numpy as np
import pandas as pd
import pytest

from fedpc import InputError
from tests.reading.forms import FORMS
from tests.reading.support import held, kinds
from tests.support import HEART_NAMES, chain, drawn, here, learn

every_form = pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)


def patients():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(chain(120)).round(4).rename(columns={"x": "body mass", "z": "Größe"})
    frame["smoker"] = np.where(frame["y"] + rng.standard_normal(120) > 0, "None", "daily")
    frame["stage"] = np.where(frame["y"] > 1, 3, rng.integers(3, size=120))
    return frame.mask(rng.random(frame.shape) < 0.04)


def assert_same_result(found, expected):
    assert found.variables == expected.variables
    assert drawn(found) == drawn(expected)
    assert [e.log_p for e in found.edges] == pytest.approx([e.log_p for e in expected.edges])


@every_form
def test_a_small_mixed_table(save, tmp_path):
    expected = learn([patients()])
    assert len(expected.present) >= 4
    assert_same_result(learn([save(patients(), tmp_path / "site")]), expected)


@pytest.fixture(scope="module", params=["heart", "wine"])
def originals(request, public_data):
    """The tables of a public study as pandas reads them, and what the files themselves give."""
    files = sorted((public_data / request.param).glob("*.[dc]*[av]"))
    if request.param == "wine":
        return [(pd.read_csv(file, sep=";"), held(file)) for file in files[:1]]
    names = HEART_NAMES.split(",")
    return [(pd.read_csv(it, names=names, na_values="?"), held(it, names=names)) for it in files]


@every_form
def test_the_public_tables(save, originals, tmp_path):
    for frame, expected in originals:
        found = held(save(frame, tmp_path / "site"))
        assert kinds(found) == kinds(expected)
        np.testing.assert_array_equal(found.samples[0].values, expected.samples[0].values)


def test_the_nine_sachs_sheets_have_eleven_variables(public_data):
    with here(sorted((public_data / "sachs").glob("*.xls"))) as sites:
        assert sites.coverage.shape == (9, 11)
        assert sites.coverage.all()
        assert "PIP2" in sites.variables


def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path):
    text = "β,x\n\N{MINUS SIGN}1.5,\N{MINUS SIGN}25.1\n2,3\n"
    (file := tmp_path / "short.csv").write_text(text, encoding="utf-8")
    with here([file]) as site:
        assert site.variables == ("x", "β")


def test_another_encoding_can_be_named(tmp_path):
    (file := tmp_path / "site.csv").write_text("年齢,体重\n1.5,2.5\n2.5,3\n", encoding="shift_jis")
    with here([file], encoding="shift_jis") as site:
        assert set(site.variables) == {"年齢", "体重"}


@pytest.mark.parametrize("wrong", ["utf-8", "ascii", "utf-32", "rot13", "klingon"])
def test_a_wrong_encoding_is_an_error_and_no_guess_replaces_it(tmp_path, wrong):
    (file := tmp_path / "site.csv").write_text("Größe,x\n1.5,2.5\n2.5,3\n", encoding="cp1252")
    with pytest.raises(InputError, match="--encoding"):
        here([file], encoding=wrong)
