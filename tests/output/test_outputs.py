"""The files beside result.json, the atlas that labels them, and the commands."""

import json
import math
import subprocess
import sys

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from fedpc import InputError
from fedpc_coordinator.cli.compare import compare
from fedpc_coordinator.cli.export import export
from fedpc_coordinator.report import check_atlas, report_html, write_outputs
from fedpc_coordinator.report.atlas import Region, read_atlas, regions_of
from tests.output.results import edge, graph, overlapping_study, scored_study, study

ATLAS = "index\tname\tx\ty\tz\n101\tLeft pole\t-24.5\t53\t8\n102\tRight pole\t26\t52\t8\n"
REGIONS = [Region("101", "Left pole", (-24.5, 53, 8)), Region("102", "Right pole", (26, 52, 8))]


def files(folder):
    return {path.name for path in folder.iterdir() if path.is_file()}


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def atlas(tmp_path_factory):
    path = tmp_path_factory.mktemp("atlas") / "atlas.tsv"
    path.write_text(ATLAS)
    return path


def test_a_folder_holds_the_outputs_of_its_last_result_only(tmp_path, atlas):
    pytest.importorskip("nilearn")
    matrices = {"connectome-adjacency.tsv", "connectome-evidence.tsv"}
    result = graph("#101 --- #102")
    write_outputs(result, tmp_path, atlas=atlas)
    assert files(tmp_path) == {"report.html", "connectome.png", *matrices}
    assert (tmp_path / "connectome.png").read_bytes().startswith(b"\x89PNG")
    assert "Left pole\t0\t1\n" in (tmp_path / "connectome-adjacency.tsv").read_text()
    assert "data:image/png" in (tmp_path / "report.html").read_text("utf-8")
    write_outputs(replace(result, settings={"test": "timeseries"}), tmp_path)
    assert files(tmp_path) == {"report.html", *matrices}
    write_outputs(result, tmp_path)
    assert files(tmp_path) == {"report.html"}


def test_an_atlas_of_other_regions_costs_only_a_warning(tmp_path, atlas, caplog):
    write_outputs(study(), tmp_path, atlas=atlas)
    assert "no row for 4 variables (a, b, c, d)" in caplog.text
    assert "report.html" in files(tmp_path)


@pytest.mark.parametrize(
    ("make", "secret"),
    [(study, f"{math.log(3.7e-9):.4f}"), (scored_study, "41.5,"), (overlapping_study, "north: p")],
)
def test_evidence_by_site_is_absent_from_a_file_for_publishing(make, secret):
    assert secret in report_html(make())
    assert secret not in report_html(make(), site_evidence=False)


def test_untested_pairs_take_a_few_bytes_each():
    names = [f"v{at}" for at in range(300)]
    pairs = [edge(f"{a} o-o {b}", status="untested") for a in names[:100] for b in names[200:]]
    growth = len(report_html(graph(*pairs, variables=names))) - len(
        report_html(graph(variables=names))
    )
    assert growth < 5 * len(pairs)


def test_a_plain_report_loads_no_heavy_library():
    code = (
        "import sys; from fedpc_coordinator.report import report_html;"
        "from tests.output.results import study; report_html(study());"
        "print({'matplotlib', 'networkx', 'nilearn', 'numba', 'pyarrow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "content",
    [
        ATLAS.replace("\n", "\r\n").encode("utf-16"),
        ATLAS.replace("\t", ";").replace(".", ",").encode("utf-8-sig"),
        ("My atlas, version 2\n\n" + ATLAS.replace("\t", ", ").replace("index", "ROI")).encode(),
        ATLAS.replace(" pole", "\N{NO-BREAK SPACE}pole").encode("utf-8-sig"),
        b'ID Label X Y Z\n#101 "Left pole"  -24.5 53 8\n\n102.0 "Right pole" 26 52 8',
    ],
)
def test_an_atlas_is_read_however_it_was_saved(content, atlas):
    atlas.write_bytes(content)
    assert read_atlas(atlas) == REGIONS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Atlas .*atlas.tsv"),
        (ATLAS.split("\n", 1)[1], "needs the columns index and name"),
        ("index,name\n", "no rows"),
        ("index,x,y\n1,2,3\n", "all of x, y and z"),
        (ATLAS.replace("26", "right"), "line 3, column 'x' is not a number[^-]*$"),
        (ATLAS.replace("26", "2600"), "line 3 lies outside any brain"),
        (ATLAS.replace("102", "101"), "line 3 has no index of its own"),
        ("index,name\n1,Pole\n2,Pole, left\n3,Pole\n", "line 3"),
    ],
)
def test_a_bad_atlas_is_refused_with_its_place(text, message, atlas):
    atlas.write_text(text)
    with pytest.raises(InputError, match=message):
        check_atlas(atlas)


def test_variables_find_their_regions_by_name_or_number():
    found = regions_of(["right POLE", "X101", "#7"], REGIONS)
    assert found == [REGIONS[1], REGIONS[0], Region(None, "#7")]
    twins = [Region("1", "insula"), Region("2", "insula")]
    assert [it.name for it in regions_of(["1", "2"], twins)] == ["insula (1)", "insula (2)"]


def test_export_prints_the_format_alone_and_its_caveats_apart(tmp_path):
    study().save(tmp_path)
    printed = run(export, tmp_path, "--format", "tetrad")
    assert printed.stdout == "Graph Nodes:\na;b;c;d\n\nGraph Edges:\n1. a --> b\n2. b --> c\n"
    assert "Left out 1 possible, undecided or untested pair" in printed.stderr
    assert run(export, tmp_path, "--format", "tetrad", "--out", tmp_path / "g.txt").stdout == ""
    assert (tmp_path / "g.txt").read_text() == printed.stdout


def test_export_writes_one_class_and_files_for_publishing(tmp_path):
    overlapping_study().save(tmp_path)
    assert "2. c o-o d" in run(export, tmp_path, "--format", "tetrad", "--class", 2).stdout
    assert "south" not in run(export, tmp_path, "--format", "evidence", "--no-site-evidence").stdout
    run(export, tmp_path, "--format", "report", "--no-site-evidence")
    assert "evidence by site was left out" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("parquet", "--out"), ("dot --class 3", "at most 2"), ("dot --atlas a.tsv", "report")],
)
def test_export_refuses_what_it_cannot_do(arguments, message, tmp_path):
    overlapping_study().save(tmp_path)
    with pytest.raises(InputError, match=message):
        run(export, tmp_path, "--format", *arguments.split())


def test_compare_prints_counts_and_pairs(tmp_path):
    study().save(tmp_path)
    reference = graph("a --> b", "c --- d").save(tmp_path / "other")
    assert "Commissions: 1 (b - c)" in run(compare, tmp_path, reference).stdout
    printed = json.loads(run(compare, tmp_path, reference, "--json").stdout)
    assert (printed["shd"], printed["missing"]) == (2, [["c", "d"]])
