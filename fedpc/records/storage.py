"""result.json: writing it, and reading back a file that a person or a script may have edited."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Struct

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath, read_bytes
from fedpc.base.names import listed
from fedpc.base.version import FORMAT
from fedpc.records.edges import MARKS_OF_SYMBOL, Edge, Separation
from fedpc.records.marginal_tests import packed_size
from fedpc.records.record import Record

FILE_NAME = "result.json"

R = TypeVar("R", bound=Record)


class _Versioned(Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _SettingsInUse(Struct):
    """The settings that exports and the report compute with."""

    alpha: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    combine: str | None = None
    knowledge: dict[str, list[Any]] | None = None
    groups: tuple[str, str] | None = None
    cleaning: dict[str, list[str]] = {}


def json_text(record: Record) -> str:
    """Set a record's `format`, and return it as JSON."""
    record.format = FORMAT
    # An option may have been given as one of NumPy's numbers.
    encoded = msgspec.json.encode(record, enc_hook=lambda number: number.item())
    return msgspec.json.format(encoded, indent=1).decode() + "\n"


def load(path: StrPath, cls: type[R]) -> R:
    """See `Result.load`."""
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    content = read_bytes(file)
    try:
        text = content.decode(json.detect_encoding(content))
        version = format_of(text)
        if version <= FORMAT:
            result = msgspec.json.decode(text, type=cls)
            _require_consistent(result)
            return result
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{str(file)!r} is not a fedpc result: {error}. Name the folder that fedpc learn "
            "wrote, or learn again."
        ) from None
    raise too_new(file, version)


def format_of(text: str) -> int:
    """Read a JSON file's format alone, since a later one may have changed every other field."""
    return msgspec.json.decode(text, type=_Versioned).format


def too_new(file: Path, version: int) -> InputError:
    return InputError(
        f"{str(file)!r} has format {version}, and this fedpc reads up to format {FORMAT}. "
        "Upgrade fedpc."
    )


def _require_consistent(record: Record) -> None:
    """Check what types cannot say."""
    msgspec.convert(record.settings, _SettingsInUse)
    pairs = record.ruled_out + record.in_doubt
    tests: list[Edge | Separation] = [*record.edges, *record.separating_sets]
    if record.overlap:
        pairs += record.overlap.never_together
        tests += [edge for members in record.overlap.classes or () for edge in members]
    named = {name for pair in pairs for name in pair} | {*record.latent, *record.selected}
    for test in tests:
        named.update((test.a, test.b, *test.given))
    for entry in record.confidence or ():
        named.update((entry.a, entry.b))
        if odd := entry.orientations.keys() - MARKS_OF_SYMBOL:
            raise ValueError(f"{min(odd)!r} is no kind of edge")
    if unknown := named.difference(record.variables):
        raise ValueError(f"its variables lack {listed(map(repr, sorted(unknown)))}")
    if len(set(record.variables)) < len(record.variables):
        raise ValueError("it lists a variable twice")
    if len({frozenset((it.a, it.b)) for it in record.edges if it.a != it.b}) < len(record.edges):
        raise ValueError("it has a loop, or two edges for one pair")
    if len(record.outright) not in (0, packed_size(len(record.variables))):
        raise ValueError("its field 'outright' is for another number of variables")
