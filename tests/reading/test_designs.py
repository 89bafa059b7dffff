"""How rows were collected: what is declared, what is found, and what refuses it."""

import numpy as np
import pandas as pd
import pytest

import fedpc
from fedpc import InputError
from fedpc_coordinator import Federation
from fedpc_sites import SiteSettings, read_dictionary
from fedpc_sites.design.subsampling import half_of
from tests.reading.support import column, held, kinds, saved, topics
from tests.support import learn, run


def people(rows=200, seed=0, names="abcd"):
    values = np.random.default_rng(seed).standard_normal((rows, len(names))).round(2)
    return pd.DataFrame(values, columns=list(names))


def survey(seed=0):
    rng = np.random.default_rng(seed)
    arm = rng.integers(2, size=200)
    table = people(seed=seed).assign(school=rng.integers(20, size=200), w=rng.uniform(1, 5, 200))
    table = table.assign(died=rng.integers(2, size=200), days=rng.integers(1, 900, 200))
    return table.assign(arm=arm, a=table.a + 2 * arm)


def visits(each=5, seed=0):
    who = np.random.default_rng(seed).permutation(np.repeat(np.arange(60), each))
    return people(60, seed).iloc[who].reset_index(drop=True) + people(len(who), seed + 1) / 3, who


def imputed(name, count=4):
    gaps = np.random.default_rng(9).random((200, 4)) < 0.2
    parts = [
        people().mask(gaps, people(seed=at)).assign(**{name: at}) for at in range(1, count + 1)
    ]
    return parts, people().mask(gaps).assign(**{name: 0})


def same_partition(units, keys):
    return (pd.factorize(units)[0] == pd.factorize(np.asarray(keys))[0]).all()


DESIGN = {"cluster": "school", "weights": "w", "follow_up": {"died": "days"}, "randomised": ["arm"]}
ROLES = """name,kind,levels,role
a,continuous,,
b,continuous,,
c,continuous,,
d,continuous,,
arm,binary,0|1,randomized
died,binary,0|1,
days,,,follow-up of died
school,,,cluster
w,,,weights
"""


@pytest.mark.parametrize("way", ["options", "pairs", "dictionary"])
def test_a_declared_design_fills_the_sample(way, tmp_path):
    table = survey()
    if way == "dictionary":
        found = held(table, read_dictionary(saved(tmp_path, ROLES)))
    else:
        found = held(table, **DESIGN | ({"follow_up": ["Died=days"]} if way == "pairs" else {}))
    (sample,), variables = found.samples, found.description.variables
    assert list(kinds(found)) == ["a", "arm", "b", "c", "d", "died"]
    assert found.description.design == ("cluster", "weights", "follow-up")
    assert [it.name for it in variables if it.randomised or it.timed] == ["arm", "died"]
    assert same_partition(sample.units, table.school)
    assert (sample.weights == table.w).all()
    assert (sample.follow_up[5] == table.days).all()
    assert found.is_settled


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("w", -1, "row 4, column 'w' is negative"),
        ("w", np.nan, "row 4, column 'w' is empty"),
        ("school", np.nan, "row 4, column 'school' is empty"),
        ("days", np.nan, "row 4, column 'days' is empty, but 'died' is not"),
        ("days", -2, "row 4, column 'days' is negative"),
        ("died", 2, "the event 'died' must be 1"),
    ],
)
def test_bad_values_of_a_design_are_named(name, value, complaint):
    table = survey()
    with pytest.raises(InputError, match=complaint):
        held(table.assign(**{name: table[name].mask(table.index == 3, value)}), **DESIGN)


def test_rows_without_weight_are_left_out_only_on_the_sites_own_word(tmp_path):
    table = survey().assign(w=lambda it: it.w * it.died)
    assert held(table, weights="w").samples[0].rows == table.died.sum()
    roles = read_dictionary(saved(tmp_path, ROLES))
    assert not held(table, roles).is_settled
    assert not held(survey(), roles, exclude=["w"]).is_settled
    assert held(table, roles, weights="w").is_settled


def test_an_event_in_words_counts_yes_as_one():
    table = survey().sort_values("died", ascending=False)
    found = held(table.assign(died=table.died.map({0: "No", 1: "Yes"})), **DESIGN)
    assert (found.in_label_order()[0].values[5] == table.died).all()


