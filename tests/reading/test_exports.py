"""What cohorts and survey tools really export, as it comes and after pandas or a spreadsheet."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fedpc import InputError
from fedpc_sites.reading.missing_codes import likely_missing_codes
from tests.reading.support import column, held, kinds, saved, topics
from tests.support import learn

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "age": RNG.integers(30, 80, 200),
        "weight": RNG.normal(75, 10, 200).round(1),
        "height": RNG.normal(1.7, 0.1, 200).round(2),
        "smoker": RNG.choice(["no", "yes"], 200),
    }
)
JOURNEYS = {
    "csv": lambda frame, to: frame.to_csv(to, index=False),
    "row-names.csv": lambda frame, to: frame.to_csv(to, sep=";", quoting=1),
    "xlsx": lambda frame, to: frame.to_excel(to, index=False),
    "parquet": lambda frame, to: frame.astype(str).to_parquet(to),
}


@pytest.fixture(params=JOURNEYS)
def passed(request, tmp_path):
    def save(frame):
        JOURNEYS[request.param](frame, file := tmp_path / f"site.{request.param}")
        return file

    return save


def assert_same(found, expected):
    assert kinds(found) == kinds(expected)
    np.testing.assert_array_equal(found.samples[0].values, expected.samples[0].values)


@pytest.mark.parametrize("columns", [list(CLEAN), ["smoker", "drinker"]])
def test_further_rows_of_headings_are_passed_over_with_a_note(passed, columns):
    clean = CLEAN.assign(drinker=CLEAN.smoker.to_numpy()[::-1])[columns]
    headings = [{name: form % name for name in clean} for form in ("Your %s?", '{"ImportId":"%s"}')]
    found = held(passed(pd.concat([pd.DataFrame(headings), clean], ignore_index=True)))
    assert_same(found, held(clean))
    assert "header-rows" in topics(found)


def test_questions_may_repeat_the_names_above_them(tmp_path):
    """As Qualtrics has it for its own columns, beside answers that are all words."""
    clean = CLEAN.drop(columns="height").set_axis(["Progress", "Duration", "Q1"], axis=1)
    names, rows = clean.to_csv(index=False).split("\n", 1)
    text = f"{names}\nProgress,Duration,Do you smoke?\n{{progress}},{{duration}},{{QID1}}\n{rows}"
    assert_same(held(saved(tmp_path, text)), held(clean))


@pytest.mark.parametrize("columns", [list(CLEAN), ["smoker", "drinker"]])
def test_files_that_were_strung_together_are_named_so(tmp_path, columns):
    frame = CLEAN.assign(drinker=CLEAN.smoker.to_numpy()[::-1])[columns]
    text = frame[:120].to_csv(index=False) + frame[120:].to_csv(index=False)
    with pytest.raises(InputError, match="line 122 repeats the header"):
        held(saved(tmp_path, text))


def test_ticked_boxes_may_hold_their_own_names():
    boxes = {name: RNG.choice([name, "no"], 50) for name in ("cough", "fever")}
    assert held(boxes).samples[0].rows == 50


@pytest.mark.parametrize(("label", "statistic"), [("Total", "sum"), ("Mean:", "mean")])
def test_a_last_row_that_sums_up_one_column_is_named(passed, label, statistic):
    frame = CLEAN.assign(id=[f"P{at}" for at in range(200)])[["id", *CLEAN]]
    frame.loc[200, ["id", "weight"]] = label, CLEAN.weight.agg(statistic)
    with pytest.raises(InputError, match=r"20[12] holds totals or means"):
        held(passed(frame))


def test_a_table_of_frequencies_is_named_as_one(passed):
    groups = CLEAN.assign(old=CLEAN.age > 50, tall=CLEAN.height > 1.7)[["smoker", "old", "tall"]]
    with pytest.raises(InputError, match="table of frequencies: column 'count'"):
        held(passed(groups.value_counts().reset_index()))
    assert "count" in kinds(held(groups.assign(count=CLEAN.age)))


def test_row_numbers_are_left_out_after_rows_were_dropped(tmp_path):
    smokers = CLEAN[CLEAN.smoker == "yes"].drop(columns="smoker")
    smokers.to_stata(tmp_path / "site.dta")
    assert topics(held(tmp_path / "site.dta"))["identifier"] == ("index",)
    for kept in (CLEAN.age.sort_values(), np.sort(RNG.choice(10**5, 200, replace=False))):
        assert "sorted" in kinds(held(CLEAN.assign(sorted=np.array(kept))))


def test_first_rows_that_share_rare_labels_are_no_headings():
    labels = ["rare"] * 2 + ["a", "b"] * 20
    assert held({"x": labels, "y": labels}).samples[0].rows == 42


def test_headings_are_found_beside_a_column_that_counts_the_rows(tmp_path):
    table = pd.concat([pd.DataFrame([{name: f"{name}?" for name in CLEAN}]), CLEAN])
    text = table.assign(X=range(1, 202)).to_csv(index=False)
    assert_same(held(saved(tmp_path, text)), held(CLEAN))


@pytest.mark.parametrize(
    ("above", "below"),
    [("# Exported today,,,\n# By us,,,\n", ""), ("", ",,,\nSource: the registry,,,\n")],
)
@pytest.mark.parametrize("first", ["smoker", "age"])
def test_remarks_around_a_sheet_are_no_rows(tmp_path, above, below, first):
    text = CLEAN.set_index(first).to_csv()
    assert_same(held(saved(tmp_path, above + text + below)), held(CLEAN))


def test_a_header_with_a_gap_is_no_title_of_the_row_below(tmp_path):
    text = "age,weight,height,\n,,tall,smokes\n" + CLEAN.to_csv(index=False, header=False)
    assert list(kinds(held(saved(tmp_path, text)))) == ["age", "height", "weight"]


@pytest.mark.parametrize("form", ["%d%b%Y", "%d%b%y:%H:%M:%S"])
def test_the_dates_of_stata_and_sas_are_dates(form):
    days = pd.to_datetime(np.arange(200) % 60, unit="D").strftime(form)
    assert topics(held(CLEAN.assign(seen=days))) == {"date": ("seen",)}


def test_a_stata_file_beside_its_export_is_not_counted_too(tmp_path):
    CLEAN.astype({"smoker": "category"}).to_stata(tmp_path / "raw.dta", write_index=False)
    assert kinds(held(tmp_path)).keys() == set(CLEAN)
    CLEAN.to_csv(tmp_path / "cohort.csv", index=False)
    found = held(tmp_path)
    assert len(found.samples) == 1
    assert [(it.topic, it.files) for it in found.description.notes] == [("skipped", ("raw.dta",))]


@pytest.mark.parametrize("form", ["{} kg", "${}", "-${}", "({})", '="{}"'])
def test_numbers_with_a_unit_do_not_pass_for_identifiers(form):
    with pytest.raises(InputError, match="'weight' holds numbers with a unit"):
        held(CLEAN.assign(weight=[*map(form.format, CLEAN.weight[1:]), "70"]))


def test_a_delimiter_at_the_end_of_each_line_is_no_column(tmp_path):
    assert not topics(held(saved(tmp_path, CLEAN.to_csv(index=False, lineterminator=",\n"))))


def test_a_first_row_with_one_word_among_numbers_is_no_heading():
    with pytest.raises(InputError, match="row 1, column 'age' is not a number"):
        held(CLEAN.assign(age=["old", *CLEAN.age[1:]]))


@pytest.mark.parametrize("mark", ["*", ".", ".a", "#NULL!"])
def test_the_tools_missing_marks_hold_in_every_kind_of_column(passed, mark):
    gaps = np.eye(200, 4, dtype=bool)
    assert_same(held(passed(CLEAN.astype(object).mask(gaps, mark))), held(CLEAN.mask(gaps)))


def test_stars_can_be_a_rating_and_a_dash_a_result():
    found = held(CLEAN.assign(stars=["*", "**"] * 100, culture=["-", "+"] * 100))
    assert "gaps" not in topics(found)


@pytest.mark.parametrize("name", ["weight", "height"])
def test_each_column_has_its_own_decimal_mark(passed, name):
    mixed = CLEAN.assign(**{name: CLEAN[name].astype(str).str.replace(".", ",")})
    assert_same(held(passed(mixed)), held(CLEAN))


def test_two_marks_in_one_column_are_named():
    with pytest.raises(InputError, match=r"row 1, column 'weight' has a comma.*--decimal"):
        held(CLEAN.assign(weight=["70,5", *map(str, CLEAN.weight[1:])]))


def test_a_mark_that_nothing_settles_is_an_error(tmp_path):
    text = CLEAN.assign(cost=[f"{900 + 2 * at:,}" for at in range(200)], dose="0,5").to_csv(
        index=False
    )
    with pytest.raises(InputError, match=r"'cost' could be decimal marks.*--decimal"):
        held(saved(tmp_path, text))
    assert column(held(saved(tmp_path, text), decimal="."), "cost")[-1] == 1298


@pytest.mark.parametrize("codes", [["250.0", "250.00"], ["7", "07"]])
def test_codes_that_spell_one_number_must_be_declared(passed, codes):
    file = passed(CLEAN.assign(code=[*codes, "401.9", "401.9"] * 50))
    with pytest.raises(InputError, match="'code' spells one number in several ways"):
        held(file)
    assert len(set(column(held(file, discrete=["code"]), "code"))) == 3


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (CLEAN.weight, [-9]),
        (CLEAN.weight, [0]),
        (CLEAN.weight, [-9, -8, 999.9]),
        (CLEAN.age - 30, [-1]),
        ([0, 1] * 20, [9]),
        ([1, 2, 3, 4, 5] * 20, [8, 9]),
        (range(100), []),
        (range(-3, 4), []),
        ([-1, 0, 1], []),
        ([3, 6, 7], []),
        (RNG.poisson(2, 500), []),
    ],
)
def test_likely_missing_codes(values, codes):
    assert likely_missing_codes(np.array([*values, *codes, np.nan])) == codes


@pytest.mark.parametrize("code", [-9, -11, 1000, -(2**31)])
def test_an_undeclared_code_stops_the_run(code):
    frame = CLEAN.assign(weight=CLEAN.weight.mask(CLEAN.index < 4, code))
    with pytest.raises(InputError, match=r"--missing weight=CODE.*--real weight"):
        learn([frame])
    assert np.isnan(column(held(frame, missing={"weight": code}), "weight")).sum() == 4
    assert held(frame, real=["weight"]).is_settled


@pytest.mark.parametrize(
    "values",
    [
        CLEAN.weight.mask(CLEAN.index < 40, 0),
        CLEAN.age.mask(CLEAN.index == 3, 888),
        CLEAN.age.clip(upper=50).mask(CLEAN.index == 3, 99),
        RNG.choice([1, 2, 4, 8], 200),
        RNG.poisson(3, 200) - 1,
        RNG.lognormal(0, 2, 200).round(),
    ],
)
def test_real_zeros_and_honest_outliers_run(values):
    assert held(CLEAN.assign(other=values)).is_settled


WIDE = pd.DataFrame(RNG.standard_normal((50, 8)), columns=list("abcdefgh"))
MATRIX = WIDE.corr().round(2)
LOWER = MATRIX.where(np.tri(8, dtype=bool))
TRIANGLE = [" ".join(map(str, row.dropna())) for _, row in LOWER.iterrows()]
SUMMARIES = {
    "with row names": MATRIX.to_csv(),
    "without them": MATRIX.to_csv(index=False),
    "covariances": WIDE.cov().to_csv(index=False, sep=";", decimal=","),
    "one triangle": LOWER.to_csv(index=False),
    "stars": LOWER.map(lambda r: f"{r}**", na_action="ignore").to_csv(index=False),
    "with means": pd.concat([WIDE.agg(["mean", "std"]), MATRIX]).to_csv(index=False),
    "Tetrad's": "\n".join(["50", " ".join(MATRIX), *TRIANGLE]),
    "described": WIDE.describe().to_csv(),
}


@pytest.mark.parametrize("text", SUMMARIES.values(), ids=SUMMARIES)
def test_a_summary_is_named_as_one(tmp_path, text):
    with pytest.raises(InputError, match="correlation or covariance matrix"):
        held(saved(tmp_path, text))


def test_a_square_table_of_observations_is_read():
    assert held(WIDE[:8]).samples[0].rows == 8


def test_a_long_file_may_change_its_types_and_encoding_far_down(tmp_path):
    counts = np.arange(300_000) * 7919 % 100_003
    rows = "".join(f"{count},{'ab'[count % 2]}\n" for count in counts)
    (file := tmp_path / "site.csv").write_bytes(f"x,y\n{rows}0.5,é\n".encode("cp1252"))
    found = held(file)
    assert (column(found, "x") == [*counts, 0.5]).all()
    assert len(set(column(found, "y"))) == 3


def test_a_plain_csv_is_read_without_the_slow_imports(tmp_path):
    frame = CLEAN.assign(smoker=CLEAN.smoker + " way").mask(np.eye(200, 4, dtype=bool))
    script = f"""
import sys
from pathlib import Path
from fedpc_sites.plan import SitePlan
SitePlan("site", Path({str(saved(tmp_path, frame.to_csv(index=False)))!r})).load()
print(*{{"pandas", "pyarrow.compute", "ftfy", "pyreadstat", "scipy.fft"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
