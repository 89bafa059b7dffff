"""What neighbouring tools write: imaging pipelines, spreadsheets, surveys, R and SAS."""

import json
import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from pandas.io.sas.sas_constants import sas_date_formats, sas_datetime_formats
from scipy import stats
from scipy.io import savemat

from fedpc import InputError
from fedpc_sites import read_targets
from tests.reading.support import column, held, kinds, saved, topics
from tests.reading.test_designs import people, series
from tests.support import here


def advised(folder, **settings):
    """Return the first pattern that the refusal of a folder offers."""
    with pytest.raises(InputError) as refusal:
        here([folder], **settings)
    return re.search(r"--pattern:? '(.*?)'", str(refusal.value))[1]


@pytest.mark.parametrize("entity", ["feature", "cohort", "desc"])
def test_versions_of_one_run_are_refused_with_a_pattern_that_works(tmp_path, entity):
    for subject, version in np.ndindex(2, 3):
        values = series(60, 0, 3 * subject + version)
        stem = tmp_path / f"sub-{subject}_task-rest_{entity}-{version}_atlas-toy"
        np.savetxt(f"{stem}_timeseries.tsv", values, delimiter="\t")
        np.savetxt(f"{stem}_stat-covariance_matrix.tsv", np.cov(values.T), delimiter="\t")
    for pattern in advised(tmp_path, header=False), f"*{entity}-1*":
        assert [it.rows for it in held(tmp_path, header=False, pattern=pattern).samples] == [60, 60]


def test_versions_in_folders_of_their_own_are_told_by_their_values(tmp_path):
    for folder in "global", "noglobal":
        (tmp_path / folder).mkdir()
    for subject in range(3):
        values = series(120, 0.6, subject)
        np.savetxt(tmp_path / "noglobal" / f"NYU_{subject}.1D", values)
        np.savetxt(tmp_path / "global" / f"NYU_{subject}.1D", series(120, 0.6, subject + 9))
    assert len(held(tmp_path).samples) == 6
    np.savetxt(tmp_path / "global" / "NYU_2.1D", values - values.mean(axis=1, keepdims=True))
    with pytest.raises(InputError, match=r"NYU_2\.1D' are versions of one run"):
        held(tmp_path)


@pytest.mark.parametrize("name", ["ROISignals", "signals"])
def test_a_whole_output_folder_is_read_or_gives_the_pattern(tmp_path, name):
    for subject in range(3):
        values = series(60, 0, subject)
        savemat(tmp_path / f"{name}_Sub{subject}.mat", {name: values})
        np.savetxt(tmp_path / f"{name}_Sub{subject}.txt", values)
        savemat(tmp_path / f"ROICorrelation_Sub{subject}.mat", {"r": np.corrcoef(values.T)})
        saved(tmp_path, "Order\tLabel\n1\t11\n2\t12\n", f"ROI_OrderKey_Sub{subject}.tsv")
    saved(tmp_path, "/NumWaves 1\n/Matrix\n1\n", "design.mat")
    pattern = None if name == "ROISignals" else "signals_Sub*.mat"
    if pattern:
        with pytest.raises(InputError, match=re.escape(f"'{pattern}' (3)")):
            here([tmp_path])
    with here([tmp_path], pattern=pattern) as site:
        assert (site.samples, len(site.variables)) == (3, 5)


def test_conn_has_a_cell_for_each_region(tmp_path):
    regions, noise = series(80, 0, 0), series(80, 0, 1)
    cells = np.empty((1, 9), object)
    cells[0] = [noise[:, :1], noise, noise[:, 1:], noise[:, 2:3], *np.hsplit(regions, 5)]
    names = ["Grey Matter", "White Matter", "CSF", "Effect of rest", *"abcde"]
    stored = {"data": cells, "names": np.array(names, object), "data_sessions": np.ones((80, 1))}
    savemat(file := tmp_path / "ROI_Subject001_Condition000.mat", stored)
    for found in held(file), held(file, array="data"):
        assert list(kinds(found)) == list("abcde")
        assert (found.samples[0].values == regions.T).all()
    savemat(file, {"regions": cells[:, 4:]})
    assert (held(file).samples[0].values == regions.T).all()