@pytest.mark.parametrize(
    ("name", "form", "settings"),
    [
        ("patient_id", lambda at: 1000 + at, {}),
        ("Subject", "P{}".format, {}),
        ("Subject", "P{}".format, {"use": list("abcd")}),
        ("PID", int, {"exclude": ["PID"]}),
        ("twin", int, {}),
    ],
)
def test_a_repeating_identifier_is_a_cluster(name, form, settings):
    table, who = visits()
    table[name] = list(map(form, who))
    found = held(table, **settings)
    assert list(kinds(found)) == list("abcd")
    assert same_partition(found.samples[0].units, who)
    assert held(table, rows_are="independent", **settings).description.design == ()
    assert held(table, one_row_per=name).samples[0].rows == 60


def test_the_wider_of_two_identifiers_is_the_cluster_if_its_people_are_alike():
    who = np.repeat(np.arange(200), 2)
    table = people(400).assign(patient_id=who, school_id=who % 20)
    assert topics(held(table))["clustered"] == ("patient_id",)
    alike = table.assign(a=table.a + 2 * people(20, 1).a.to_numpy()[who % 20])
    assert topics(held(alike))["clustered"] == ("school_id",)


def test_the_values_decide_what_is_an_identifier():
    rng = np.random.default_rng(1)
    table = people().assign(
        gender_concept_id=rng.choice([8507, 8532], 200),
        race_concept_id=rng.choice([0, 8516, 8527], 200),
        tumour_id=rng.normal(size=200),
        PID=300_000 + 8 * np.arange(200),
        nummer=rng.permutation(200) + 5000,
    )
    found = held(table)
    assert set(topics(found)["identifier"]) == {"PID", "nummer"}
    assert kinds(found)["race_concept_id"] == ("discrete", False)
    assert found.description.design == ()


def test_halves_keep_units_whole():
    (sample,) = held(survey(), **DESIGN).samples
    (half,) = half_of([sample], b"", 3, in_time=False)
    drawn = np.unique(half.units)
    assert len(drawn) == 10
    assert (half.weights == sample.weights[np.isin(sample.units, drawn)]).all()


@pytest.mark.parametrize("name", [".imp", "_Imputation_", "_mi_m", "copy"])
def test_stacked_imputations_are_one_sample(name):
    parts, original = imputed(name)
    interleaved = pd.concat(parts).sort_index(kind="stable")
    for table in [interleaved, *[pd.concat([original, *parts])] * (name != "copy")]:
        (sample,) = held(table).samples
        tables = np.array([sample.values, *sample.imputations])
        assert (tables == [part[list("abcd")].T for part in parts]).all()


def test_imputations_are_matched_by_identifier_and_must_be_whole():
    parts = [
        it.assign(id=range(200)).sample(frac=1, random_state=it.m[0]) for it in imputed("m")[0]
    ]
    (sample,) = held(pd.concat(parts), imputation="m").samples
    assert sample.units is None
    assert (sample.values == sample.imputations[0]).mean() > 0.75
    with pytest.raises(InputError, match="imputations differ in their number of rows"):
        held(pd.concat(parts)[1:], imputation="m")


@pytest.mark.parametrize("table", [people(), (people(names="abcdefg") > 0).astype(int)])
def test_a_table_with_every_row_twice_counts_each_once(table):
    assert held(table).samples[0].rows == 200
    (sample,) = held(pd.concat([table, table]).sample(frac=1, random_state=0)).samples
    assert sorted(map(tuple, sample.values.T)) == sorted(map(tuple, table.to_numpy()))


def test_rows_that_agree_by_chance_are_kept():
    age = np.random.default_rng(0).integers(20, 80, 2000)
    table = (people(2000) > 0).assign(age=age, born=2020 - age, months=12 * age)
    assert held(table).samples[0].rows == 2000


def test_forms_are_joined_by_their_identifier():
    table, who = visits(2)
    once = people(60, 5, ["age", "bmi"])
    export = pd.concat([once.assign(record_id=range(60)), table.assign(record_id=who)])
    found = held(export)
    assert (column(found, "age") == once.age[who]).all()
    assert (column(found, "a") == table.a).all()
    labs = people(120, 6, ["hb", "crp"]).assign(record_id=who)
    with pytest.raises(InputError, match="of the same people, but never on one row"):
        held(pd.concat([export, labs]))


