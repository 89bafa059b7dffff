"""How stored/ and surface.json were made: by the released code, from simulated data.

    python -m tests.release.capture FOLDER

They stand for what users hold, so never renew them to make a test pass. The study is a throwaway,
and its TLS key is not kept.
"""

import http.client
import json
import shutil
import ssl
import sys
import tempfile
from pathlib import Path

from tests.release.programs import Version
from tests.release.studies import (
    SITES,
    free_url,
    kind_of,
    learn_words,
    serving,
    standing_in,
)

RESULTS = {
    "pc": "site1.csv site2.csv",
    "fci": "site1.csv site2.csv --method fci",
    "undirected": "site1.csv site2.csv --method undirected",
    "ges": "site1.csv site2.csv --method ges",
    "bootstrap": "site1.csv site2.csv --bootstrap 5",
    "dci": "overlap/site1.csv overlap/site2.csv --method dci --classes 10",
}
# Each run stops where the sites' budget ends: PC after its first round, GES some rounds in.
BUDGETS = {"pc": 20, "ges": 80}
RECORDED_RUNS = """
import fedpc
from fedpc_coordinator import Federation

with Federation.of_study("study", wait=200) as sites:
    fedpc.pc(sites)
    fedpc.ges(sites)
    fedpc.bootstrap(fedpc.pc, sites, runs=2, max_depth=1)
    for combine in ("stouffer", "tippett"):
        sites.using(test="fisher-z", combine=combine).test("X1", "X2", ["X3", "X4"])
"""


def results(release, work, stored):
    for words in ("--rows 150 --out .", "--rows 2000 --hide 0.2 --seed 1 --out overlap"):
        release.run(work, "fedpc", "simulate", "--variables=6", "--sites=2", *words.split())
    (stored / "results").mkdir(parents=True)
    for name, words in RESULTS.items():
        release.run(work, "fedpc", "learn", *words.split(), "--runtime=inprocess", "--out", name)
        shutil.copy(work / name / "result.json", stored / "results" / f"{name}.json")


def unfinished_runs(release, work, stored):
    release.run(work, "fedpc", "study", "init", "study", "--url", free_url())
    for site in SITES:
        release.run(work, "fedpc", "study", "invite", "study", site)
    for folder in ("study", "journals", *SITES):
        (stored / folder).mkdir()
    for method, budget in BUDGETS.items():
        (work / "policy.toml").write_text(f"budget = {budget}\n")
        with serving(release, work, "--policy", "policy.toml"):
            release.run(work, "fedpc", *learn_words(work, method), status=1)
        shutil.move(work / "study" / "journal.sqlite", stored / "journals" / f"{method}.sqlite")
    shutil.copy(work / "study" / "study.json", stored / "study")
    for site in SITES:
        for name, flags in (("audit.txt", []), ("questions.jsonl", ["--questions"])):
            shown = release.run(work, "fedpc-site", "audit", "--state", site, *flags)
            (stored / site / name).write_text(shown)
        for name in ("{}.csv", "{}.invitation", "{}/state.json", "{}/audit.sqlite"):
            shutil.copy(work / name.format(site), stored / name.format(site))


def exchange(release, work, stored):
    """Relay site1's messages, and keep all but those that only pass the time."""
    invitation, turns = json.loads((work / "site1.invitation").read_text()), []
    tls = ssl.create_default_context(cadata=invitation["authority"])

    def relay(path, headers, post):
        address = invitation["url"].removeprefix("https://")
        connection = http.client.HTTPSConnection(address, context=tls)
        try:
            connection.request("POST", path, post, dict(headers))
            order = connection.getresponse().read()
        except OSError:
            return 503, b""
        if kind_of(post) != "working":
            turns.append({"site": post.hex(), "coordinator": order.hex()})
        return 200, order

    release.run(work, "fedpc", "study", "revoke", "study", "site2")
    with standing_in(work, relay), serving(release, work, "--once", sites=["site1"]):
        release.python(work, "-c", RECORDED_RUNS)
    (stored / "exchange.json").write_text(json.dumps(turns, indent=1) + "\n")


def main(out):
    with tempfile.TemporaryDirectory() as code, tempfile.TemporaryDirectory() as folder:
        release, work = Version.released(Path(code)), Path(folder)
        for step in (results, unfinished_runs, exchange):
            step(release, work, out / "stored")
        surface = release.python(work, Path(__file__).with_name("surface.py"))
        (out / "surface.json").write_text(surface)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
