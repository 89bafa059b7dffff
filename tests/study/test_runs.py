"""A study gives what an in-process run gives, and nothing else leaves its sites."""

import math
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import fedpc
from fedpc import InputError, RunError, pc
from fedpc.base.choices import COMBINERS
from fedpc.queries.batches import Queries
from fedpc_coordinator.report import write_outputs
from fedpc_sites import SiteSettings
from fedpc_sites.boundary import messages, wire
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.site import Site
from tests.methods.test_experiments import CHAIN, experiments
from tests.reading.test_designs import DESIGN, survey
from tests.study.harness import WAIT, in_process, simulated

HEART = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def test_experiments_run_over_a_study_whose_sites_opt_in(consortium):
    tables = {site: pa.table(it) for site, it in experiments(CHAIN, ["", "b", ""]).items()}
    consortium.serve_all(tables, Policy(questions=("moments",)))
    result = consortium.run(partial(fedpc.boss, experiments=True))
    assert [(it.site, it.variable) for it in result.shifts] == [("site1", "b")]
    assert {str(it) for it in result.edges} == {f"{a} --> {b}" for a, b in CHAIN.edges}


@pytest.mark.parametrize(
    ("method", "data"),
    [
        ("pc", {}),
        ("pc", {"kind": "discrete"}),
        ("fci", {}),
        ("dci", {"hide": 0.2}),
        ("undirected", {}),
        ("ges", {}),
    ],
)
def test_every_method_equals_the_in_process_result(consortium, method, data):
    tables, search = simulated(**data), getattr(fedpc, method)
    consortium.serve_all(tables)
    result, local = consortium.run(search), in_process(tables, search)
    assert result.edges and result.complete
    assert (result.edges, result.sites) == (local.edges, local.sites)
    assert [consortium.spent(site.name) for site in local.sites] == [s.queries for s in local.sites]


def test_every_combiner_gives_the_same_verdict_over_several_samples(consortium, tables):
    halves = {name: [table[:150], table[150:]] for name, table in tables.items()}
    consortium.serve_all(halves)

    def verdicts(sites):
        return [sites.using(combine=each).test("X1", "X2", ["X3"]) for each in COMBINERS]

    assert consortium.run(verdicts) == in_process(halves, verdicts)


def test_heart_data_finishes_under_the_default_policy(consortium, public_data):
    files, names = sorted((public_data / "heart").glob("*.data")), tuple(HEART.split(","))
    for file in files:
        consortium.serve(file.stem, file, settings=SiteSettings(names=names))
    result = consortium.run(pc)
    assert result.edges == in_process(files, pc, names=names).edges
    # Two sites have a handful of patients with `ca` and `thal`, and no floor lets those speak.
    plentiful = {"names": names, "exclude": ("ca", "thal", "slope")}
    ruled, unruled = (in_process(files, pc, policy=it, **plentiful) for it in (Policy(), None))
    assert len({(e.a, e.b) for e in ruled.present} ^ {(e.a, e.b) for e in unruled.present}) <= 1


def test_subsamples_come_from_a_secret_that_lasts(consortium, tables):
    averaged = partial(fedpc.bootstrap, pc, runs=4, seed=3)
    draws = Queries.of([(0, 1, ())] * 2)
    draws = Queries(draws.x, draws.y, draws.given, np.array([1, 2]))
    consortium.serve_all(tables)
    first, halves = consortium.run(lambda sites: (averaged(sites), sites.ask(draws).log_p))
    consortium.serve_all(tables)
    assert first.complete and first.confidence == consortium.run(averaged).confidence
    guessed = in_process(tables, lambda sites: sites.ask(draws).log_p)
    assert len({*halves, *guessed}) == 4


def test_use_and_exclude_narrow_the_questions(consortium, tables):
    consortium.serve_all(tables)
    choices = {"use": ["x2", "X3", "X5", "X7", "X9", "X10"], "exclude": ["X5"]}
    result = consortium.run(pc, **choices)
    assert result.variables == ["X2", "X3", "X7", "X9", "X10"]
    local = in_process(tables, pc, **choices)
    assert result.edges and list(map(str, result.edges)) == list(map(str, local.edges))
    with pytest.raises(InputError, match=r"--exclude: there is no variable 'X11'"):
        consortium.open(exclude=["X11"])


