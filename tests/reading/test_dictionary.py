"""A dictionary: its table, its draft, and sites that are held to it."""

import io
import re
from contextlib import closing

import msgspec
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from fedpc import InputError, Knowledge, pc
from fedpc.knowledge.dictionary import Dictionary, Entry
from fedpc_sites import Policy, SiteSettings, read_dictionary
from tests.reading.forms import FORMS
from tests.reading.support import column, held, kinds, saved
from tests.study.harness import Consortium
from tests.support import drawn, learn, run

TABLE = """\
name,label,kind,unit,range,levels,missing,tier
age,Âge at entry,continuous,years,18 to 100,,-9,1
sex,Sex,binary,,,1=male|2=female,9|refused,1
weight,"Weight, dressed",continuous,kg,30-200,,-9|999,2
grade,,ordinal,,,low; middle; high,,3
visits,,count,,,,,
blood group,,nominal,,,"A, B, AB, 0",,
"""
AGREED = Dictionary(
    (
        Entry("age", "continuous", "Âge at entry", "years", 18, 100, missing=("-9",), tier=1),
        Entry(
            "sex",
            "binary",
            "Sex",
            levels=("male", "female"),
            codes=("1", "2"),
            missing=("9", "refused"),
            tier=1,
        ),
        Entry(
            "weight", "continuous", "Weight, dressed", "kg", 30, 200, missing=("-9", "999"), tier=2
        ),
        Entry("grade", "ordinal", levels=("low", "middle", "high"), tier=3),
        Entry("visits", "count"),
        Entry("blood group", "nominal", levels=("A", "B", "AB", "0")),
    )
)


