"""A run's settings as the rows of the report's last table."""

from collections.abc import Iterator
from typing import Any

from fedpc.results.result import Result


def settings_rows(result: Result) -> Iterator[tuple[str, str]]:
    yield "method", result.method
    for name, value in result.settings.items():
        if name == "knowledge":
            yield from _knowledge_rows(value or {})
        elif isinstance(value, dict):
            yield from ((f"{name}: {part}", _written(it)) for part, it in value.items() if it)
        elif name == "seed":
            yield name, str(value)
        elif name != "disclosed" and value not in (None, []):
            yield name.replace("_", " "), _written(value)
    yield "rounds", _written(result.stats.rounds)
    for phase, seconds in result.stats.seconds.items():
        yield f"seconds: {phase}", f"{seconds:.2f}"
    yield "versions", ", ".join(map(" ".join, result.versions.items()))


def _knowledge_rows(knowledge: dict[str, list[Any]]) -> Iterator[tuple[str, str]]:
    for at, tier in enumerate(knowledge.get("tiers", ())):
        is_closed = at in knowledge.get("forbidden_within", ())
        if tier:
            yield f"tier {at + 1}", _written(tier) + " (no edges within)" * is_closed
    if randomised := knowledge.get("randomised"):
        yield "randomised", _written(randomised)
    for rule in ("forbidden", "required"):
        if pairs := knowledge.get(rule):
            yield rule, ", ".join(" → ".join(pair) for pair in pairs)


def _written(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_written(it)}" for name, it in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_written, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
