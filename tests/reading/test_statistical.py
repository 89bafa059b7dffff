"""Files of Stata, SPSS and SAS, and the categories that they, pandas and Arrow declare."""

import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from fedpc import InputError
from tests.reading.support import column, held, kinds, topics
from tests.support import chain

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(chain(300)).round(3)
GRADES = ["low", "middle", "high"]
GRADE = RNG.integers(3, size=300)
REGION = RNG.integers(1, 16, size=300)
LABELS = {"region": {at: f"region {at}" for at in range(1, 16)}}


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("dta", {}),
        ("sav", {"row_compress": True}),
        ("zsav", {"compress": True}),
        ("xpt", {}),
        ("por", {}),
    ],
)
def test_each_format_gives_the_numbers_that_were_saved(tmp_path, suffix, options):
    frame = FRAME.mask(np.eye(300, 3, dtype=bool)).assign(sex=["f", "m"] * 150)
    form = {"zsav": "sav", "xpt": "xport"}.get(suffix, suffix)
    dated = frame.assign(seen=pd.date_range("2020-01-01", periods=300).date)
    getattr(pyreadstat, f"write_{form}")(dated, file := tmp_path / f"site.{suffix}", **options)
    found = held(file)
    np.testing.assert_allclose(found.samples[0].values, held(frame).samples[0].values, rtol=1e-12)
    assert [name.lower() for name in topics(found)["date"]] == ["seen"]


def test_stata_labels_make_a_category_and_special_values_are_missing(tmp_path):
    frame = FRAME.assign(region=REGION, pain=REGION - 1).astype({"x": object})
    frame.loc[:1, "x"] = ["a", "z"]
    labels = LABELS | {"pain": {0: "none", 14: "worst"}, "x": {"a": "refused"}}
    pyreadstat.write_dta(
        frame,
        file := tmp_path / "site.dta",
        variable_value_labels=labels,
        missing_user_values={"x": ["a", "z"]},
    )
    found = held(file, missing={"region": "region 15"})
    assert kinds(found)["region"] == ("discrete", False)
    assert kinds(found)["pain"] == kinds(found)["x"] == ("continuous", True)
    assert np.flatnonzero(np.isnan(column(found, "x"))).tolist() == [0, 1]
    assert (np.isnan(column(found, "region")) == (REGION == 15)).all()
    assert kinds(held(file, continuous=["region"]))["region"] == ("continuous", True)


def test_spss_declares_an_order_and_ranges_of_missing_values(tmp_path):
    pyreadstat.write_sav(
        FRAME.assign(region=REGION, x=FRAME.x.mask(FRAME.index < 3, 998)),
        file := tmp_path / "site.sav",
        variable_value_labels=LABELS,
        variable_measure={"region": "ordinal"},
        missing_ranges={"x": [{"lo": 990, "hi": 999}]},
    )
    found = held(file)
    assert kinds(found)["region"] == ("discrete", True)
    assert (column(found, "region") == REGION).all()
    assert np.isnan(column(found, "x")).sum() == 3


def test_a_number_that_is_labelled_as_missing_is_warned_of(tmp_path):
    labels = {"pain": {8: "Don't know"}}
    file = tmp_path / "site.dta"
    pyreadstat.write_dta(FRAME.assign(pain=REGION % 9), file, variable_value_labels=labels)
    assert held(file).coded == ["pain"]


def test_a_transport_file_that_passed_through_pandas(tmp_path):
    frame = FRAME.assign(smoker=GRADE % 2, sex=["f", "m", ""] * 100)
    pyreadstat.write_xport(frame, file := tmp_path / "site.xpt", file_format_version=5)
    pd.read_sas(file, encoding=None).to_csv(text := tmp_path / "site.csv", index=False)
    assert kinds(held(text)) == kinds(held(frame))
    np.testing.assert_allclose(held(text).samples[0].values, held(frame).samples[0].values)


def _cut(content):
    return content[:-90]


def _billions_of_rows(content):
    start = content.index(b"<N>") + 3
    return content[:start] + (2**31 - 1).to_bytes(4, "little") + content[start + 4 :]


@pytest.mark.parametrize(
    ("form", "damage"),
    [("dta", _cut), ("xport", _cut), ("sav", _cut), ("dta", _billions_of_rows), ("sas7bdat", _cut)],
)
def test_a_damaged_file_is_named_so(tmp_path, form, damage):
    write = getattr(pyreadstat, f"write_{form}", pyreadstat.write_dta)
    write(FRAME.assign(region=REGION), file := tmp_path / f"site.{form}")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        held(file)


@pytest.mark.parametrize("form", ["memory", "parquet", "feather"])
def test_a_category_is_one_and_keeps_its_order(tmp_path, form):
    source = FRAME.assign(
        region=pd.Categorical(REGION),
        grade=pd.Categorical.from_codes(GRADE, GRADES, ordered=True),
        colour=pd.Categorical.from_codes(GRADE, GRADES),
    )
    if form != "memory":
        getattr(source, f"to_{form}")(source := tmp_path / f"site.{form}")
    found = held(source)
    assert kinds(found)["region"] == kinds(found)["colour"] == ("discrete", False)
    assert kinds(found)["grade"] == ("discrete", True)
    assert (column(found, "grade") == GRADE).all()


@pytest.mark.parametrize("levels", [["0", "1", "2+"], ["250.0", "250.00", "401.9"]])
def test_a_category_keeps_levels_that_look_like_numbers(levels):
    found = held(FRAME.assign(grade=pd.Categorical.from_codes(GRADE, levels, ordered=True)))
    assert (column(found, "grade") == GRADE).all()


def test_labels_without_an_order_are_numbered_alike_whatever_comes_first():
    for labels in (["no", "Yes"], ["Yes", "no"]):
        (sample,) = held(FRAME.assign(smokes=labels * 150)).in_label_order()
        assert sample.values[0, :2].tolist() == [label == "Yes" for label in labels]


def test_arrows_stream_format_and_its_rarer_types(tmp_path):
    exact = [decimal.Decimal(f"{value:.3f}") for value in FRAME.x]
    table = pa.table({"x": pa.array(exact, pa.decimal32(7, 3)), "y": FRAME.y, "z": FRAME.z})
    with pa.ipc.new_stream(file := tmp_path / "site.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=70)
    assert (held(file).samples[0].values == held(FRAME).samples[0].values).all()
    file.write_bytes(b"FEA1" + bytes(40))
    with pytest.raises(InputError, match="Feather 1"):
        held(file)
