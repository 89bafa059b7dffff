"""Whose samples a site holds, and those people's phenotypes. None of it leaves the site."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from fedpc.errors import InputError, errors_at
from fedpc.names import match_key
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.tables.cells import read_cells
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.reading.tables.table import Table
from fedpc_sites.settings import Code, SiteSettings

Phenotypes = dict[str, float | str]

# The headings of the column that names the subjects, the preferred one first.
_IDENTIFIERS = ("participantid", "subjectid", "subid", "subject", "participant", "sub", "id")
_BIDS_SUBJECT = re.compile(r"(?:^|[_/])(sub-[^_./]+)")
_NUMBERED_VISIT = re.compile(r"(run|ses|session|visit|rest|scan)[-_]?[0-9]+", re.IGNORECASE)


class Participants(NamedTuple):
    """Phenotypes by subject, and a sentence on each column that could not be read."""

    phenotypes: dict[str, Phenotypes]
    faults: list[str]


class Person(NamedTuple):
    """Whose a sample is. `phenotypes` is None if the table of participants lacks them."""

    subject: str | None
    phenotypes: Phenotypes | None


def participants_file(root: Path | None, settings: SiteSettings) -> Path | None:
    """Return the table that the settings name, or else the one where BIDS keeps it."""
    if settings.participants or root is None:
        return Path(settings.participants) if settings.participants else None
    folder = root if root.is_dir() else root.parent
    raw = [above.parent for above in (folder, folder.parent) if above.name == "derivatives"]
    return next(filter(Path.is_file, (it / "participants.tsv" for it in (folder, *raw))), None)


def read_participants(path: Path, settings: SiteSettings) -> Participants:
    """Read each subject's phenotypes. Where a subject's rows disagree, the entry is missing."""
    with errors_at(f"its table of participants {path.name!r}"):
        table = read_file(path, SiteSettings(header=True))[0]
        headings = [re.sub(r"[ _.-]", "", match_key(name)) for name in table.names]
        key = next((headings.index(it) for it in _IDENTIFIERS if it in headings), None)
        if key is None:
            raise InputError("it does not name the subjects. Head their column participant_id.")
    codes = settings.missing.get("*", ())
    subjects = [_key(text) for text in _texts(table, key)]
    found = Participants({subject: {} for subject in subjects if subject}, [])
    for at, name in enumerate(table.names):
        if at == key or not name.strip():
            continue
        try:
            entries = _entries(table, at, codes if isinstance(codes, tuple) else (codes,))
        except InputError as error:
            found.faults.append(f"Left out of {path.name}: {str(error).partition('. ')[0]}.")
            continue
        distinct = {pair for pair in zip(subjects, entries, strict=True) if None not in pair}
        uses = Counter(subject for subject, _ in distinct)
        for subject, entry in distinct:
            if subject and uses[subject] == 1 and entry is not None:
                found.phenotypes[subject][name.strip()] = entry
    return found


def people_of(frames: Sequence[Frame], participants: dict[str, Phenotypes]) -> list[Person]:
    """Tell whose each sample is: by its BIDS name, its sample column, its file or its place."""
    samples_in = Counter(frame.file for frame in frames)
    numbers = _subject_numbers(list(samples_in))
    people = []
    for place, frame in enumerate(frames, start=1):
        bids = _BIDS_SUBJECT.findall(frame.file)
        if named := bids[-1] if bids else frame.subject:
            people.append(Person(named, participants.get(_key(named))))
            continue
        if samples_in[frame.file] == 1 and frame.file:
            candidates = [*_beginnings(frame.file), numbers[frame.file]]
        else:
            candidates = [str(place)] if len(samples_in) == 1 else []
        found = next((key for key in map(_key, candidates) if key in participants), None)
        people.append(Person(found, participants[found] if found else None))
    return people


def _key(subject: str) -> str:
    """Return what sub-007, 007 and 7.0 share."""
    bare = re.sub(r"^sub-", "", match_key(subject))
    number = re.fullmatch(r"0*([0-9]+)(\.0)?", bare)
    return number[1] if number else bare


def _beginnings(file: str) -> list[str]:
    """Return a file's name, its beginnings up to each separator, and its folders' names."""
    *folders, name = PurePosixPath(file).parts
    ends = [separator.start() for separator in re.finditer(r"[_. -]|$", name)]
    return [name[:end] for end in reversed(ends)] + folders[::-1]


def _subject_numbers(files: list[str]) -> dict[str, str]:
    """Return the number in each path that is its subject's, or "" where that is in doubt.

    It is the longest of those that differ between the files, as in UM_1_0050272_rois_cc200.1D.
    """
    found = {file: re.findall("[0-9]+", _NUMBERED_VISIT.sub("", file)) for file in files}
    places = Counter(place for numbers in found.values() for place in enumerate(numbers[::-1]))
    chosen = {}
    for file, numbers in found.items():
        own = {it for at, it in enumerate(numbers[::-1]) if places[at, it] < len(files)}
        longest = [it for it in own if len(it) == max(map(len, own))]
        chosen[file] = longest[0] if len(longest) == 1 else ""
    return chosen


def _texts(table: Table, at: int) -> list[str]:
    cells = table.columns[at].to_pylist()
    return ["" if cell is None else normalize("NFKC", str(cell)).strip() for cell in cells]


def _entries(table: Table, at: int, missing: Sequence[Code]) -> list[float | str | None]:
    """Return a column's numbers, or else its labels. Dates and free text are no phenotypes."""
    cells = read_cells(table, at, None, missing)
    if cells.left_out:
        return [None] * len(table.columns[at])
    entries = cells.values.tolist() if cells.numeric else _texts(table, at)
    return [None if gap else it for it, gap in zip(entries, np.isnan(cells.values), strict=True)]
