"""Programs and scripts that were written against the release keep working."""

import json
from pathlib import Path

from tests.release import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def broken_calls(released, today):
    """Yield the parameters by which a call that the release took would fail or change."""
    by_name = {name_of(each): (at, each) for at, each in enumerate(today)}
    for at, parameter in enumerate(released):
        kind, rest = parameter.split(" ", 1)
        if kind.startswith("VAR_"):
            fits = any(each.startswith(kind) for each in today)
        elif name_of(parameter) in by_name:
            place, current = by_name.pop(name_of(parameter))
            in_place = kind == "KEYWORD_ONLY" or (place == at and current.startswith(kind))
            fits = in_place and ("=" not in rest or current.endswith(f" {rest}"))
        else:
            fits = False
        if not fits:
            yield parameter
    yield from (each for _, each in by_name.values() if "=" not in each and "VAR_" not in each)


def name_of(parameter):
    return parameter.split(" ")[1].partition("=")[0]


def test_every_name_takes_the_same_calls():
    today = surface.names()
    assert sorted(RELEASED["names"].keys() - today.keys()) == []
    assert [
        f"{name}: {parameter}"
        for name, parameters in RELEASED["names"].items()
        for parameter in broken_calls(parameters, today[name])
    ] == []


def test_every_command_takes_the_same_flags():
    today = surface.flags()
    assert sorted(RELEASED["flags"].keys() - today.keys()) == []
    for flag, released in RELEASED["flags"].items():
        current = today[flag]
        assert set(released.get("choices", ())) <= set(current.get("choices", ())), flag
        assert released.get("repeats", False) <= current.get("repeats", False), flag
        for key in ("default", "switch"):
            assert released.get(key) == current.get(key), flag
    for flag, current in today.items():
        is_released = flag.rpartition(" ")[0] in RELEASED["flags"]
        if is_released and current.get("required"):
            assert RELEASED["flags"].get(flag, {}).get("required"), f"{flag} has become required"
