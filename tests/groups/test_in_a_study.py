"""Sites that connect to a study, with masks or without, give what they give in one process."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from fedpc import contrast, orient_by_skew, pc, with_strengths
from fedpc_sites import Policy
from tests.groups.cohorts import subject, write_sites
from tests.study.harness import Consortium, in_process
from tests.support import drawn

POLICY = Policy(questions=("subjects", "skew", "contrast"), min_subjects=3, rounding=0)
OPTIONS = {"combine": "subjects", "min_effect": 0.05}
NUMBERS = ("estimate", "low", "high", "i2", "samples", "prevalence", "q")


@pytest.fixture
def folders(tmp_path):
    """West has one patient, which is too few. Sex is spelled apart, and volumes are large."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "site": np.repeat(
                ["centre", "coast", "east", "north", "south", "west"], [12] * 5 + [6]
            ),
            "group": ["patient", "control"] * 31 + ["control"] * 4,
            "volume": rng.normal(1.5e6, 1e5, 66),
            "sex": [*"FFMM" * 12, *["woman", "woman", "man", "man"] * 3, *"FFFMMM"],
        }
    )
    weights = np.where(people.group == "patient", 0.2, 0.5)
    runs = [subject(rng, it, rows=300, noise="standard_exponential") for it in weights]
    return {folder.name: folder for folder in write_sites(tmp_path, runs, people)}


def analyse(sites):
    graph = with_strengths(orient_by_skew(pc(sites, colliders=False), sites), sites)
    return graph, contrast(sites, graph, by="group", covariates=["volume", "sex"])


@pytest.mark.parametrize("masked", [False, True])
def test_strengths_arrows_and_contrasts(folders, tmp_path, monkeypatch, masked):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    terms = {"masked": True, "combine": "subjects"} if masked else {}
    with closing(Consortium(tmp_path / "consortium", **terms)) as study:
        study.serve_all(folders, POLICY)
        graph, compared = found = study.run(analyse, **OPTIONS)
    for ours, plain in zip(found, in_process(folders, analyse, POLICY, **OPTIONS), strict=True):
        assert drawn(ours) == drawn(plain)
        for edge, expected in zip(ours.edges, plain.edges, strict=True):
            numbers = [[getattr(it.effect, key) for key in NUMBERS] for it in (edge, expected)]
            assert numbers[0] == pytest.approx(numbers[1], abs=1e-5)
            assert bool(edge.effect.sites) != masked
    assert sorted(map(str, graph.edges)) == ["a --> b", "b --> c"]
    assert graph.complete and not compared.complete
    assert compared.edge("b", "c").effect.samples == 60
