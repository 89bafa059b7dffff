"""result.json loads back, for ever, and anything else is refused with its cause."""

import json
from pathlib import Path

import numpy as np
import pytest

from fedpc import InputError, Oracle, Result, fci
from fedpc.formats.writers.registry import FORMATS
from fedpc.records.marginal_tests import pack_outright
from fedpc.simulate import random_dag
from fedpc_coordinator.report import report_html
from tests.output.results import graph, hostile_chain, overlapping_study, scored_study, study

# Learned from simulated data. Never write it again: it stands for the files that users hold.
FORMAT_1 = Path(__file__).with_name("format-1.json")


def learned():
    return fci(Oracle(random_dag(6, degree=2, seed=0)))


@pytest.mark.parametrize("make", [study, scored_study, overlapping_study, hostile_chain, learned])
def test_a_result_loads_back(make, tmp_path):
    result = make()
    result.save(tmp_path)
    assert Result.load(tmp_path) == result


def test_a_result_of_format_1_opens_with_nothing_lost():
    def holds(loaded, stored):
        if isinstance(stored, dict):
            return all(holds(loaded[key], value) for key, value in stored.items())
        if isinstance(stored, list):
            return len(loaded) == len(stored) and all(map(holds, loaded, stored))
        return loaded == stored

    stored = json.loads(FORMAT_1.read_bytes())
    assert stored.pop("format") == 1
    result = Result.load(FORMAT_1)
    assert holds(json.loads(result.to_json()), stored)
    assert all(
        result.export(name)
        for name in set(FORMATS) - {"dag", "confidence", "effects", "effect-matrix"}
    )
    assert "Dropped constraints" in report_html(result)


@pytest.mark.parametrize(
    ("fields", "kind", "scored"),
    [
        ({"method": "dci"}, "pag summary", False),
        ({"method": "ges"}, "cpdag", True),
        ({"method": "mine"}, "cpdag", False),
        ({"method": "boss", "scored": True}, "cpdag", True),
        ({"kind": "cyclic"}, "cyclic", False),
    ],
)
def test_a_file_says_how_to_read_its_marks(fields, kind, scored):
    stored = json.loads(graph("a --> b", **fields).to_json())
    assert (stored["kind"], stored["scored"], stored["format"]) == (kind, scored, 3)


def test_pairs_that_are_independent_outright_keep_their_p_values(tmp_path):
    packed = pack_outright(4, np.array([3, 0]), np.array([1, 2]), np.log([0.37, 0.051]))
    result = Result.load(graph("a --> b", variables="abcd", outright=packed).save(tmp_path))
    assert np.exp(result.separation("B", "d").log_p) == pytest.approx(0.37, rel=0.002)
    assert np.exp(result.separation("c", "a").log_p) == pytest.approx(0.051, rel=0.002)
    assert result.separation("a", "b") is result.separation("a", "d") is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_that_windows_saved_again_loads(encoding, tmp_path):
    (tmp_path / "result.json").write_text(hostile_chain().to_json(), encoding, newline="\r\n")
    assert Result.load(tmp_path) == hostile_chain()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 4, "edges": "anything"}, "format 4.*Upgrade fedpc"),
        ({"format": 0}, r"not a fedpc result.*\$.format"),
        ({"edges": [{"a": "a", "b": "b", "marks": ["tail", "head"]}]}, r"edges\[0\].marks"),
        ({"variables": ["a", "b", "c"]}, "variables lack 'd'"),
        ({"variables": list("abcda")}, "a variable twice"),
        ({"edges": [{"a": "a", "b": "a", "marks": ["tail", "tail"]}]}, "a loop"),
        ({"ruled_out": [["a", "z"]]}, "variables lack 'z'"),
        ({"settings": {"alpha": "low"}}, "alpha"),
        ({"confidence": [{"a": "a", "b": "b", "adjacent": 1, "orientations": {"=>": 1}}]}, "'=>'"),
    ],
)
def test_an_edited_result_is_refused_with_the_cause(changes, message, tmp_path):
    (tmp_path / "result.json").write_text(json.dumps(json.loads(study().to_json()) | changes))
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path)


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"{}", b"a,b\n1,2\n", b"\x89PNG\xff", b'{"x":' + b"[" * 100_000],
    ids=["empty", "list", "object", "table", "binary", "deep"],
)
def test_another_file_is_refused(content, tmp_path):
    (tmp_path / "result.json").write_bytes(content)
    with pytest.raises(InputError, match=r"result\.json' is not a fedpc result"):
        Result.load(tmp_path)


def test_a_folder_without_a_result_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*result\.json"):
        Result.load(tmp_path)
