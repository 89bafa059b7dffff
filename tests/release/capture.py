"""Store one of each kind of file that users keep, as the installed fedpc writes it.

    RELEASE/.venv/bin/python tests/release/capture.py tests/release/stored/formatN

Run it once for a release, with that release's Python. The files stand for what users hold, so
never renew them to make a test pass. The data is simulated, and the studies' TLS keys are not kept.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import numpy as np

SITES = ("site1", "site2", "site3")
SUBJECTS, ROWS = 12, 30
READING = "--sample-column subject --participants participants.tsv --runtime inprocess"
CONTRAST = "contrast --graph pc/result.json --by group --groups patient,control --covariates age"
LOCAL_RUNS = {
    "pc": "learn",
    "fci": "learn --method fci",
    "dci": "learn --method dci --classes 3",
    "undirected": "learn --method undirected",
    "ges": "learn --method ges",
}
STUDY_RUNS = {
    "plain": {
        "effects": "learn --combine signed --effects",
        "boss": "learn --method boss",
        "bootstrap": "learn --bootstrap 2 --max-depth 0",
        "subjects": "learn --combine subjects --min-effect 0.05 --orient skew",
        "contrast": CONTRAST,
    },
    "masked": {"masked": "learn --effects"},
}
QUESTIONS = 'questions = ["test", "score", "signed", "effect", "subjects", "skew", "contrast"]'
TERMS = "--purpose Testing --contact analyst@example.org --approval EC-1 --dictionary variables.csv"


def command(line):
    program, *words = line.split()
    return [Path(sys.executable).with_name(program), *words]


def run(line, status=0):
    done = subprocess.run(command(line), capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done.stdout


def simulate():
    random, people = np.random.default_rng(0), ["participant_id\tgroup\tage"]
    for site in SITES:
        lines = ["subject,A,B,C,D"]
        for at in range(SUBJECTS):
            a, b, c, d = random.gamma(4, 0.5, (4, ROWS))
            c += 0.8 * a + 0.7 * b
            d += (0.5 + 0.4 * (at % 2)) * c
            rows = np.column_stack([a, b, c, d]).round(2)
            lines += [",".join([f"{site}s{at}", *map(str, row)]) for row in rows]
            group = "patient" if at % 2 else "control"
            people.append(f"{site}s{at}\t{group}\t{random.integers(20, 70)}")
        Path(f"{site}.csv").write_text("\n".join(lines) + "\n")
    Path("participants.tsv").write_text("\n".join(people) + "\n")
    rows = (f"{name},continuous,Marker {name},mg" for name in "ABCD")
    Path("variables.csv").write_text("\n".join(["name,kind,label,unit", *rows]) + "\n")


@contextmanager
def serving(kind, policy):
    Path("policy.toml").write_text(policy + "\n")
    with ExitStack() as stack:
        for site in SITES:
            line = (
                f"fedpc-site serve {site}.csv {READING} --policy policy.toml --threads 1 "
                f"--invitation {kind}/{site}.invitation --state {kind}/{site}"
            )
            stack.callback(stack.enter_context(subprocess.Popen(command(line))).terminate)
        yield


def keep(out, path, name=None):
    target = out / (name or path)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, target)


def keep_results(out, runs, sites):
    for name, words in runs.items():
        run(f"fedpc {words} {sites} --out {name}")
        keep(out, f"{name}/result.json", f"results/{name}.json")


def keep_study(out, kind):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"https://127.0.0.1:{probe.getsockname()[1]}"
    run(f"fedpc study init {kind}/study --url {url} {TERMS}" + " --masked" * (kind == "masked"))
    for site in SITES:
        run(f"fedpc study invite {kind}/study {site} --out {kind}/{site}.invitation")
    study = f"--study {kind}/study --wait 200 --fresh"
    # The budget ends after the first round, which leaves a journal.
    with serving(kind, "budget = 8"):
        run(f"fedpc learn {study} --out unfinished", status=1)
    keep(out, f"{kind}/study/journal.sqlite")
    with serving(kind, QUESTIONS):
        keep_results(out, STUDY_RUNS[kind], study)
    for name, flag in (("audit.txt", ""), ("questions.jsonl", "--questions")):
        Path(kind, "site1", name).write_text(run(f"fedpc-site audit --state {kind}/site1 {flag}"))
        keep(out, f"{kind}/site1/{name}")
    for name in ("study/study.json", "site1.invitation", "site1/state.json", "site1/audit.sqlite"):
        keep(out, f"{kind}/{name}")


def main(out):
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        simulate()
        keep(out, "site1.csv")
        keep_results(out, LOCAL_RUNS, " ".join([*(f"{site}.csv" for site in SITES), READING]))
        for kind in STUDY_RUNS:
            keep_study(out, kind)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