def test_a_batch_beyond_the_limit_is_split(consortium, tables, expected, monkeypatch):
    monkeypatch.setattr(messages, "MAX_VALUES", 20)
    consortium.serve_all(tables)
    assert consortium.run(pc).edges == expected.edges


def test_a_site_that_serves_once_ends_with_the_run(consortium, tables):
    site = consortium.serve("north", tables["site1"], once=True)
    consortium.run(pc)
    assert site.ended.result(WAIT) is None
    assert "Joined: north (1 of 1)." in consortium.lines


def test_no_marker_reaches_a_message_or_a_file(consortium, tmp_path, monkeypatch):
    cell, rng, folder = 7654321.125, np.random.default_rng(0), tmp_path / "data"
    folder.mkdir()
    for subject in ("MARKER-ann", "MARKER-bob"):
        dose = np.append(rng.normal(size=199), cell)
        columns = {
            "dose": dose,
            "response": np.where(rng.random(200) < 0.1, np.nan, dose + rng.normal(size=200)),
            "ward": rng.choice(["MARKER-east", "MARKER-west"], 200),
            "constant": ["MARKER-always"] * 200,
            "MARKER_id": [f"MARKER-{row}" for row in range(200)],
            "MARKER_withheld": rng.normal(size=200),
        }
        csv.write_csv(pa.table(columns), folder / f"{subject}.csv")
    (folder / "MARKER-carl.parquet").write_text("MARKER")
    (folder / "MARKER-notes.txt").write_text("MARKER")
    sent, decode = [], wire.decode_post
    monkeypatch.setattr(
        wire, "decode_post", lambda content: sent.append(content) or decode(content)
    )
    settings = SiteSettings(exclude=("MARKER_withheld",), skip_unreadable=True)
    site = consortium.serve("north", folder, settings=settings)

    def files():
        return [path.read_bytes() for path in consortium.study.folder.rglob("*") if path.is_file()]

    with pytest.raises(RunError, match="'north' was lost: it failed") as failure:  # noqa: SIM117
        with consortium.open() as sites:
            result = pc(sites)
            result.save(consortium.study.folder / "out")
            write_outputs(result, consortium.study.folder / "out")
            kept = files()
            monkeypatch.setattr(Site, "_answer_from", lambda *_: float("MARKER-cell"))
            sites.test("dose", "ward")

    assert "MARKER" in str(site.ended.exception(WAIT))
    assert any("unreadable: 1 file" in warning for warning in result.warnings)
    seen = b"".join([*sent, *kept, *files(), repr([consortium.lines, failure.value]).encode()])
    assert b"response" in b"".join(sent) and result.edges
    encodings = [np.array(cell, kind).tobytes() for kind in ("<f8", ">f8")]
    for marker in (b"MARKER", b"marker-", str(math.floor(cell)).encode(), *encodings):
        assert marker not in seen


def test_a_site_offers_only_what_its_policy_allows(consortium, tables):
    policy = Policy(variables=("X1", "X2", "X4", "absent"), max_depth=0)
    consortium.serve_all(tables, policy)
    result = consortium.run(pc)
    assert result.variables == ["X1", "X2", "X4"]
    assert result.edges == in_process(tables, pc, policy).edges
    assert "absent" not in repr(consortium.served["site1"].site.description)


def test_a_served_site_honours_its_design_and_settles_its_codes_first(consortium, tables):
    surveys = {name: survey(at) for at, name in enumerate(tables)}
    name, table = next(iter(surveys.items()))
    with pytest.raises(InputError, match="--missing b=CODE"):
        consortium.serve(name, table.assign(b=table.b.mask(table.index < 6, -999)))
    for name, table in surveys.items():
        consortium.serve(name, table, settings=SiteSettings.of(DESIGN))
    result = consortium.run(pc)
    assert "arm --> a" in str(result.edge("arm", "a"))
    assert result.settings["design"] == {it: ["cluster", "weights", "follow-up"] for it in surveys}