def test_the_same_people_in_two_files_are_refused():
    first = people().assign(patient_id=range(200))
    with pytest.raises(InputError, match="different columns of the same people"):
        held([first, people(names="efgh").assign(patient_id=range(200))])
    with pytest.raises(InputError, match="same people or clusters"):
        held([first, first + people(seed=1).assign(patient_id=0)])
    assert len(held([first, people(seed=1).assign(patient_id=range(200))]).samples) == 2


@pytest.mark.parametrize("table", [people(20_000), (people(names="abcdefg") > 0).astype(str)])
def test_the_same_table_at_two_sites_is_refused(table):
    with pytest.raises(InputError, match="same rows are given twice, at sites 'a' and 'b'"):
        learn({"a": table, "b": table.sample(frac=1, random_state=0)})


def test_what_cannot_honour_a_design_refuses_it():
    with Federation.open([survey()], runtime="inprocess", **DESIGN) as sites:
        with pytest.raises(InputError, match=r"test g2 cannot allow.*--cluster.*--test auto"):
            fedpc.pc(sites.using(test="g2"))
        with pytest.raises(InputError, match="cannot allow for the design"):
            fedpc.pc(sites.using(combine="subjects"))


def test_sites_that_disagree_on_a_design_are_told():
    tables = {"north": survey(), "south": survey(1)}
    with pytest.raises(InputError, match="'died' has --follow-up at north, but not at south"):
        learn(tables, settings={"north": SiteSettings(follow_up="died=days")})
    result = learn(tables, settings={"north": SiteSettings(weights="w")})
    assert [it.sites for it in result.diagnostics if it.code == "designs-differ"] == [["north"]]


@pytest.mark.parametrize("search", ["pc", "fci", "dci", "ges", "boss"])
def test_nothing_causes_a_randomised_variable(search):
    use = ["a", "b", "arm"]
    with Federation.open([survey()], runtime="inprocess", use=use, randomised=["arm"]) as sites:
        assert "arm --> a" in str(getattr(fedpc, search)(sites).edge("arm", "a"))


def test_the_command_takes_a_design(tmp_path):
    survey().to_csv(file := tmp_path / "site.csv", index=False)
    design = [
        "--cluster",
        "school",
        "--weights",
        "w",
        "--follow-up",
        "died=days",
        "--randomised",
        "arm",
    ]
    run("learn", file, *design, "--runtime", "inprocess", "--out", tmp_path / "run")
    result = fedpc.Result.load(tmp_path / "run" / "result.json")
    assert result.settings["design"] == {"site": ["cluster", "weights", "follow-up"]}
    assert result.settings["knowledge"]["randomised"] == ["arm"]


def series(rows, memory, seed):
    noise = np.random.default_rng(seed).standard_normal((rows, 5))
    for row in range(1, rows):
        noise[row] += memory * noise[row - 1]
    return noise


@pytest.mark.parametrize(("rows", "memory"), [(100, 0.6), (200, 0.4), (500, 0.3), (300, 1.0)])
def test_a_time_series_is_recognised(rows, memory):
    assert all(held(series(rows, memory, seed)).samples[0].serial for seed in range(5))


def test_series_in_rows_are_refused_and_scores_allow_for_time():
    with pytest.raises(InputError, match="each row runs like a time series"):
        held(series(200, 0.6, 0).T)
    assert len(kinds(held(series(200, 0, 0).T))) == 200
    with Federation.open([series(200, 0.6, 0)], runtime="inprocess") as sites:
        assert not fedpc.boss(sites).present
        assert not fedpc.boss(sites.using(test="timeseries")).present


@pytest.mark.parametrize("keys", [["a"], ["age"], ["ward"], ["sex", "ward", "a"], ["sex", "age"]])
@pytest.mark.parametrize("rows", [100, 1000])
def test_a_sorted_table_is_no_time_series(keys, rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        age, ward = rng.integers(20, 80, rows), rng.integers(8, size=rows)
        table = people(rows, seed).add(age / 10 + rng.normal(size=8)[ward], axis=0)
        table = table.assign(age=age, ward=ward, sex=rng.integers(2, size=rows)).sort_values(keys)
        assert not held(table).description.serial


def test_numbers_that_act_in_no_order_are_categories():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        ward, score = rng.integers(1, 16, (2, 600))
        table = people(600, seed).assign(ward=ward, score=score)
        table = table.assign(
            a=table.a + rng.normal(size=16)[ward], b=table.b + (score - 8) ** 2 / 9
        )
        assert topics(held(table))["codes"] == ("ward",)
    assert "codes" not in topics(held(table, continuous=["ward"]))
