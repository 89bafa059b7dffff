"""Files that would be misread without a word, if the reader did not look twice."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fedpc import InputError
from tests.reading.support import saved
from tests.support import chain, learn, verdict

FRAME = pd.DataFrame(chain(120)).round(3)
EXPECTED = verdict(FRAME).log_p


def test_an_underscore_for_a_space_is_honoured_wherever_it_is_accepted():
    frame = FRAME.assign(**{"hiv status": FRAME.x > 0, "old name": -FRAME.y})
    result = learn([frame], exclude=["hiv_status"], rename={"old_name": "w"})
    assert result.variables == ["w", "x", "y", "z"]


@pytest.mark.parametrize("strays", [[40], [40, 80]])
def test_a_stray_quote_is_an_error(tmp_path, strays):
    rows = [f"{at}.5,{at % 7}.25,{chr(34) * (at in strays)}word" for at in range(100)]
    with pytest.raises(InputError, match="line 42 opens a quote"):
        learn([saved(tmp_path, "\n".join(["a,b,c", *rows]))])


def test_a_cell_may_span_lines(tmp_path):
    text = FRAME.assign(remark=["one,\ntwo", "three"] * 60).to_csv(index=False)
    assert verdict(saved(tmp_path, text)).log_p == pytest.approx(EXPECTED)


def test_a_patients_row_never_becomes_the_names(tmp_path):
    rows = [f"P{at},1950-01-{at + 1:02},{at}.5,{at % 5}" for at in range(1, 25)]
    with pytest.raises(InputError, match="--names") as caught:
        learn([saved(tmp_path, "\n".join(["P0,1950-01-01,<0.5,<7", *rows]))])
    assert "1950" not in str(caught.value)


def test_a_header_over_row_names_is_no_title(tmp_path):
    text = ",# of kids,sex,town\nP0,NA,male,Zug\nP1,2,female,Bern\nP2,3,male,Bern\n"
    assert learn([saved(tmp_path, text)]).variables == ["# of kids", "sex", "town"]


def test_tables_that_only_look_like_sidecars_are_reported_and_can_be_taken(tmp_path):
    for seed, name in enumerate(["first.csv", "adverse_events.csv"]):
        pd.DataFrame(chain(seed=seed)).to_csv(tmp_path / name, index=False)
    assert "adverse_events.csv" in " ".join(learn([tmp_path]).warnings)
    assert learn([tmp_path], pattern="*.csv").sites[0].samples == 2


def test_decimal_points_are_not_taken_for_thousands(tmp_path):
    FRAME.to_excel(tmp_path / "site.xlsx", index=False)
    assert verdict(tmp_path / "site.xlsx", decimal=",").log_p == pytest.approx(EXPECTED)
    text = FRAME.astype({"x": str}).to_csv(sep=";", decimal=",", index=False)
    assert verdict(saved(tmp_path, text)).log_p == pytest.approx(EXPECTED)


def test_a_copy_within_a_folder_is_refused(tmp_path):
    for name in ("one.csv", "one copy.csv"):
        FRAME.to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match="given twice"):
        learn([tmp_path])


def test_unnamed_columns_of_different_widths_are_refused():
    first, second = FRAME.to_numpy()[1::2], FRAME.to_numpy()[::2]
    with pytest.raises(InputError, match="matched by position"):
        learn([first, second[:, 1:]])
    assert "by position" not in " ".join(learn([first, second]).warnings)


def test_a_missing_code_in_single_precision():
    frame = FRAME.assign(x=FRAME.x.mask(FRAME.index < 20, -99.9)).astype(np.float32)
    found = verdict(frame, missing={"x": -99.9}, test="fisher-z")
    assert found.log_p == pytest.approx(verdict(FRAME[20:], test="fisher-z").log_p, rel=1e-5)


def test_measurements_do_not_silently_become_categories():
    with pytest.raises(InputError, match="'x' holds words in one sample"):
        learn({"site": [FRAME, FRAME.assign(x="not done")]})
    with pytest.raises(InputError, match="'x' holds numbers with a unit"):
        learn([FRAME.assign(x=[f"{at % 30}%" for at in range(120)])])


def test_the_column_types_of_pandas_and_arrow():
    frame = FRAME.assign(
        quartile=pd.qcut(FRAME.x, 4),
        month=pd.period_range("2020-01", periods=120, freq="M"),
        stay=pd.to_timedelta(FRAME.y.abs(), unit="D"),
        grade=pd.Categorical(["a", None, "b"] * 40, categories=["unused", "a", "b"]),
    )
    kinds = learn([frame]).sites[0].variables
    assert kinds.keys() == {"x", "y", "z", "quartile", "stay", "grade"}
    assert (kinds["quartile"], kinds["stay"]) == ("discrete", "continuous")
    keys = pa.array([uuid.UUID(int=at).bytes for at in range(120)], pa.uuid())
    assert learn([pa.table(FRAME).append_column("key", keys)]).variables == ["x", "y", "z"]


@pytest.mark.parametrize("source", [FRAME.x, [], 3])
def test_what_is_no_table_is_refused(source):
    with pytest.raises(InputError, match="no table"):
        learn({"site": source})
