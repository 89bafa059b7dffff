"""What a site holds: its variables, decided once over all its samples, and those samples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from msgspec import structs

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError, errors_at
from fedpc.base.names import counted, listed, match_key
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites.boundary.messages import Description, Design, Variable, coarse
from fedpc_sites.boundary.notes import Note
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.reading.alignment import aligned_values, usual_spellings, without_strays
from fedpc_sites.reading.cohort import cohort_of
from fedpc_sites.reading.data_notes import frame_notes, gaps_note, outlying_columns
from fedpc_sites.reading.dictionary.departures import Finding
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.identifiers import numbered
from fedpc_sites.reading.imaging.participants import participants_of
from fedpc_sites.reading.ingestion import Frames, read_frames
from fedpc_sites.reading.kinds import (
    are_codes,
    is_one_level,
    require_numbers_throughout,
    variable_of,
)
from fedpc_sites.reading.label_order import in_label_order
from fedpc_sites.reading.people import require_people_in_one_sample
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.serial import are_time_series, lies_on_its_side
from fedpc_sites.reading.sources import Source
from fedpc_sites.reading.tables.cells import Meaning
from fedpc_sites.reading.tables.table import require_few_columns
from fedpc_sites.settings import ColumnChoices, SiteSettings


@dataclass(frozen=True)
class SiteData:
    """A site's description and samples. All else is for the data holder's eyes only.

    Attributes:
        withheld: The columns that are not offered.
        unreadable: The error of each file that was skipped.
        remarks: Sentences that name subjects.
        meanings: For each sample, what its variables' values stand for.
        findings: How the columns compare with the dictionary.
        coded: The variables that hold codes for "not recorded", which nobody has declared.
    """

    description: Description
    samples: list[Sample]
    withheld: list[str]
    unreadable: dict[str, str]
    remarks: list[str]
    meanings: list[list[Meaning]]
    dictionary: Dictionary | None
    findings: list[Finding]
    coded: list[str]

    def in_label_order(self) -> list[Sample]:
        return in_label_order(self.samples, self.meanings)

    @property
    def is_settled(self) -> bool:
        return not self.coded and not any(finding.departs for finding in self.findings)

    def require_no_departures(self, site: str) -> None:
        """Raise an `InputError` that names columns and counts only, so that anyone may read it."""
        if departures := Counter(it.column for it in self.findings if it.departs):
            columns = listed(f"{name} ({count})" for name, count in departures.items())
            raise InputError(
                f"Site {site!r} has {counted(departures.total(), 'departure')} from the "
                f"dictionary, in: {columns}. `fedpc-site check` with --dictionary or --invitation "
                "lists each with its remedy."
            )
        if self.coded:
            raise InputError(
                f"Site {site!r}: values such as -9 or 999, or labelled as not recorded, lie apart "
                f"from the rest in: {listed(self.coded)}. `fedpc-site check` shows them. Declare "
                f"them with --missing {self.coded[0]}=CODE, or say that they are real with --real "
                f"{self.coded[0]}. In a site's settings these are [missing] and `real`."
            )


def load(
    site: str,
    source: Source,
    settings: SiteSettings,
    shared: ColumnChoices,
    dictionary: Dictionary | None = None,
    *,
    complete: bool = False,
) -> SiteData:
    """Read a source and decide its variables.

    Args:
        complete: Whether lacking a variable of the dictionary is a departure, or only noted.

    Raises:
        InputError: The message names site, file, cause and remedy, and quotes no cell.
    """
    with errors_at(f"Site {site!r}"):
        selection = Selection(settings, shared, dictionary)
    found = read_frames(site, source, settings, selection)
    # Arrow would keep the memory of the tables for its own later use.
    pa.default_memory_pool().release_unused()
    with errors_at(f"Site {site!r}"):
        return _decided(found, selection, complete)


def _decided(found: Frames, selection: Selection, complete: bool) -> SiteData:
    frames, strays = without_strays(found.frames)
    if selection.infers:
        require_people_in_one_sample(frames)
    columns = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    participants = participants_of(found.root, found.settings)
    unknown, lacking = selection.check(columns, participants.names), selection.lacking(columns)
    left_out = {name: why for frame in frames for name, why in frame.left_out.items()}
    offered = usual_spellings(
        name for frame in frames for name in frame.names if name not in left_out
    )
    require_few_columns(len(offered))
    tables = [aligned_values(frame, offered) for frame in frames]
    varying = np.array([varies(table) for table in tables])
    kept = varying.sum(axis=0) > 0
    left_out |= {name: "constant" for name, keep in zip(offered, kept, strict=True) if not keep}
    alike = [
        name
        for at, name in enumerate(offered)
        if not kept[at] and selection.declared_kind(name) != "continuous"
        if all(is_one_level(table[at]) for table in tables)
    ]
    if not kept.all():
        tables, varying = [table[kept] for table in tables], varying[:, kept]

    labelled = {match_key(name) for frame in frames for name in frame.labelled}
    require_numbers_throughout(frames, labelled, selection)
    meanings = [{match_key(name): it for name, it in own.meanings.items()} for own in frames]
    kinds = {key: it.kind for own in meanings for key, it in own.items() if it.kind}
    declared = {
        name: selection.declared_kind(name) or kinds.get(match_key(name))
        for name in offered
        if name not in left_out
    }
    timed = {match_key(event) for frame in frames for event in frame.follow_up}
    variables, codes = [], []
    for at, (name, kind) in enumerate(declared.items()):
        parts, key = [table[at] for table in tables], match_key(name)
        variable = variable_of(name, parts, key not in labelled, kind)
        if variable.kind == "continuous" and not kind and are_codes(at, tables):
            variable = Variable(name, "discrete", numeric=False)
            codes.append(name)
        randomised = selection.is_randomised(name)
        variables.append(structs.replace(variable, randomised=randomised, timed=key in timed))
    samples = [_sample(*it, variables) for it in zip(frames, tables, strict=True)]
    serial = found.settings.rows_are == "serial" or (selection.infers and are_time_series(samples))
    if selection.infers and not serial and frames[0].unnamed and lies_on_its_side(samples[0]):
        raise InputError(
            "it has more columns than rows, and each row runs like a time series. If each row is a "
            "variable, use --transpose. If not, use --rows-are independent."
        )
    samples = [replace(sample, serial=serial and sample.units is None) for sample in samples]
    cohort = cohort_of(found, frames, samples, participants)
    samples = cohort.samples

    names = np.array([variable.name for variable in variables], object)
    coded, zeros = outlying_columns(frames, variables, samples, selection)
    about_columns: dict[str, Iterable[str]] = {
        **{topic: [n for n in left_out if left_out[n] == topic] for topic in left_out.values()},
        "constant-in-some": names[~varying.all(axis=0)],
        "one-level": alike,
        "zeros": zeros,
        "codes": codes,
        "unknown": (*unknown, *([] if complete else lacking)),
    }
    notes = [Note(topic, columns=tuple(about)) for topic, about in about_columns.items()]
    notes.append(gaps_note(samples, names))
    notes.append(Note("skipped", files=(*found.skipped, *strays)))
    notes.append(Note("unreadable", files=tuple(found.unreadable)))
    notes = [note for note in notes if note.columns or note.files] + frame_notes(frames, samples)
    notes += cohort.notes
    rows = int(coarse(np.array([sum(sample.rows for sample in samples)]))[0])
    borrowed = [name for name in selection.by_dictionary if not selection.is_allowed(name)]
    keys, plain = list(map(match_key, names)), Meaning()
    return SiteData(
        Description(
            tuple(variables),
            len(samples),
            rows,
            tuple(notes),
            cleaning=found.cleaning,
            design=_design(samples),
            serial=serial,
        ),
        samples,
        [name for name in columns if not selection.is_offered(name)],
        found.unreadable,
        cohort.remarks,
        [[own.get(key, plain) for key in keys] for own in meanings],
        selection.dictionary,
        _findings(frames, lacking if complete else [], borrowed if complete else []),
        coded,
    )


def _sample(frame: Frame, table: Floats, variables: list[Variable]) -> Sample:
    first, *further = np.split(table, frame.imputations, axis=1)
    discrete = np.array([variable.kind == "discrete" for variable in variables], bool)
    sample = Sample.of(first, discrete, np.array([it.numeric for it in variables], bool))
    rows, design = sample.times, frame.design
    times = {match_key(event): watched[rows] for event, watched in frame.follow_up.items()}
    keys = (match_key(variable.name) for variable in variables)
    return replace(
        sample,
        units=numbered(design["cluster"][rows]) if "cluster" in design else None,
        weights=design["weights"][rows] if "weights" in design else None,
        follow_up={at: times[key] for at, key in enumerate(keys) if key in times},
        imputations=tuple(it.take(rows, axis=1) for it in further),
    )


def _design(samples: list[Sample]) -> tuple[Design, ...]:
    present: dict[Design, bool] = {
        "cluster": any(it.units is not None for it in samples),
        "weights": any(it.weights is not None for it in samples),
        "imputation": any(it.imputations for it in samples),
        "follow-up": any(it.follow_up for it in samples),
    }
    return tuple(design for design, there in present.items() if there)


def _findings(frames: list[Frame], lacking: list[str], borrowed: list[str]) -> list[Finding]:
    several = len({frame.file for frame in frames}) > 1
    findings = [
        finding._replace(words=f"in {frame.file}, {finding.words}") if several else finding
        for frame in frames
        for finding in frame.findings
    ]
    absent = "no such column. Give its local name under [rename], or list it in `absent`."
    withheld = "the dictionary gives it a role, but it is withheld. Give it that role yourself."
    findings += [Finding(name, absent) for name in lacking]
    return [*dict.fromkeys(findings), *(Finding(name, withheld) for name in borrowed)]
