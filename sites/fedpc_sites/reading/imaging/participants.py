"""Whose samples a site holds, and those people's phenotypes. None of it leaves the site."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fedpc.base.errors import InputError, errors_at
from fedpc.base.names import listed, match_key, numeral
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.missing_codes import has_missing_codes, likely_missing_codes
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.arrow import texts
from fedpc_sites.reading.tables.cells import Cells, read_cells
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.settings import ColumnChoices, SiteSettings

Phenotypes = dict[str, float | str]

# The headings of the column that names the subjects, the preferred one first.
_IDENTIFIERS = ("participantid", "subjectid", "subid", "subject", "participant", "sub", "id")
_BIDS_SUBJECT = re.compile(r"(?:^|[_/])(sub-[^_./]+)")
_NUMBERED_VISIT = re.compile(r"(run|ses|session|visit|rest|scan)[-_]?[0-9]+", re.IGNORECASE)
# Not "scan": people's only scans are often numbered through.
_REPEAT = re.compile(
    r"(?<![a-z])((run|ses|session|visit|rest)[-_]?[0-9]+|(?<=_)(LR|RL|AP|PA)(?![a-z]))",
    re.IGNORECASE,
)
MOST_NAMED = 50


@dataclass
class Participants:
    """A site's table of participants, which is empty if it has none.

    Attributes:
        phenotypes: By subject.
        names: The table's columns.
        coded: Those that are left out because they seem to hold codes for "not recorded".
        remarks: Sentences on what was read, and what could not be.
    """

    phenotypes: dict[str, Phenotypes] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    coded: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class Person(NamedTuple):
    """Whose a sample is. `phenotypes` is None if the table of participants lacks them."""

    subject: str | None
    phenotypes: Phenotypes | None


def participants_of(root: Path | None, settings: SiteSettings) -> Participants:
    """Read the table that the settings name, or else the one where BIDS keeps it."""
    if settings.participants:
        return read_participants(Path(settings.participants), settings)
    if root is None:
        return Participants()
    folder = root if root.is_dir() else root.parent
    raw = [above.parent for above in (folder, folder.parent) if above.name == "derivatives"]
    path = next(filter(Path.is_file, (it / "participants.tsv" for it in (folder, *raw))), None)
    try:
        return read_participants(path, settings) if path else Participants()
    except InputError as error:
        # A table that nobody asked for must not stop a search that does not need it.
        return Participants(remarks=[f"No phenotypes, because of {error}"])


def read_participants(path: Path, settings: SiteSettings) -> Participants:
    """Read each subject's phenotypes. Where a subject's rows disagree, the entry is missing."""
    with errors_at(f"its table of participants {path.name!r}"):
        table = read_file(path, SiteSettings(header=True))[0]
        headings = [re.sub(r"[ _.-]", "", match_key(name)) for name in table.names]
        key = next((headings.index(it) for it in _IDENTIFIERS if it in headings), None)
        if key is None:
            raise InputError("it does not name the subjects. Head their column participant_id.")
    selection = Selection(settings, ColumnChoices())
    subjects = list(map(_key, texts(table.columns[key])))
    found = Participants({subject: {} for subject in subjects if subject}, table.names)
    for at, name in enumerate(table.names):
        if at == key or not name:
            continue
        try:
            cells = read_cells(table, at, None, selection.missing_codes(name))
        except InputError as error:
            found.remarks.append(f"Left out of {path.name}: {str(error).partition('. ')[0]}.")
            continue
        if cells.left_out:
            continue
        labels = cells.meaning.levels.values()
        if (
            cells.numeric
            and not selection.is_real(name)
            and has_missing_codes(cells.values, labels)
        ):
            found.coded.append(name)
            codes = listed(map(numeral, likely_missing_codes(cells.values))) or "see its labels"
            found.remarks.append(f"Likely missing codes in the phenotype {name}: {codes}.")
            continue
        if cells.meaning.note == "similar-labels":
            found.remarks.append(f"Labels of the phenotype {name} are nearly alike.")
        distinct = {it for it in zip(subjects, _entries(cells), strict=True) if None not in it}
        uses = Counter(subject for subject, _ in distinct)
        for subject, entry in distinct:
            if subject and uses[subject] == 1 and entry is not None:
                found.phenotypes[subject][name] = entry
    read = sorted({name for own in found.phenotypes.values() for name in own})
    found.remarks.append(f"Phenotypes from {path.name}: {listed(read, MOST_NAMED) or 'none'}.")
    return found


def people_of(frames: Sequence[Frame], participants: dict[str, Phenotypes]) -> list[Person]:
    """Tell whose each sample is: by its BIDS name, its sample column, its file or its place."""
    samples_in = Counter(frame.file for frame in frames)
    numbers, repeated = _subject_numbers(list(samples_in)), _repeats(list(samples_in))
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
        if found:
            people.append(Person(found, participants[found]))
        else:
            people.append(Person(repeated.get(frame.file) if candidates else None, None))
    return people


def _repeats(files: list[str]) -> dict[str, str]:
    """Name the files that differ only in their run or visit after the first of them."""
    alike = defaultdict(list)
    for file in files:
        alike[_REPEAT.sub("", file)].append(file)
    # If nothing else tells files apart, as with run1.csv to run30.csv, the number is the person.
    groups = [group for group in alike.values() if 1 < len(group) < len(files)]
    return {file: group[0] for group in groups for file in group}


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


def _entries(cells: Cells) -> list[float | str | None]:
    """Return a column's numbers, or else its labels."""
    labels = {} if cells.numeric else cells.meaning.levels
    return [None if isnan(it) else labels.get(it, it) for it in cells.values.tolist()]