@pytest.mark.parametrize(
    ("name", "delimiter", "labels", "settings"),
    [
        ("s.netts", "\t", ["11", "12", "17", "50", "53"], {}),
        ("s.netts", "\t", None, {"transpose": True}),
        ("s.1D", " ", None, {"transpose": True}),
        ("s.csv", ",", list("abcde"), {"transpose": True}),
    ],
)
def test_text_with_a_row_for_each_region(tmp_path, name, delimiter, labels, settings):
    table = pd.DataFrame(series(40, 0, 0).T.round(3), labels)
    text = table.to_csv(sep=delimiter, index=bool(labels), header=delimiter == ",")
    saved(tmp_path, f"# made by a pipeline\n{text}", name)
    found = held(tmp_path, **settings)
    assert list(kinds(found)) == (labels or ["X1", "X2", "X3", "X4", "X5"])
    assert (found.samples[0].values == table).all(axis=None)


def test_a_workbook_with_merged_cells_durations_and_a_hidden_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Results of the trial"])
    book.active.append(["arm", "left", "right", "stay"])
    for row in range(40):
        book.active.append([["A", "B"][row // 20], row / 7, row / 3, timedelta(hours=5.5 * row)])
    for cells in "A1:D1", "A3:A22", "A23:A42", "B5:C5":
        book.active.merge_cells(cells)
    (hidden := book.create_sheet("lists")).sheet_state = "veryHidden"
    for row in [["p", "q"], *people(20, names="pq").to_numpy().tolist()]:
        hidden.append(row)
    book.save(file := tmp_path / "site.xlsx")
    found = held(file)
    assert np.unique(column(found, "arm"), return_counts=True)[1].tolist() == [20, 20]
    assert column(found, "right")[2] == pytest.approx(2 / 7)
    assert (column(found, "stay") == 5.5 * 3600 * np.arange(40)).all()
    assert list(kinds(held(file, sheet="lists"))) == ["p", "q"]


@pytest.mark.parametrize("suffix", ["rds", "rda", "RData"])
def test_the_files_of_r(tmp_path, suffix):
    table = people(40).mask(people(40, 1) > 1).assign(arm=pd.Categorical(["x", "y"] * 20))
    file = tmp_path / f"cohort.{suffix}"
    if suffix == "rds":
        rdata.write_rds(file, table)
    else:
        rdata.write_rda(file, {"cohort": table, "seed": np.array([1])}, compression="xz")
    assert kinds(held(file)) == kinds(held(table))
    np.testing.assert_array_equal(held(file).samples[0].values, held(table).samples[0].values)
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        held(file)


def test_a_workspace_that_r_saved():
    file = Path(__file__).with_name("workspace.RData")
    found = held(file, array="cohort")
    squares = column(found, "dose") ** 2
    assert column(found, "scaled") == pytest.approx(stats.zscore(squares, ddof=1))
    assert np.flatnonzero(np.isnan(column(found, "arm"))).tolist() == [2]
    assert np.flatnonzero(np.isnan(column(found, "income"))).tolist() == [1, 3]
    assert list(kinds(held(file, array="series"))) == ["dose", "root"]
    for array, cause in [
        (None, "it has 4 arrays"),
        ("twice", "two columns have the name 'x'"),
        ("nested", "column 'both' is a matrix"),
    ]:
        with pytest.raises(InputError, match=cause):
            held(file, array=array)


def test_matlabs_matrix_is_found_in_a_struct_and_beside_its_labels(tmp_path):
    values, file = series(40, 0, 0), tmp_path / "site.mat"
    savemat(file, {"scan": {"signals": values, "TR": 2.0}, "labels": np.array([*"abcde"], object)})
    for found in held(file), held(file, array="scan.signals"):
        assert (found.samples[0].values == values.T).all()
    savemat(file, {"signals": values, "options": {"band": [0.01, 0.1]}})
    assert (held(file).samples[0].values == values.T).all()
    savemat(file, {"spectrum": values * 1j})
    with pytest.raises(InputError, match="no full matrix of real numbers"):
        held(file)


def test_targets_keep_their_spelling_and_a_site_needs_none(tmp_path):
    text = "Lamps\nsite,target\n01,0102\n01,7\n1.50\n02,NA\n"
    assert read_targets(saved(tmp_path, text)) == {"01": ["0102", "7"], "1.50": [], "02": []}
    with pytest.raises(InputError, match="line 7 has too many cells"):
        read_targets(saved(tmp_path, text + "03,a,b\n"))


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize("answers", ["1 2 3 1,2 1,3 2,3", "2 1,4 4,2 1,2,4 12", "1,2 2,3 1,3"])
def test_lists_of_ticks_are_no_decimal_numbers(tmp_path, delimiter, answers):
    table = people(60).assign(ticks=np.resize(answers.split(), 60))
    file = saved(tmp_path, table.to_csv(index=False, sep=delimiter))
    with pytest.raises(InputError, match="'ticks' seems to hold lists"):
        held(file)
    found = held(file, discrete=["ticks"])
    assert kinds(found)["ticks"] == ("discrete", False)
    assert len(set(column(found, "ticks"))) == len(answers.split())
    assert (column(found, "a") == table.a).all()


@pytest.mark.parametrize("values", [[1, 1.5, 2, 4.5, 5], np.arange(10, 60) / 10, [0.25, 0.5, 1]])
def test_decimal_commas_are_no_lists(tmp_path, values):
    table = people(200).assign(dose=np.resize(values, 200))
    file = saved(tmp_path, table.to_csv(index=False, sep=";", decimal=",", float_format="%g"))
    assert (column(held(file), "dose") == table.dose).all()


@pytest.mark.parametrize(
    ("common", "rare", "is_slip"),
    [
        ("female", "femal", True),
        ("never", "nevar", True),
        ("non-smoker", "non smoker", True),
        ("Yes", "Ye", True),
        ("male", "male.", True),
        ("female", "male", False),
        ("insured", "uninsured", False),
        ("type A", "type B", False),
        ("grade 1", "grade 2", False),
        ("HER2-", "HER2+", False),
    ],
)
def test_a_slip_in_a_label_is_named(common, rare, is_slip):
    table = people().assign(label=[rare] * 2 + [common, "other"] * 99)
    assert ("similar-labels" in topics(held(table))) == is_slip


def test_what_pandas_takes_for_a_date_of_sas_is_one(tmp_path):
    forms = sorted({*sas_date_formats, *sas_datetime_formats, "EURDFDD"})
    dates = {f"d{at}": f"{form}." for at, form in enumerate(forms)}
    table = people(30, names=["x", "y", *dates])
    pyreadstat.write_xport(table, file := tmp_path / "site.xpt", variable_format=dates)
    assert list(kinds(held(file))) == ["x", "y"]


@pytest.mark.parametrize("content", ["věk,tíže".encode("cp1250"), "věk,t".encode() + b"\xa0x"])
def test_text_that_is_not_unicode_gets_a_note(tmp_path, content):
    (file := tmp_path / "site.csv").write_bytes(content + b"\n1.5,2\n2.5,1\n")
    assert "not-unicode" in topics(held(file))
    assert "not-unicode" not in topics(held(file, encoding="cp1250"))


def test_a_line_break_in_a_label_does_not_hide_the_delimiter(tmp_path):
    table = people(30).assign(town=["New York", "Old\ntown hall", "New York"] * 10)
    assert kinds(held(saved(tmp_path, table.to_csv(index=False)))) == kinds(held(table))


def test_files_that_share_no_variable_are_to_be_joined(tmp_path):
    for names in "ab", "cd":
        people(names=names).assign(key=range(200)).to_csv(tmp_path / f"{names}.csv", index=False)
    with pytest.raises(InputError, match="join them by their identifier"):
        held(tmp_path)


def test_compcor_takes_the_combined_mask_and_the_cosines(tmp_path):
    components = [f"a_comp_cor_{at:02}" for at in range(14)]
    masks = ["CSF"] * 5 + ["WM"] * 3 + ["combined"] * 6
    confounds = people(100, 1, [*components, "cosine00"])
    people(100).to_csv(tmp_path / "sub-1_task-rest_timeseries.tsv", sep="\t", index=False)
    file = tmp_path / "sub-1_task-rest_desc-confounds_timeseries.tsv"
    confounds.to_csv(file, sep="\t", index=False)
    with pytest.raises(InputError, match="JSON file"):
        held(tmp_path, confounds=["compcor"])
    about = {name: {"Mask": mask} for name, mask in zip(components, masks, strict=True)}
    file.with_suffix(".json").write_text(json.dumps(about))
    residuals = held(tmp_path, confounds=["compcor"]).samples[0].values
    gone = np.abs(residuals @ (confounds - confounds.mean())).max() < 1e-6
    assert list(gone.index[gone]) == [*components[8:13], "cosine00"]
