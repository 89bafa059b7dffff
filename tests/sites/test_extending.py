"""The examples of the contributor's page work, with no edit to any other file."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from scipy import stats

from tests.support import chain

PAGE = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()
FILES = dict(re.findall(r"^```py\n# (\S+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))

AS_A_STUDY = """
import sys
from pathlib import Path

import fedpc.questions, fedpc_sites.answers

# As if the two modules lay in the packages' own folders.
fedpc.questions.__path__.append("fedpc/questions")
fedpc_sites.answers.__path__.append("sites/fedpc_sites/answers")

from fedpc.queries.batches import Queries
from fedpc.questions.agreement import Agreement
from fedpc_sites import Policy
from fedpc_sites.boundary.disclosures import disclosures
from tests.study.harness import Consortium
from tests.support import chain

policy = Policy(questions=("agreement",))
assert Agreement.discloses in dict(disclosures(policy.answered)).values()
for masked in (False, True):
    study = Consortium(Path(str(masked)), masked=masked)
    study.serve_all({f"site{seed}": chain(seed=seed) for seed in range(6)}, policy)
    with study.open() as sites:
        print(Agreement().finish(sites.inquire(Agreement(), Queries.of([(0, 1, ())])).total).item())
    study.close()
"""

WITH_AN_ADDED_TEST = """
from fedpc_sites import Policy
from tests.support import chain, verdict

print(verdict(chain(20), test="spearman").p)
print(verdict(chain(20), test="spearman", policy=Policy(tests=("spearman",), min_rows=21)).p)
"""


@pytest.fixture
def printed(tmp_path):
    for name, code in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    (installed := tmp_path / "our_tests-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: our-tests\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[fedpc.tests]\nspearman = our_tests:SPEARMAN\n")

    def run(script):
        paths = os.pathsep.join([*map(os.path.abspath, sys.path), str(tmp_path)])
        environment = os.environ | {"PYTHONPATH": paths, "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-P", "-c", script]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


def test_a_new_question_crosses_the_wire_plain_and_masked(printed):
    tables = [chain(seed=seed) for seed in range(6)]
    agree = sum(((it["x"] > it["x"].mean()) == (it["y"] > it["y"].mean())).sum() for it in tables)
    assert list(map(float, printed(AS_A_STUDY))) == pytest.approx([agree / 1800] * 2, rel=0.02)


def test_a_site_adds_a_test_and_its_policy_still_applies(printed):
    table = chain(20)
    free, ruled = printed(WITH_AN_ADDED_TEST)
    assert float(free) == pytest.approx(stats.spearmanr(table["x"], table["y"]).pvalue)
    assert ruled == "None"