def cohort(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    age, female = rng.uniform(20, 80, rows).round(), rng.integers(2, size=rows)
    weight = (70 + 0.3 * age - 12 * female + rng.normal(0, 6, rows)).round(1)
    grade = np.digitize(weight + rng.normal(0, 8, rows), [74, 84])
    return pd.DataFrame(
        {
            "age": age,
            "sex": np.array(["male", "female"])[female],
            "weight": weight,
            "grade": np.array(["low", "middle", "high"])[grade],
            "visits": rng.poisson(3, rows),
            "blood group": rng.choice(["A", "B", "AB", "0"], rows),
        }
    )


CLEAN = cohort()


def departures(frame, dictionary=AGREED, **settings):
    findings = held(frame, dictionary, **settings).findings
    return " ".join(f"{it.column}: {it.words}" for it in findings if it.departs)


@pytest.mark.parametrize(
    "form",
    [
        form
        for form in FORMS
        if not re.search("Feather|Parquet|spaces|R's|padded|question|n/a|NaN", form)
    ],
)
def test_the_table_reads_alike_however_it_was_saved(tmp_path, form):
    table = pd.read_csv(io.StringIO(TABLE)).rename(columns=str.title)
    assert read_dictionary(FORMS[form](table, tmp_path / "dictionary")) == AGREED


def test_it_travels_as_json():
    assert msgspec.json.decode(msgspec.json.encode(AGREED), type=Dictionary) == AGREED


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("-5--1", -5, -1),
        ("0,5 .. 2,5", 0.5, 2.5),
        ("[0,10]", 0, 10),
        (">=0", 0, None),
        ("up to 1", None, 1),
    ],
)
def test_ways_to_write_a_range(tmp_path, text, low, high):
    (entry,) = read_dictionary(saved(tmp_path, f"name;kind;range\nx;continuous;{text}")).variables
    assert (entry.low, entry.high) == (low, high)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("kind", "sort", "headings with name and kind"),
        ("levels", "levls", "'levls' meant to be 'levels'"),
        ("ordinal", "ordered", "line 5: the kind of 'grade'"),
        ("30-200", "200-30", "line 4.*low to high"),
        ("30-200", "2020-01-10", "taken it for a date"),
        ("|2=female", "", "two levels"),
        ("9|refused", "2", "'2' twice"),
        ("1=male|2=female", "1=0|2=1", "as the code of another"),
        ("visits", "AGE", "'age' twice"),
        ('"A, B, AB, 0"', "A, B, AB, 0", "more cells than headings"),
        ("-9,1", "-9,1.5", "tier '1.5' is not a whole"),
        *(("-9,1", f"{it},1", "list each") for it in ("-9 -8", "-9 to -1", "97-99", "<0")),
        ("-9,1", '"-99,9",1', "one number or two"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        read_dictionary(saved(tmp_path, TABLE.replace(old, new)))


def test_only_some_missing_codes_may_have_a_label(tmp_path):
    file = saved(tmp_path, "name,kind,missing\nweight,continuous,-9=refused|-8|1e-9")
    assert read_dictionary(file).variables[0].missing == ("-9", "refused", "-8", "1e-9")


def test_tiers_add_to_other_knowledge():
    assert AGREED.knowledge(["age", "visits"]) is None
    names = ["age", "grade", "visits"]
    rules = AGREED.knowledge(names, Knowledge(tiers=[["visits"], ["grade"]])).rules(names)
    assert np.argwhere(rules.forbidden).tolist() == [[1, 0], [1, 2]]


def test_kinds_and_codes_are_the_dictionarys():
    found = held(CLEAN.assign(other=CLEAN.age, sex=CLEAN.sex.str.upper()), AGREED)
    assert not found.findings
    assert kinds(found) == {
        **dict.fromkeys(["age", "weight", "visits"], ("continuous", True)),
        **dict.fromkeys(["sex", "grade"], ("discrete", True)),
        "blood group": ("discrete", False),
    }
    assert (column(found, "sex") == (CLEAN.sex == "female")).all()
    assert (column(found, "grade") == CLEAN.grade.map({"low": 0, "middle": 1, "high": 2})).all()


def test_three_unlike_sites_give_the_graph_of_the_clean_data(tmp_path):
    clean = {name: cohort(seed) for seed, name in enumerate(["north", "south", "west"])}
    north, south, west = (frame.copy() for frame in clean.values())
    clean["north"].loc[:4, "weight"], north.loc[:4, "weight"] = np.nan, 999
    north["sex"] = north.sex.map({"male": 1, "female": 2})
    north.rename(columns={"age": "Alter"}).to_csv(tmp_path / "north.csv", sep=";", decimal=",")
    # The dictionary's codes, the other way round, which only the file's labels show.
    south["sex"] = south.sex.map({"male": 2, "female": 1})
    pyreadstat.write_dta(
        south.assign(weight=south.weight / 0.45359237).rename(
            columns={"blood group": "blood_group"}
        ),
        tmp_path / "south.dta",
        variable_value_labels={"sex": {1: "Female", 2: "Male"}},
    )
    west["grade"] = west.grade.map({"low": 3, "middle": 2, "high": 1})
    west.assign(age=west.age * 12).rename(columns=str.upper).to_excel(tmp_path / "west.xlsx")
    toml = '[units]\nage = "months"\n[levels.GRADE]\n1 = "high"\n2 = "middle"\n3 = "low"'
    settings = {
        "north": SiteSettings(rename={"Alter": "age"}),
        "south": SiteSettings(units={"weight": "lb"}),
        "west": saved(tmp_path, toml, "west.toml"),
    }
    files = [tmp_path / name for name in ("north.csv", "south.dta", "west.xlsx")]
    found = learn(files, settings=settings, dictionary=AGREED)
    expected = learn(clean, dictionary=AGREED)
    assert len(found.present) >= 3
    assert drawn(found) == drawn(expected)
    assert [e.log_p for e in found.edges] == pytest.approx([e.log_p for e in expected.edges])


@pytest.mark.parametrize(
    ("changed", "complaint", "remedy"),
    [
        (CLEAN.drop(columns="age"), "age: no such column", {"absent": ["age"]}),
        (CLEAN.replace("male", "M"), "unknown levels 'M'", {"levels": {"sex": {"M": "male"}}}),
        (CLEAN.assign(weight=CLEAN.weight * 2.2), "likely in lb", {"units": {"weight": "lb"}}),
        (CLEAN.assign(weight=CLEAN.weight * 17), "a factor under", {"units": {"weight": 1 / 17}}),
        (CLEAN.replace({"age": {20: 17}}), "out of range (17;", {"out_of_range": {"age": "keep"}}),
        (CLEAN.replace({"visits": {2: 2.5}}), "whole numbers", {"missing": {"visits": 2.5}}),
    ],
)
def test_a_departure_is_listed_until_the_settings_resolve_it(changed, complaint, remedy):
    assert complaint in departures(changed)
    assert not departures(changed, **remedy)


def test_a_unit_in_the_columns_name_is_noticed_though_the_values_fit():
    frame = CLEAN.rename(columns={"weight": "wt_lbs"})
    assert "likely in lb" in departures(frame, rename={"wt_lbs": "weight"})


def test_a_site_that_maps_one_number_maps_them_all():
    frame = CLEAN.assign(sex=[0, 1] * 150)
    assert "unknown levels 1 " in departures(frame, levels={"sex": {"0": "male"}})
    found = held(frame, AGREED, levels={"sex": {"0": "male", "1": "female"}})
    assert (column(found, "sex") == frame.sex).all()


@pytest.mark.parametrize(
    ("levels", "cells"),
    [("0 1", [False, True]), ("0.1 1", np.float32([0.1, 1])), ("0.5 1.5", ["0,5", "1,50"])],
)
def test_a_level_is_found_however_its_number_was_stored(levels, cells):
    agreed = Dictionary((Entry("x", "binary", levels=tuple(levels.split())),))
    assert column(held({"x": cells}, agreed), "x").tolist() == [0, 1]


def test_a_duration_comes_in_the_dictionarys_unit():
    agreed = Dictionary((Entry("stay", "continuous", unit="weeks"),))
    found = held({"stay": pd.to_timedelta([7, 21, 14], "D")}, agreed)
    assert column(found, "stay") == pytest.approx([1, 3, 2])


def test_a_code_under_another_label_is_not_trusted(tmp_path):
    frame = CLEAN.drop(columns="blood group").assign(sex=[1, 2] * 150)
    labels = {"sex": {1: "Frau", 2: "Mann"}}
    pyreadstat.write_sav(frame, file := tmp_path / "site.sav", variable_value_labels=labels)
    assert "unknown levels 1 = 'Frau'" in departures(file)


@pytest.mark.parametrize(
    "entry",
    [
        Entry("age", "continuous", low=47, high=48),
        Entry("age", "continuous", missing=("47",)),
        Entry("age", "continuous", missing=tuple(map(str, range(20, 79)))),
        Entry("visits", "count", missing=("0",)),
        Entry("blood group", "binary", levels=("A", "C"), missing=("B", "AB", "0")),
    ],
)
def test_a_dictionary_cannot_choose_rows(entry):
    with pytest.raises(InputError, match=rf"departure.* in: {entry.name} \(") as caught:
        learn([CLEAN], dictionary=Dictionary((entry, Entry("weight", "continuous"))))
    assert not re.search("47|AB", str(caught.value))


def test_a_mapping_needs_a_dictionary_that_it_suits():
    for dictionary, settings, complaint in [
        (None, {"units": {"weight": "lb"}}, "--dictionary"),
        (AGREED, {"units": {"weight": "cm"}}, "cannot be converted"),
        (AGREED, {"levels": {"sex": {"male": "man"}}}, "a level that the dictionary lacks"),
    ]:
        with pytest.raises(InputError, match=complaint):
            held(CLEAN, dictionary, **settings)


def test_check_lists_departures_and_what_the_dictionary_takes_out(tmp_path):
    frame = CLEAN.replace("male", "M").assign(weight=CLEAN.weight.mask(CLEAN.index < 3, 999))
    data = saved(tmp_path, frame.to_csv(index=False))
    words = "check", data, "--dictionary", saved(tmp_path, TABLE, "dictionary.csv")
    status, out, err = run(*words, program="fedpc-site")
    out = " ".join(out.split())
    assert status == 2
    assert "unknown levels 'M'" in out
    assert "missing by the dictionary's codes: 999 (3 rows)" in out
    assert "sex (1)" in err


def test_a_study_holds_its_sites_to_the_dictionary_in_their_invitations(tmp_path):
    with closing(Consortium(tmp_path, dictionary=AGREED)) as study:
        in_pounds = CLEAN.assign(weight=CLEAN.weight / 0.45359237)
        with pytest.raises(InputError, match=r"departure.*in: weight"):
            study.serve("north", in_pounds, Policy())
        study.serve("north", in_pounds, Policy(), settings=SiteSettings(units={"weight": "lb"}))
        result = study.run(pc)
    assert drawn(result) == drawn(learn([CLEAN], dictionary=AGREED))
    assert (result.labels["weight"], result.units["weight"]) == ("Weight, dressed", "kg")


def test_a_draft_fits_the_data_that_it_came_from(tmp_path):
    frame = CLEAN.assign(
        weight=CLEAN.weight.mask(CLEAN.index < 3, -9), odd=["=1+1", "a|b", "-x, y"] * 100
    )
    data = saved(tmp_path, frame.to_csv(index=False))
    assert run("dictionary", data, "--out", tmp_path / "draft.csv").status == 0
    draft = read_dictionary(tmp_path / "draft.csv")
    entries = {entry.name: entry for entry in draft.variables}
    assert (entries["sex"].kind, entries["weight"].missing) == ("binary", ("-9",))
    assert set(entries["odd"].levels) == set(frame.odd)
    assert not departures(data, draft)
