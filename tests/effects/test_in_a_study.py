import json
from contextlib import closing

import pytest

from fedpc import Result
from fedpc.simulate import simulate_consortium
from fedpc_sites import Policy
from tests.study.harness import WAIT, Consortium
from tests.support import learn, run


def test_the_commands_take_a_runs_folder_and_show_no_sites_own_number(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names, folder = ["smoking", "preterm", "birth_weight", "boy"], tmp_path / "run"
    tables = {name: it.select(names) for name, it in simulate_consortium([500] * 6).tables.items()}
    # Labels make the coordinator try `detail`, which these sites refuse.
    tables = {name: it.to_pandas().astype({"boy": bool}) for name, it in tables.items()}
    tables = {
        name: it.assign(boy=it.boy.map({False: "f", True: "m"})) for name, it in tables.items()
    }
    learn(tables).save(folder)
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    local = [*sorted(tmp_path.glob("*.csv")), "--runtime", "inprocess"]
    with closing(Consortium(tmp_path, masked=True)) as study:
        study.serve_all(tables, Policy(questions=("test", "effect"), rounding=0))

        def both(*words):
            for sites in (local, ["--study", study.study.folder, "--wait", WAIT]):
                yield json.loads(run(*words, *sites, "--graph", folder, "--json").out)

        plain, masked = (
            it["estimates"][0] for it in both("estimate", "--x", "boy", "--y", "birth_weight")
        )
        assert (len(plain["sites"]), masked["sites"]) == (6, [])
        assert (masked["low"], masked["high"]) == pytest.approx((plain["low"], plain["high"]))
        plain, masked = ([test["p"] for test in it["tests"]] for it in both("validate"))
        assert plain and masked == pytest.approx(plain)
        words = ["--study", study.study.folder, "--wait", WAIT, "--out", tmp_path / "again"]
        assert "[no-site-left-out]" in run("learn", *words, "--sensitivity").err
        assert [it.left_out for it in Result.load(tmp_path / "again").sensitivity] == [None] * 2
