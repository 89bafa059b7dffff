"""What BIDS names say: whose run a file holds, and which files hold the same run."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from fedpc.base.errors import InputError
from fedpc.base.names import listed

_ENTITY = re.compile(r"(?:^|_)([a-zA-Z]+)-([^_.]+)")
_OF_THE_RUN = ("sub", "ses", "task", "acq", "ce", "rec", "dir", "run")
_OF_THE_PARCELLATION = ("seg", "atlas", "space")
# Any other part of a name, such as desc- or feature-, tells versions of one run apart.
_OF_THE_SCAN = frozenset(_OF_THE_RUN) - {"rec"}
# XCP-D concatenates runs that differ in these, and leaves them out of the whole's name.
_CONCATENATED_OVER = ({"run"}, {"dir"}, {"run", "dir"})
_NATIVE_SPACES = ("T1w", "T2w", "anat", "func", "boldref")


def entities(file: Path) -> dict[str, str]:
    """Return the pairs in a file's name.

    >>> entities(Path("sub-01_task-rest_bold.nii.gz"))
    {'sub': '01', 'task': 'rest'}
    """
    return dict(_ENTITY.findall(file.name))


def run_of(file: Path) -> frozenset[str]:
    """Return the parts of a file's name that all files of one run share."""
    return frozenset(_parts(file, _OF_THE_RUN))


def is_in_native_space(image: Path) -> bool:
    """Tell whether fMRIPrep left an image in its subject's own space, which no atlas fits."""
    named = entities(image)
    return named.get("space", "func" if named.get("desc") == "preproc" else "") in _NATIVE_SPACES


def fits_space(image: Path, atlas: Path) -> bool:
    """Tell whether the names of an image and an atlas allow that they are in one space."""
    wanted = entities(atlas).get("space") or entities(atlas).get("tpl")
    return not wanted or entities(image).get("space", wanted) == wanted


def without_concatenations(files: list[Path]) -> list[Path]:
    """Leave out each file that only strings together two or more runs beside it."""
    parts = Counter(_name_without(file, over) for file in files for over in _CONCATENATED_OVER)
    return [file for file in files if parts[file] < 2]


def require_one_kind(folder: Path, files: list[Path], pattern: str | None) -> None:
    """Refuse files of several parcellations or tasks, or several versions of one run."""
    runs = defaultdict(list)
    for file in files:
        if "sub" in entities(file):
            runs[file.parent, *_parts(file, _OF_THE_SCAN)].append(file)
    versions = max(runs.values(), key=len, default=[])
    for what, among, keys in (
        ("parcellations or spaces", files, _OF_THE_PARCELLATION),
        ("tasks", [] if "task-" in (pattern or "") else files, ("task",)),
        (
            "versions of one run",
            versions,
            {key for it in versions for key in entities(it)} - _OF_THE_SCAN,
        ),
    ):
        kinds = {"_".join(_parts(file, keys)): file for file in among}
        if len(kinds) > 1:
            choice = kinds[max(kinds, key=lambda kind: ("rest" in kind, kind))]
            both = " To use them together, use --pattern '*task-*'." * (what == "tasks")
            raise InputError(
                f"folder {str(folder)!r} mixes {what} ({listed(sorted(filter(None, kinds)))}). "
                f"Choose one, as in --pattern {_pattern_for(choice)!r}.{both}"
            )


def _parts(file: Path, keys: Iterable[str]) -> list[str]:
    return [f"{key}-{value}" for key, value in entities(file).items() if key in keys]


def _name_without(file: Path, keys: set[str]) -> Path | None:
    if not keys | {"sub"} <= entities(file).keys():
        return None
    return file.with_name(re.sub(rf"_({'|'.join(keys)})-[^_.]+", "", file.name))


def _pattern_for(file: Path) -> str:
    """Return the pattern of the files like this one, of every subject, session and run."""
    parts = _parts(file, entities(file).keys() - _OF_THE_SCAN | {"task"})
    ending = file.name.rpartition("_")[2]
    return "*".join(["", *(f"{part}_" for part in parts if part not in ending), ending])
